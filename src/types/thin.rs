//! A slab block's address in six bytes, so that a cache line holds eight of them and their tags.

use std::num::NonZeroU32;
use std::ptr::{self, NonNull};

use crate::sys::memory::prefetch;

/// Linux hands out only 48-bit addresses unless asked for more. Slab blocks are aligned, which
/// leaves the lowest bit free; it is kept set so that `Option<Thin>` takes no extra room.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(2))]
pub struct Thin {
    low: NonZeroU32,
    high: u16,
}

const _: () = assert!(size_of::<Option<Thin>>() == 6);

impl Thin {
    #[inline]
    pub fn new(block: NonNull<u8>) -> Self {
        let address = block.as_ptr().expose_provenance();
        assert!(address >> 48 == 0 && address & 1 == 0);
        Self { low: NonZeroU32::MIN | address as u32, high: (address >> 32) as u16 }
    }

    #[inline]
    pub fn get(self) -> NonNull<u8> {
        let address = (usize::from(self.high) << 32 | self.low.get() as usize) - 1;
        // SAFETY: this is the address that `new` was given.
        unsafe { NonNull::new_unchecked(ptr::with_exposed_provenance_mut(address)) }
    }

    /// Blocks start anywhere in a cache line, so even a short one usually reaches into the next.
    #[inline]
    pub fn prefetch(self) {
        let start = self.get().as_ptr();
        prefetch(start);
        prefetch(start.wrapping_add(56));
    }
}
