//! News from a background thread to a serving one, which may be asleep.

use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, mpsc};

use super::Bell;

pub struct Post<T> {
    sender: mpsc::SyncSender<T>,
    waiting: Arc<AtomicIsize>,
    bell: Arc<Bell>,
}

pub struct Mailbox<T> {
    receiver: mpsc::Receiver<T>,
    /// A channel cannot be asked whether it is empty. This may lag behind it, but not the bell.
    waiting: Arc<AtomicIsize>,
}

/// `bell` wakes the thread that holds the mailbox.
pub fn mailbox<T>(capacity: usize, bell: &Arc<Bell>) -> (Post<T>, Mailbox<T>) {
    let (sender, receiver) = mpsc::sync_channel(capacity);
    let waiting = Arc::new(AtomicIsize::new(0));
    (Post { sender, waiting: waiting.clone(), bell: bell.clone() }, Mailbox { receiver, waiting })
}

impl<T> Post<T> {
    /// Waits while the mailbox is full. Returns `false` if it is gone.
    pub fn send(&self, news: T) -> bool {
        let delivered = self.sender.send(news).is_ok();
        self.waiting.fetch_add(1, Ordering::Release);
        self.bell.ring();
        delivered
    }
}

impl<T> Mailbox<T> {
    #[inline]
    pub fn has_news(&self) -> bool {
        self.waiting.load(Ordering::Acquire) > 0
    }

    pub fn take(&self) -> Option<T> {
        self.receiver.try_recv().ok().inspect(|_| _ = self.waiting.fetch_sub(1, Ordering::Relaxed))
    }
}
