//! The pages behind the slab: one reserved address range, cut into 64 KiB pages of one class each.
//!
//! ```text
//!            faulted in ahead            fetched by a thread
//!   cold ─────────────────────► ready ───────────────────────► in use
//!        ◄─────────────────────       ◄───────────────────────
//!          surplus given back            last block returned
//! ```
//!
//! The moves on the left happen in [`tend_forever`], so the worker does not wait for the kernel to
//! clear a huge page. The lowest addresses are used first, which keeps the heap dense.

use std::collections::BTreeSet;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};

use super::slab::{CLASSES, Class};

pub(super) const PAGE_SIZE: usize = 64 * 1024;
const HUGE_PAGE: usize = 2 << 20;
const PAGES_PER_HUGE_PAGE: usize = HUGE_PAGE / PAGE_SIZE;
/// Address space only; halved until the kernel agrees.
const RESERVATION: usize = 1 << 43;
/// Pages made accessible at a time.
const PAGES_PER_STEP: usize = 1024;
/// A server that stays within this many pages uses no huge ones and faults nothing in ahead.
const SMALL_HEAP: usize = 2 * PAGES_PER_HUGE_PAGE;
/// The number of ready pages that the tending thread aims for.
const READY: Range<usize> = PAGES_PER_HUGE_PAGE..3 * PAGES_PER_HUGE_PAGE;
const GIVE_BACK_EVERY: Duration = Duration::from_secs(1);
/// The worker waits if it touches the huge page being rebuilt, so they come with gaps between.
const COLLAPSE_PAUSE: Duration = Duration::from_millis(1);

static PAGES: LazyLock<Mutex<Pages>> = LazyLock::new(|| Mutex::new(Pages::reserve()));
static WORK_TO_DO: Condvar = Condvar::new();

fn lock() -> MutexGuard<'static, Pages> {
    PAGES.lock().expect("no panic under the page lock")
}

/// Unused blocks, each holding the address of the next.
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

#[derive(Default)]
struct Page {
    free: FreeList,
    class: u16,
    capacity: u16,
    /// Where the page stands in its class's `partial` list, while it has free blocks.
    place: u32,
}

struct Pages {
    base: usize,
    reserved: usize,
    steps: Vec<Vec<Page>>,
    /// For each class, the pages in use that have free blocks.
    partial: [Vec<usize>; CLASSES],
    ready: BTreeSet<usize>,
    cold: BTreeSet<usize>,
    /// Where the rebuilding of huge pages goes on.
    collapse_from: Option<usize>,
}

/// Gets at least one free block of `class`.
#[cold]
pub(super) fn fetch(class: Class) -> FreeList {
    let mut pages = lock();
    if let Some(number) = pages.partial[class.index].pop() {
        return std::mem::take(&mut pages.page(number).free);
    }
    let number = pages.ready.pop_first().unwrap_or_else(|| pages.take_cold(1).start);
    let capacity = PAGE_SIZE / class.size;
    *pages.page(number) =
        Page { class: class.index as u16, capacity: capacity as u16, ..Page::default() };
    let (start, running_low) = (pages.address(number), pages.running_low());
    drop(pages);
    if running_low {
        WORK_TO_DO.notify_one();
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
        let number = (block.addr().get() - pages.base) / PAGE_SIZE;
        let page = pages.page(number);
        // SAFETY: the block was on a free list, so it is unused.
        unsafe { page.free.push(block) };
        let (free, capacity) = (page.free.len(), page.capacity.into());
        if free == 1 {
            pages.list_as_partial(number);
        }
        if free == capacity {
            pages.retire(number);
        }
    }
}

/// Keeps a few pages faulted in, and gives the surplus back to the kernel. Run it on a thread of
/// its own. Without it the slab still works, but faults on first use and never shrinks.
pub fn tend_forever() -> ! {
    let mut last_given_back = Instant::now();
    let mut pages = lock();
    loop {
        while pages.running_low() {
            let run = pages.take_cold(PAGES_PER_HUGE_PAGE);
            pages = advise_unlocked(pages, &run, Advice::LinuxPopulateWrite);
            pages.ready.extend(run);
        }
        if pages.collapse_from.is_some() {
            pages = collapse_next(pages);
        }
        if last_given_back.elapsed() >= GIVE_BACK_EVERY {
            while pages.ready.len() > READY.end {
                let run = pages.take_last_ready();
                pages = advise_unlocked(pages, &run, Advice::LinuxDontNeed);
                pages.cold.extend(run);
            }
            last_given_back = Instant::now();
        }
        let pause = if pages.collapse_from.is_some() { COLLAPSE_PAUSE } else { GIVE_BACK_EVERY };
        (pages, _) = WORK_TO_DO.wait_timeout(pages, pause).expect("no panic under the page lock");
    }
}

/// Starts or stops rebuilding huge pages. A write after a fork splits the huge page that it falls
/// in, and every split one makes the next fork slower. While a child lives, rebuilding one would
/// copy all of it.
pub fn rebuild_huge_pages(wanted: bool) {
    lock().collapse_from = wanted.then_some(SMALL_HEAP);
    WORK_TO_DO.notify_one();
}

fn collapse_next(mut pages: MutexGuard<'static, Pages>) -> MutexGuard<'static, Pages> {
    const MADV_COLLAPSE: i32 = 25;
    // Collapsing around a cold page would fault it back in.
    let starts = pages.collapse_from.unwrap_or(usize::MAX)..pages.steps.len() * PAGES_PER_STEP;
    let is_warm =
        |&first: &usize| pages.cold.range(first..first + PAGES_PER_HUGE_PAGE).next().is_none();
    let first = starts.step_by(PAGES_PER_HUGE_PAGE).find(is_warm);
    pages.collapse_from = first.map(|first| first + PAGES_PER_HUGE_PAGE);
    let Some(start) = first.map(|first| pages.address(first)) else { return pages };
    drop(pages);
    // SAFETY: the range is ours, and its contents stay as they are. Linux before 6.1 refuses.
    unsafe { libc::madvise(start.as_ptr().cast(), HUGE_PAGE, MADV_COLLAPSE) };
    lock()
}

/// `run` must be on no list, so that it is the caller's alone while the lock is released.
fn advise_unlocked(
    pages: MutexGuard<'static, Pages>,
    run: &Range<usize>,
    advice: Advice,
) -> MutexGuard<'static, Pages> {
    let start = pages.address(run.start);
    drop(pages);
    // SAFETY: the pages hold no data. Advice that is refused costs only speed or memory.
    let _ = unsafe { mm::madvise(start.as_ptr().cast(), run.len() * PAGE_SIZE, advice) };
    lock()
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
            partial: std::array::from_fn(|_| Vec::new()),
            ready: BTreeSet::new(),
            cold: BTreeSet::new(),
            collapse_from: None,
        };
        let huge = pages.address(SMALL_HEAP).as_ptr().cast();
        let length = (pages.reserved - SMALL_HEAP) * PAGE_SIZE;
        // SAFETY: the range is inside the mapping. A kernel without huge pages refuses, harmlessly.
        let _ = unsafe { mm::madvise(huge, length, Advice::LinuxHugepage) };
        pages
    }

    fn address(&self, number: usize) -> NonNull<u8> {
        let address = ptr::with_exposed_provenance_mut(self.base + number * PAGE_SIZE);
        NonNull::new(address).expect("mappings are not at zero")
    }

    fn page(&mut self, number: usize) -> &mut Page {
        &mut self.steps[number / PAGES_PER_STEP][number % PAGES_PER_STEP]
    }

    fn running_low(&self) -> bool {
        let committed = self.steps.len() * PAGES_PER_STEP;
        self.ready.len() < READY.start && committed - self.cold.len() >= SMALL_HEAP
    }

    /// Takes the lowest cold page, and up to `most` in all if they follow it in its huge page.
    fn take_cold(&mut self, most: usize) -> Range<usize> {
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
    fn take_last_ready(&mut self) -> Range<usize> {
        let end = self.ready.pop_last().expect("a surplus") + 1;
        let mut start = end - 1;
        while !start.is_multiple_of(PAGES_PER_HUGE_PAGE) && self.ready.remove(&(start - 1)) {
            start -= 1;
        }
        start..end
    }

    fn commit_step(&mut self) {
        let first = self.steps.len() * PAGES_PER_STEP;
        assert!(first + PAGES_PER_STEP <= self.reserved, "out of address space for data");
        let (start, access) = (self.address(first), MprotectFlags::READ | MprotectFlags::WRITE);
        // SAFETY: the range is inside the reservation and has never been used.
        unsafe { mm::mprotect(start.as_ptr().cast(), PAGES_PER_STEP * PAGE_SIZE, access) }
            .expect("out of memory");
        self.steps.push(std::iter::repeat_with(Page::default).take(PAGES_PER_STEP).collect());
        self.cold.extend(first..first + PAGES_PER_STEP);
    }

    fn list_as_partial(&mut self, number: usize) {
        let class = usize::from(self.page(number).class);
        self.page(number).place = self.partial[class].len() as u32;
        self.partial[class].push(number);
    }

    /// Moves a page whose blocks are all free from its class to the ready set.
    fn retire(&mut self, number: usize) {
        let Page { class, place, .. } = std::mem::take(self.page(number));
        let partial = &mut self.partial[usize::from(class)];
        partial.swap_remove(place as usize);
        if let Some(&moved) = partial.get(place as usize) {
            self.page(moved).place = place;
        }
        self.ready.insert(number);
    }
}
