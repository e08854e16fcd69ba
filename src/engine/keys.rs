//! Where a request's keys are, and what its command does with them.

use crate::resp::Argv;
use crate::text::parse_int;

/// Which arguments are keys.
#[derive(Clone, Copy)]
pub enum Keys {
    /// Argument 1.
    First,
    At(u8),
    /// Every `step`th from `first` to `last`, where a negative `last` counts from the end.
    Range {
        first: u8,
        last: i8,
        step: u8,
    },
    /// The argument at `count` says how many follow it, one every `step` arguments.
    Counted {
        count: u8,
        step: u8,
    },
    /// Keys that only a look at the options can find.
    Found(fn(Argv<'_>) -> Vec<usize>),
}

impl Keys {
    /// All arguments.
    pub const ALL: Self = Self::Range { first: 1, last: -1, step: 1 };

    /// The first key's index, where that is the same in every request.
    pub fn first(self) -> Option<u8> {
        match self {
            Self::First => Some(1),
            Self::At(first) | Self::Range { first, .. } => Some(first),
            Self::Counted { count, .. } => Some(count + 1),
            Self::Found(_) => None,
        }
    }

    /// The keys' indexes in a request, or `None` if it is too malformed to tell.
    pub fn indexes(self, argv: Argv<'_>) -> Option<Vec<usize>> {
        self.positions(argv).map(Iterator::collect)
    }

    /// The same one at a time, which allocates only for [`Keys::Found`].
    #[inline(always)]
    pub fn positions(self, argv: Argv<'_>) -> Option<impl Iterator<Item = usize>> {
        if let Self::Found(find) = self {
            return Some((0..0).step_by(1).chain(find(argv)));
        }
        let first = usize::from(self.first()?);
        let (last, step) = match self {
            Self::Range { last: last @ 0.., step, .. } => (last as usize, step),
            Self::Range { last, step, .. } => (argv.len().checked_add_signed(last.into())?, step),
            Self::Counted { count, step } => {
                let count = usize::try_from(parse_int(argv.try_get(count.into())?)?).ok()?;
                (count.checked_sub(1)?.checked_mul(step.into())?.checked_add(first)?, step)
            }
            _ => (first, 1),
        };
        (last < argv.len()).then(|| (first..last + 1).step_by(step.into()).chain(Vec::new()))
    }
}

/// What a command does with a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reads only metadata, such as a length.
    Inspect,
    Read,
    /// Reads the value, and may store it in another form that means the same.
    Refresh,
    /// Adds to the value and returns none of it.
    Insert,
    /// Adds to the value according to what it holds.
    Merge,
    /// Changes the value and returns none of it.
    Update,
    /// Changes the value and returns some of it.
    Modify,
    /// Removes from the value and returns none of it.
    Delete,
    /// Removes from the value and returns that.
    Take,
    /// Replaces the value unread.
    Overwrite,
    /// Sets a key only if it is absent.
    Create,
    /// Deletes the key unread.
    Remove,
    /// A shard channel, which is no key but is routed like one.
    Channel,
}
