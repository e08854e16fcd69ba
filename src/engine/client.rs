//! What the worker knows of one connection.

use std::rc::Rc;
use std::sync::Arc;

use super::acl::User;
use super::blocking::Wait;
use super::flags::Flags;
use super::nested::InScript;
use super::pubsub::Subscriptions;
use super::queue::RequestQueue;
use super::replication::Introduction;
use crate::config::{Config, OutputLimit};
use crate::link::{CommandId, ConnId, Peer};
use crate::resp::{Cursor, ParseError, Writer};
use crate::sys::clock::UnixMillis;

pub struct Client {
    /// The number that CLIENT ID gives. It is never reused.
    pub id: u64,
    pub origin: Origin,
    pub conn: ConnId,
    pub peer: Arc<Peer>,
    pub db: usize,
    pub authenticated: bool,
    /// Change it through [`Client::set_user`].
    pub user: Rc<User>,
    /// It has logged in as a user who may do anything.
    pub(super) unrestricted: bool,
    pub name: Box<[u8]>,
    pub library_name: Box<[u8]>,
    pub library_version: Box<[u8]>,
    pub created: UnixMillis,
    pub last_active: UnixMillis,
    pub last_command: Option<CommandId>,
    pub commands_run: u64,
    pub reply_mode: ReplyMode,
    /// Set by CLIENT NO-EVICT and CLIENT NO-TOUCH.
    pub no_evict: bool,
    pub no_touch: bool,
    /// Whether it has run MONITOR, and whether it has tracking on.
    pub monitors: bool,
    pub(super) tracks: bool,
    pub transaction: Transaction,
    pub subscriptions: Subscriptions,
    /// Set while its commands come from a script.
    pub script: Option<InScript>,
    pub introduction: Option<Box<Introduction>>,
    pub is_replica: bool,
    /// Set by a command to close the connection after its reply.
    pub quitting: bool,
    /// Its replies wait until the stream of writes is stored up to here.
    pub(super) awaited_offset: u64,
    /// Where its last write ends in the replicas' stream.
    pub(super) replicated_offset: u64,
    /// Its first parked request cannot be admitted yet.
    pub(super) postponed: bool,
    pub wait: Option<Box<Wait>>,
    /// Requests that cannot run yet. While the client is blocked, the first is the blocked one.
    pub(super) parked: RequestQueue,
    /// What came after the last parked request.
    pub(super) ending: Option<Ending>,
    /// The bytes in its connection's buffers when the search for idle clients last passed.
    pub(super) buffered: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Network,
    /// Writes that were accepted once already, and must be applied whatever the server's state.
    Replay,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ReplyMode {
    #[default]
    On,
    Off,
    /// Drop the replies of this command and the next.
    SkipNext,
    Skip,
}

#[derive(Default)]
pub struct Transaction {
    /// Between MULTI and EXEC.
    pub open: bool,
    /// A command could not be queued, so EXEC will refuse.
    pub spoiled: bool,
    pub queue: RequestQueue,
    /// The flags that any of the queued commands has, and those that any lacks.
    pub(super) any_has: Flags,
    pub(super) any_lacks: Flags,
}

impl Transaction {
    pub fn close(&mut self) {
        (self.open, self.spoiled, self.any_has, self.any_lacks) = (false, false, 0, 0);
        self.queue.advance(self.queue.len());
    }
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Malformed(ParseError),
    EndOfInput,
}

impl Client {
    pub(super) fn new(id: u64, conn: ConnId, peer: Arc<Peer>, now: UnixMillis) -> Self {
        Self {
            id,
            origin: Origin::Network,
            awaited_offset: 0,
            replicated_offset: 0,
            introduction: None,
            is_replica: false,
            conn,
            peer,
            db: 0,
            authenticated: false,
            user: Rc::default(),
            unrestricted: false,
            name: Box::default(),
            library_name: Box::default(),
            library_version: Box::default(),
            created: now,
            last_active: now,
            last_command: None,
            commands_run: 0,
            reply_mode: ReplyMode::On,
            no_evict: false,
            no_touch: false,
            monitors: false,
            tracks: false,
            transaction: Transaction::default(),
            subscriptions: Subscriptions::default(),
            script: None,
            quitting: false,
            postponed: false,
            wait: None,
            parked: RequestQueue::default(),
            ending: None,
            buffered: 0,
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.wait.is_some()
    }

    /// Whether its next request has to wait for something.
    pub(super) fn is_held_up(&self) -> bool {
        self.is_blocked() || self.postponed
    }

    /// The memory taken by requests that have been received but not run.
    pub fn input_size(&self) -> usize {
        self.parked.size() + self.transaction.queue.size()
    }

    /// Takes back the reply that began at `start`, if CLIENT REPLY asks for silence.
    #[inline]
    pub(super) fn finish_reply(&mut self, reply: &mut Writer, start: Cursor) {
        self.reply_mode = match self.reply_mode {
            ReplyMode::On => return,
            ReplyMode::Off => ReplyMode::Off,
            ReplyMode::SkipNext => ReplyMode::Skip,
            ReplyMode::Skip => ReplyMode::On,
        };
        reply.rope.truncate(start);
    }

    pub(super) fn output_limit(&self, config: &Config) -> OutputLimit {
        let limits = &config.client_output_buffer_limit;
        match self.subscriptions.is_empty() {
            _ if self.is_replica => config.replica_output_limit(),
            true => limits.normal,
            false => limits.pubsub,
        }
    }
}
