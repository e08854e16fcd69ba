//! Lists.

mod edit;
mod moves;
mod pop;
mod push;
mod read;

use std::ops::Range;

use super::prelude::*;
use crate::types::{End, ListLimit};

pub const FAMILY: Family = Family {
    name: "list",
    categories: Categories::LIST,
    commands: &[push::COMMANDS, pop::COMMANDS, moves::COMMANDS, read::COMMANDS, edit::COMMANDS],
};

#[inline]
fn limit(cx: &Call<'_>) -> ListLimit {
    ListLimit::new(cx.server.config.list_max_listpack_size.into())
}

fn end_named(word: &[u8]) -> Option<End> {
    match word {
        b"left" => Some(End::Front),
        b"right" => Some(End::Back),
        _ => None,
    }
}

/// Reads a number whose sign says which end to count from.
fn directed(args: Args<'_>, index: usize) -> Result<(End, usize)> {
    let number = args.int(index)?;
    let size = number.checked_abs().ok_or(Error::NOT_NEGATABLE)?;
    Ok((if number < 0 { End::Back } else { End::Front }, size as usize))
}

/// An index as counted from the front, where a negative one counts from the back.
#[inline]
fn from_front(index: i64, len: usize) -> i64 {
    if index < 0 { index + len as i64 } else { index }
}

/// The element that `index` names, if there is one.
#[inline]
fn existing(index: i64, len: usize) -> Option<usize> {
    usize::try_from(from_front(index, len)).ok().filter(|&index| index < len)
}

/// The elements from `start` to `stop`, both included, as far as they exist.
#[inline]
fn span(start: i64, stop: i64, len: usize) -> Range<usize> {
    let end = from_front(stop, len).saturating_add(1).clamp(0, len as i64);
    from_front(start, len).clamp(0, end) as usize..end as usize
}
