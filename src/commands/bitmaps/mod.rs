//! Strings as arrays of bits. Bits past the end of a string read as zero.

mod bitfield;
mod bitop;
mod search;
mod single;

use super::prelude::*;
use crate::text::parse_int;

pub const FAMILY: Family = Family {
    name: "bitmap",
    categories: Categories::BITMAP,
    commands: &[single::COMMANDS, search::COMMANDS, bitop::COMMANDS, bitfield::COMMANDS],
};

const INVALID_OFFSET: Error = Error::fixed("ERR bit offset is not an integer or out of range");

/// Reads a count of `unit` bits as the offset of a bit in a string of at most `max_len` bytes.
#[inline]
fn parse_offset(text: &[u8], unit: usize, max_len: usize) -> Result<usize> {
    parse_int(text)
        .and_then(|count| usize::try_from(count.checked_mul(unit as i64)?).ok())
        .filter(|offset| offset / 8 < max_len)
        .ok_or(INVALID_OFFSET)
}
