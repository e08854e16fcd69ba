//! Requests kept for later: those of an open transaction, or those behind a blocked command. They
//! are copies, so they pin no batch.

use crate::link::Request;
use crate::resp::ArgBuffer;

/// Room that an empty queue keeps, so that a client that blocks often allocates only once.
const KEEP: usize = 1024;

#[derive(Default)]
pub struct RequestQueue {
    args: ArgBuffer,
    requests: Vec<Request>,
    /// The requests before this one are done with.
    front: usize,
}

impl RequestQueue {
    pub fn len(&self) -> usize {
        self.requests.len() - self.front
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory it takes.
    pub fn size(&self) -> usize {
        self.args.size() + self.requests.len() * size_of::<Request>()
    }

    pub fn push(&mut self, buffer: &ArgBuffer, request: &Request) {
        let args = self.args.push_all(request.argv(buffer));
        self.requests.push(Request { args, ..*request });
    }

    pub fn extend(&mut self, buffer: &ArgBuffer, requests: &[Request]) {
        requests.iter().for_each(|request| self.push(buffer, request));
    }

    /// The buffer that the requests' arguments are in.
    pub fn args(&self) -> &ArgBuffer {
        &self.args
    }

    pub fn requests(&self) -> &[Request] {
        &self.requests[self.front..]
    }

    /// Drops the first `count` requests.
    pub fn advance(&mut self, count: usize) {
        self.front += count;
        if self.is_empty() {
            self.args.recycle(KEEP);
            self.requests.clear();
            self.requests.shrink_to(KEEP / size_of::<Request>());
            self.front = 0;
        } else if self.front > self.len() {
            // A queue that never runs empty must not grow for ever.
            let mut rest = Self::default();
            rest.extend(&self.args, self.requests());
            *self = rest;
        }
    }
}
