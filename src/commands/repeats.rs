//! The limit on replies that a request makes huge by naming one thing again and again.
//!
//! Only repeats count, so distinct things are served whatever their size. The check comes before
//! the command has written or changed anything.

use std::hash::Hash;

use ahash::AHashMap;

use super::prelude::*;
use crate::text::Blob;

/// For things whose size has no useful bound.
pub const ANY_SIZE: usize = usize::MAX;

/// The bytes that repeats may add to the reply.
#[inline]
pub fn room(cx: &Call<'_>) -> usize {
    cx.reply_ceiling() - cx.reply.rope.owned_len()
}

/// Fails if the repeats among `names` would take the reply past its ceiling. Each name adds `size`
/// bytes to the reply, which is at most `largest`, so a short request needs no closer look.
#[inline]
pub fn check<Name: Copy + Eq + Hash>(
    cx: &Call<'_>,
    names: impl ExactSizeIterator<Item = Name>,
    largest: usize,
    size: impl Fn(Name) -> usize,
) -> Result<()> {
    let room = room(cx);
    if names.len().saturating_mul(largest) > room && size_of_repeats(names, size) > room {
        return Err(Error::REPLY_TOO_BIG);
    }
    Ok(())
}

#[cold]
fn size_of_repeats<Name: Copy + Eq + Hash>(
    names: impl Iterator<Item = Name>,
    size: impl Fn(Name) -> usize,
) -> usize {
    let mut repeats = AHashMap::<Name, usize>::new();
    for name in names {
        repeats.entry(name).and_modify(|count| *count += 1).or_insert(0);
    }
    let repeated = repeats.into_iter().filter(|&(_, count)| count > 0);
    repeated.map(|(name, count)| size(name).saturating_mul(count)).fold(0, usize::saturating_add)
}

/// The bytes of a value that a reply copies. A long one is shared, however often it is named.
pub fn copied_len(value: Blob<'_>) -> usize {
    match value {
        Blob::Shared(bytes) if bytes.len() >= Blob::LONG => 0,
        _ => value.len(),
    }
}
