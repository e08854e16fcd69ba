//! The packed form of a set of integers: one byte that gives their width, and then the integers in
//! ascending order, little-endian. The width is 2, 4 or 8, and only ever grows.

use crate::types::Entry;

pub const EMPTY: &[u8] = &[2];
const HEADER: usize = 1;

#[derive(Clone, Copy)]
pub struct Integers<'a> {
    pub width: usize,
    pub bytes: &'a [u8],
}

fn width_of(number: i64) -> usize {
    match (i16::try_from(number), i32::try_from(number)) {
        (Ok(_), _) => 2,
        (_, Ok(_)) => 4,
        _ => 8,
    }
}

#[inline]
fn decode<const WIDTH: usize>(bytes: &[u8; WIDTH]) -> i64 {
    let mut wide = [0; 8];
    wide[8 - WIDTH..].copy_from_slice(bytes);
    // Shifting down from the top extends the sign.
    i64::from_le_bytes(wide) >> (64 - 8 * WIDTH)
}

impl<'a> Integers<'a> {
    #[inline]
    pub fn new(payload: &'a [u8]) -> Self {
        Self { width: payload[0].into(), bytes: &payload[HEADER..] }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.bytes.len() >> self.width.trailing_zeros()
    }

    #[inline]
    pub fn get(self, index: usize) -> i64 {
        match self.width {
            2 => decode::<2>(&self.bytes.as_chunks().0[index]),
            4 => decode::<4>(&self.bytes.as_chunks().0[index]),
            _ => decode::<8>(&self.bytes.as_chunks().0[index]),
        }
    }

    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// The index of `number`, or else the one it would have.
    #[inline]
    pub fn search(self, number: i64) -> Result<usize, usize> {
        match self.width {
            2 => self.bytes.as_chunks().0.binary_search_by_key(&number, decode::<2>),
            4 => self.bytes.as_chunks().0.binary_search_by_key(&number, decode::<4>),
            _ => self.bytes.as_chunks().0.binary_search_by_key(&number, decode::<8>),
        }
    }
}

#[inline]
pub fn insert_at(entry: &mut Entry, index: usize, number: i64) {
    let old = Integers::new(entry.payload());
    let width = old.width.max(width_of(number));
    if width > old.width {
        let mut widened = vec![width as u8];
        old.iter().for_each(|number| widened.extend(&number.to_le_bytes()[..width]));
        entry.set_payload(&widened);
    }
    let at = HEADER + index * width;
    entry.splice(at..at, width).copy_from_slice(&number.to_le_bytes()[..width]);
}

#[inline]
pub fn remove_at(entry: &mut Entry, index: usize) {
    let width = Integers::new(entry.payload()).width;
    let at = HEADER + index * width;
    entry.splice(at..at + width, 0);
}

/// Replaces the payload by `count` ascending numbers.
pub fn fill(entry: &mut Entry, count: usize, numbers: impl Iterator<Item = i64> + Clone) {
    let width = numbers.clone().map(width_of).max().unwrap_or(EMPTY[0].into());
    let payload = entry.splice(0..entry.payload().len(), HEADER + count * width);
    payload[0] = width as u8;
    for (room, number) in payload[HEADER..].chunks_mut(width).zip(numbers) {
        room.copy_from_slice(&number.to_le_bytes()[..width]);
    }
}
