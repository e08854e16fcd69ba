//! Wakes one thread, wherever it sleeps: an eventfd fits into io_uring, epoll and `poll` alike.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::wake::Interest;

/// Has a cache line to itself, since other threads read it after every batch.
#[repr(align(128))]
pub struct Bell {
    sleeper: Interest,
    event: OwnedFd,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        let event = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self { sleeper: Interest::default(), event })
    }

    /// Call after publishing work for the bell's thread.
    pub fn ring(&self) {
        if self.sleeper.claim() {
            // This fails only if the counter is full, and then the thread wakes anyway.
            let _ = rustix::io::write(&self.event, &1u64.to_ne_bytes());
        }
    }

    /// Returns whether the thread may sleep; if so, it must call [`Bell::awake`] afterwards.
    pub fn may_sleep(&self, has_work: impl FnOnce() -> bool) -> bool {
        self.sleeper.register(has_work)
    }

    pub fn awake(&self) {
        self.sleeper.withdraw();
    }

    /// Sleeps until the bell rings. For a thread that has no sockets to wait on.
    pub fn wait(&self, timeout: Duration) {
        let timeout = Timespec::try_from(timeout).ok();
        if poll(&mut [PollFd::new(&self.event, PollFlags::IN)], timeout.as_ref()) == Ok(1) {
            let _ = rustix::io::read(&self.event, &mut [0; 8]);
        }
    }
}

/// An edge-triggered poller sees every ring without ever reading the counter.
impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }
}
