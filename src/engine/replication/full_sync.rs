//! Sends a snapshot to the replicas that cannot resume. Those that wait at the same time share one.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{Stage, TICK};
use crate::config::OutputLimit;
use crate::engine::Server;
use crate::keyspace::Keyspace;
use crate::link::Outbound;
use crate::persist::Purpose;
use crate::replication::Transfer;

/// The child is held up while a replica has this much of the snapshot unread.
const WINDOW: usize = 4 << 20;
const POLL: Duration = Duration::from_millis(1);
const KEEPALIVE: Duration = Duration::from_secs(1);

impl Server {
    /// Takes one small step, and returns how long there will be nothing more to do.
    pub(super) fn advance_full_sync(&mut self, keyspace: &Keyspace, now: Instant) -> Duration {
        if self.replication.transfer.is_none() && self.is_full_sync_due(now) {
            self.start_full_sync(keyspace, now);
        }
        self.reassure_waiting_replicas(now);
        let Self { replication, clients, persistence, .. } = self;
        let Some(transfer) = &mut replication.transfer else { return TICK };

        let (mut receivers, mut ready) = (0, 0);
        for replica in replication.replicas.at(Stage::Receiving) {
            receivers += 1;
            if transfer.has_begun && replica.unsent(clients) >= WINDOW {
                continue;
            }
            ready += 1;
            replica.last_heard = if transfer.has_begun { now } else { replica.last_heard };
        }
        let outcome = match (receivers == ready).then(|| transfer.read()) {
            _ if receivers == 0 => Err("no replica is left to receive it".to_owned()),
            None | Some(Ok(None)) => return POLL,
            Some(Err(error)) => Err(error.to_string()),
            Some(Ok(Some(piece))) if !piece.is_empty() => {
                let receivers = replication.replicas.at(Stage::Receiving);
                receivers.for_each(|replica| replica.write(clients, piece.clone()));
                return Duration::ZERO;
            }
            Some(Ok(Some(_))) => match persistence.sync_outcome.take() {
                Some(outcome) => outcome,
                None => return POLL,
            },
        };
        self.end_full_sync(outcome);
        Duration::ZERO
    }

    fn is_full_sync_due(&mut self, now: Instant) -> bool {
        let settings = &self.config.replication;
        let arrivals: Vec<_> =
            self.replication.replicas.at(Stage::Waiting).map(|it| it.arrived).collect();
        let has_waited = |&first| now - first >= Duration::from_secs(settings.sync_delay.into());
        let are_enough = (1..=arrivals.len()).contains(&settings.sync_max_replicas);
        !self.persistence.has_child() && (are_enough || arrivals.first().is_some_and(has_waited))
    }

    fn start_full_sync(&mut self, keyspace: &Keyspace, now: Instant) {
        self.hand_over_writes();
        self.feed.replicas.reselect();
        let Self { replication, clients, persistence, config, .. } = self;
        let position = replication.position().expect("replicas are dropped with the backlog");
        let mut format = None;
        for replica in replication.replicas.at(Stage::Waiting) {
            if *format.get_or_insert(replica.introduction.format) == replica.introduction.format {
                (replica.stage, replica.last_heard) = (Stage::Receiving, now);
                clients.send(replica.conn, Outbound::Limit(OutputLimit::default()));
                if !replica.is_legacy {
                    let line = format!("+FULLRESYNC {} {}\r\n", position.id, position.offset);
                    replica.write(clients, line.into());
                }
            }
        }
        match Transfer::start(persistence, keyspace, config, position, format.unwrap_or_default()) {
            Ok(transfer) => replication.transfer = Some(transfer),
            Err(error) => self.end_full_sync(Err(error.to_string())),
        }
        self.wake_persistence = true;
    }

    /// Until its snapshot begins, a replica takes an empty line as a sign of life.
    fn reassure_waiting_replicas(&mut self, now: Instant) {
        let has_begun =
            self.replication.transfer.as_ref().is_some_and(|transfer| transfer.has_begun);
        for replica in &mut self.replication.replicas.list {
            let waits =
                replica.stage == Stage::Waiting || replica.stage == Stage::Receiving && !has_begun;
            if waits && now - replica.last_heard >= KEEPALIVE {
                replica.last_heard = now;
                replica.write(&mut self.clients, Bytes::from_static(b"\n"));
            }
        }
    }

    fn end_full_sync(&mut self, outcome: Result<(), String>) {
        self.replication.transfer = None;
        self.persistence.abandon(Purpose::Sync);
        if let Err(reason) = &outcome {
            tracing::warn!("A full sync has failed: {reason}");
        }
        let mut finished = Vec::new();
        for replica in self.replication.replicas.at(Stage::Receiving) {
            if outcome.is_err() || replica.introduction.snapshot_only {
                finished.push(replica.conn);
            } else if replica.introduction.format.marked && replica.applied.is_none() {
                replica.stage = Stage::Loading;
            } else {
                replica.go_online(&mut self.clients, &self.config);
            }
        }
        for conn in finished {
            if let Some(session) = self.clients.take(conn) {
                self.disconnect(*session, Outbound::Close);
            }
        }
    }
}
