//! The pages behind the slab: one reserved address range, cut into 64 KiB pages of one class each.
//!
//! ```text
//!            faulted in ahead            fetched by a thread
//!   cold ─────────────────────► ready ───────────────────────► in use
//!        ◄─────────────────────       ◄───────────────────────
//!          surplus given back            last block returned
//! ```
//!
//! The moves on the left happen in [`super::tending`], so the worker does not wait for the kernel
//! to clear a huge page. The lowest addresses are used first, which keeps the heap dense.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{LazyLock, Mutex, MutexGuard};

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};

use super::free_list::FreeList;
use super::slab::{CLASSES, Class};
use super::tending::{self, Chores};

pub(super) const PAGE_SIZE: usize = 64 * 1024;
pub(super) const HUGE_PAGE: usize = 2 << 20;
pub(super) const PAGES_PER_HUGE_PAGE: usize = HUGE_PAGE / PAGE_SIZE;
/// Address space only; halved until the kernel agrees.
const RESERVATION: usize = 1 << 43;
/// Pages made accessible at a time.
const PAGES_PER_STEP: usize = 1024;
/// A server that stays within this many pages uses no huge ones and faults nothing in ahead.
pub(super) const SMALL_HEAP: usize = 2 * PAGES_PER_HUGE_PAGE;
/// The number of ready pages that the tending thread aims for.
pub(super) const READY: Range<usize> = PAGES_PER_HUGE_PAGE..3 * PAGES_PER_HUGE_PAGE;
/// A page is worth emptying if at least one of this many blocks is free.
const SPARSE: usize = 16;

static PAGES: LazyLock<Mutex<Pages>> = LazyLock::new(|| Mutex::new(Pages::reserve()));

pub(super) fn lock() -> MutexGuard<'static, Pages> {
    PAGES.lock().expect("no panic under the page lock")
}

#[derive(Default)]
struct Page {
    free: FreeList,
    class: u16,
    capacity: u16,
}

/// How the pages of one class are filled. Blocks that a thread holds for reuse count as taken.
#[derive(Clone, Copy, Default)]
pub struct ClassUsage {
    pub block_size: usize,
    pub pages: usize,
    pub free_blocks: usize,
}

impl ClassUsage {
    pub fn bytes(&self) -> usize {
        self.pages * PAGE_SIZE
    }

    pub fn free_bytes(&self) -> usize {
        self.free_blocks * self.block_size
    }
}

#[derive(Default)]
struct Shelf {
    usage: ClassUsage,
    /// The pages that have free blocks.
    partial: BTreeSet<usize>,
}

pub(super) struct Pages {
    base: usize,
    reserved: usize,
    steps: Vec<Vec<Page>>,
    shelves: [Shelf; CLASSES],
    pub ready: BTreeSet<usize>,
    pub cold: BTreeSet<usize>,
    pub chores: Chores,
    moved_blocks: u64,
}

/// Gets at least one free block of `class`.
#[cold]
pub(super) fn fetch(class: Class) -> FreeList {
    super::enrol_thread();
    let mut pages = lock();
    if let Some(number) = pages.shelves[class.index].partial.pop_first() {
        let blocks = std::mem::take(&mut pages.page(number).free);
        pages.shelves[class.index].usage.free_blocks -= blocks.len();
        return blocks;
    }
    let number = pages.ready.pop_first().unwrap_or_else(|| pages.take_cold(1).start);
    let capacity = PAGE_SIZE / class.size;
    *pages.page(number) =
        Page { class: class.index as u16, capacity: capacity as u16, ..Page::default() };
    let usage = &mut pages.shelves[class.index].usage;
    (usage.block_size, usage.pages) = (class.size, usage.pages + 1);
    let (start, running_low) = (pages.address(number), pages.running_low());
    drop(pages);
    if running_low {
        tending::wake();
    }

    let mut blocks = FreeList::EMPTY;
    for index in (0..capacity).rev() {
        // SAFETY: the page is accessible and ours alone, and the block lies inside it.
        unsafe { blocks.push(start.add(index * class.size)) };
    }
    blocks
}

/// Returns blocks to the pages they came from.
#[cold]
pub(super) fn hand_back(mut blocks: FreeList) {
    let mut pages = lock();
    while let Some(block) = blocks.pop() {
        // SAFETY: the block was on a free list, so it is unused.
        unsafe { pages.put(block) };
    }
}

/// Moves a block out of a sparse page into the lowest hole of its class, and returns where it is.
///
/// Offering every block once leaves each class with full pages at the bottom and none above them,
/// because the lowest hole only ever rises.
///
/// # Safety
/// `block` is a block of `class` in use, and the caller holds the only pointer to it.
pub(super) unsafe fn relocate(block: NonNull<u8>, class: Class) -> NonNull<u8> {
    let mut pages = lock();
    let number = pages.number_of(block);
    let page = pages.page(number);
    let is_sparse = page.free.len() * SPARSE >= page.capacity.into();
    let lowest = pages.shelves[class.index].partial.first().copied();
    let Some(lowest) = lowest.filter(|&lowest| is_sparse && lowest < number) else { return block };

    let holes = &mut pages.page(lowest).free;
    let hole = holes.pop().expect("a partial page has a free block");
    if holes.len() == 0 {
        pages.shelves[class.index].partial.pop_first();
    }
    pages.shelves[class.index].usage.free_blocks -= 1;
    pages.moved_blocks += 1;
    // SAFETY: both are whole blocks of one class in different pages, and the old one is given up.
    unsafe {
        hole.copy_from_nonoverlapping(block, class.size);
        pages.put(block);
    }
    hole
}

/// How the slab's memory is used at one moment.
pub struct Census {
    classes: [ClassUsage; CLASSES],
    /// Empty pages that are kept resident for the next allocations.
    pub ready_bytes: usize,
    /// The blocks that relocation has moved since the process started.
    pub moved_blocks: u64,
}

impl Census {
    pub fn take() -> Self {
        let pages = lock();
        Self {
            classes: pages.shelves.each_ref().map(|shelf| shelf.usage),
            ready_bytes: pages.ready.len() * PAGE_SIZE,
            moved_blocks: pages.moved_blocks,
        }
    }

    /// The classes that have pages, smallest first.
    pub fn classes(&self) -> impl Iterator<Item = &ClassUsage> {
        self.classes.iter().filter(|class| class.pages > 0)
    }

    /// The free blocks in pages that cannot be given back because they hold others.
    pub fn hole_bytes(&self) -> usize {
        self.classes().map(ClassUsage::free_bytes).sum()
    }
}

impl Pages {
    fn reserve() -> Self {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        let mut size = RESERVATION;
        let mapped = loop {
            // SAFETY: a new mapping at an address of the kernel's choice.
            match unsafe { mm::mmap_anonymous(ptr::null_mut(), size, ProtFlags::empty(), flags) } {
                Ok(mapped) => break mapped,
                Err(_) if size > 2 * PAGES_PER_STEP * PAGE_SIZE => size /= 2,
                Err(error) => panic!("cannot reserve address space for data: {error}"),
            }
        };
        let pages = Self {
            base: mapped.expose_provenance().next_multiple_of(HUGE_PAGE),
            reserved: (size - HUGE_PAGE) / PAGE_SIZE,
            steps: Vec::new(),
            shelves: std::array::from_fn(|_| Shelf::default()),
            ready: BTreeSet::new(),
            cold: BTreeSet::new(),
            chores: Chores::default(),
            moved_blocks: 0,
        };
        let huge = pages.address(SMALL_HEAP).as_ptr().cast();
        let length = (pages.reserved - SMALL_HEAP) * PAGE_SIZE;
        // SAFETY: the range is inside the mapping. A kernel without huge pages refuses, harmlessly.
        let _ = unsafe { mm::madvise(huge, length, Advice::LinuxHugepage) };
        pages
    }

    pub fn address(&self, number: usize) -> NonNull<u8> {
        let address = ptr::with_exposed_provenance_mut(self.base + number * PAGE_SIZE);
        NonNull::new(address).expect("mappings are not at zero")
    }

    fn number_of(&self, block: NonNull<u8>) -> usize {
        (block.addr().get() - self.base) / PAGE_SIZE
    }

    /// The number of pages that have been made accessible.
    pub fn committed(&self) -> usize {
        self.steps.len() * PAGES_PER_STEP
    }

    fn page(&mut self, number: usize) -> &mut Page {
        &mut self.steps[number / PAGES_PER_STEP][number % PAGES_PER_STEP]
    }

    pub fn running_low(&self) -> bool {
        self.ready.len() < READY.start && self.committed() - self.cold.len() >= SMALL_HEAP
    }

    /// Takes the lowest cold page, and up to `most` in all if they follow it in its huge page.
    pub fn take_cold(&mut self, most: usize) -> Range<usize> {
        if self.cold.is_empty() {
            self.commit_step();
        }
        let start = self.cold.pop_first().expect("just committed");
        let mut end = start + 1;
        while end - start < most
            && !end.is_multiple_of(PAGES_PER_HUGE_PAGE)
            && self.cold.remove(&end)
        {
            end += 1;
        }
        start..end
    }

    /// Takes the highest ready page, and those right below it in its huge page.
    pub fn take_last_ready(&mut self) -> Range<usize> {
        let end = self.ready.pop_last().expect("a surplus") + 1;
        let mut start = end - 1;
        while !start.is_multiple_of(PAGES_PER_HUGE_PAGE) && self.ready.remove(&(start - 1)) {
            start -= 1;
        }
        start..end
    }

    fn commit_step(&mut self) {
        let first = self.committed();
        assert!(first + PAGES_PER_STEP <= self.reserved, "out of address space for data");
        let (start, access) = (self.address(first), MprotectFlags::READ | MprotectFlags::WRITE);
        // SAFETY: the range is inside the reservation and has never been used.
        unsafe { mm::mprotect(start.as_ptr().cast(), PAGES_PER_STEP * PAGE_SIZE, access) }
            .expect("out of memory");
        self.steps.push(std::iter::repeat_with(Page::default).take(PAGES_PER_STEP).collect());
        self.cold.extend(first..first + PAGES_PER_STEP);
    }

    /// Returns a block to its page. With its last block the page goes from its class to the ready set.
    ///
    /// # Safety
    /// `block` is a slab block that nothing uses.
    unsafe fn put(&mut self, block: NonNull<u8>) {
        let number = self.number_of(block);
        let page = self.page(number);
        // SAFETY: the caller's promise.
        unsafe { page.free.push(block) };
        let (free, capacity, class) = (page.free.len(), usize::from(page.capacity), page.class);
        let shelf = &mut self.shelves[usize::from(class)];
        shelf.usage.free_blocks += 1;
        if free == capacity {
            shelf.partial.remove(&number);
            shelf.usage.pages -= 1;
            shelf.usage.free_blocks -= capacity;
            self.ready.insert(number);
        } else if free == 1 {
            shelf.partial.insert(number);
        }
    }
}
