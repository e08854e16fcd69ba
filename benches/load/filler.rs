//! A fill that runs beside the timed requests, on a connection of its own, and is not timed.
//!
//! It shares their thread. A second generator on the same CPU would add the scheduler's time
//! slices to every latency.

use std::time::Duration;

use crate::connection::Connection;
use crate::failure::Failure;
use crate::tally::Tally;
use crate::workload::Workload;

/// Enough to keep a server busy, and little for a timed request to queue behind.
const PIPELINE: u64 = 256;

pub struct Filler<'a> {
    connection: Connection<'a>,
    workload: Workload,
    outgoing: Vec<u8>,
    tally: Tally,
}

impl<'a> Filler<'a> {
    pub fn new(connection: Connection<'a>, workload: Workload) -> Self {
        Self { connection, workload, outgoing: Vec::new(), tally: Tally::new(None) }
    }

    /// Does what can be done without waiting.
    pub fn advance(&mut self, incoming: &mut [u8]) -> Result<(), Failure> {
        if self.connection.is_idle() {
            self.outgoing.clear();
            let requests = self.workload.append(PIPELINE, &mut self.outgoing);
            if requests > 0 {
                self.connection.send(&self.outgoing, requests, Duration::ZERO)?;
            }
            return Ok(());
        }
        self.connection.flush()?;
        self.connection.receive(incoming, || Duration::ZERO, &mut self.tally)?;
        self.tally.replies.first_error.take().map_or(Ok(()), |error| Err(Failure::Filler(error)))
    }
}
