//! Deadlines: the four ways to state one, the conditions on changing one, and the change itself.

use super::prelude::*;
use crate::engine::Feed;
use crate::keyspace::Slot;
use crate::sys::clock::UnixMillis;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeForm {
    Seconds,
    Millis,
    UnixSeconds,
    UnixMillis,
}

impl TimeForm {
    /// The form that an option such as `EX` announces.
    pub fn of_option(word: &[u8]) -> Option<Self> {
        match word {
            b"ex" => Some(Self::Seconds),
            b"px" => Some(Self::Millis),
            b"exat" => Some(Self::UnixSeconds),
            b"pxat" => Some(Self::UnixMillis),
            _ => None,
        }
    }

    /// The milliseconds in this form's unit, and the Unix time in milliseconds that it counts from.
    pub fn scale_and_origin(self, now: UnixMillis) -> (i64, i64) {
        match self {
            Self::Seconds => (1000, now.0),
            Self::Millis => (1, now.0),
            Self::UnixSeconds => (1000, 0),
            Self::UnixMillis => (1, 0),
        }
    }

    /// The moment that `amount` means, unless it overflows.
    pub fn deadline(self, amount: i64, now: UnixMillis) -> Option<UnixMillis> {
        let (scale, origin) = self.scale_and_origin(now);
        amount.checked_mul(scale)?.checked_add(origin).map(UnixMillis)
    }

    /// Reads the argument at `index` as a deadline, for commands that demand a positive amount.
    pub fn positive(self, cx: &Call<'_>, args: Args<'_>, index: usize) -> Result<UnixMillis> {
        let amount = Some(args.int(index)?).filter(|&amount| amount > 0);
        amount
            .and_then(|amount| self.deadline(amount, cx.db.wall_clock()))
            .ok_or_else(|| invalid_expire_time(cx))
    }
}

pub fn invalid_expire_time(cx: &Call<'_>) -> Error {
    Error::new(format!("ERR invalid expire time in '{}' command", cx.command_name()))
}

/// The NX, XX, GT and LT options: when a new deadline may replace the current one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeadlineCondition {
    Absent,
    Present,
    Later,
    Earlier,
}

impl DeadlineCondition {
    pub fn of_option(word: &[u8]) -> Option<Self> {
        match word {
            b"nx" => Some(Self::Absent),
            b"xx" => Some(Self::Present),
            b"gt" => Some(Self::Later),
            b"lt" => Some(Self::Earlier),
            _ => None,
        }
    }

    /// Having no deadline counts as later than any.
    pub fn allows(self, current: Option<UnixMillis>, new: UnixMillis) -> bool {
        match self {
            Self::Absent => current.is_none(),
            Self::Present => current.is_some(),
            Self::Later => current.is_some_and(|current| new > current),
            Self::Earlier => current.is_none_or(|current| new < current),
        }
    }
}

/// Gives an existing key a deadline. One that has already come deletes the key.
pub fn expire_at(slot: &mut Slot<'_>, feed: &mut Feed, deadline: UnixMillis, now: UnixMillis) {
    if deadline <= now {
        slot.delete(Event::Del);
        feed.instead(&[b"DEL", slot.name()]);
    } else {
        slot.set_deadline(Some(deadline), Event::Expire);
        feed.instead_with(|out| {
            out.array(3);
            out.bulk("PEXPIREAT");
            out.bulk(slot.name());
            out.digits(deadline.0);
        });
    }
}

/// Removes a key's deadline, and returns whether it had one.
pub fn persist(slot: &mut Slot<'_>) -> bool {
    let volatile = slot.entry().is_some_and(|entry| entry.deadline().is_some());
    if volatile {
        slot.set_deadline(None, Event::Persist);
    }
    volatile
}
