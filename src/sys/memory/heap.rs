//! The global allocator: jemalloc, counted.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::CStr;
use std::ptr::{self, NonNull};

use tikv_jemalloc_sys::{MALLOCX_ALIGN, MALLOCX_TCACHE_NONE, free, mallctl, mallocx};
use tikv_jemallocator::{Jemalloc, usable_size};

use super::{count, runs};

/// The size and alignment of a Lua closure with no upvalues. If `lua-memory-limit` is reached while
/// a closure is getting its upvalues, LuaJIT later frees it as one of these, whatever its size.
/// jemalloc trusts the size that it is told, so that would corrupt the heap.
const BARE_LUA_CLOSURE: (usize, usize) = (40, 16);

struct Counted;

#[global_allocator]
static HEAP: Counted = Counted;

/// jemalloc reads its options from this C string. It keeps freed pages for 2 s rather than 10. A
/// thread's cache holds a whole turn's long arguments, which are all allocated before any is freed.
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &u8 =
    &c"dirty_decay_ms:2000,max_background_threads:1,tcache_ncached_max:4096-8192:128"
        .to_bytes_with_nul()[0];

/// Starts jemalloc's thread, on the caller's CPUs. Without it freed pages go back to the kernel
/// only in the course of later allocations, and so on the worker or never.
pub(super) fn purge_in_background() {
    let mut enabled = true;
    // SAFETY: this control takes a `bool`.
    unsafe { control(c"background_thread", &raw mut enabled, size_of::<bool>()) };
}

/// Gives all freed pages back to the kernel.
pub(super) fn purge() {
    // SAFETY: this control takes nothing. Arena 4096 stands for all of them.
    unsafe { control(c"arena.4096.purge", ptr::null_mut::<()>(), 0) };
}

/// A refusal costs memory, nothing more.
///
/// # Safety
/// `value` and `size` are what jemalloc expects for `name`.
unsafe fn control<T>(name: &CStr, value: *mut T, size: usize) {
    let (old, old_size) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the caller's promise.
    unsafe { mallctl(name.as_ptr(), old, old_size, value.cast(), size) };
}

/// Allocates past the thread's cache, which would only return the block that was last freed.
pub(super) fn allocate_uncached(layout: Layout) -> Option<NonNull<u8>> {
    let flags = MALLOCX_ALIGN(layout.align()) | MALLOCX_TCACHE_NONE;
    // SAFETY: the size is not zero, and the alignment is a power of two.
    let block = unsafe { mallocx(layout.size().max(1), flags) };
    NonNull::new(counted(block.cast(), 0, layout.size()))
}

/// jemalloc rounds up to 16 bytes, and above 128 to four sizes per doubling.
#[inline]
pub(super) fn rounded(size: usize) -> usize {
    let step = (size.next_power_of_two() / 8).max(16);
    (size + step - 1) & !(step - 1)
}

// SAFETY: every method leaves the work to jemalloc and returns its answer.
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
        if (layout.size(), layout.align()) == BARE_LUA_CLOSURE {
            // SAFETY: the block is jemalloc's, which looks its size up.
            return unsafe { free(counted(block, usable_size(block), 0).cast()) };
        }
        // SAFETY: the caller's contract is jemalloc's.
        unsafe { Jemalloc.dealloc(block, layout) };
        counted(block, layout.size(), 0);
    }
}

#[inline]
fn counted(block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    if !block.is_null() {
        let (old_size, new_size) = (rounded(old_size), rounded(new_size));
        count(new_size as isize - old_size as isize);
        runs::note(old_size, new_size);
    }
    block
}
