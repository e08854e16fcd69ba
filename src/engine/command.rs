//! A command's declaration. Dispatch, prefetching, statistics and COMMAND all derive from it.

use super::{Args, Call, Result, ScriptFlags, Topic};
use crate::resp::Argv;
use crate::text::parse_int;

/// If it fails, whatever it has written to the reply is dropped. It must have changed nothing.
pub type Handler = fn(&mut Call<'_>, Args<'_>) -> Result<()>;

/// Command flags. They are plain bits so that `|` works in a constant.
pub mod flags {
    pub type Flags = u32;

    pub const WRITE: Flags = 1;
    pub const READ_ONLY: Flags = 1 << 1;
    /// May use more memory.
    pub const DENY_OOM: Flags = 1 << 2;
    pub const ADMIN: Flags = 1 << 3;
    pub const PUBSUB: Flags = 1 << 4;
    pub const NO_SCRIPT: Flags = 1 << 5;
    pub const BLOCKING: Flags = 1 << 6;
    /// Allowed while data is loading.
    pub const LOADING: Flags = 1 << 7;
    /// Allowed on a replica with stale data.
    pub const STALE: Flags = 1 << 8;
    pub const SKIP_MONITOR: Flags = 1 << 9;
    pub const SKIP_SLOWLOG: Flags = 1 << 10;
    pub const FAST: Flags = 1 << 11;
    /// Allowed before AUTH.
    pub const NO_AUTH: Flags = 1 << 12;
    pub const NO_MULTI: Flags = 1 << 13;
    /// Allowed while a script runs long.
    pub const ALLOW_BUSY: Flags = 1 << 14;
    /// Runs at once inside MULTI, rather than being queued.
    pub const NOT_QUEUED: Flags = 1 << 15;
    /// Allowed on a RESP2 connection that has subscriptions.
    pub const WHILE_SUBSCRIBED: Flags = 1 << 16;
    /// Refused unless `enable-debug-command` allows it.
    pub const PROTECTED: Flags = 1 << 17;
    /// Not a write itself, but may add to the stream of writes.
    pub const MAY_REPLICATE: Flags = 1 << 18;
    /// Runs a script that may write, so it waits for eviction and for the log as a write does.
    pub const MAY_WRITE: Flags = 1 << 27;
    /// A request may name no key at all.
    pub const NO_MANDATORY_KEYS: Flags = 1 << 28;
}

use flags::Flags;

bitflags::bitflags! {
    /// ACL categories.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Categories: u32 {
        const KEYSPACE = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const PUBSUB = 1 << 9;
        const ADMIN = 1 << 10;
        const FAST = 1 << 11;
        const SLOW = 1 << 12;
        const BLOCKING = 1 << 13;
        const DANGEROUS = 1 << 14;
        const CONNECTION = 1 << 15;
        const TRANSACTION = 1 << 16;
        const HYPERLOGLOG = 1 << 17;
        const GEO = 1 << 18;
        const STREAM = 1 << 19;
        const SCRIPTING = 1 << 24;
    }
}

impl Categories {
    /// Finds one by its name, in any letter case.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::from_name(&str::from_utf8(name).ok()?.to_ascii_uppercase())
    }
}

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

#[derive(Clone, Copy)]
pub struct Command {
    /// In lower case.
    pub name: &'static str,
    /// The number of arguments, the name included. Negative means at least that many.
    pub arity: i32,
    /// `None` for a command that is nothing but its subcommands.
    pub handler: Option<Handler>,
    pub flags: Flags,
    /// Categories beyond those that its flags and its family imply.
    pub categories: Categories,
    pub keys: [Option<(Keys, Access)>; 3],
    /// For a command whose options decide what it does with its key.
    pub access_by_options: Option<fn(Argv<'_>) -> Access>,
    /// The arguments that name what it publishes or subscribes to.
    pub channels: Option<(Keys, Topic)>,
    /// For a command that runs a script: what that script declares, if it is known and does.
    pub script_flags: Option<fn(&Call<'_>, Args<'_>) -> Option<ScriptFlags>>,
    /// Whether the argument at an index must stay out of MONITOR and the slow log.
    pub secrets: Option<fn(Argv<'_>, usize) -> bool>,
    pub member: u8,
    pub usage: &'static str,
    pub summary: &'static str,
    pub subcommands: &'static [Command],
}

impl Command {
    pub const fn new(name: &'static str, arity: i32, handler: Handler) -> Self {
        Self { arity, handler: Some(handler), ..Self::container(name, &[]) }
    }

    pub const fn container(name: &'static str, subcommands: &'static [Self]) -> Self {
        Self {
            name,
            arity: -2,
            handler: None,
            flags: 0,
            categories: Categories::empty(),
            keys: [None; 3],
            access_by_options: None,
            channels: None,
            script_flags: None,
            secrets: None,
            member: 0,
            usage: "",
            summary: "",
            subcommands,
        }
    }

    pub const fn subcommands(self, subcommands: &'static [Self]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    pub const fn categories(mut self, categories: Categories) -> Self {
        self.categories = self.categories.union(categories);
        self
    }

    /// Adds keys that are read or, if the flags set so far say [`flags::WRITE`], modified.
    pub const fn keys(self, keys: Keys) -> Self {
        self.keys_for(if self.has(flags::WRITE) { Access::Modify } else { Access::Read }, keys)
    }

    pub const fn keys_for(mut self, access: Access, keys: Keys) -> Self {
        let mut vacant = 0;
        while self.keys[vacant].is_some() {
            vacant += 1;
        }
        self.keys[vacant] = Some((keys, access));
        self
    }

    pub const fn access_by_options(self, access: fn(Argv<'_>) -> Access) -> Self {
        Self { access_by_options: Some(access), ..self }
    }

    pub const fn script_flags(self, find: fn(&Call<'_>, Args<'_>) -> Option<ScriptFlags>) -> Self {
        Self { script_flags: Some(find), ..self }
    }

    pub const fn channels(self, topic: Topic, channels: Keys) -> Self {
        Self { channels: Some((channels, topic)), ..self }
    }

    pub const fn secrets(self, is_secret: fn(Argv<'_>, usize) -> bool) -> Self {
        Self { secrets: Some(is_secret), ..self }
    }

    /// Names the argument that is a member of the first key, for prefetching.
    pub const fn member(self, member: u8) -> Self {
        Self { member, ..self }
    }

    /// The arguments as a manual shows them, such as `key seconds [NX | XX]`.
    pub const fn usage(self, usage: &'static str) -> Self {
        Self { usage, ..self }
    }

    pub const fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// Where its keys are, and what it does with them.
    pub fn key_groups(&self) -> impl Iterator<Item = (Keys, Access)> {
        self.keys.into_iter().flatten().filter(|(_, access)| *access != Access::Channel)
    }

    /// What one request does with keys that are `declared` for the most that any may do.
    pub fn access_in(&self, argv: Argv<'_>, declared: Access) -> Access {
        self.access_by_options.map_or(declared, |access| access(argv))
    }

    /// A request's arguments as others may see them.
    pub fn redacted<'a>(&self, argv: Argv<'a>) -> impl Iterator<Item = &'a [u8]> {
        let is_secret = self.secrets.unwrap_or(|_, _| false);
        (0..argv.len())
            .map(move |at| if is_secret(argv, at) { b"(redacted)" } else { argv.get(at) })
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub const fn has(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub fn accepts(&self, arguments: usize) -> bool {
        let required = self.arity.unsigned_abs() as usize;
        arguments == required || self.arity < 0 && arguments > required
    }
}

/// The commands of one type or topic.
pub struct Family {
    /// The group that COMMAND DOCS gives, such as `sorted-set`.
    pub name: &'static str,
    pub categories: Categories,
    /// One list for each of the family's files.
    pub commands: &'static [&'static [Command]],
}
