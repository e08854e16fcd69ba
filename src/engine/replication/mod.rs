//! The server's part in replication.
//!
//! A primary adds its own writes to the [`History`]. A replica adds the bytes that its primary sent,
//! so offsets agree all along a chain. Either passes each addition on to its own replicas.

mod applying;
mod following;
mod full_sync;
mod handover;
mod replicas;
mod waits;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use following::{LinkState, Upstream};
pub use handover::{Failover, FailoverRequest};
pub use replicas::{Introduction, Replica, Replicas, Stage};
pub use waits::{Copies, NO_LOG};

use super::{Error, Server};
use crate::config::Config;
use crate::keyspace::Keyspace;
use crate::link::{Bell, ConnId};
use crate::replication::{History, Id, Position, Transfer};

const TICK: Duration = Duration::from_millis(100);
/// Pieces of the backlog to free at a time, after its size is lowered.
const TRIMMED_AT_ONCE: usize = 2048;

const READ_ONLY: Error = Error::fixed("READONLY You can't write against a read only replica.");
const TOO_FEW_REPLICAS: Error = Error::fixed("NOREPLICAS Not enough good replicas to write.");
pub(super) const STALE: Error = Error::fixed(
    "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
);

pub struct Replication {
    pub history: History,
    /// The database that the stream has selected at the history's end.
    stream_db: usize,
    /// On a replica, what the count of changes would be if it had made none of its own.
    followed_changes: u64,
    pub replicas: Replicas,
    transfer: Option<Transfer>,
    /// There is one while this server is a replica.
    pub upstream: Option<Upstream>,
    waits: BTreeMap<ConnId, waits::Wait>,
    /// Someone waits, so replicas are to be asked where they are.
    wants_acknowledgements: bool,
    pub failover: Option<Failover>,
    shutdown: Option<handover::Shutdown>,
    /// What follows from the role, the link and the settings. Admission reads these.
    pub(super) refusal: Option<Error>,
    pub(super) is_stale: bool,
    pub(super) leaves_eviction: bool,
    pub(super) next_due: Instant,
    last_ping: Instant,
    last_needed: Instant,
    bell: Arc<Bell>,
}

impl Replication {
    /// `bell` is the worker's.
    pub(super) fn new(config: &Config, bell: Arc<Bell>) -> Self {
        let now = Instant::now();
        Self {
            history: History::unknown(0),
            stream_db: 0,
            followed_changes: 0,
            replicas: Replicas::default(),
            transfer: None,
            upstream: config.replication.primary.clone().map(Upstream::new),
            waits: BTreeMap::new(),
            wants_acknowledgements: false,
            failover: None,
            shutdown: None,
            refusal: None,
            is_stale: false,
            leaves_eviction: false,
            next_due: now,
            last_ping: now,
            last_needed: now,
            bell,
        }
    }

    #[inline]
    pub fn is_replica(&self) -> bool {
        self.upstream.is_some()
    }

    /// Whether this is a replica that is out of touch with its primary.
    fn lacks_link(&self) -> bool {
        self.upstream.as_ref().is_some_and(|upstream| !upstream.is_up())
    }

    /// Whether a failover or a shutdown is under way.
    fn is_handing_over(&self) -> bool {
        self.failover.is_some() || self.shutdown.is_some()
    }

    /// Whether the server's own writes go into the history.
    pub(super) fn records_writes(&self) -> bool {
        !self.is_replica() && self.history.backlog.is_some()
    }

    /// Whether this is a replica whose data is not just what its history says.
    fn has_own_changes(&self, keyspace: &Keyspace) -> bool {
        self.is_replica() && keyspace.ledger.changes != self.followed_changes
    }

    fn position(&self) -> Option<Position> {
        let History { id, offset, .. } = self.history;
        self.history.backlog.is_some().then_some(Position { id, offset, db: self.stream_db })
    }

    pub fn backlog_len(&self) -> usize {
        self.history.backlog.as_ref().map_or(0, |backlog| backlog.len())
    }

    /// The memory that slow replicas hold on to beyond the backlog.
    #[inline]
    pub fn excess_memory(&self) -> usize {
        self.replicas.most_unsent.saturating_sub(self.backlog_len())
    }

    fn trim_backlog(&mut self, config: &Config) {
        if let Some(backlog) = &mut self.history.backlog {
            backlog.trim(config.replication.backlog_size, TRIMMED_AT_ONCE);
        }
    }

    /// Has the next round of housekeeping look at replication.
    fn wake(&mut self) {
        self.next_due = Instant::now();
    }

    /// Call when a client has gone.
    pub(super) fn forget(&mut self, conn: ConnId) {
        self.waits.remove(&conn);
        if self.replicas.remove(conn) {
            self.wake();
        }
    }
}

impl Server {
    /// Takes up the stream where the snapshot that was loaded at start left it.
    pub(super) fn resume_history(&mut self, position: Position) {
        let replication = &mut self.replication;
        (replication.history, replication.stream_db) =
            (History::starting_at(position), position.db);
        // Replicas may have had writes that the snapshot lacks.
        if !replication.is_replica() {
            replication.history.branch(Id::random());
        }
    }

    /// Puts another history in place. The replicas of the old one must start again.
    fn replace_history(&mut self, keyspace: &mut Keyspace, history: History) {
        self.drop_replicas();
        let old = std::mem::replace(&mut self.replication.history, history);
        keyspace.ledger.reaper.discard_other(old.backlog);
        self.connect_feed(keyspace);
    }

    /// Passes the writes that have ended to the replicas, and tells snapshots where the data stands.
    #[inline]
    pub(super) fn hand_over_to_replicas(&mut self) {
        let Self { replication, feed, clients, config, persistence, .. } = self;
        if std::mem::take(&mut replication.wants_acknowledgements) {
            feed.replicas.add_aside(&["REPLCONF", "GETACK", "*"]);
        }
        let db = feed.replicas.db;
        feed.replicas.drain(|commands, _| {
            for bytes in commands.blobs() {
                replication.replicas.send(clients, &replication.history.add(bytes));
            }
            replication.stream_db = db.unwrap_or(replication.stream_db);
            replication.trim_backlog(config);
            replication.replicas.measure(clients);
        });
        let position = replication.position().filter(|_| !feed.is_amid_writes());
        persistence.snapshots.position = position;
    }

    /// Draws the consequences of the role, the state of the link, and the settings.
    pub(super) fn review_replication(&mut self, keyspace: &mut Keyspace) {
        let (replication, settings) = (&mut self.replication, &self.config.replication);
        let good = replication.replicas.good_count(settings);
        replication.refusal = match &replication.upstream {
            Some(_) => settings.read_only.then_some(READ_ONLY),
            None => {
                good.filter(|&good| good < settings.min_replicas_to_write).map(|_| TOO_FEW_REPLICAS)
            }
        };
        replication.is_stale = replication.lacks_link() && !settings.serve_stale_data;
        replication.leaves_eviction = replication.is_replica() && settings.ignore_maxmemory;
        self.update_expiry(keyspace);
    }

    /// Does what is due by the clock. Call it between requests.
    pub(super) fn advance_replication(&mut self, keyspace: &mut Keyspace, now: Instant) {
        self.replication.next_due = now + TICK;
        if self.loading.is_none() {
            self.tend_link(keyspace, now);
            self.advance_handover(keyspace, now);
            self.ping_replicas(now);
            let pause = self.advance_full_sync(keyspace, now);
            self.replication.next_due = self.replication.next_due.min(now + pause);
            self.drop_lagging_replicas(now);
            self.tend_backlog(keyspace, now);
        }
        self.review_replication(keyspace);
    }

    fn ping_replicas(&mut self, now: Instant) {
        let period = Duration::from_secs(self.config.replication.ping_period.into());
        // During a handover the offset stands still, so that replicas can be seen to reach it.
        if now - self.replication.last_ping >= period && !self.replication.is_handing_over() {
            self.replication.last_ping = now;
            if !self.replication.replicas.is_empty() {
                self.feed.replicas.add_aside(&["PING"]);
            }
        }
    }

    fn tend_backlog(&mut self, keyspace: &mut Keyspace, now: Instant) {
        let replication = &mut self.replication;
        replication.trim_backlog(&self.config);
        if !replication.records_writes() || !replication.replicas.is_empty() {
            replication.last_needed = now;
        }
        let lifetime = Duration::from_secs(self.config.replication.backlog_ttl.into());
        if !lifetime.is_zero() && now - replication.last_needed > lifetime {
            self.hand_over_writes();
            self.replace_history(keyspace, History::unknown(self.replication.history.offset));
        }
    }
}
