//! The ways in which clients write IDs.

use crate::commands::prelude::*;
use crate::types::stream::Id;

pub const INVALID: Error =
    Error::fixed("ERR Invalid stream ID specified as stream command argument");
const BAD_START: Error = Error::fixed("ERR invalid start ID for the interval");
const BAD_END: Error = Error::fixed("ERR invalid end ID for the interval");

/// The most bytes in an ID, leading zeros and all.
const LONGEST: usize = 127;

/// Laxer than other integers: it may start with spaces, a plus and zeros.
#[inline]
fn number(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(b"+").unwrap_or(text);
    let number = digits.iter().try_fold(0_u64, |number, byte| {
        let digit = byte.is_ascii_digit().then(|| byte - b'0')?;
        number.checked_mul(10)?.checked_add(digit.into())
    });
    number.filter(|_| !digits.is_empty())
}

/// The time, and the text after the dash if there is one.
#[inline]
fn split(text: &[u8]) -> Option<(u64, Option<&[u8]>)> {
    match text.iter().position(|&byte| byte == b'-') {
        _ if text.len() > LONGEST => None,
        Some(dash) => Some((number(&text[..dash])?, Some(&text[dash + 1..]))),
        None => Some((number(text)?, None)),
    }
}

#[inline]
fn completed(text: &[u8], sequence: u64) -> Result<Id> {
    let id = |(millis, rest): (u64, Option<&[u8]>)| {
        Some(Id::new(millis, rest.map_or(Some(sequence), number)?))
    };
    split(text).and_then(id).ok_or(INVALID)
}

/// `millis-sequence`, or `millis` for the first of that time.
#[inline]
pub fn exact(text: &[u8]) -> Result<Id> {
    completed(text, 0)
}

/// The arguments from `start` on, once all are known to be IDs.
#[inline]
pub fn all(args: Args<'_>, start: usize) -> Result<impl Iterator<Item = Id>> {
    // Most requests have one, which need not be read twice.
    let first = exact(args.get(start))?;
    let rest = args.tail(start + 1).map(exact);
    rest.clone().try_for_each(|id| id.map(drop))?;
    Ok(std::iter::once(first).chain(rest.flatten()))
}

/// Also `-` and `+`, for the lowest and the highest. `sequence` stands in for a missing one.
#[inline]
pub fn position(text: &[u8], sequence: u64) -> Result<Id> {
    match text {
        b"-" => Ok(Id::ZERO),
        b"+" => Ok(Id::MAX),
        _ => completed(text, sequence),
    }
}

/// The first ID in a range. A leading `(` leaves out the one given.
#[inline]
pub fn start(text: &[u8]) -> Result<Id> {
    match text.strip_prefix(b"(") {
        Some(text) => exact(text)?.next().ok_or(BAD_START),
        None => position(text, 0),
    }
}

/// The last ID in a range.
#[inline]
pub fn end(text: &[u8]) -> Result<Id> {
    match text.strip_prefix(b"(") {
        Some(text) => completed(text, u64::MAX)?.previous().ok_or(BAD_END),
        None => position(text, u64::MAX),
    }
}

/// The ID that XADD is asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// `*`
    Any,
    /// `millis-*`
    At(u64),
    Exactly(Id),
}

impl Wanted {
    #[inline]
    pub fn parse(text: &[u8]) -> Result<Self> {
        if text == b"*" {
            return Ok(Self::Any);
        }
        match split(text) {
            Some((millis, Some(b"*"))) => Ok(Self::At(millis)),
            _ => exact(text).map(Self::Exactly),
        }
    }

    /// The ID to use, if there is one from `lowest` on.
    #[inline]
    pub fn choose(self, lowest: Id, now: u64) -> Option<Id> {
        match self {
            Self::Any => Some(Id::new(now, 0).max(lowest)),
            Self::At(millis) => {
                Some(Id::new(millis, 0).max(lowest)).filter(|id| id.millis() == millis)
            }
            Self::Exactly(id) => (id >= lowest).then_some(id),
        }
    }
}
