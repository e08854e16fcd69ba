//! Unused slab blocks, each holding the address of the next.

use std::ptr::NonNull;

#[derive(Default)]
pub(super) struct FreeList {
    head: Option<NonNull<u8>>,
    len: usize,
}

// SAFETY: the list owns its blocks, which are plain memory.
unsafe impl Send for FreeList {}

impl FreeList {
    pub const EMPTY: Self = Self { head: None, len: 0 };

    pub fn len(&self) -> usize {
        self.len
    }

    /// # Safety
    /// `block` is a slab block that nothing else uses.
    #[inline]
    pub unsafe fn push(&mut self, block: NonNull<u8>) {
        // SAFETY: the smallest block has room for a pointer.
        unsafe { block.cast().write_unaligned(self.head) };
        self.head = Some(block);
        self.len += 1;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<NonNull<u8>> {
        let block = self.head?;
        // SAFETY: `push` wrote the link, and nothing has used the block since.
        self.head = unsafe { block.cast().read_unaligned() };
        self.len -= 1;
        if let Some(next) = self.head {
            super::prefetch(next.as_ptr());
        }
        Some(block)
    }
}
