//! Takes batches from the network cores and runs each client's requests in the order in which they
//! were sent.

use std::cell::Cell;

use super::client::Ending;
use super::prefetch::{PREFETCH_WINDOW, prefetch};
use super::{Call, Server, Session};
use crate::keyspace::Keyspace;
use crate::link::{CloseReason, ConnId, Inbound, Request, Requests};
use crate::resp::ArgBuffer;
use crate::types::{Entry, Key};

/// Enough requests for their cache misses to overlap, and few enough for their data to stay in the
/// nearest cache until they run.
const PREFETCHED_AHEAD: usize = 64;
/// The parked requests one client may run before others get their turn.
const PARKED_PER_TURN: usize = PREFETCH_WINDOW;
/// Once a client's replies take this much, they are sent, and checked against its limits, before it
/// goes on. A few small requests could otherwise fill all memory.
const OUTPUT_PER_TURN: usize = 8 << 20;

pub(super) struct Dispatch<'a> {
    pub keyspace: &'a mut Keyspace,
    pub server: &'a mut Server,
}

impl Dispatch<'_> {
    /// Runs the batches that are waiting. Returns whether there were any.
    pub fn run_batches(&mut self) -> bool {
        let mut worked = false;
        for core in 0..self.server.inbox.receivers.len() {
            for depth in (0..self.server.inbox.receivers[core].depth()).rev() {
                let Some(batch) = self.server.inbox.receivers[core].receive() else { break };
                let offset = self.server.feed.offset();
                let batch = self.run_batch(batch);
                self.server.account_for(&batch, core, depth + 1, offset);
                self.server.inbox.receivers[core].give_back(batch);
                // A network core on another CPU can start sending while the next batch runs.
                if self.server.facts.net_cores > 0 {
                    self.server.flush();
                }
                worked = true;
            }
        }
        worked
    }

    fn run_batch(&mut self, batch: Box<Requests>) -> Box<Requests> {
        self.server.read_clock(self.keyspace);
        if self.server.long_run.is_some() {
            self.run_messages(&batch, &Cell::new(0));
            return batch;
        }
        let current = self.server.inbox.current.clone();
        let placeholder = current.batch.replace(batch);
        current.next.set(0);
        self.finish_batch();
        current.batch.replace(placeholder)
    }

    /// Runs what is left of the current batch.
    pub fn finish_batch(&mut self) {
        let current = self.server.inbox.current.clone();
        self.run_messages(&current.batch.borrow(), &current.next);
    }

    fn run_messages(&mut self, batch: &Requests, next: &Cell<usize>) {
        let mut prefetched = 0;
        while let Some((conn, message)) = batch.messages.get(next.replace(next.get() + 1)) {
            let conn = *conn;
            if self.server.clients.running == Some(conn) {
                self.server.inbox.keep_for_later(
                    conn,
                    batch,
                    message,
                    self.server.config.client_query_buffer_limit,
                );
                continue;
            }
            match message {
                Inbound::Requests(run) => {
                    // A lone request has nothing to overlap with.
                    if run.start >= prefetched && batch.requests.len() > 1 {
                        prefetched = self.prefetch_ahead(batch, next.get() - 1, run.start);
                    }
                    self.receive(conn, &batch.args, &batch.requests[run.clone()])
                }
                Inbound::Opened(peer) => self.open(conn, peer.clone()),
                Inbound::Oversized(error) if self.is_stranger(conn) => {
                    self.end_input(conn, Ending::Malformed(*error))
                }
                Inbound::Oversized(_) => {}
                Inbound::Malformed(error) => self.end_input(conn, Ending::Malformed(*error)),
                Inbound::Closed(CloseReason::EndOfInput) => {
                    self.end_input(conn, Ending::EndOfInput)
                }
                Inbound::Closed(reason) => self.lose(conn, *reason),
            }
        }
    }

    /// Prefetches for whole messages, from the one at `message`, whose first request is `first`.
    /// Returns the index of a request before which all are covered.
    fn prefetch_ahead(&self, batch: &Requests, message: usize, first: usize) -> usize {
        let end = first + PREFETCHED_AHEAD;
        let runs = batch.messages[message..].iter().filter_map(|(conn, message)| {
            let Inbound::Requests(run) = message else { return None };
            Some((self.server.clients.get(*conn)?.client.db, run))
        });
        let runs = runs.take_while(|(_, run)| run.start < end);
        prefetch(self.keyspace, runs.map(|(db, run)| (db, &batch.requests[run.clone()])));
        end
    }

    fn receive(&mut self, conn: ConnId, buffer: &ArgBuffer, mut requests: &[Request]) {
        while !requests.is_empty()
            && let Some(mut session) = self.server.clients.take(conn)
        {
            if session.client.parked.is_empty() {
                requests = &requests[self.execute(&mut session, buffer, requests)..];
            }
            let has_late_input =
                self.server.inbox.late.as_ref().is_some_and(|late| late.conn == conn);
            if session.client.is_held_up() || !session.client.parked.is_empty() || has_late_input {
                session.client.parked.extend(buffer, std::mem::take(&mut requests));
            }
            self.put_back(session);
            self.serve_waiters();
        }
    }

    /// Runs requests until one blocks, or the client must go back into the table because others are
    /// to be served or it is to be closed. Returns how many have finished.
    fn execute(
        &mut self,
        session: &mut Session,
        buffer: &ArgBuffer,
        requests: &[Request],
    ) -> usize {
        if self.server.shutting_down {
            return requests.len();
        }
        let Session { client, reply, .. } = session;
        let outer = self.server.clients.running.replace(client.conn);
        let (db, server) = (&mut *self.keyspace, &mut *self.server);
        let mut cx = Call { db, reply, client, server, nested: false, waiting: false };
        let mut finished = 0;
        for request in requests {
            cx.server.keep_time(cx.db);
            cx.client.last_active = cx.db.now();
            cx.server.clients.deferred.protocol = cx.reply.protocol;
            cx.handle(buffer, request);
            let deferred = &mut cx.server.clients.deferred.rope;
            if !deferred.is_empty() {
                cx.reply.rope.append(&std::mem::take(deferred));
            }
            if cx.waiting {
                break;
            }
            finished += 1;
            if cx.reply.rope.owned_len() > OUTPUT_PER_TURN {
                cx.client.postponed = true;
                cx.server.resumable.push_back(cx.client.conn);
                break;
            }
            if cx.client.quitting || cx.server.shutting_down || cx.server.blocking.has_ready() {
                break;
            }
        }
        self.server.clients.running = outer;
        finished
    }

    /// Runs up to `most` of a client's parked requests, and returns how many have finished.
    fn execute_parked(&mut self, session: &mut Session, most: usize) -> usize {
        let parked = std::mem::take(&mut session.client.parked);
        let requests = &parked.requests()[..parked.len().min(most)];
        prefetch(self.keyspace, std::iter::once((session.client.db, requests)));
        let finished = self.execute(session, parked.args(), requests);
        session.client.parked = parked;
        finished
    }

    /// Runs some of the requests that a client sent while it was blocked.
    pub fn resume(&mut self, conn: ConnId) {
        let Some(mut session) = self.server.clients.take(conn) else { return };
        self.server.read_clock(self.keyspace);
        session.client.last_active = self.keyspace.now();
        session.client.postponed = false;
        if !session.client.is_blocked() {
            let finished = self.execute_parked(&mut session, PARKED_PER_TURN);
            session.client.parked.advance(finished);
        }
        if !session.client.is_held_up() && !session.client.parked.is_empty() {
            self.server.resumable.push_back(conn);
        }
        self.put_back(session);
        self.serve_waiters();
    }

    /// Runs the commands that wait for keys which now hold something. Those may fill further keys.
    pub fn serve_waiters(&mut self) {
        // What a script writes wakes others only once it has ended.
        while self.server.long_run.is_none()
            && let Some((db, name)) = self.server.blocking.next_ready()
        {
            let (key, mut served) = (Key::new(&name), 0);
            let kind = |keyspace: &Keyspace| keyspace.databases()[db].get(key).map(Entry::kind);
            while let Some((ticket, conn)) =
                self.server.blocking.next_waiter(db, &name, kind(self.keyspace), served)
            {
                served = ticket;
                let Some(mut session) = self.server.clients.take(conn) else { continue };
                if self.execute_parked(&mut session, 1) == 1 {
                    self.server.end_wait(&mut session);
                }
                self.put_back(session);
            }
        }
    }
}
