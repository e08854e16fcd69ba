//! A key with its value, deadline and access clock, all in one slab block.
//!
//! The value is either *packed*, as payload bytes that its type interprets, or *boxed*, as an
//! [`Object`] whose pointer is the payload. The safe interface never shows that pointer as bytes.

mod shape;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::{self, NonNull};

use shape::{ACCESS, BOXED, HAS_DEADLINE, KIND, KIND_SHIFT, MARKED, Shape};

use super::table::Item;
use super::thin::Thin;
use super::{Kind, Object};
use crate::sys::clock::UnixMillis;
use crate::sys::memory::{prefetch, slab};

type ObjectPointer = *mut dyn Object;

pub struct Entry(Thin);

impl Entry {
    /// An entry with a packed value.
    #[inline]
    pub fn new(key: &[u8], kind: Kind, payload: &[u8], deadline: Option<UnixMillis>) -> Self {
        Self::assemble((kind as u32) << KIND_SHIFT, key, deadline, [payload], 0)
    }

    /// An entry with a boxed value.
    pub fn boxed(
        key: &[u8],
        kind: Kind,
        object: impl Object,
        deadline: Option<UnixMillis>,
    ) -> Self {
        let flags = (kind as u32) << KIND_SHIFT;
        Self::assemble_boxed(flags, key, deadline, Box::new(object))
    }

    /// Makes a packed entry whose payload is `parts`, with `gap` zero bytes after the first.
    #[inline]
    fn assemble<const N: usize>(
        flags: u32,
        key: &[u8],
        deadline: Option<UnixMillis>,
        parts: [&[u8]; N],
        gap: usize,
    ) -> Self {
        let flags = flags & !(HAS_DEADLINE | BOXED) | deadline.map_or(0, |_| HAS_DEADLINE);
        let payload_len = parts.iter().map(|part| part.len()).sum::<usize>() + gap;
        let shape = Shape::new(flags, key.len(), payload_len);
        let block = slab::allocate(shape.size());
        // SAFETY: the block is new, and the writes fill exactly the size of its shape.
        unsafe {
            shape.write(block);
            if let Some(deadline) = deadline {
                block.add(shape.deadline_offset()).cast().write_unaligned(deadline);
            }
            let mut at = append(block.add(shape.key_offset()), key);
            at = append(at, parts[0]);
            if gap > 0 {
                at.write_bytes(0, gap);
            }
            parts[1..].iter().fold(at.add(gap), |at, part| append(at, part));
        }
        Self(Thin::new(block))
    }

    fn assemble_boxed(
        flags: u32,
        key: &[u8],
        deadline: Option<UnixMillis>,
        object: Box<dyn Object>,
    ) -> Self {
        let mut entry = Self::assemble(flags, key, deadline, [&[]], size_of::<ObjectPointer>());
        // SAFETY: the payload is as big as the pointer, which the entry owns from here on.
        unsafe {
            let payload = entry.part(entry.shape().payload_offset());
            payload.cast::<ObjectPointer>().write_unaligned(Box::into_raw(object));
        }
        entry.set_flags(BOXED, BOXED);
        entry
    }

    #[inline]
    fn shape(&self) -> Shape {
        // SAFETY: `assemble` wrote one.
        unsafe { Shape::read(self.0.get()) }
    }

    #[inline]
    fn part(&self, offset: usize) -> *mut u8 {
        self.0.get().as_ptr().wrapping_add(offset)
    }

    #[inline]
    fn set_flags(&mut self, mask: u32, value: u32) {
        let flags = self.part(0).cast::<u32>();
        // SAFETY: the header starts with the flags. No mask passed here changes the layout.
        unsafe { flags.write_unaligned(flags.read_unaligned() & !mask | value & mask) };
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::ALL[((self.shape().flags & KIND) >> KIND_SHIFT) as usize]
    }

    #[inline]
    pub fn is(&self, kind: Kind) -> bool {
        self.shape().flags & KIND == (kind as u32) << KIND_SHIFT
    }

    /// Tells this entry from every other that exists at the same time.
    #[inline]
    pub fn identity(&self) -> usize {
        self.0.get().addr().get()
    }

    /// Twenty-four bits for the keyspace to record use in.
    #[inline]
    pub fn access(&self) -> u32 {
        self.shape().flags & ACCESS
    }

    #[inline]
    pub fn set_access(&mut self, access: u32) {
        self.set_flags(ACCESS, access);
    }

    /// One bit that each type uses as it likes, to tell two packed forms apart.
    #[inline]
    pub fn is_marked(&self) -> bool {
        self.shape().has(MARKED)
    }

    #[inline]
    pub fn set_marked(&mut self, marked: bool) {
        self.set_flags(MARKED, if marked { MARKED } else { 0 });
    }

    #[inline]
    pub fn deadline(&self) -> Option<UnixMillis> {
        let shape = self.shape();
        let deadline = self.part(shape.deadline_offset()).cast::<UnixMillis>();
        // SAFETY: the flag says that a deadline was written there.
        shape.has(HAS_DEADLINE).then(|| unsafe { deadline.read_unaligned() })
    }

    /// Whether the time is past the entry's deadline.
    #[inline]
    pub fn is_due(&self, now: UnixMillis) -> bool {
        self.deadline().is_some_and(|deadline| deadline < now)
    }

    /// For an entry in a [`Dictionary`](super::Dictionary), use the dictionary's method instead.
    pub fn set_deadline(&mut self, deadline: Option<UnixMillis>) {
        let shape = self.shape();
        match (shape.has(HAS_DEADLINE), deadline) {
            // SAFETY: the flag says that there is room for a deadline there.
            (true, Some(deadline)) => unsafe {
                self.part(shape.deadline_offset()).cast::<UnixMillis>().write_unaligned(deadline);
            },
            (false, None) => {}
            _ => self.rebuild(None, deadline),
        }
    }

    /// Gives the entry another key. It must not be in a table.
    pub fn rename(&mut self, key: &[u8]) {
        self.rebuild(Some(key), self.deadline());
    }

    /// Moves the value, without copying an object, to a new block.
    fn rebuild(&mut self, key: Option<&[u8]>, deadline: Option<UnixMillis>) {
        let (flags, key) = (self.shape().flags, key.unwrap_or(self.key()));
        let rebuilt = match self.object_pointer() {
            Some(object) => {
                // SAFETY: the old block is freed below without dropping the object.
                Self::assemble_boxed(flags, key, deadline, unsafe { Box::from_raw(object) })
            }
            None => Self::assemble(flags, key, deadline, [self.payload()], 0),
        };
        let old = ManuallyDrop::new(std::mem::replace(self, rebuilt));
        // SAFETY: the block has the size of its shape, and `old` is not used again.
        unsafe { slab::release(old.0.get(), old.shape().size()) };
    }

    /// As [`slab::relocate`]. A boxed value stays where it is.
    pub fn relocate(&mut self) {
        // SAFETY: the block has the size of its shape, and this is the only pointer to it.
        self.0 = Thin::new(unsafe { slab::relocate(self.0.get(), self.shape().size()) });
    }

    /// A deep copy under another key.
    pub fn duplicate(&self, key: &[u8]) -> Self {
        let (flags, deadline) = (self.shape().flags, self.deadline());
        match self.any_object() {
            Some(object) => Self::assemble_boxed(flags, key, deadline, object.duplicate()),
            None => Self::assemble(flags, key, deadline, [self.payload()], 0),
        }
    }

    #[inline]
    fn payload_pointer(&self) -> *mut [u8] {
        let shape = self.shape();
        let len = if shape.has(BOXED) { 0 } else { shape.payload_len };
        ptr::slice_from_raw_parts_mut(self.part(shape.payload_offset()), len)
    }

    /// The packed value; empty if the value is boxed.
    #[inline]
    pub fn payload(&self) -> &[u8] {
        // SAFETY: the payload is initialised, inside the block, and borrowed with `self`.
        unsafe { &*self.payload_pointer() }
    }

    #[inline]
    pub fn payload_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `payload`.
        unsafe { &mut *self.payload_pointer() }
    }

    /// Starts loading both ends of the payload, where the packed forms keep their indexes.
    #[inline]
    pub fn prefetch_payload(&self) {
        const LINE: usize = 64;
        const EACH_END: usize = 5 * LINE;
        let payload = self.payload();
        let (front, rest) = payload.split_at(payload.len().min(EACH_END));
        let back = &rest[rest.len().saturating_sub(EACH_END)..];
        for part in [front, back] {
            part.iter().rev().step_by(LINE).for_each(|byte| prefetch(byte));
        }
    }

    /// Replaces `range` of the payload by `len` bytes, and returns those for the caller to fill.
    /// A boxed value counts as an empty payload, and is dropped.
    #[inline]
    pub fn splice(&mut self, range: Range<usize>, len: usize) -> &mut [u8] {
        let (old, payload) = (self.shape(), self.payload());
        let (before, after) = (&payload[..range.start], &payload[range.end..]);
        let new = Shape::new(old.flags, old.key_len, before.len() + len + after.len());
        let fits = !old.has(BOXED)
            && new.flags == old.flags
            && slab::footprint(new.size()) == slab::footprint(old.size());
        if !fits {
            *self = Self::assemble(old.flags, self.key(), self.deadline(), [before, after], len);
        } else if new.payload_len != old.payload_len {
            let (start, moved) = (self.part(old.payload_offset()), after.len());
            // SAFETY: one footprint means the block has room for the new shape. Bytes that it
            // gains are zeroed before the tail moves over them.
            unsafe {
                let gained = new.payload_len.saturating_sub(old.payload_len);
                start.add(old.payload_len).write_bytes(0, gained);
                start.add(range.start + len).copy_from(start.add(range.end), moved);
                new.write(self.0.get());
            }
        }
        &mut self.payload_mut()[range.start..range.start + len]
    }

    /// Replaces the value by a packed one.
    #[inline]
    pub fn set_payload(&mut self, payload: &[u8]) {
        let old = self.payload_mut();
        // A boxed value counts as empty, and must be dropped.
        if old.len() == payload.len() && !old.is_empty() {
            return old.copy_from_slice(payload);
        }
        self.splice(0..self.payload().len(), payload.len()).copy_from_slice(payload);
    }

    /// Replaces the value by a boxed one.
    pub fn set_object(&mut self, object: impl Object) {
        let flags = self.shape().flags;
        *self = Self::assemble_boxed(flags, self.key(), self.deadline(), Box::new(object));
    }

    #[inline]
    fn object_pointer(&self) -> Option<ObjectPointer> {
        let shape = self.shape();
        let payload = self.part(shape.payload_offset()).cast::<ObjectPointer>();
        // SAFETY: the flag says that `assemble_boxed` wrote a pointer there.
        shape.has(BOXED).then(|| unsafe { payload.read_unaligned() })
    }

    /// The boxed value, of whatever type.
    #[inline]
    pub fn any_object(&self) -> Option<&dyn Object> {
        // SAFETY: the entry owns the object, which is borrowed with `self`.
        self.object_pointer().map(|object| unsafe { &*object })
    }

    #[inline]
    pub fn any_object_mut(&mut self) -> Option<&mut dyn Object> {
        // SAFETY: as in `any_object`.
        self.object_pointer().map(|object| unsafe { &mut *object })
    }

    /// The boxed value, if there is one and it is a `T`.
    #[inline]
    pub fn object<T: Object>(&self) -> Option<&T> {
        (self.any_object()? as &dyn Any).downcast_ref()
    }

    #[inline]
    pub fn object_mut<T: Object>(&mut self) -> Option<&mut T> {
        (self.any_object_mut()? as &mut dyn Any).downcast_mut()
    }

    /// The bytes the entry takes, its object included.
    pub fn footprint(&self) -> usize {
        slab::footprint(self.shape().size()) + self.any_object().map_or(0, Object::footprint)
    }
}

/// Copies `bytes` to `at` and returns the address after them.
///
/// # Safety
/// `at` has room for `bytes` and does not overlap them.
#[inline]
unsafe fn append(at: NonNull<u8>, bytes: &[u8]) -> NonNull<u8> {
    // SAFETY: the caller's promise.
    unsafe {
        at.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        at.add(bytes.len())
    }
}

impl Item for Entry {
    #[inline]
    fn key(&self) -> &[u8] {
        let shape = self.shape();
        // SAFETY: the key is initialised, inside the block, and borrowed with `self`.
        unsafe { std::slice::from_raw_parts(self.part(shape.key_offset()), shape.key_len) }
    }

    #[inline]
    fn prefetch(&self) {
        self.0.prefetch();
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the entry owns its object and its block, and this is their last use.
        unsafe {
            if let Some(object) = self.object_pointer() {
                drop(Box::from_raw(object));
            }
            slab::release(self.0.get(), self.shape().size());
        }
    }
}
