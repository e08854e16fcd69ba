//! The replicas of this server. Each is a client that gets no replies, only the stream.

use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::config::{self, Address};
use crate::engine::clients::Clients;
use crate::engine::{Call, Client, Error, ReplyMode, Result, Server};
use crate::link::{ConnId, Outbound};
use crate::replication::{Format, History, Id, Position};
use crate::resp::Rope;

const NO_LINK: Error = Error::fixed("NOMASTERLINK Can't SYNC while not connected with my master");
const FAILING_OVER: Error = Error::fixed("NOMASTERLINK Can't SYNC while failing over");

/// What a client says about itself, with REPLCONF, before it asks for the stream.
#[derive(Clone, Default)]
pub struct Introduction {
    pub host: Option<String>,
    pub port: u16,
    pub format: Format,
    /// It wants a snapshot and no stream.
    pub snapshot_only: bool,
    /// It can be told of a new id when it resumes.
    pub follows_ids: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// For a child to be forked.
    Waiting,
    Receiving,
    /// It has been sent a marked snapshot, and needs the mark to be the last that it reads.
    Loading,
    Online,
}

pub struct Replica {
    pub conn: ConnId,
    /// Where it takes clients.
    pub address: Address,
    pub stage: Stage,
    /// How far it has run the stream, and has it on disk.
    pub applied: Option<u64>,
    pub on_disk: u64,
    pub last_heard: Instant,
    pub(super) introduction: Introduction,
    /// It came with SYNC, which knows no offsets.
    pub(super) is_legacy: bool,
    pub(super) arrived: Instant,
    /// The stream since its snapshot was taken, until it is online.
    held: Rope,
    over_soft_limit_since: Option<Instant>,
}

impl Replica {
    pub(super) fn write(&self, clients: &mut Clients, bytes: Bytes) {
        if let Some(out) = clients.push_to(self.conn) {
            out.rope.share(bytes);
        }
    }

    pub(super) fn unsent(&self, clients: &Clients) -> usize {
        let session = clients.get(self.conn);
        session.map_or(0, |session| session.client.peer.output.get() + session.reply.rope.len())
    }

    pub(super) fn go_online(&mut self, clients: &mut Clients, config: &config::Config) {
        (self.stage, self.last_heard) = (Stage::Online, Instant::now());
        clients.send(self.conn, Outbound::Limit(config.replica_output_limit()));
        if let Some(out) = clients.push_to(self.conn) {
            out.rope.append(&std::mem::take(&mut self.held));
        }
        tracing::info!("Replica {} is online", self.address);
    }

    /// Why it should be given up. Once it is online, its network core minds its output limit.
    fn fault(&mut self, config: &config::Config, now: Instant) -> Option<&'static str> {
        let timeout = Duration::from_secs(config.replication.timeout.into());
        let may_be_silent = match self.stage {
            Stage::Waiting => true,
            Stage::Receiving => false,
            // Redis and Valkey send only empty lines while they load, however long that takes.
            Stage::Loading | Stage::Online => self.is_legacy || self.applied.is_none(),
        };
        if !may_be_silent && now - self.last_heard > timeout {
            return Some("it was silent for longer than repl-timeout");
        }
        let limit = config.replica_output_limit();
        let is_over = limit.is_passed(self.held.len(), &mut self.over_soft_limit_since);
        is_over.then_some("the writes during its full sync passed client-output-buffer-limit")
    }
}

#[derive(Default)]
pub struct Replicas {
    pub(super) list: Vec<Replica>,
    /// They share their output, so this is what all of it takes.
    pub(super) most_unsent: usize,
}

impl Replicas {
    pub fn all(&self) -> &[Replica] {
        &self.list
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn online(&self) -> impl Iterator<Item = &Replica> {
        self.list.iter().filter(|replica| replica.stage == Stage::Online)
    }

    pub(super) fn at(&mut self, stage: Stage) -> impl Iterator<Item = &mut Replica> {
        self.list.iter_mut().filter(move |replica| replica.stage == stage)
    }

    /// How many count towards `min-replicas-to-write`, if that is in force.
    pub fn good_count(&self, settings: &config::Replication) -> Option<usize> {
        let most_lag = u64::from(settings.min_replicas_max_lag);
        let good =
            self.online().filter(|replica| replica.last_heard.elapsed().as_secs() <= most_lag);
        (settings.min_replicas_to_write > 0 && most_lag > 0).then(|| good.count())
    }

    /// Passes on a piece of the stream.
    #[inline]
    pub(super) fn send(&mut self, clients: &mut Clients, piece: &Bytes) {
        for replica in &mut self.list {
            match replica.stage {
                Stage::Online => replica.write(clients, piece.clone()),
                Stage::Waiting => {}
                _ if replica.introduction.snapshot_only => {}
                Stage::Receiving | Stage::Loading => replica.held.share(piece.clone()),
            }
        }
    }

    pub(super) fn measure(&mut self, clients: &Clients) {
        let unsent = self.list.iter().map(|replica| replica.held.len() + replica.unsent(clients));
        self.most_unsent = unsent.max().unwrap_or(0);
    }

    /// Returns whether it was one.
    pub(super) fn remove(&mut self, conn: ConnId) -> bool {
        let gone = self.list.extract_if(.., |replica| replica.conn == conn);
        gone.inspect(|replica| tracing::info!("Replica {} has gone", replica.address)).count() > 0
    }
}

impl Client {
    fn announced_address(&self, introduction: &Introduction) -> Address {
        let seen = self.peer.addresses.map(|(remote, _)| remote.ip().to_canonical().to_string());
        let host = introduction.host.clone().or(seen).unwrap_or_else(|| "localhost".into());
        Address { host, port: introduction.port }
    }
}

impl Call<'_> {
    /// Makes the client a replica. With PSYNC it says where it stands, which may be nowhere.
    pub fn become_replica(&mut self, is_legacy: bool, stands: Option<(Id, u64)>) -> Result<()> {
        let (server, client) = (&mut *self.server, &mut *self.client);
        if client.is_replica {
            return Ok(());
        }
        if server.replication.failover.is_some() {
            return Err(FAILING_OVER);
        }
        if server.replication.lacks_link() {
            return Err(NO_LINK);
        }
        server.hand_over_writes();
        let History { id, offset, .. } = server.replication.history;
        if server.replication.history.backlog.is_none() {
            server.replace_history(self.db, History::starting_at(Position { id, offset, db: 0 }));
        }

        (client.is_replica, client.reply_mode) = (true, ReplyMode::Off);
        let introduction = *client.introduction.take().unwrap_or_default();
        let mut replica = Replica {
            conn: client.conn,
            address: client.announced_address(&introduction),
            stage: Stage::Waiting,
            applied: None,
            on_disk: 0,
            last_heard: Instant::now(),
            introduction,
            is_legacy,
            arrived: Instant::now(),
            held: Rope::default(),
            over_soft_limit_since: None,
        };
        let new_id =
            if replica.introduction.follows_ids { format!(" {id}") } else { String::new() };
        let greeting = format!("+CONTINUE{new_id}\r\n");
        // Sent more than its limit, it would be dropped, and come back for the same.
        let fits = |&(_, applied): &(Id, u64)| {
            let unsent = offset.saturating_sub(applied) as usize + greeting.len();
            !server.config.replica_output_limit().is_passed(unsent, &mut None)
        };
        let history = &server.replication.history;
        if let Some(lacking) = stands.filter(fits).and_then(|(id, at)| history.since(id, at)) {
            server.stats.partial_syncs += 1;
            replica.applied = stands.map(|(_, applied)| applied);
            replica.write(&mut server.clients, greeting.into());
            lacking.into_iter().for_each(|piece| replica.held.share(piece));
            replica.go_online(&mut server.clients, &server.config);
        } else {
            server.stats.full_syncs += 1;
            server.stats.refused_partial_syncs += u64::from(stands.is_some());
            tracing::info!("Replica {} needs a full sync", replica.address);
        }
        server.replication.replicas.list.push(replica);
        server.replication.wake();
        Ok(())
    }

    /// Takes a replica's word for how far it has got.
    pub fn acknowledge(&mut self, applied: u64, on_disk: u64) {
        let Server { replication, clients, config, .. } = &mut *self.server;
        let mut replicas = replication.replicas.list.iter_mut();
        let Some(replica) = replicas.find(|replica| replica.conn == self.client.conn) else {
            return;
        };
        (replica.applied, replica.last_heard) =
            (replica.applied.max(Some(applied)), Instant::now());
        replica.on_disk = replica.on_disk.max(on_disk);
        if replica.stage == Stage::Loading {
            replica.go_online(clients, config);
        }
        replication.wake();
        self.server.end_decided_waits();
    }
}

impl Server {
    pub(super) fn drop_replicas(&mut self) {
        for replica in std::mem::take(&mut self.replication.replicas).list {
            self.kill(replica.conn);
        }
    }

    pub(super) fn drop_lagging_replicas(&mut self, now: Instant) {
        let faulty = self.replication.replicas.list.iter_mut().filter_map(|replica| {
            let fault = replica.fault(&self.config, now)?;
            tracing::warn!("Dropping replica {}: {fault}", replica.address);
            Some(replica.conn)
        });
        for conn in faulty.collect::<Vec<_>>() {
            self.kill(conn);
        }
        self.replication.replicas.measure(&self.clients);
    }
}
