//! The worker's input. It is kept where a command can reach it, so that a script that runs long can
//! go on reading from the very place at which the worker stopped.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Client;
use super::client::Ending;
use super::queue::RequestQueue;
use crate::link::{ConnId, Inbound, Receiver, Requests};

pub struct Inbox {
    /// One for each network core.
    pub receivers: Vec<Receiver<Requests>>,
    pub(super) current: Rc<Current>,
    pub(super) late: Option<Late>,
}

/// The batch being run, and the index of its next message.
#[derive(Default)]
pub(super) struct Current {
    pub batch: RefCell<Box<Requests>>,
    pub next: Cell<usize>,
}

/// What a client has sent while its own script was running.
pub(super) struct Late {
    pub conn: ConnId,
    requests: RequestQueue,
    ending: Option<Ending>,
}

impl Inbox {
    pub fn new(receivers: Vec<Receiver<Requests>>) -> Self {
        Self { receivers, current: Rc::default(), late: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.receivers.iter().all(Receiver::is_empty)
    }

    /// Past `limit` bytes requests are dropped, as the client will be when its script ends.
    #[cold]
    pub(super) fn keep_for_later(
        &mut self,
        conn: ConnId,
        batch: &Requests,
        message: &Inbound,
        limit: usize,
    ) {
        let late = self.late.get_or_insert_with(|| Late {
            conn,
            requests: RequestQueue::default(),
            ending: None,
        });
        match message {
            Inbound::Requests(run) if late.requests.size() <= limit => {
                late.requests.extend(&batch.args, &batch.requests[run.clone()]);
            }
            Inbound::Malformed(error) => late.ending = Some(Ending::Malformed(*error)),
            Inbound::Closed(_) => late.ending = Some(Ending::EndOfInput),
            Inbound::Requests(_) | Inbound::Opened(_) | Inbound::Oversized(_) => {}
        }
    }
}

impl Late {
    pub fn hand_to(self, client: &mut Client) {
        client.parked.extend(self.requests.args(), self.requests.requests());
        client.ending = self.ending.or(client.ending);
    }
}
