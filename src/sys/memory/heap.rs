//! The global allocator: jemalloc, counted.

use std::alloc::{GlobalAlloc, Layout};

use tikv_jemallocator::Jemalloc;

use super::count;

struct Counted;

#[global_allocator]
static HEAP: Counted = Counted;

/// jemalloc rounds up to 16 bytes, and above 128 to four sizes per doubling.
#[inline]
pub(super) fn rounded(size: usize) -> usize {
    let step = (size.next_power_of_two() / 8).max(16);
    (size + step - 1) & !(step - 1)
}

// SAFETY: every method passes its arguments to jemalloc unchanged and returns its answer.
unsafe impl GlobalAlloc for Counted {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is jemalloc's.
        let block = unsafe { Jemalloc.alloc(layout) };
        counted(block, 0, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is jemalloc's.
        let block = unsafe { Jemalloc.alloc_zeroed(layout) };
        counted(block, 0, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is jemalloc's.
        let block = unsafe { Jemalloc.realloc(block, layout, new_size) };
        counted(block, layout.size(), new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is jemalloc's.
        unsafe { Jemalloc.dealloc(block, layout) };
        counted(block, layout.size(), 0);
    }
}

#[inline]
fn counted(block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    if !block.is_null() {
        count(rounded(new_size) as isize - rounded(old_size) as isize);
    }
    block
}
