//! Holding clients' commands back: for a time, as CLIENT PAUSE asks, or while the server itself
//! needs the data to stand still.
//!
//! A held client keeps its request, and all behind it, until the pause changes. While writes are
//! held nothing expires or is evicted either, so only pings are added to the stream of writes.

use std::time::{Duration, Instant};

use ahash::AHashMap;

use super::flags::{self, Flags};
use super::{Call, Server};
use crate::keyspace::Keyspace;
use crate::link::ConnId;

/// Which commands a pause holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PauseScope {
    Writes,
    All,
}

#[derive(Default)]
pub struct Pause {
    /// What CLIENT PAUSE has asked for, and until when.
    requested: Option<(PauseScope, Instant)>,
    /// The server's own pause of writes.
    own: bool,
    /// The wider of the two.
    scope: Option<PauseScope>,
    /// Each held client's place in the queue.
    held: AHashMap<ConnId, u64>,
    tickets: u64,
}

impl Pause {
    /// Every pause holds writes.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.scope.is_some()
    }

    pub fn holds(&self, conn: ConnId) -> bool {
        self.held.contains_key(&conn)
    }

    pub fn client_count(&self) -> usize {
        self.held.len()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.requested.map(|(_, deadline)| deadline)
    }

    pub(super) fn forget(&mut self, conn: ConnId) {
        self.held.remove(&conn);
    }

    /// Starts a pause with the next request. One that is under way never gets shorter or narrower.
    pub fn request(&mut self, scope: PauseScope, duration: Duration) {
        let deadline = Instant::now() + duration;
        let (old_scope, old_deadline) = self.requested.unwrap_or((scope, deadline));
        self.requested = Some((scope.max(old_scope), deadline.max(old_deadline)));
        self.scope = self.scope.max(Some(scope));
    }
}

impl Server {
    /// Starts or ends the server's own pause of writes, which CLIENT UNPAUSE does not end.
    pub fn hold_writes(&mut self, keyspace: &mut Keyspace, hold: bool) {
        self.pause.own = hold;
        self.review_pause(keyspace);
    }

    /// Ends what CLIENT PAUSE has asked for.
    pub fn unpause(&mut self, keyspace: &mut Keyspace) {
        self.pause.requested = None;
        self.review_pause(keyspace);
    }

    /// Lets all held clients try again, in the order in which they came.
    fn review_pause(&mut self, keyspace: &mut Keyspace) {
        let pause = &mut self.pause;
        let own = pause.own.then_some(PauseScope::Writes);
        pause.scope = pause.requested.map(|(scope, _)| scope).max(own);
        let mut held: Vec<_> = std::mem::take(&mut pause.held).into_iter().collect();
        held.sort_unstable_by_key(|&(_, ticket)| ticket);
        self.resumable.extend(held.into_iter().map(|(conn, _)| conn));
        self.update_expiry(keyspace);
    }

    /// Tells the keyspace whether it may remove what is due. Call it when a reason has changed.
    pub(super) fn update_expiry(&self, keyspace: &mut Keyspace) {
        keyspace.keep_due(self.pause.is_on() || self.replication.is_replica());
    }

    /// Call before housekeeping touches the keyspace.
    pub(super) fn time_pause(&mut self, keyspace: &mut Keyspace, now: Instant) {
        match self.pause.deadline() {
            Some(deadline) if deadline <= now => self.unpause(keyspace),
            Some(_) => self.update_expiry(keyspace),
            None => {}
        }
    }
}

impl Call<'_> {
    /// Call during a pause. Holds the client if it covers a command with these flags, and returns
    /// whether it does.
    #[cold]
    pub(super) fn hold_if_paused(&mut self, flags: Flags) -> bool {
        // Not sooner, so that a transaction that starts a pause runs to its end as usual.
        self.server.update_expiry(self.db);
        let pause = &mut self.server.pause;
        let covered = pause.scope == Some(PauseScope::All) && !self.client.is_replica
            || flags & (flags::WRITE | flags::MAY_REPLICATE) != 0;
        if covered {
            pause.tickets += 1;
            pause.held.entry(self.client.conn).or_insert(pause.tickets);
        }
        covered
    }
}
