//! Defragments the blocks that are too big for the slab, yet small enough for jemalloc to put
//! several in one run of pages. One live block keeps its whole run resident.
//!
//! jemalloc fills its oldest run first, so copying every block of a size once packs them. It does
//! not tell how many holes it has; they are at most what has been freed since the last peak.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::heap;

const KIB: usize = 1024;
/// The sizes in question, in KiB. Those that are whole pages have runs to themselves.
const SIZES: std::ops::Range<usize> = 5..15;
/// A size is worth packing once it has lost one part in this many.
const SPARSE: usize = 16;

struct Tally {
    live: AtomicUsize,
    peak: AtomicUsize,
}

static TALLIES: [Tally; SIZES.end] =
    [const { Tally { live: AtomicUsize::new(0), peak: AtomicUsize::new(0) } }; SIZES.end];

impl Tally {
    /// `size` has been rounded as jemalloc does.
    #[inline]
    fn of(size: usize) -> Option<&'static Self> {
        (SIZES.contains(&(size / KIB)) && !size.is_multiple_of(4 * KIB))
            .then(|| &TALLIES[size / KIB])
    }

    fn hole_bytes(&self) -> usize {
        self.peak.load(Relaxed).saturating_sub(self.live.load(Relaxed))
    }
}

/// Notes that a block has gone from one rounded size to another. Zero stands for no block.
#[inline]
pub(super) fn note(old_size: usize, new_size: usize) {
    if let Some(tally) = Tally::of(old_size) {
        tally.live.fetch_sub(old_size, Relaxed);
    }
    if let Some(tally) = Tally::of(new_size) {
        tally.peak.fetch_max(tally.live.fetch_add(new_size, Relaxed) + new_size, Relaxed);
    }
}

/// The most bytes that can be in holes which have opened since [`forget_holes`].
pub fn hole_bytes() -> usize {
    TALLIES.iter().map(Tally::hole_bytes).sum()
}

/// Call once every block has been offered for relocation.
pub fn forget_holes() {
    TALLIES.iter().for_each(|tally| tally.peak.store(tally.live.load(Relaxed), Relaxed));
}

/// A new block of the global allocator in the oldest hole, if blocks of this size need packing.
pub(super) fn hole_for(layout: Layout) -> Option<NonNull<u8>> {
    Tally::of(heap::rounded(layout.size()))
        .filter(|tally| tally.hole_bytes() * SPARSE >= tally.live.load(Relaxed))?;
    heap::allocate_uncached(layout)
}

/// A copy of `bytes` with this capacity, if keeping it instead of them helps to pack the heap.
pub fn repacked(bytes: &[u8], capacity: usize) -> Option<Vec<u8>> {
    let block = hole_for(Layout::array::<u8>(capacity).ok()?)?;
    // SAFETY: the global allocator made the block with the layout of such a vector.
    let mut copy = unsafe { Vec::from_raw_parts(block.as_ptr(), 0, capacity) };
    copy.extend_from_slice(bytes);
    Some(copy)
}
