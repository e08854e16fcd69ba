//! The sleep/wake protocol: no wake-up is lost, and a thread that is awake costs no system call.
//!
//! One side raises a flag and then looks for work; the other publishes work and then looks at the
//! flag. With a full fence between the two steps on each side, at least one sees the other.
//! `tests/wake_protocol.rs` checks this very file with loom, which is why its atomics come from
//! the parent module, and why every write is a swap: loom cannot order plain stores against those.

use super::atomic::{AtomicBool, Ordering, fence};

/// A request to be told of a change.
#[derive(Default)]
pub struct Interest(AtomicBool);

impl Interest {
    /// Asks to be told, unless `changed` finds that it has happened already. Returns whether the
    /// request stands, and so whether it is safe to sleep.
    pub fn register(&self, changed: impl FnOnce() -> bool) -> bool {
        self.0.swap(true, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let changed = changed();
        if changed {
            self.withdraw();
        }
        !changed
    }

    pub fn withdraw(&self) {
        self.0.swap(false, Ordering::Relaxed);
    }

    /// Call after making the change. Returns whether the other side must be told.
    pub fn claim(&self) -> bool {
        fence(Ordering::SeqCst);
        self.0.load(Ordering::Relaxed) && self.0.swap(false, Ordering::Relaxed)
    }
}
