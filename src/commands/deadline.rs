//! The four ways to say when something expires.

use super::prelude::*;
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

    /// The moment that `amount` means, unless it overflows.
    pub fn deadline(self, amount: i64, now: UnixMillis) -> Option<UnixMillis> {
        let (scale, origin) = match self {
            Self::Seconds => (1000, now.0),
            Self::Millis => (1, now.0),
            Self::UnixSeconds => (1000, 0),
            Self::UnixMillis => (1, 0),
        };
        amount.checked_mul(scale)?.checked_add(origin).map(UnixMillis)
    }

    /// Reads the argument at `index` as a deadline, for commands that demand a positive amount.
    pub fn positive(self, cx: &Call<'_>, args: Args<'_>, index: usize) -> Result<UnixMillis> {
        let amount = Some(args.int(index)?).filter(|&amount| amount > 0);
        amount
            .and_then(|amount| self.deadline(amount, cx.db.now()))
            .ok_or_else(|| invalid_expire_time(cx))
    }
}

pub fn invalid_expire_time(cx: &Call<'_>) -> Error {
    Error::new(format!("ERR invalid expire time in '{}' command", cx.command_name()))
}
