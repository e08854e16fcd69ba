//! The packed form of small collections: byte strings back to back, each after its length.
//!
//! A length takes seven bits per byte, low bits first, so one below 128 takes a single byte.

/// The bytes that [`write_length`] takes.
#[inline]
pub fn length_size(length: usize) -> usize {
    (length | 1).ilog2() as usize / 7 + 1
}

/// Writes `length` at the start of `room` and returns the rest.
#[inline]
pub fn write_length(room: &mut [u8], mut length: usize) -> &mut [u8] {
    let mut at = 0;
    while length >= 0x80 {
        room[at] = length as u8 | 0x80;
        length >>= 7;
        at += 1;
    }
    room[at] = length as u8;
    &mut room[at + 1..]
}

/// Reads a length from the bytes that `byte_at` gives, and returns it with the bytes it took.
#[inline]
pub fn read_length(byte_at: impl Fn(usize) -> u8) -> (usize, usize) {
    let mut byte = byte_at(0);
    let (mut length, mut taken) = (usize::from(byte & 0x7f), 1);
    while byte >= 0x80 {
        byte = byte_at(taken);
        length |= usize::from(byte & 0x7f) << (7 * taken);
        taken += 1;
    }
    (length, taken)
}

/// The bytes that `item` takes when packed.
#[inline]
pub fn size(item: &[u8]) -> usize {
    length_size(item.len()) + item.len()
}

/// Packs `item` at the start of `room` and returns the rest.
#[inline]
pub fn write<'a>(room: &'a mut [u8], item: &[u8]) -> &'a mut [u8] {
    let (body, rest) = write_length(room, item.len()).split_at_mut(item.len());
    body.copy_from_slice(item);
    rest
}

/// Walks packed items from the front.
#[derive(Clone)]
pub struct Items<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Items<'a> {
    /// Starts at the item `offset` bytes into `bytes`.
    pub fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self { bytes, offset }
    }

    /// Where the next item starts.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.bytes.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let (length, taken) = read_length(|at| rest[at]);
        self.offset += taken + length;
        Some(&rest[taken..taken + length])
    }
}

/// The sum of lengths that take one byte each.
#[inline]
pub(super) fn total(lengths: &[u8]) -> usize {
    lengths.iter().map(|&length| u32::from(length)).sum::<u32>() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_of_every_length_size_read_back() {
        let items = [0, 1, 127, 128, 16_383, 16_384].map(|length| vec![length as u8; length]);
        let mut bytes = vec![0; items.iter().map(|item| size(item)).sum()];
        let rest = items.iter().fold(&mut bytes[..], |room, item| write(room, item));
        assert!(rest.is_empty());
        assert!(Items::new(&bytes, 0).eq(items.iter().map(Vec::as_slice)));
    }
}
