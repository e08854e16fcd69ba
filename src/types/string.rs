//! Strings. A short one is the entry's payload; a long one is shared with the request that brought
//! it and the replies that carry it. Counters are strings of digits like any other.

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

use bytemuck::TransparentWrapper;
use bytes::{Bytes, BytesMut};

use super::{Entry, Kind, Object, Value};
use crate::sys::clock::UnixMillis;
use crate::sys::memory::runs;
use crate::text::{Blob, parse_int};

/// The entry is marked once the string has been edited in place, which Redis calls `raw`.
#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Str(Entry);

struct Long {
    bytes: Bytes,
    /// `Bytes` does not tell its capacity.
    capacity: usize,
}

impl Long {
    fn new(value: Blob<'_>) -> Self {
        Self { bytes: value.to_shared(), capacity: value.len() }
    }

    /// The bytes, padded with zeros to at least `min_len`, for changing in place.
    #[inline]
    fn edit(&mut self, min_len: usize) -> &mut [u8] {
        if min_len > self.bytes.len() || !self.bytes.is_unique() {
            self.make_own(min_len);
        }
        // A network core may only just have finished sending from the handle that it dropped.
        fence(Ordering::Acquire);
        // SAFETY: a unique `Bytes` is the only handle to a heap buffer that began as a vector, and
        // it is borrowed exclusively for as long as the slice. Going through `BytesMut` instead
        // would allocate and free a reference count on every edit.
        unsafe { std::slice::from_raw_parts_mut(self.bytes.as_ptr().cast_mut(), self.bytes.len()) }
    }

    /// Copies the bytes only if a reply still shares them, or to make room.
    fn make_own(&mut self, min_len: usize) {
        let mut bytes = BytesMut::from(std::mem::take(&mut self.bytes));
        if min_len > bytes.capacity() {
            // Growing by a share of the size keeps repeated appends linear.
            let mut grown = BytesMut::zeroed(min_len.max(bytes.len() + bytes.len() / 2));
            grown[..bytes.len()].copy_from_slice(&bytes);
            grown.truncate(min_len);
            bytes = grown;
        } else if min_len > bytes.len() {
            bytes.resize(min_len, 0);
        }
        self.capacity = bytes.capacity();
        self.bytes = bytes.freeze();
    }
}

/// Offers a long value for relocation, unless something else shares it.
pub(super) fn relocate_shared(bytes: &mut Bytes, capacity: usize) {
    if bytes.is_unique()
        && let Some(copy) = runs::repacked(bytes, capacity)
    {
        *bytes = copy.into();
    }
}

impl Object for Long {
    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn footprint(&self) -> usize {
        size_of::<Self>() + self.capacity
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(Self { bytes: self.bytes.clone(), capacity: self.capacity })
    }

    fn relocate_some(&mut self, _cursor: usize) -> Option<usize> {
        relocate_shared(&mut self.bytes, self.capacity);
        None
    }
}

impl Str {
    #[inline]
    pub fn new(key: &[u8], value: Blob<'_>, deadline: Option<UnixMillis>) -> Self {
        Self(if value.len() < Blob::LONG {
            Entry::new(key, Kind::String, &value, deadline)
        } else {
            Entry::boxed(key, Kind::String, Long::new(value), deadline)
        })
    }

    /// A string that was computed rather than sent. A long one keeps the buffer.
    pub fn from_buffer(key: &[u8], buffer: Vec<u8>) -> Self {
        let mut string = Self::new(key, Blob::Shared(&buffer.into()), None);
        string.0.set_marked(true);
        string
    }

    #[inline(always)]
    pub fn blob(&self) -> Blob<'_> {
        match self.0.object::<Long>() {
            Some(long) => Blob::Shared(&long.bytes),
            None => Blob::Borrowed(self.0.payload()),
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.blob().as_slice()
    }

    /// Replaces the value, keeping the deadline.
    #[inline]
    pub fn set(&mut self, value: Blob<'_>) {
        if value.len() < Blob::LONG {
            self.0.set_payload(&value);
        } else {
            self.0.set_object(Long::new(value));
        }
        self.0.set_marked(false);
    }

    /// Pads the string with zero bytes to at least `min_len`, and lets `edit` change it in place.
    #[inline]
    pub fn edit<R>(&mut self, min_len: usize, edit: impl FnOnce(&mut [u8]) -> R) -> R {
        self.0.set_marked(true);
        if min_len >= Blob::LONG && self.0.any_object().is_none() {
            self.0.set_object(Long::new(self.blob()));
        }
        if let Some(long) = self.0.object_mut::<Long>() {
            return edit(long.edit(min_len));
        }
        let len = self.0.payload().len();
        if min_len > len {
            self.0.splice(len..len, min_len - len).fill(0);
        }
        edit(self.0.payload_mut())
    }

    /// Overwrites from `offset` on, padding with zero bytes up to it.
    pub fn write_at(&mut self, offset: usize, bytes: &[u8]) {
        let range: Range<usize> = offset..offset + bytes.len();
        self.edit(range.end, |string| string[range].copy_from_slice(bytes));
    }

    /// Replaces a part of the string with `bytes`, which may be of another length.
    pub fn splice(&mut self, range: Range<usize>, bytes: &[u8]) {
        let old = self.bytes();
        if self.0.any_object().is_none() && old.len() - range.len() + bytes.len() < Blob::LONG {
            self.0.splice(range, bytes.len()).copy_from_slice(bytes);
        } else {
            let new = [&old[..range.start], bytes, &old[range.end..]].concat();
            self.set(Blob::Shared(&new.into()));
        }
        self.0.set_marked(true);
    }

    pub(super) fn packed_encoding(&self) -> &'static str {
        const LONGEST_EMBEDDED: usize = 44;
        match self.0.payload() {
            bytes if self.0.is_marked() || bytes.len() > LONGEST_EMBEDDED => "raw",
            bytes if parse_int(bytes).is_some() => "int",
            _ => "embstr",
        }
    }
}

impl Value for Str {
    const KIND: Kind = Kind::String;

    fn empty(key: &[u8]) -> Self {
        Self::new(key, Blob::Borrowed(b""), None)
    }

    fn is_spent(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_match_a_plain_vector_in_both_forms() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut string, mut model) = (Str::empty(b"key"), Vec::new());
        for _ in 0..2000 {
            let bytes = vec![rng.u8(1..); rng.usize(..Blob::LONG * 2) >> rng.u8(..8)];
            if rng.u8(..6) == 0 {
                string.set(Blob::Borrowed(&bytes));
                model = bytes;
            } else {
                let offset = rng.usize(..model.len() + 100);
                string.write_at(offset, &bytes);
                model.resize(model.len().max(offset + bytes.len()), 0);
                model[offset..][..bytes.len()].copy_from_slice(&bytes);
            }
            assert_eq!(string.bytes(), model);
        }
    }

    #[test]
    fn an_edit_leaves_a_copy_of_the_key_unchanged() {
        let mut string = Str::from_buffer(b"key", vec![b'a'; Blob::LONG]);
        let copy = Str(string.0.duplicate(b"copy"));
        string.write_at(0, b"b");
        assert_eq!((copy.bytes()[0], string.bytes()[0]), (b'a', b'b'));
    }

    #[test]
    fn an_edit_leaves_a_reply_that_shares_the_value_unchanged() {
        let mut string = Str::new(b"key", Blob::Borrowed(&[b'a'; Blob::LONG]), None);
        let reply = string.blob().to_shared();
        string.write_at(0, b"b");
        assert_eq!((reply[0], string.bytes()[0]), (b'a', b'b'));
    }
}
