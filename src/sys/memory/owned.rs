//! `Box` and `Vec` for the slab, so that data structures can live there without `unsafe`.

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use super::slab;

fn allocate<T>(count: usize) -> NonNull<T> {
    const { assert!(align_of::<T>() <= slab::MAX_ALIGN && size_of::<T>() > 0) };
    slab::allocate(count * size_of::<T>()).cast()
}

/// One value on the slab.
pub struct SlabBox<T>(NonNull<T>);

// SAFETY: it owns its value as `Box` does, and any thread may free a slab block.
unsafe impl<T: Send> Send for SlabBox<T> {}

impl<T> SlabBox<T> {
    pub fn new(value: T) -> Self {
        let block = allocate(1);
        // SAFETY: the block is new, and sized and aligned for one `T`.
        unsafe { block.write(value) };
        Self(block)
    }

    /// As [`slab::relocate`].
    pub fn relocate(&mut self) {
        // SAFETY: the block is ours and not borrowed, and any Rust value may be moved by copying.
        self.0 = unsafe { slab::relocate(self.0.cast(), size_of::<T>()) }.cast();
    }
}

impl<T: Default> Default for SlabBox<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for SlabBox<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: initialised by `new`, and owned by `self`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for SlabBox<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: initialised by `new`, and owned by `self`.
        unsafe { self.0.as_mut() }
    }
}

impl<T> Drop for SlabBox<T> {
    fn drop(&mut self) {
        // SAFETY: the value and its block are ours, and this is their last use.
        unsafe {
            self.0.drop_in_place();
            slab::release(self.0.cast(), size_of::<T>());
        }
    }
}

/// A stack on the slab that doubles when it is full.
pub struct SlabVec<T> {
    start: NonNull<T>,
    len: u32,
    capacity: u32,
}

// SAFETY: it owns its values as `Vec` does, and any thread may free a slab block.
unsafe impl<T: Send> Send for SlabVec<T> {}

impl<T> SlabVec<T> {
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = u32::try_from(capacity.max(1)).expect("capacity overflow");
        Self { start: allocate(capacity as usize), len: 0, capacity }
    }

    pub fn capacity(&self) -> usize {
        self.capacity as usize
    }

    pub fn push(&mut self, value: T) {
        if self.len == self.capacity {
            self.reallocate(self.capacity() * 2);
        }
        // SAFETY: `len` is below the capacity, and that slot is vacant.
        unsafe { self.start.add(self.len as usize).write(value) };
        self.len += 1;
    }

    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the slot was initialised, and is now past the end.
        Some(unsafe { self.start.add(self.len as usize).read() })
    }

    /// As [`slab::relocate`].
    pub fn relocate(&mut self) {
        let size = self.capacity() * size_of::<T>();
        // SAFETY: the block is ours and not borrowed, and any Rust value may be moved by copying.
        self.start = unsafe { slab::relocate(self.start.cast(), size) }.cast();
    }

    /// Moves to a block for `capacity` values, or for those held if they are more.
    pub fn reallocate(&mut self, capacity: usize) {
        let mut moved = Self::with_capacity(capacity.max(self.len()));
        // SAFETY: the new block is distinct and big enough. The old one forgets the values below.
        unsafe { moved.start.copy_from_nonoverlapping(self.start, self.len()) };
        moved.len = std::mem::take(&mut self.len);
        *self = moved;
    }
}

impl SlabVec<u8> {
    pub fn zeroed(len: usize) -> Self {
        let mut bytes = Self::with_capacity(len);
        // SAFETY: the block has room for `len` bytes.
        unsafe { bytes.start.write_bytes(0, len) };
        bytes.len = len as u32;
        bytes
    }
}

impl<T> Deref for SlabVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` slots are initialised.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> DerefMut for SlabVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` slots are initialised, and owned by `self`.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> Drop for SlabVec<T> {
    fn drop(&mut self) {
        // SAFETY: the values and the block are ours, and this is their last use.
        unsafe {
            ptr::drop_in_place::<[T]>(&mut **self);
            slab::release(self.start.cast(), self.capacity() * size_of::<T>());
        }
    }
}
