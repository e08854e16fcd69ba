//! The allocator for stored data.
//!
//! General-purpose allocators round a 52-byte entry up to 64, and give no say in when huge pages
//! are faulted in. Here sizes step by 4 bytes up to 128 and by a sixteenth of a doubling above,
//! blocks carry no header because the caller remembers the size, and [`super::pages`] faults
//! memory in ahead of the worker.
//!
//! Each thread allocates from, and frees to, lists of its own. It takes the page lock only to
//! fetch a page's worth of blocks or to hand back a batch, so any thread may free any block.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use super::free_list::FreeList;
use super::pages::{self, PAGE_SIZE};
use super::{count, heap, runs};
use crate::sys::cpus;

/// Every size up to this has a class. Above it only powers of two up to a page do.
const LARGEST_FINE: usize = 4096;
const SMALLEST: usize = size_of::<usize>();
const FINE_CLASSES: usize = 112;
pub(super) const CLASSES: usize = FINE_CLASSES + (PAGE_SIZE / LARGEST_FINE).ilog2() as usize;

/// Freed bytes of one class that a thread keeps for reuse.
const FREED_LIMIT: usize = 8 * 1024;

/// The most alignment a block can be asked for, and what blocks too big for a class get.
pub const MAX_ALIGN: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Class {
    pub index: usize,
    pub size: usize,
}

impl Class {
    #[inline]
    fn of(size: usize) -> Option<Self> {
        if size <= LARGEST_FINE {
            let last = size.max(SMALLEST) - 1;
            let shift = (last | 127).ilog2() as usize - 4;
            let steps = last >> shift;
            return Some(Self { index: (shift - 2) * 16 + steps, size: (steps + 1) << shift });
        }
        (size.is_power_of_two() && size <= PAGE_SIZE).then(|| Self {
            index: FINE_CLASSES + (size / LARGEST_FINE).ilog2() as usize - 1,
            size,
        })
    }
}

/// The bytes that a block of `size` really takes. Sizes with one footprint are interchangeable:
/// a block allocated with one may be used up to, and released with, another.
#[inline]
pub fn footprint(size: usize) -> usize {
    if size <= LARGEST_FINE {
        Class::of(size).map_or(size, |class| class.size)
    } else {
        heap::rounded(size)
    }
}

#[inline]
fn class_for(size: usize) -> Result<Class, Layout> {
    let size = if size <= LARGEST_FINE { size } else { heap::rounded(size) };
    Class::of(size).ok_or_else(|| Layout::from_size_align(size, MAX_ALIGN).expect("size overflow"))
}

/// Allocates `size` uninitialised bytes, aligned to 4, or to the largest power of two up to
/// [`MAX_ALIGN`] that divides `size`.
#[inline]
pub fn allocate(size: usize) -> NonNull<u8> {
    match class_for(size) {
        Ok(class) => {
            count(class.size as isize);
            CACHE.with(|cache| cache[class.index].take(class))
        }
        Err(layout) => {
            // SAFETY: the layout is bigger than any fine class, so not empty.
            let block = unsafe { alloc::alloc(layout) };
            NonNull::new(block).unwrap_or_else(|| alloc::handle_alloc_error(layout))
        }
    }
}

/// Frees a block.
///
/// # Safety
/// `block` came from [`allocate`] with a size of the same [`footprint`], and is not used again.
#[inline]
pub unsafe fn release(block: NonNull<u8>, size: usize) {
    match class_for(size) {
        Ok(class) => {
            count(-(class.size as isize));
            // SAFETY: the caller gives up a block of this class.
            CACHE.with(|cache| unsafe { cache[class.index].put(block, class) });
        }
        // SAFETY: one footprint means one layout, the one `allocate` used.
        Err(layout) => unsafe { alloc::dealloc(block.as_ptr(), layout) },
    }
}

/// Moves a block to a fuller page if that helps to empty its own, and returns where it now is.
///
/// # Safety
/// `block` came from [`allocate`] with a size of the same [`footprint`], and is from now on reached
/// only through the pointer returned.
pub unsafe fn relocate(block: NonNull<u8>, size: usize) -> NonNull<u8> {
    match class_for(size) {
        // SAFETY: the caller's promise.
        Ok(class) => unsafe { pages::relocate(block, class) },
        Err(layout) => runs::hole_for(layout).map_or(block, |hole| {
            // SAFETY: two blocks of the one layout, of which the caller gives up the old one.
            unsafe {
                hole.copy_from_nonoverlapping(block, layout.size());
                alloc::dealloc(block.as_ptr(), layout);
            }
            hole
        }),
    }
}

/// Hands back the blocks this thread has freed, so that they keep no page from being reused.
pub fn return_freed() {
    CACHE.with(|cache| cache.iter().for_each(|bin| hand_back(&bin.freed)));
}

/// Also hands back the blocks that this thread has fetched and not used.
pub(super) fn return_all() {
    return_freed();
    CACHE.with(|cache| cache.iter().for_each(|bin| hand_back(&bin.stock)));
}

#[cold]
fn hand_back(list: &Cell<FreeList>) {
    let blocks = list.take();
    if blocks.len() > 0 {
        pages::hand_back(blocks);
        // No lock is held here, and a long run of frees comes by often.
        cpus::give_way();
    }
}

/// One thread's blocks of one class.
struct Bin {
    /// Freed lately, so probably still in the CPU's cache.
    freed: Cell<FreeList>,
    /// Fetched from a page and not yet used.
    stock: Cell<FreeList>,
}

thread_local! {
    static CACHE: [Bin; CLASSES] = const {
        [const { Bin { freed: Cell::new(FreeList::EMPTY), stock: Cell::new(FreeList::EMPTY) } }; CLASSES]
    };
}

impl Bin {
    #[inline]
    fn take(&self, class: Class) -> NonNull<u8> {
        loop {
            for source in [&self.freed, &self.stock] {
                let mut list = source.take();
                let block = list.pop();
                source.set(list);
                if let Some(block) = block {
                    return block;
                }
            }
            self.stock.set(pages::fetch(class));
        }
    }

    /// # Safety
    /// `block` is an unused block of `class`.
    #[inline]
    unsafe fn put(&self, block: NonNull<u8>, class: Class) {
        let mut freed = self.freed.take();
        // SAFETY: the caller's promise.
        unsafe { freed.push(block) };
        let is_full = freed.len() * class.size > FREED_LIMIT;
        self.freed.set(freed);
        if is_full {
            hand_back(&self.freed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_fit_their_sizes_closely_and_never_collide() {
        let mut sizes = [0; CLASSES];
        for size in 1..=PAGE_SIZE {
            let Ok(class) = class_for(size) else { continue };
            assert_eq!(class.size, footprint(size));
            assert!(class.size >= size);
            assert!(size > LARGEST_FINE || class.size - size < (size / 16).max(SMALLEST));
            assert!([0, class.size].contains(&sizes[class.index]));
            sizes[class.index] = class.size;
        }
        assert_eq!(footprint(52), 52);
    }

    #[test]
    fn blocks_are_aligned_never_overlap_and_may_be_freed_by_another_thread() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..4 {
            let blocks: Vec<(usize, usize, u8)> = (0..20_000)
                .map(|_| {
                    let limit = if rng.u8(..) == 0 { 70_000 } else { 300 };
                    let (size, fill) = (rng.usize(1..limit), rng.u8(..));
                    let block = allocate(size);
                    let align = (1 << size.trailing_zeros()).clamp(4, MAX_ALIGN);
                    assert_eq!(block.addr().get() % align, 0);
                    // SAFETY: the block has `size` bytes.
                    unsafe { block.write_bytes(fill, size) };
                    (block.as_ptr().expose_provenance(), size, fill)
                })
                .collect();
            let check_and_free = move || {
                for (address, size, fill) in blocks {
                    let block = std::ptr::with_exposed_provenance_mut::<u8>(address);
                    // SAFETY: allocated and filled above, and freed only here.
                    unsafe {
                        assert!(std::slice::from_raw_parts(block, size).iter().all(|&b| b == fill));
                        release(NonNull::new(block).unwrap(), size);
                    }
                }
            };
            std::thread::spawn(check_and_free).join().unwrap();
        }
    }

    fn pages_of(size: usize) -> usize {
        let census = pages::Census::take();
        census.classes().filter(|class| class.block_size == size).map(|class| class.pages).sum()
    }

    /// Other tests in this process may hold some pages of the class meanwhile, but not for long.
    #[test]
    fn threads_that_end_leave_no_pages_behind() {
        const SIZE: usize = 3200;
        for _ in 0..500 {
            // SAFETY: the block is new, and used for nothing.
            std::thread::spawn(|| unsafe { release(allocate(SIZE), SIZE) }).join().unwrap();
        }
        assert!(pages_of(SIZE) < 100, "{} pages", pages_of(SIZE));
    }
}
