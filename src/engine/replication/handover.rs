//! Letting replicas catch up before the primary steps down, for FAILOVER or to shut down. Writes
//! are held meanwhile, so none that was acknowledged is left behind.

use std::time::{Duration, Instant};

use crate::config::{Address, ShutdownOptions};
use crate::engine::blocking::Wake;
use crate::engine::{Args, Call, Error, Result, Server, Timeout};
use crate::keyspace::Keyspace;
use crate::link::ConnId;
use crate::resp::Writer;

const CANNOT_SHUT_DOWN: Error = Error::fixed("ERR Errors trying to SHUTDOWN. Check logs.");

pub struct FailoverRequest {
    /// Without one, the first replica to catch up is taken.
    pub target: Option<Address>,
    pub deadline: Option<Instant>,
    /// At the deadline, go on rather than give up.
    pub force: bool,
}

pub enum Failover {
    /// For a replica to catch up.
    Waiting(FailoverRequest),
    /// Asking it to take over.
    Switching,
}

pub(super) struct Shutdown {
    options: ShutdownOptions,
    deadline: Instant,
    /// They are told if it fails.
    askers: Vec<ConnId>,
}

impl Server {
    /// Holds writes. The rest of a running transaction still goes through, so the offset for replicas
    /// to reach is not known yet.
    fn stand_still(&mut self, keyspace: &mut Keyspace) {
        self.hand_over_writes();
        self.hold_writes(keyspace, true);
        // The question lengthens the stream, so it is put only if it can save time.
        self.replication.wants_acknowledgements |= self.has_laggard();
        self.replication.wake();
    }

    fn review_hold(&mut self, keyspace: &mut Keyspace) {
        self.hold_writes(keyspace, self.replication.is_handing_over());
    }

    pub fn start_failover(&mut self, keyspace: &mut Keyspace, request: FailoverRequest) {
        self.stand_still(keyspace);
        self.replication.failover = Some(Failover::Waiting(request));
    }

    /// Ends the failover, if there is one. Unless it `succeeded`, this server is the primary again.
    pub fn end_failover(&mut self, keyspace: &mut Keyspace, succeeded: bool) {
        if self.replication.failover.take().is_none() {
            return;
        }
        if !succeeded {
            tracing::warn!("The failover is given up");
            self.follow(keyspace, None);
        }
        self.review_hold(keyspace);
    }

    fn has_laggard(&self) -> bool {
        let offset = self.replication.history.offset;
        self.replication.replicas.online().any(|it| !it.is_legacy && it.applied < Some(offset))
    }

    /// Stops the server, at once or when its replicas have caught up. Returns `false` if it tried
    /// and could not.
    pub(in crate::engine) fn begin_shutdown(
        &mut self,
        keyspace: &mut Keyspace,
        options: ShutdownOptions,
    ) -> bool {
        let patience = Duration::from_secs(self.config.replication.shutdown_timeout.into());
        let may_wait = !options.now && !patience.is_zero() && self.long_run.is_none();
        self.hand_over_writes();
        if !may_wait || !self.has_laggard() {
            return self.shut_down(keyspace, options.save, options.force);
        }
        if let Some(shutdown) = &mut self.replication.shutdown {
            shutdown.options = options;
        } else {
            tracing::info!("Waiting for replicas to catch up before shutting down");
            self.stand_still(keyspace);
            let deadline = Instant::now() + patience;
            self.replication.shutdown = Some(Shutdown { options, deadline, askers: vec![] });
        }
        true
    }

    /// Returns whether a shutdown was waiting.
    pub fn abort_shutdown(&mut self, keyspace: &mut Keyspace) -> bool {
        let Some(shutdown) = self.replication.shutdown.take() else { return false };
        for conn in shutdown.askers {
            self.unblock(conn, Some(CANNOT_SHUT_DOWN));
        }
        self.review_hold(keyspace);
        true
    }

    pub(super) fn advance_handover(&mut self, keyspace: &mut Keyspace, now: Instant) {
        self.hand_over_writes();
        if let Some(&Shutdown { options, deadline, .. }) = self.replication.shutdown.as_ref()
            && (now >= deadline || !self.has_laggard())
        {
            if self.has_laggard() {
                tracing::warn!("A replica has not caught up within shutdown-timeout");
            }
            if !self.shut_down(keyspace, options.save, options.force) {
                self.abort_shutdown(keyspace);
            }
        }

        let Some(Failover::Waiting(request)) = &self.replication.failover else { return };
        let offset = self.replication.history.offset;
        let caught_up = self.replication.replicas.online().filter(|it| it.applied >= Some(offset));
        let heir = caught_up
            .map(|replica| &replica.address)
            .find(|&address| request.target.as_ref().is_none_or(|target| target == address));
        let is_late = request.deadline.is_some_and(|deadline| now >= deadline);
        match heir.or(request.target.as_ref().filter(|_| is_late && request.force)).cloned() {
            Some(heir) => {
                self.replication.failover = Some(Failover::Switching);
                self.follow(keyspace, Some(heir));
            }
            None if is_late => self.end_failover(keyspace, false),
            None => {}
        }
    }
}

impl Call<'_> {
    /// The client gets a reply only if the server does not stop.
    pub fn shut_down(&mut self, args: Args<'_>, options: ShutdownOptions) -> Result<()> {
        if !self.server.begin_shutdown(self.db, options) {
            return Err(CANNOT_SHUT_DOWN);
        }
        if let Some(shutdown) =
            self.server.replication.shutdown.as_mut().filter(|_| !self.server.shutting_down)
        {
            shutdown.askers.push(self.client.conn);
            self.block_until(Wake::Always, args, 0..0, Timeout::NEVER, Writer::nil_array);
        }
        Ok(())
    }
}
