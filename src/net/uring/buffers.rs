//! The provided-buffer ring: receive buffers that the kernel picks from only when data arrives, so
//! an idle connection holds none. Each is free again as soon as its bytes are parsed.
//!
//! The kernel takes them in turn, so all that are in the ring become resident and compete for the
//! CPU's cache. Therefore only a few circulate, unless many small receives need more.

use std::io;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU16, Ordering};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

pub const GROUP: u16 = 0;
const COUNT: u16 = 128;
const FEWEST: u16 = 16;
/// One cache line past a power of two, or the starts of all buffers would share one cache set.
const SIZE: usize = 32 * 1024 + 64;
const RING_BYTES: usize = COUNT as usize * size_of::<BufRingEntry>();

/// The mapping holds the ring and then the buffers. It is never unmapped: the kernel may write to
/// it for a while after the io_uring is closed.
pub struct Buffers {
    memory: NonNull<u8>,
    tail: u16,
    /// Those that are not circulating; the likeliest to be resident is last.
    spare: Vec<u16>,
    last_was_big: bool,
}

impl Buffers {
    pub fn register(ring: &IoUring) -> io::Result<Self> {
        let (len, access) =
            (RING_BYTES + usize::from(COUNT) * SIZE, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the mapping is new, page-aligned as the kernel requires, and lives for ever. A
        // forked child must not share it, or the parent's next write would move to a private copy.
        let memory = unsafe {
            let memory = mm::mmap_anonymous(ptr::null_mut(), len, access, MapFlags::PRIVATE)?;
            mm::madvise(memory, len, Advice::LinuxDontFork)?;
            ring.submitter().register_buf_ring_with_flags(memory as u64, COUNT, GROUP, 0)?;
            NonNull::new_unchecked(memory.cast())
        };
        let spare = (0..COUNT).rev().collect();
        let mut buffers = Self { memory, tail: 0, spare, last_was_big: false };
        buffers.add(FEWEST);
        Ok(buffers)
    }

    fn add(&mut self, count: u16) {
        for _ in 0..count {
            self.spare.pop().into_iter().for_each(|id| self.provide(id));
        }
    }

    /// About how many receives they can serve at once.
    pub fn receives(&self) -> usize {
        (usize::from(COUNT) - self.spare.len()) / if self.last_was_big { 3 } else { 1 }
    }

    /// Call when a receive has found no buffer.
    pub fn ran_out(&mut self) {
        if !self.last_was_big {
            self.add(FEWEST);
        }
    }

    fn address(&self, id: u16) -> *mut u8 {
        assert!(id < COUNT);
        self.memory.as_ptr().wrapping_add(RING_BYTES + usize::from(id) * SIZE)
    }

    fn provide(&mut self, id: u16) {
        let entries = self.memory.cast::<BufRingEntry>().as_ptr();
        // SAFETY: there are as many entries as buffers, so the one at the tail is not the kernel's
        // until the release store passes it. The tail is a `u16` that only this thread writes.
        unsafe {
            let entry = &mut *entries.add(usize::from(self.tail % COUNT));
            entry.set_addr(self.address(id) as u64);
            entry.set_len(SIZE as u32);
            entry.set_bid(id);
            self.tail = self.tail.wrapping_add(1);
            let tail = AtomicU16::from_ptr(BufRingEntry::tail(entries).cast_mut());
            tail.store(self.tail, Ordering::Release);
        }
    }

    /// Shows `read` the bytes of a completed receive, then frees the buffer.
    ///
    /// # Safety
    /// `id` and `len` come from a completion that has not been passed here before.
    #[inline]
    pub unsafe fn consume(&mut self, id: u16, len: usize, read: impl FnOnce(&[u8])) {
        // SAFETY: the kernel wrote `len` bytes there, and leaves the buffer alone until it is back.
        read(unsafe { std::slice::from_raw_parts(self.address(id), len) });
        self.last_was_big = len > SIZE / 2;
        if self.last_was_big && self.spare.len() < usize::from(COUNT - FEWEST) {
            self.spare.push(id);
        } else {
            self.provide(id);
        }
    }
}
