//! Being a replica: keeping a link to the primary, and acting on its news.

use std::time::{Duration, Instant};

use crate::config::Address;
use crate::engine::Server;
use crate::engine::replay::Replayer;
use crate::keyspace::Keyspace;
use crate::link::Peer;
use crate::replication::{History, Id, Link, News, Plan};

const RETRY_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    Down,
    Connecting,
    Syncing,
    Up,
    /// A command could not be applied. It stays down until REPLICAOF is sent again.
    Halted,
}

pub struct Upstream {
    pub primary: Address,
    pub state: LinkState,
    pub link: Option<Link>,
    /// Stands for the primary among the clients, while it is connected.
    pub replayer: Option<Box<Replayer>>,
    /// When a link that was up went down.
    pub down_since: Option<Instant>,
    /// Why the last attempt ended.
    pub error: Option<String>,
    retry_at: Instant,
    /// How far the stream is known to be on this server's disk.
    on_disk: u64,
    /// An offset in the log that is not yet synced, and the same place in the stream.
    syncing: Option<(u64, u64)>,
}

impl Upstream {
    pub(super) fn new(primary: Address) -> Self {
        Self {
            primary,
            state: LinkState::Down,
            link: None,
            replayer: None,
            down_since: None,
            error: None,
            retry_at: Instant::now(),
            on_disk: 0,
            syncing: None,
        }
    }

    pub fn is_up(&self) -> bool {
        self.state == LinkState::Up
    }
}

impl Server {
    /// Follows `primary` from now on, or with `None` becomes a primary.
    pub fn follow(&mut self, keyspace: &mut Keyspace, primary: Option<Address>) {
        self.feed.split_unit();
        self.hand_over_writes();
        self.config.replication.primary.clone_from(&primary);
        let was_replica = self.replication.is_replica();
        let has_own_changes = self.replication.has_own_changes(keyspace);
        if !was_replica {
            self.replication.followed_changes = keyspace.ledger.changes;
        }
        self.replication.upstream = primary.map(Upstream::new);
        match &self.replication.upstream {
            Some(upstream) => {
                tracing::info!("Following {}", upstream.primary);
                self.unblock_for_demotion();
            }
            None if was_replica => {
                tracing::info!("Now a primary");
                if has_own_changes {
                    // Whoever resumed from here would never get them.
                    let history = History::unknown(self.replication.history.offset);
                    self.replace_history(keyspace, history);
                } else {
                    self.rename_history(Id::random());
                }
            }
            None => {}
        }
        self.connect_feed(keyspace);
        self.review_replication(keyspace);
        self.replication.wake();
    }

    /// Whether clients may write here, and the primary is in touch.
    pub(in crate::engine) fn is_writable_replica(&self) -> bool {
        let is_up = self.replication.upstream.as_ref().is_some_and(Upstream::is_up);
        is_up && !self.config.replication.read_only
    }

    /// Whether the settings let this replica write or evict by itself.
    pub(super) fn is_meant_to_differ(&self) -> bool {
        !self.config.replication.read_only || !self.replication.leaves_eviction
    }

    /// Replicas learn the new id by connecting again.
    fn rename_history(&mut self, id: Id) {
        self.replication.history.branch(id);
        self.drop_replicas();
    }

    pub(super) fn tend_link(&mut self, keyspace: &mut Keyspace, now: Instant) {
        self.report_progress();
        // A transaction can write after its REPLICAOF, and only a full sync undoes that.
        let may_resume = self.is_meant_to_differ() || !self.replication.has_own_changes(keyspace);
        let position = self.replication.position().filter(|_| may_resume);
        let failover = self.replication.failover.is_some();
        let is_due = |it: &&mut Upstream| it.state == LinkState::Down && now >= it.retry_at;
        let Some(upstream) = self.replication.upstream.as_mut().filter(is_due) else { return };
        let plan = Plan {
            primary: upstream.primary.clone(),
            config: self.config.clone(),
            tls: self.tls.client.clone(),
            directory: self.commands.directory.clone(),
            position,
            failover,
        };
        match Link::start(plan, &self.replication.bell) {
            Ok(link) => (upstream.link, upstream.state) = (Some(link), LinkState::Connecting),
            Err(error) => {
                self.lose_link(error.to_string());
                self.end_failover(keyspace, false);
            }
        }
    }

    /// Drops the link, and has another one tried.
    pub(in crate::engine) fn lose_link(&mut self, reason: String) {
        let Some(upstream) = &mut self.replication.upstream else { return };
        if upstream.error.as_ref() != Some(&reason) {
            tracing::warn!("No link to the primary at {}: {reason}", upstream.primary);
        }
        upstream.retry_at = Instant::now();
        if upstream.is_up() {
            upstream.down_since = Some(upstream.retry_at);
        } else {
            upstream.retry_at += RETRY_AFTER;
        }
        (upstream.state, upstream.error) = (LinkState::Down, Some(reason));
        (upstream.link, upstream.replayer) = (None, None);
        self.replication.wake();
    }

    #[inline]
    pub(in crate::engine) fn has_news_from_primary(&self) -> bool {
        self.replication.upstream.as_ref().is_some_and(|upstream| {
            let is_held = upstream.is_up() && self.pause.is_on() || self.is_log_full();
            !is_held && upstream.link.as_ref().is_some_and(|link| link.news.has_news())
        })
    }

    /// Takes one piece of news from the link. Call it between requests.
    pub(in crate::engine) fn hear_primary(&mut self, keyspace: &mut Keyspace) {
        let Some(upstream) = &mut self.replication.upstream else { return };
        let Some(news) = upstream.link.as_ref().and_then(|link| link.news.take()) else { return };
        match news {
            News::Batch(batch) => return self.apply(keyspace, &batch),
            News::Connected(remote, local) => {
                let peer = Peer::without_socket(Some((remote, local)));
                upstream.replayer = Some(Replayer::new(self.clients.next_id(), peer));
            }
            News::Resumed(id) => {
                if id != self.replication.history.id {
                    self.rename_history(id);
                }
                self.link_is_up("resumed");
                self.end_failover(keyspace, true);
            }
            News::Syncing => {
                upstream.state = LinkState::Syncing;
                self.end_failover(keyspace, true);
            }
            News::Synced(position, loaded) => {
                (upstream.on_disk, upstream.syncing) = (0, None);
                self.adopt(keyspace, position, *loaded);
                self.link_is_up("fully synced");
            }
            News::Lost(error) => {
                self.lose_link(error.to_string());
                self.end_failover(keyspace, false);
            }
        }
        self.review_replication(keyspace);
    }

    fn link_is_up(&mut self, how: &str) {
        let Some(upstream) = &mut self.replication.upstream else { return };
        (upstream.state, upstream.error, upstream.down_since) = (LinkState::Up, None, None);
        let offset = self.replication.history.offset;
        tracing::info!("The link to {} is up, {how} at offset {offset}", upstream.primary);
        self.report_progress();
    }

    pub(super) fn report_progress(&mut self) {
        let (applied, logged, synced) =
            (self.replication.history.offset, self.feed.offset(), self.synced_offset());
        let Some(upstream) = self.replication.upstream.as_mut().filter(|it| it.is_up()) else {
            return;
        };
        if let Some((_, offset)) = upstream.syncing.take_if(|(logged, _)| synced >= Some(*logged)) {
            upstream.on_disk = offset;
        }
        if synced >= Some(logged) {
            upstream.on_disk = applied;
        } else if synced.is_some() {
            upstream.syncing.get_or_insert((logged, applied));
        }
        if let Some(link) = &upstream.link {
            link.report(applied, upstream.on_disk);
        }
    }
}
