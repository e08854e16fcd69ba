//! Serving other clients from inside a script that has run too long. They are told BUSY, unless
//! they come to stop the script or the server.

use std::rc::Rc;
use std::time::Duration;

use super::dispatch::Dispatch;
use super::{Call, Error};
use crate::resp::ArgBuffer;

/// What other clients can know of the script.
pub struct LongRun {
    /// The answer to a command that lacks the `ALLOW_BUSY` flag.
    pub refusal: Error,
    /// A script that has written cannot be stopped halfway.
    pub has_written: bool,
    pub is_function: bool,
    /// Set by the command that kills it.
    pub killed: bool,
    /// The command that started it, and how long ago.
    pub command: Rc<ArgBuffer>,
    pub elapsed: Duration,
}

impl Call<'_> {
    /// The worker's stopwatch as it was last read, which is when this command started.
    #[inline]
    pub fn last_lap(&self) -> Duration {
        Duration::from_nanos(self.server.stopwatch.nanos())
    }

    pub fn lap(&mut self) -> Duration {
        Duration::from_nanos(self.server.stopwatch.lap())
    }

    /// Gives other clients one turn, during which `run` is [`Server::long_run`](super::Server).
    /// Returns whether the script must stop.
    pub fn serve_others(&mut self, run: LongRun) -> bool {
        let (now, wall_clock, db) = (self.db.now(), self.db.wall_clock(), self.db.selected());
        // SIGTERM stops a script that can be stopped, and is then handled as usual.
        let killed = run.killed || !run.has_written && self.server.is_signalled();
        self.server.long_run = Some(LongRun { killed, ..run });
        let deferred = std::mem::take(&mut self.server.clients.deferred);
        let unit = self.server.feed.suspend_unit();
        let network = self.server.own_network.clone();

        if let Some(network) = &network {
            network.borrow_mut().receive(Duration::ZERO);
        }
        let mut dispatch = Dispatch { keyspace: self.db, server: self.server };
        dispatch.finish_batch();
        dispatch.run_batches();
        self.server.flush();
        if let Some(network) = &network {
            network.borrow_mut().transmit();
        }

        self.server.clients.deferred = deferred;
        if self.server.shutting_down {
            // Half a script must not reach the log.
            self.server.feed.active = false;
        } else {
            self.server.feed.resume_unit(unit);
        }
        self.db.restore_time(now, wall_clock);
        self.db.select(db);
        self.server.listen_to(self.db);
        self.server.long_run.take().is_some_and(|run| run.killed) || self.server.shutting_down
    }
}
