//! Who waits for which key, and until when.
//!
//! A blocked command is simply run again once one of its keys holds the type it waits for, so it
//! has no second implementation. Waiters are served in the order in which they blocked.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use super::by_key::ByKey;
use super::{Error, Result, Server, Session};
use crate::link::ConnId;
use crate::sys::clock::UnixMillis;
use crate::text::{parse_float, parse_int};
use crate::types::Kind;

/// How long a blocking command may wait.
#[derive(Clone, Copy)]
pub struct Timeout(Option<Duration>);

impl Timeout {
    pub const NEVER: Self = Self(None);

    const NOT_FLOAT: Error = Error::fixed("ERR timeout is not a float or out of range");
    const NOT_INTEGER: Error = Error::fixed("ERR timeout is not an integer or out of range");
    const NEGATIVE: Error = Error::fixed("ERR timeout is negative");
    const OUT_OF_RANGE: Error = Error::fixed("ERR timeout is out of range");

    /// Reads a number of seconds, in which zero means for ever.
    pub fn from_seconds(text: &[u8], now: UnixMillis) -> Result<Self> {
        let millis = (parse_float(text).ok_or(Self::NOT_FLOAT)? * 1000.0).ceil();
        Self::checked(millis as i64, now)
    }

    /// Reads a whole number of milliseconds, in which zero means for ever.
    pub fn from_millis(text: &[u8], now: UnixMillis) -> Result<Self> {
        Self::checked(parse_int(text).ok_or(Self::NOT_INTEGER)?, now)
    }

    /// For a command in which zero means no time at all.
    pub fn as_given(self) -> Duration {
        self.0.unwrap_or_default()
    }

    fn checked(millis: i64, now: UnixMillis) -> Result<Self> {
        if millis < 0 {
            return Err(Self::NEGATIVE);
        }
        now.0.checked_add(millis).ok_or(Self::OUT_OF_RANGE)?;
        Ok(Self((millis > 0).then(|| Duration::from_millis(millis as u64))))
    }
}

/// Which changes to a key make a blocked command run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    /// Those that leave it holding this type.
    Holding(Kind),
    /// All, its removal included.
    Always,
}

/// What one client waits for.
pub struct Wait {
    db: usize,
    keys: Vec<Box<[u8]>>,
    deadline: Option<Instant>,
    /// Its place in every queue that it stands in.
    ticket: u64,
    /// What the command found when it first ran, and needs when it runs again.
    pub memo: Option<Box<dyn Any>>,
}

#[derive(Default)]
struct Queue {
    waiters: BTreeMap<u64, (ConnId, Wake)>,
    /// Whether the key is on the ready list.
    ready: bool,
}

#[derive(Default)]
pub struct Blocking {
    queues: ByKey<Queue>,
    deadlines: BTreeSet<(Instant, ConnId)>,
    /// Keys that have changed while someone waited for them.
    ready: VecDeque<(usize, Box<[u8]>)>,
    tickets: u64,
    clients: usize,
}

impl Blocking {
    #[inline]
    pub fn client_count(&self) -> usize {
        self.clients
    }

    pub fn timed_client_count(&self) -> usize {
        self.deadlines.len()
    }

    pub fn key_count(&self) -> usize {
        self.queues.len()
    }

    /// The number of keys whose removal would wake someone.
    pub fn removal_key_count(&self) -> usize {
        let minds = |queue: &&Queue| queue.waiters.values().any(|(_, wake)| *wake == Wake::Always);
        self.queues.values().filter(minds).count()
    }

    pub(super) fn add(
        &mut self,
        conn: ConnId,
        db: usize,
        keys: Vec<Box<[u8]>>,
        wake: Wake,
        timeout: Timeout,
    ) -> Wait {
        self.tickets += 1;
        self.clients += 1;
        for key in &keys {
            self.queues.get_or_default(db, key).waiters.insert(self.tickets, (conn, wake));
        }
        let deadline = timeout.0.and_then(|timeout| Instant::now().checked_add(timeout));
        self.deadlines.extend(deadline.map(|deadline| (deadline, conn)));
        Wait { db, keys, deadline, ticket: self.tickets, memo: None }
    }

    pub(super) fn remove(&mut self, conn: ConnId, wait: &Wait) {
        self.clients -= 1;
        for key in &wait.keys {
            self.queues.retain(wait.db, key, |queue| {
                queue.waiters.remove(&wait.ticket);
                !queue.waiters.is_empty()
            });
        }
        if let Some(deadline) = wait.deadline {
            self.deadlines.remove(&(deadline, conn));
        }
    }

    /// Notes that a key has changed.
    pub(super) fn signal(&mut self, db: usize, key: &[u8]) {
        if let Some(queue) = self.queues.get_mut(db, key).filter(|queue| !queue.ready) {
            queue.ready = true;
            self.ready.push_back((db, key.into()));
        }
    }

    pub(super) fn signal_all(&mut self, db: usize) {
        let keys: Vec<Box<[u8]>> = self.queues.keys(db).map(Box::from).collect();
        keys.iter().for_each(|key| self.signal(db, key));
    }

    #[inline]
    pub(super) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(super) fn next_ready(&mut self) -> Option<(usize, Box<[u8]>)> {
        let (db, key) = self.ready.pop_front()?;
        if let Some(queue) = self.queues.get_mut(db, &key) {
            queue.ready = false;
        }
        Some((db, key))
    }

    /// The first client after ticket `after` that is to run now that the key holds `kind`, or
    /// nothing, with its ticket.
    pub(super) fn next_waiter(
        &self,
        db: usize,
        key: &[u8],
        kind: Option<Kind>,
        after: u64,
    ) -> Option<(u64, ConnId)> {
        let mut waiters = self.queues.get(db, key)?.waiters.range(after + 1..);
        let wakes = |wake| wake == Wake::Always || Some(wake) == kind.map(Wake::Holding);
        waiters.find(|(_, (_, wake))| wakes(*wake)).map(|(&ticket, &(conn, _))| (ticket, conn))
    }

    /// The client whose time runs out first, and when.
    pub(super) fn first_deadline(&self) -> Option<(Instant, ConnId)> {
        self.deadlines.first().copied()
    }
}

impl Server {
    /// Ends a client's wait as if its time were up, or with an error. Returns whether it waited.
    pub fn unblock(&mut self, conn: ConnId, error: Option<Error>) -> bool {
        let Some(mut session) = self.clients.take(conn) else { return false };
        let blocked = session.client.is_blocked();
        if blocked {
            let start = session.reply.mark();
            match &error {
                Some(error) => self.reply_error(&mut session.reply, error),
                None => self.answer_wait(conn, &mut session.reply),
            }
            session.client.finish_reply(&mut session.reply, start);
            if let Some(command) = session.client.last_command {
                self.stats.commands[command.index()].failed += u64::from(error.is_some());
            }
            self.end_wait(&mut session);
        }
        self.clients.put_back(session);
        blocked
    }

    /// Call once the blocked command has its reply.
    pub(super) fn end_wait(&mut self, session: &mut Session) {
        let client = &mut session.client;
        if let Some(wait) = client.wait.take() {
            self.blocking.remove(client.conn, &wait);
            self.replication.end_wait(client.conn);
            client.parked.advance(1);
            self.resumable.push_back(client.conn);
        }
    }
}
