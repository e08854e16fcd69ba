//! The worker as its thread sees it: a step to take, and when to take the next.

use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::dispatch::Dispatch;
use super::housekeeping::Housekeeping;
use super::{Loading, Server};
use crate::keyspace::Keyspace;

pub struct Worker {
    keyspace: Keyspace,
    server: Server,
    housekeeping: Housekeeping,
    network_told: bool,
    failure: Option<io::Error>,
}

impl Worker {
    pub fn new(keyspace: Keyspace, server: Server) -> Self {
        Self {
            keyspace,
            server,
            housekeeping: Housekeeping::new(),
            network_told: false,
            failure: None,
        }
    }

    /// Does all that is waiting, and one slice of housekeeping. Returns whether clients had work.
    pub fn step(&mut self) -> bool {
        if let Err(error) = self.server.load_some(&mut self.keyspace) {
            self.failure = Some(error);
            self.server.loading = None;
            self.server.shutting_down = true;
        }
        if self.server.is_signalled() && !self.server.shutting_down {
            let options = match self.server.terminate.swap(0, Ordering::Relaxed) {
                libc::SIGINT => self.server.config.shutdown_on_sigint,
                _ => self.server.config.shutdown_on_sigterm,
            };
            self.server.begin_shutdown(&mut self.keyspace, options);
        }
        let takes_input = self.takes_input();
        let mut dispatch = Dispatch { keyspace: &mut self.keyspace, server: &mut self.server };
        let mut worked = takes_input && dispatch.run_batches();
        if !dispatch.server.shutting_down {
            if dispatch.server.has_news_from_primary() {
                dispatch.server.hear_primary(dispatch.keyspace);
                worked = true;
            }
            self.housekeeping.run_due(dispatch.keyspace, dispatch.server);
            dispatch.serve_waiters();
        }
        // A client that comes back into the queue waits for the next step.
        for _ in 0..dispatch.server.resumable.len() {
            let Some(conn) = dispatch.server.resumable.pop_front() else { break };
            dispatch.resume(conn);
            worked = true;
        }
        self.server.flush();
        worked
    }

    fn takes_input(&self) -> bool {
        !self.server.loading.as_ref().is_some_and(Loading::keeps_clients_waiting)
    }

    pub fn has_work(&self) -> bool {
        !self.server.inbox.is_empty() && self.takes_input()
            || self.server.has_log_news()
            || self.server.has_news_from_primary()
            || self.server.loading.as_ref().is_some_and(Loading::has_news)
            || self.server.wake_persistence
            || self.server.tracks_too_many_keys()
            || self.server.must_evict(&self.keyspace)
            || !self.server.resumable.is_empty()
            || self.server.clients.can_flush()
            || self.server.shutting_down
            || self.server.is_signalled()
    }

    /// How long the worker may sleep if no request comes.
    pub fn patience(&self) -> Duration {
        self.housekeeping.time_until_due(&self.server)
    }

    /// Once the server is shutting down, tells the network cores to stop. Returns whether they all
    /// have been told; some may need to make room first.
    pub fn has_stopped(&mut self) -> bool {
        if self.server.shutting_down && !std::mem::replace(&mut self.network_told, true) {
            self.server.clients.stop();
        }
        self.server.shutting_down && self.server.flush()
    }

    /// Why the server has stopped, if not by request. The rest is leaked, as freeing every key
    /// would only delay the exit.
    pub fn into_outcome(mut self) -> io::Result<()> {
        let failure = self.failure.take();
        std::mem::forget(self);
        failure.map_or(Ok(()), Err)
    }
}
