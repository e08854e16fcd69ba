//! Frees big values on a thread of its own, so that deleting one costs the worker no more than
//! deleting a small one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use crate::sys::memory::slab;
use crate::types::{Dictionary, Entry};

/// Up to this many blocks, freeing is quicker than waking the other thread.
const CHEAP: usize = 64;

/// Something to drop, and the number of values in it.
type Job = (Box<dyn Send>, usize);

pub struct Reaper {
    jobs: mpsc::Sender<Job>,
    given: usize,
    freed: Arc<AtomicUsize>,
}

impl Reaper {
    /// Also returns the work to run on the other thread. It ends when the reaper is dropped.
    pub fn new() -> (Self, impl FnOnce() + Send) {
        let (jobs, queue) = mpsc::channel::<Job>();
        let freed = Arc::new(AtomicUsize::new(0));
        let reaper = Self { jobs, given: 0, freed: freed.clone() };
        let work = move || {
            for (garbage, values) in queue {
                drop(garbage);
                slab::return_freed();
                freed.fetch_add(values, Ordering::Relaxed);
            }
        };
        (reaper, work)
    }

    #[inline]
    pub fn discard(&mut self, entry: Entry) {
        if entry.any_object().is_some_and(|object| object.drop_cost() > CHEAP) {
            self.hand_over(Box::new(entry), 1);
        }
    }

    pub fn discard_all(&mut self, dictionary: Dictionary) {
        let values = dictionary.len();
        if values > 0 {
            self.hand_over(Box::new(dictionary), values);
        }
    }

    fn hand_over(&mut self, garbage: Box<dyn Send>, values: usize) {
        self.given += values;
        self.jobs.send((garbage, values)).expect("the other thread outlives the reaper");
    }

    /// The number of values freed so far.
    pub fn freed(&self) -> usize {
        self.freed.load(Ordering::Relaxed)
    }

    pub fn pending(&self) -> usize {
        self.given - self.freed()
    }
}
