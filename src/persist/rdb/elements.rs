//! The strings of a collection between being decoded and being stored, whatever their encoding was.
//! One buffer serves every value of a file.

use super::error::Result;
use super::input::Input;

/// A big collection is stored a batch at a time, so that it is not in memory twice.
const BATCH_COUNT: usize = 4096;
const BATCH_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub struct Elements {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Elements {
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn is_full_batch(&self) -> bool {
        self.len() >= BATCH_COUNT || self.bytes.len() >= BATCH_BYTES
    }

    #[inline]
    pub fn push(&mut self, element: &[u8]) {
        self.bytes.extend_from_slice(element);
        self.ends.push(self.bytes.len());
    }

    #[inline]
    pub fn push_integer(&mut self, number: i64) {
        self.push(itoa::Buffer::new().format(number).as_bytes());
    }

    /// Adds the next string of `input`.
    #[inline]
    pub fn read(&mut self, input: &mut Input<'_>) -> Result<()> {
        input.append_string(&mut self.bytes)?;
        self.ends.push(self.bytes.len());
        Ok(())
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[index]]
    }

    /// The first element of every `stride`.
    #[inline]
    pub fn every(&self, stride: usize) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.len() / stride).map(move |index| self.get(index * stride))
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.every(1)
    }
}

/// Whether no two of `names` are the same.
pub fn are_distinct<'a>(mut names: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> bool {
    const FEW: usize = 12;
    if names.len() > FEW {
        let mut seen = ahash::AHashSet::with_capacity(names.len());
        return names.all(|name| seen.insert(name));
    }
    while let Some(name) = names.next() {
        if names.clone().any(|later| later == name) {
            return false;
        }
    }
    true
}

/// A little-endian signed integer of one to eight bytes.
#[inline]
pub fn signed(bytes: &[u8]) -> i64 {
    let top = bytes.iter().fold(0, |number: u64, &byte| number >> 8 | u64::from(byte) << 56);
    top as i64 >> (64 - 8 * bytes.len())
}

/// Takes `N` bytes off the front.
#[inline]
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (&taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(taken)
}
