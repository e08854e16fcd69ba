//! What passes between a network core and the worker, and the rings it passes through.

mod bell;
mod directory;
mod mailbox;
mod messages;
mod pipe;
mod wake;

use std::sync::{Arc, atomic};

pub use bell::Bell;
pub use directory::{CommandId, Directory, Route};
pub use mailbox::{Mailbox, Post, mailbox};
pub use messages::*;
pub use pipe::{Batch, Receiver, Sender, pipe};

/// A network core's end of its link to the worker.
pub struct NetEnd {
    pub requests: Sender<Requests>,
    pub replies: Receiver<Replies>,
    pub traffic: Arc<Traffic>,
}

/// The worker's end of its link to one network core.
pub struct WorkerEnd {
    pub requests: Receiver<Requests>,
    pub replies: Sender<Replies>,
    pub traffic: Arc<Traffic>,
}

/// Links two threads, given the bells that wake them. They may be one and the same.
pub fn link(net: &Arc<Bell>, worker: &Arc<Bell>) -> (NetEnd, WorkerEnd) {
    let (request_sender, request_receiver) = pipe(net, worker);
    let (reply_sender, reply_receiver) = pipe(worker, net);
    let traffic = Arc::new(Traffic::default());
    (
        NetEnd { requests: request_sender, replies: reply_receiver, traffic: traffic.clone() },
        WorkerEnd { requests: request_receiver, replies: reply_sender, traffic },
    )
}
