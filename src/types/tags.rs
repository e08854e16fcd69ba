//! The packed forms keep one byte of each member's hash, side by side, to search instead of names.

use super::Key;

/// Up to this many, a plain loop is quicker than a call to `memchr`.
const FEW: usize = 16;

#[inline]
pub fn tag(name: Key<'_>) -> u8 {
    name.hash as u8
}

/// Calls `check` with each index that has `tag`, until it returns something.
#[inline(always)]
pub fn find_map<T>(tags: &[u8], tag: u8, mut check: impl FnMut(usize) -> Option<T>) -> Option<T> {
    let mut index = 0;
    loop {
        index += match &tags[index..] {
            rest if rest.len() <= FEW => rest.iter().position(|&other| other == tag)?,
            rest => memchr::memchr(tag, rest)?,
        };
        if let Some(found) = check(index) {
            return Some(found);
        }
        index += 1;
    }
}
