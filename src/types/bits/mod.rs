//! Byte strings as arrays of bits. Bit 0 is the highest bit of the first byte.
//!
//! The loops over whole strings are plain ones that the compiler vectorises. Each is compiled for
//! several instruction sets, and the best that the CPU has is chosen when it first runs.

mod combine;
mod field;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use combine::{Operation, combine};
pub use field::{Field, Overflow, Width};
use multiversion::multiversion;

#[inline]
fn mask(offset: usize) -> u8 {
    0x80 >> (offset % 8)
}

/// Bits past the end are clear.
#[inline]
pub fn get(bytes: &[u8], offset: usize) -> bool {
    bytes.get(offset / 8).is_some_and(|byte| byte & mask(offset) != 0)
}

#[inline]
pub fn set(bytes: &mut [u8], offset: usize, bit: bool) {
    let byte = &mut bytes[offset / 8];
    *byte = if bit { *byte | mask(offset) } else { *byte & !mask(offset) };
}

/// Splits a range of bits into the bits before its whole bytes, those bytes, and the bits after.
fn split(bits: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
    let start = bits.start.next_multiple_of(8).min(bits.end);
    let end = (bits.end / 8 * 8).max(start);
    (bits.start..start, start / 8..end / 8, end..bits.end)
}

/// The number of set bits in a range of bits.
pub fn count(bytes: &[u8], bits: Range<usize>) -> usize {
    let (head, whole, tail) = split(bits);
    count_all(&bytes[whole]) + head.chain(tail).filter(|&offset| get(bytes, offset)).count()
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vpopcntdq+popcnt",
    "x86_64+avx512f+avx512bw+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt",
))]
fn count_all(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks();
    let mut ones = 0;
    for word in words {
        ones += u64::from_ne_bytes(*word).count_ones() as usize;
    }
    for byte in rest {
        ones += byte.count_ones() as usize;
    }
    ones
}

/// The offset of the first bit in a range of bits that equals `bit`.
pub fn find(bytes: &[u8], bits: Range<usize>, bit: bool) -> Option<usize> {
    let (head, whole, tail) = split(bits);
    let search = |mut bits: Range<usize>| bits.find(|&offset| get(bytes, offset) == bit);
    search(head).or_else(|| {
        let filler = if bit { 0 } else { u8::MAX };
        match whole.start + leading(&bytes[whole.clone()], filler) {
            byte if byte < whole.end => search(byte * 8..byte * 8 + 8),
            _ => search(tail),
        }
    })
}

/// How many bytes at the start equal `filler`.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn leading(bytes: &[u8], filler: u8) -> usize {
    // A loop that can stop at any byte is not vectorised, so this one stops only between blocks.
    const BLOCK: usize = 256;
    let mut skipped = 0;
    for block in bytes.as_chunks::<BLOCK>().0 {
        let mut difference = 0;
        for word in block.as_chunks().0 {
            difference |= u64::from_ne_bytes(*word) ^ u64::from_ne_bytes([filler; 8]);
        }
        if difference != 0 {
            break;
        }
        skipped += BLOCK;
    }
    skipped + bytes[skipped..].iter().take_while(|&&byte| byte == filler).count()
}
