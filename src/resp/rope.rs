//! Bytes on their way to a socket: one buffer, with long values spliced in by reference.

use bytes::Bytes;

use crate::text::Blob;

#[derive(Default)]
pub struct Rope {
    pub(super) bytes: Vec<u8>,
    /// Each goes before the byte at its offset.
    shared: Vec<(usize, Bytes)>,
    shared_len: usize,
}

/// A place in a rope. Past it lie `shared[splice..]` and `bytes[offset..]`, less the first
/// `within` bytes of the next shared value.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    offset: usize,
    splice: usize,
    within: usize,
}

impl Rope {
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.shared_len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that [`Rope::append`] would have to copy.
    pub fn owned_len(&self) -> usize {
        self.bytes.len()
    }

    pub fn share(&mut self, value: Bytes) {
        self.shared_len += value.len();
        self.shared.push((self.bytes.len(), value));
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        for (offset, value) in &other.shared {
            self.shared.push((self.bytes.len() + offset, value.clone()));
        }
        self.shared_len += other.shared_len;
        self.bytes.extend_from_slice(&other.bytes);
    }

    #[inline]
    pub fn end(&self) -> Cursor {
        Cursor { offset: self.bytes.len(), splice: self.shared.len(), within: 0 }
    }

    /// Drops all that was added since `end` was the end.
    pub fn truncate(&mut self, end: Cursor) {
        self.bytes.truncate(end.offset);
        for (_, value) in self.shared.drain(end.splice..) {
            self.shared_len -= value.len();
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.shared.clear();
        self.shared_len = 0;
    }

    /// Clears it for reuse, giving up a buffer that one big use has left behind.
    #[inline]
    pub fn recycle(&mut self) {
        self.clear();
        self.bytes.shrink_to(1 << 20);
    }

    /// Moves the last `count` bytes back to where the end once was.
    pub(super) fn move_back(&mut self, count: usize, end: Cursor) {
        self.bytes[end.offset..].rotate_right(count);
        self.shared[end.splice..].iter_mut().for_each(|(offset, _)| *offset += count);
    }

    /// The unbroken run of bytes at `cursor`; empty only at the end.
    #[inline]
    pub fn slice_at(&self, cursor: Cursor) -> &[u8] {
        match self.shared.get(cursor.splice) {
            Some((offset, value)) if *offset == cursor.offset => &value[cursor.within..],
            Some((offset, _)) => &self.bytes[cursor.offset..*offset],
            None => &self.bytes[cursor.offset..],
        }
    }

    /// The place `count` bytes after `cursor`.
    #[inline]
    pub fn advance(&self, mut cursor: Cursor, mut count: usize) -> Cursor {
        while count > 0 {
            let run = self.slice_at(cursor).len();
            assert!(run > 0, "advanced past the end");
            let step = run.min(count);
            count -= step;
            match self.shared.get(cursor.splice) {
                Some((offset, _)) if *offset == cursor.offset && step == run => {
                    (cursor.splice, cursor.within) = (cursor.splice + 1, 0);
                }
                Some((offset, _)) if *offset == cursor.offset => cursor.within += step,
                _ => cursor.offset += step,
            }
        }
        cursor
    }

    /// All the bytes, run by run, with the shared values still shared.
    pub fn blobs(&self) -> impl Iterator<Item = Blob<'_>> {
        let starts = std::iter::once(0).chain(self.shared.iter().map(|(offset, _)| *offset));
        let runs = starts.enumerate().flat_map(|(index, start)| {
            let next = self.shared.get(index);
            let own = &self.bytes[start..next.map_or(self.bytes.len(), |(offset, _)| *offset)];
            std::iter::once(Blob::Borrowed(own)).chain(next.map(|(_, value)| Blob::Shared(value)))
        });
        runs.filter(|run| !run.is_empty())
    }

    /// All the bytes from `cursor` on, run by run.
    #[inline]
    pub fn slices(&self, mut cursor: Cursor) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let slice = self.slice_at(cursor);
            cursor = self.advance(cursor, slice.len());
            (!slice.is_empty()).then_some(slice)
        })
    }
}

/// Empty ropes that kept their buffers. Ropes circle from the worker to a network core and back,
/// so replying allocates nothing.
#[derive(Default)]
pub struct RopePool {
    ropes: Vec<Rope>,
    capacity: usize,
}

impl RopePool {
    const MAX_CAPACITY: usize = 4 << 20;
    const MAX_ROPE: usize = 256 * 1024;

    fn capacity_of(rope: &Rope) -> usize {
        size_of::<Rope>()
            + rope.bytes.capacity()
            + rope.shared.capacity() * size_of::<(usize, Bytes)>()
    }

    #[inline]
    pub fn take(&mut self) -> Option<Rope> {
        self.ropes.pop().inspect(|rope| self.capacity -= Self::capacity_of(rope))
    }

    #[inline]
    pub fn put(&mut self, mut rope: Rope) {
        let capacity = Self::capacity_of(&rope);
        if capacity <= Self::MAX_ROPE && self.capacity + capacity <= Self::MAX_CAPACITY {
            rope.clear();
            self.capacity += capacity;
            self.ropes.push(rope);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_back_in_order_from_any_place() {
        let mut part = Rope::default();
        part.share(Bytes::from_static(b"ab"));
        part.bytes.extend(b"cd");
        part.share(Bytes::from_static(b"ef"));
        let mut rope = Rope::default();
        rope.append(&part);
        rope.append(&part);
        for skip in 0..=rope.len() {
            let rest: Vec<_> = rope.slices(rope.advance(Cursor::default(), skip)).collect();
            assert_eq!(rest.concat(), b"abcdefabcdef"[skip..]);
        }
    }
}
