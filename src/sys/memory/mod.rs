//! Where memory comes from, and how much of it is in use.
//!
//! Stored data comes from the [`slab`], everything else from jemalloc. Both report to one counter.

mod free_list;
mod heap;
mod owned;
mod pages;
pub mod runs;
pub mod slab;
mod tending;

use std::cell::Cell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicIsize, Ordering};

pub use owned::{SlabBox, SlabVec};
pub use pages::{Census, ClassUsage};
pub use tending::{purge, rebuild_huge_pages, tend_forever};

/// How far a thread's own tally may run ahead of the shared counter.
const UNREPORTED_LIMIT: usize = 16 * 1024;

static USED: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static UNREPORTED: Cell<isize> = const { Cell::new(0) };
    static DEPARTURE: Departure = const { Departure };
}

/// Dropped when its thread ends. It is kept apart from the state that it clears, which is quicker
/// to reach for having no destructor.
struct Departure;

impl Drop for Departure {
    fn drop(&mut self) {
        slab::return_all();
        USED.fetch_add(UNREPORTED.take(), Ordering::Relaxed);
    }
}

/// Sees to it that the calling thread hands back its blocks and reports its tally when it ends.
pub(super) fn enrol_thread() {
    // That fails only in a thread that is ending already.
    let _ = DEPARTURE.try_with(|_| ());
}

#[inline]
fn count(bytes: isize) {
    let mut unreported = UNREPORTED.get() + bytes;
    if unreported.unsigned_abs() > UNREPORTED_LIMIT {
        USED.fetch_add(unreported, Ordering::Relaxed);
        unreported = 0;
    }
    UNREPORTED.set(unreported);
}

/// Bytes allocated: exact for the calling thread, and within 16 KiB for each of the others.
pub fn used() -> usize {
    (USED.load(Ordering::Relaxed) + UNREPORTED.get()).max(0) as usize
}

/// Tells the resident size of the process. Opening the file anew would be a third of INFO's cost.
pub struct ResidentGauge(Option<File>);

impl ResidentGauge {
    pub fn open() -> Self {
        Self(File::open("/proc/self/statm").ok())
    }

    /// `None` without `/proc`.
    pub fn bytes(&self) -> Option<usize> {
        let mut line = [0; 64];
        let len = self.0.as_ref()?.read_at(&mut line, 0).ok()?;
        let pages: usize = str::from_utf8(&line[..len]).ok()?.split(' ').nth(1)?.parse().ok()?;
        Some(pages * rustix::param::page_size())
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint. It never faults and changes no memory.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
}
