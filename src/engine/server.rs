//! All that the worker owns apart from the keyspace, and what involves several of its parts.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use super::acl::Acl;
use super::blocking::Blocking;
use super::client_memory::ClientMemory;
use super::clients::{Clients, Session};
use super::cores::Cores;
use super::defrag::Defrag;
use super::inbox::Inbox;
use super::pause::Pause;
use super::pubsub::PubSub;
use super::replay::Replayer;
use super::replication::Replication;
use super::slow_log::SlowLog;
use super::stats::{Stats, Totals};
use super::tracking::Tracking;
use super::watches::Watches;
use super::{
    Client, Error, Facts, Feed, Loading, LongRun, MigrationLink, Registry, Scrapers, Stalls, Wiring,
};
use crate::config::{Config, EventClasses};
use crate::keyspace::{Event, Keyspace};
use crate::link::{ConnId, Outbound, Traffic};
use crate::net::{Core, Identities};
use crate::persist::Persistence;
use crate::resp::Writer;
use crate::sys::clock::{Stopwatch, UnixMillis};

/// The wall clock is read again once commands have run for this long.
const CLOCK_STALE_NANOS: u64 = 100_000;

pub struct Server {
    /// Change it through [`Call::configure`](super::Call::configure).
    pub config: Config,
    pub tls: Identities,
    pub facts: Facts,
    pub commands: &'static Registry,
    pub clients: Clients,
    pub acl: Acl,
    pub pubsub: PubSub,
    pub watches: Watches,
    pub blocking: Blocking,
    pub pause: Pause,
    pub tracking: Tracking,
    pub slow_log: SlowLog,
    pub(super) monitors: Vec<ConnId>,
    pub migration_link: Option<MigrationLink>,
    pub feed: Feed,
    pub persistence: Persistence,
    pub replication: Replication,
    pub loading: Option<Loading>,
    /// A child may be due, so do not wait for the next tick to look.
    pub wake_persistence: bool,
    pub inbox: Inbox,
    /// Set while a script that runs long lets other clients have a turn.
    pub long_run: Option<LongRun>,
    /// The state of the script layer, made on first use. The engine does not know its type.
    pub scripting: OnceCell<Rc<dyn Any>>,
    pub(super) terminate: Arc<AtomicI32>,
    pub(super) own_network: Option<Rc<RefCell<Core>>>,
    pub stats: Stats,
    pub cores: Cores,
    pub stalls: Stalls,
    pub(super) scrapers: Scrapers,
    pub rng: fastrand::Rng,
    /// DEBUG SET-ACTIVE-EXPIRE turns it off.
    pub active_expiry: bool,
    pub shutting_down: bool,
    /// Clients that have parked requests and are free to run them.
    pub(super) resumable: std::collections::VecDeque<ConnId>,
    /// Clients whose next request has been put off, to be tried again after housekeeping.
    pub(super) postponed: Vec<ConnId>,
    /// After the limit is lowered, the level that eviction has got down to so far.
    pub(super) memory_ceiling: usize,
    pub client_memory: ClientMemory,
    pub defrag: Defrag,
    /// When the last command ended, which is when the next one starts.
    pub(super) stopwatch: Stopwatch,
    /// The time on the stopwatch when the wall clock is next to be read.
    clock_stale: u64,
    /// When the log last warned of an HTTP request.
    pub(super) http_warned: Option<Instant>,
}

impl Server {
    pub fn new(
        config: Config,
        tls: Identities,
        facts: Facts,
        commands: &'static Registry,
        wiring: Wiring,
    ) -> io::Result<Self> {
        let Wiring { ends, bell, terminate, own_network, scrapers } = wiring;
        let (inboxes, outboxes) = ends.into_iter().map(|end| (end.requests, end.replies)).unzip();
        Ok(Self {
            acl: Acl::new(&config, commands).map_err(io::Error::other)?,
            feed: Feed::default(),
            persistence: Persistence::new(&config, bell.clone())?,
            replication: Replication::new(&config, bell),
            loading: None,
            wake_persistence: false,
            inbox: Inbox::new(inboxes),
            long_run: None,
            scripting: OnceCell::new(),
            terminate,
            scrapers,
            cores: Cores::new(&facts.threads, &facts.traffic),
            stalls: Stalls::new(),
            own_network,
            config,
            tls,
            facts,
            commands,
            clients: Clients::new(outboxes),
            pubsub: PubSub::default(),
            watches: Watches::default(),
            blocking: Blocking::default(),
            pause: Pause::default(),
            tracking: Tracking::default(),
            slow_log: SlowLog::default(),
            monitors: Vec::new(),
            migration_link: None,
            stats: Stats::new(commands.all().len()),
            rng: fastrand::Rng::new(),
            active_expiry: true,
            shutting_down: false,
            resumable: Default::default(),
            postponed: Vec::new(),
            memory_ceiling: 0,
            client_memory: ClientMemory::default(),
            defrag: Defrag::default(),
            stopwatch: Stopwatch::default(),
            clock_stale: 0,
            http_warned: None,
        })
    }

    /// Commands and bytes since the statistics were last reset.
    pub fn totals(&self) -> Totals {
        let sum = |bytes: fn(&Traffic) -> usize| {
            self.facts.traffic.iter().map(|core| bytes(core) as u64).sum::<u64>()
        };
        Totals {
            commands: self.stats.commands_run,
            received_bytes: sum(|core| core.received_bytes.get())
                - self.stats.baseline.received_bytes,
            sent_bytes: sum(|core| core.sent_bytes.get()) - self.stats.baseline.sent_bytes,
        }
    }

    pub(super) fn is_signalled(&self) -> bool {
        self.terminate.load(Ordering::Relaxed) != 0
    }

    pub fn reset_stats(&mut self) {
        self.stats = Stats::new(self.commands.all().len());
        self.stats.baseline = self.totals();
        self.cores.reset();
    }

    pub(super) fn reply_error(&mut self, reply: &mut Writer, error: &Error) {
        self.stats.count_error(error);
        reply.error(error.text());
    }

    /// Call before running commands after a pause.
    pub(super) fn read_clock(&mut self, keyspace: &mut Keyspace) {
        keyspace.set_now(UnixMillis::now());
        self.clock_stale = self.stopwatch.lap() + CLOCK_STALE_NANOS;
    }

    /// Call between commands.
    #[inline]
    pub(super) fn keep_time(&mut self, keyspace: &mut Keyspace) {
        if self.stopwatch.nanos() > self.clock_stale {
            self.read_clock(keyspace);
        }
    }

    /// Has the keyspace record its changes only if someone could care.
    #[inline]
    pub(super) fn listen_to(&self, keyspace: &mut Keyspace) {
        let channels = EventClasses::KEYSPACE | EventClasses::KEYEVENT;
        keyspace.ledger.journal.listening = !self.watches.is_empty()
            || self.blocking.client_count() > 0
            || self.tracking.client_count() > 0
            || self.config.notify_keyspace_events.intersects(channels);
    }

    /// Acts on the changes that the keyspace has recorded. This is the one place that does.
    #[inline(always)]
    pub fn settle(&mut self, keyspace: &mut Keyspace) {
        if !keyspace.ledger.journal.is_empty() {
            self.act_on_journal(keyspace);
        }
        if !keyspace.ledger.removals.is_empty() {
            self.feed.record_removals(&mut keyspace.ledger);
        }
    }

    fn act_on_journal(&mut self, keyspace: &mut Keyspace) {
        keyspace.ledger.journal.drain(|change| {
            if change.event != Event::KeyMiss && !change.event.is_bookkeeping() {
                self.watches.touch(change.db, change.key);
            }
            if !matches!(change.event, Event::KeyMiss | Event::New) {
                self.tracking.invalidate(&mut self.clients, &change);
                self.blocking.signal(change.db, change.key);
            }
            self.pubsub.notify(&mut self.clients, self.config.notify_keyspace_events, &change);
        });
    }

    /// The remote and the local address. Both ends of a Unix socket go by its path.
    pub fn addresses_of(&self, client: &Client) -> (String, String) {
        if let Some((remote, local)) = client.peer.addresses {
            return (remote.to_string(), local.to_string());
        }
        let address = format!("{}:0", self.config.unixsocket.clone().unwrap_or_default().display());
        (address.clone(), address)
    }

    /// Disconnects a client other than the running one, dropping its unsent output.
    pub fn kill(&mut self, conn: ConnId) {
        if conn == Replayer::CONN {
            self.lose_link("it was killed".into());
        } else if let Some(session) = self.clients.take(conn) {
            self.disconnect(*session, Outbound::Abort);
        }
    }

    pub(super) fn disconnect(&mut self, mut session: Session, last: Outbound) {
        let client = &mut session.client;
        self.pubsub.unsubscribe_all(client.conn, &mut client.subscriptions);
        self.watches.clear(client.conn);
        self.pause.forget(client.conn);
        self.replication.forget(client.conn);
        self.tracking.stop(client);
        self.set_monitoring(client, false);
        if let Some(wait) = client.wait.take() {
            self.blocking.remove(client.conn, &wait);
        }
        tracing::debug!("Client {} disconnected", client.id);
        self.clients.remove(session, last);
    }
}
