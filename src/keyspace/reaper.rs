//! Frees big values on a thread of its own, so that deleting one costs the worker no more than
//! deleting a small one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use crate::sys::cpus;
use crate::sys::memory::slab;
use crate::types::{Dictionary, Entry};

/// Up to this many blocks, freeing is quicker than waking the other thread.
const CHEAP: usize = 64;
/// Freeing may also unmap pages, at about the cost of a block for this many bytes.
const BYTES_PER_BLOCK: usize = 64 * 1024;

fn is_costly(blocks: usize, bytes: impl FnOnce() -> usize) -> bool {
    blocks > CHEAP || bytes() > CHEAP * BYTES_PER_BLOCK
}

#[derive(Clone, Copy, Default)]
struct Amount {
    values: usize,
    bytes: usize,
}

#[derive(Default)]
struct Freed {
    values: AtomicUsize,
    bytes: AtomicUsize,
}

pub struct Reaper {
    jobs: mpsc::Sender<(Box<dyn Send>, Amount)>,
    given: Amount,
    freed: Arc<Freed>,
    /// The values that had been freed when the count was last reset.
    baseline: usize,
}

impl Reaper {
    /// Also returns the work to run on the other thread. It ends when the reaper is dropped.
    pub fn new() -> (Self, impl FnOnce() + Send) {
        let (jobs, queue) = mpsc::channel();
        let freed = Arc::new(Freed::default());
        let reaper = Self { jobs, given: Amount::default(), freed: freed.clone(), baseline: 0 };
        let work = move || {
            cpus::take_short_turns();
            for (garbage, amount) in queue {
                drop(garbage);
                slab::return_freed();
                freed.values.fetch_add(amount.values, Ordering::Relaxed);
                freed.bytes.fetch_add(amount.bytes, Ordering::Relaxed);
            }
        };
        (reaper, work)
    }

    #[inline]
    pub fn discard(&mut self, entry: Entry) {
        if let Some(object) = entry.any_object()
            && is_costly(object.drop_cost(), || object.footprint())
        {
            let amount = Amount { values: 1, bytes: entry.footprint() };
            self.hand_over(Box::new(entry), amount);
        }
    }

    /// Frees a part of a value. `cost` is roughly the number of blocks in it.
    #[inline]
    pub fn discard_part(&mut self, cost: usize, bytes: usize, part: impl Send + 'static) {
        if is_costly(cost, || bytes) {
            self.hand_over(Box::new(part), Amount { values: 1, bytes });
        }
    }

    pub fn discard_all(&mut self, keys: Dictionary) {
        if !keys.is_empty() {
            let amount = Amount { values: keys.len(), bytes: keys.estimated_footprint() };
            self.hand_over(Box::new(keys), amount);
        }
    }

    /// For something big that is no value.
    pub fn discard_other(&mut self, garbage: impl Send + 'static) {
        self.hand_over(Box::new(garbage), Amount::default());
    }

    fn hand_over(&mut self, garbage: Box<dyn Send>, amount: Amount) {
        self.given.values += amount.values;
        self.given.bytes += amount.bytes;
        self.jobs.send((garbage, amount)).expect("the other thread outlives the reaper");
    }

    /// The number of values freed since [`Reaper::reset_count`].
    pub fn freed(&self) -> usize {
        self.freed.values.load(Ordering::Relaxed) - self.baseline
    }

    pub fn reset_count(&mut self) {
        self.baseline += self.freed();
    }

    pub fn pending(&self) -> usize {
        self.given.values - self.baseline - self.freed()
    }

    /// An estimate of the memory that is about to be freed.
    #[inline]
    pub fn pending_bytes(&self) -> usize {
        self.given.bytes - self.freed.bytes.load(Ordering::Relaxed)
    }
}
