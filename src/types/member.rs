//! A member of a big collection, in one slab block: `EXTRA` bytes such as a score, then its name,
//! packed.

use super::packed;
use super::table::Item;
use super::thin::Thin;
use crate::sys::memory::slab;

pub struct Member<const EXTRA: usize = 0>(pub(super) Thin);

impl<const EXTRA: usize> Member<EXTRA> {
    pub fn new(name: &[u8], extra: [u8; EXTRA]) -> Self {
        let mut length = [0; 10];
        packed::write_length(&mut length, name.len());
        let length = &length[..packed::length_size(name.len())];

        let block = slab::allocate(EXTRA + packed::size(name));
        let mut at = block.as_ptr();
        for part in [&extra[..], length, name] {
            // SAFETY: the new block is as long as the three parts together.
            unsafe {
                at.copy_from_nonoverlapping(part.as_ptr(), part.len());
                at = at.add(part.len());
            }
        }
        Self(Thin::new(block))
    }

    #[inline]
    pub fn extra(&self) -> [u8; EXTRA] {
        // SAFETY: the block starts with these bytes.
        unsafe { self.0.get().cast().read() }
    }

    #[inline]
    pub fn set_extra(&mut self, extra: [u8; EXTRA]) {
        // SAFETY: the block starts with these bytes, and is ours.
        unsafe { self.0.get().cast().write(extra) }
    }

    /// As [`slab::relocate`].
    pub fn relocate(&mut self) {
        let size = EXTRA + packed::size(self.key());
        // SAFETY: this is the size `new` allocated, and the block is ours.
        self.0 = Thin::new(unsafe { slab::relocate(self.0.get(), size) });
    }

    pub fn footprint(&self) -> usize {
        slab::footprint(EXTRA + packed::size(self.key()))
    }
}

impl<const EXTRA: usize> Item for Member<EXTRA> {
    #[inline]
    fn key(&self) -> &[u8] {
        // SAFETY: `new` wrote a whole length after the extra bytes, and that many bytes after it.
        unsafe {
            let start = self.0.get().add(EXTRA);
            let (length, taken) = packed::read_length(|at| start.add(at).read());
            std::slice::from_raw_parts(start.add(taken).as_ptr(), length)
        }
    }

    #[inline]
    fn prefetch(&self) {
        self.0.prefetch();
    }
}

impl<const EXTRA: usize> Drop for Member<EXTRA> {
    fn drop(&mut self) {
        // SAFETY: this is the size `new` allocated, and the block's last use.
        unsafe { slab::release(self.0.get(), EXTRA + packed::size(self.key())) };
    }
}
