//! From an element to a register. The hash and its seed are part of the format.

use super::INDEX_BITS;

const SEED: u64 = 0xadc8_3b19;

/// The highest rank that an element can have.
pub(super) const MAX_RANK: usize = (u64::BITS - INDEX_BITS + 1) as usize;

/// What an element says: that a register is at least `rank`.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub(super) index: usize,
    pub(super) rank: u8,
}

impl Observation {
    #[inline]
    pub fn of(element: &[u8]) -> Self {
        let hash = murmur64a(element);
        let rest = hash >> INDEX_BITS | 1 << (MAX_RANK - 1);
        Self { index: hash as usize % super::REGISTERS, rank: rest.trailing_zeros() as u8 + 1 }
    }
}

/// Austin Appleby's MurmurHash64A.
#[inline]
fn murmur64a(bytes: &[u8]) -> u64 {
    const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
    let scale = |word: u64| word.wrapping_mul(MULTIPLIER);
    let fold = |word: u64| word ^ word >> 47;

    let (words, tail) = bytes.as_chunks();
    let mut hash = SEED ^ scale(bytes.len() as u64);
    for word in words {
        hash = scale(hash ^ scale(fold(scale(u64::from_le_bytes(*word)))));
    }
    if !tail.is_empty() {
        hash = scale(hash ^ tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
    fold(scale(fold(hash)))
}
