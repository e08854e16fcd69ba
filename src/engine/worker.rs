//! The worker's loop: it takes batches from the network cores and runs each client's requests in
//! the order in which they were sent.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::client::Ending;
use super::housekeeping::Housekeeping;
use super::prefetch::{PREFETCH_WINDOW, prefetch};
use super::{Call, Client, Error, Loading, Server, Session};
use crate::keyspace::Keyspace;
use crate::link::{CloseReason, ConnId, Inbound, Outbound, Peer, Receiver, Request, Requests};
use crate::resp::ArgBuffer;
use crate::types::Key;

/// The parked requests one client may run before others get their turn.
const PARKED_PER_TURN: usize = PREFETCH_WINDOW;

const TOO_MANY_CLIENTS: Error = Error::fixed("ERR max number of clients reached");
const DENIED: Error = Error::fixed(
    "DENIED Redis is running in protected mode because protected mode is enabled and no password \
     is set, so ringkv takes connections only from the loopback interface. To serve other hosts, \
     set a password with 'requirepass', or, on a network that you trust, set 'protected-mode no'. \
     Either works in the configuration file, as a flag, or through CONFIG SET from this host.",
);

pub struct Worker {
    pub(super) keyspace: Keyspace,
    pub(super) server: Server,
    inboxes: Vec<Receiver<Requests>>,
    housekeeping: Housekeeping,
    last_client_id: u64,
    network_told: bool,
    failure: Option<io::Error>,
}

impl Worker {
    pub fn new(keyspace: Keyspace, server: Server, inboxes: Vec<Receiver<Requests>>) -> Self {
        Self {
            keyspace,
            server,
            inboxes,
            housekeeping: Housekeeping::new(),
            last_client_id: 0,
            network_told: false,
            failure: None,
        }
    }

    /// Does all that is waiting, and one slice of housekeeping. Returns whether clients had work.
    pub fn step(&mut self) -> bool {
        if let Err(error) = self.server.load_some(&mut self.keyspace) {
            (self.failure, self.server.loading, self.server.shutting_down) =
                (Some(error), None, true);
        }
        if self.server.shutting_down {
            return false;
        }
        let mut worked = false;
        for core in 0..if self.takes_input() { self.inboxes.len() } else { 0 } {
            for _ in 0..self.inboxes[core].depth() {
                let Some(batch) = self.inboxes[core].receive() else { break };
                self.run_batch(&batch);
                self.inboxes[core].give_back(batch);
                // A network core on another CPU can start sending while the next batch runs.
                if self.server.facts.net_cores > 0 {
                    self.server.flush();
                }
                worked = true;
            }
        }
        if !self.server.shutting_down {
            self.housekeeping.run_due(&mut self.keyspace, &mut self.server);
        }
        for _ in 0..self.server.resumable.len() {
            self.server.resumable.pop_front().into_iter().for_each(|conn| self.resume(conn));
            worked = true;
        }
        self.server.flush();
        worked
    }

    fn takes_input(&self) -> bool {
        !self.server.loading.as_ref().is_some_and(Loading::keeps_clients_waiting)
    }

    pub fn has_work(&self) -> bool {
        self.inboxes.iter().any(|inbox| !inbox.is_empty()) && self.takes_input()
            || self.server.has_log_news()
            || self.server.loading.as_ref().is_some_and(Loading::has_news)
            || self.server.wake_persistence
            || self.server.must_evict(&self.keyspace)
            || !self.server.resumable.is_empty()
            || self.server.clients.can_flush()
    }

    /// How long the worker may sleep if no request comes.
    pub fn patience(&self) -> Duration {
        self.housekeeping.time_until_due(&self.server)
    }

    /// Stops the server, unless its data cannot be saved.
    pub fn shut_down(&mut self) {
        if !self.server.shutting_down {
            self.server.shut_down(&self.keyspace, None, false);
        }
    }

    /// Why the server has stopped, if not by request. The rest is leaked, as freeing every key
    /// would only delay the exit.
    pub fn into_outcome(mut self) -> io::Result<()> {
        let failure = self.failure.take();
        std::mem::forget(self);
        failure.map_or(Ok(()), Err)
    }

    pub fn is_shutting_down(&self) -> bool {
        self.server.shutting_down
    }

    /// Tells the network cores to stop. Returns whether they all have been told; if not, they need
    /// to make room first.
    pub fn stop_network(&mut self) -> bool {
        if !std::mem::replace(&mut self.network_told, true) {
            self.server.clients.stop();
        }
        self.server.flush()
    }

    fn run_batch(&mut self, batch: &Requests) {
        // A lone request has nothing to overlap with.
        if batch.requests.len() > 1 {
            let runs = batch.messages.iter().filter_map(|(conn, message)| {
                let Inbound::Requests(run) = message else { return None };
                Some((self.server.clients.get(*conn)?.client.db, &batch.requests[run.clone()]))
            });
            prefetch(&self.keyspace, runs);
        }
        self.server.read_clock(&mut self.keyspace);
        for (conn, message) in &batch.messages {
            match message {
                Inbound::Requests(run) => {
                    self.receive(*conn, &batch.args, &batch.requests[run.clone()])
                }
                Inbound::Opened(peer) => self.open(*conn, peer.clone()),
                Inbound::Malformed(error) => self.end_input(*conn, Ending::Malformed(*error)),
                Inbound::Closed(CloseReason::EndOfInput) => {
                    self.end_input(*conn, Ending::EndOfInput)
                }
                Inbound::Closed(reason) => self.lose(*conn, *reason),
            }
        }
    }

    fn open(&mut self, conn: ConnId, peer: Arc<Peer>) {
        let Server { config, clients, stats, .. } = &mut self.server;
        let refusal = if clients.len() >= config.maxclients {
            Some(TOO_MANY_CLIENTS)
        } else {
            let exposed =
                config.protected_mode && config.requirepass.is_empty() && !peer.is_local();
            exposed.then_some(DENIED)
        };
        self.last_client_id += 1;
        let mut client = Client::new(self.last_client_id, conn, peer, self.keyspace.now());
        client.authenticated = config.requirepass.is_empty();
        tracing::debug!("Client {} connected", client.id);
        clients.send(conn, Outbound::Limit(config.client_output_buffer_limit.normal));
        clients.add(client);

        let Some(refusal) = refusal else { return stats.connections += 1 };
        stats.rejected_connections += 1;
        if let Some(mut session) = clients.take(conn) {
            session.reply.error(refusal.text());
            self.server.disconnect(*session, Outbound::Close);
        }
    }

    fn receive(&mut self, conn: ConnId, buffer: &ArgBuffer, mut requests: &[Request]) {
        while !requests.is_empty()
            && let Some(mut session) = self.server.clients.take(conn)
        {
            if session.client.parked.is_empty() {
                requests = &requests[self.execute(&mut session, buffer, requests)..];
            }
            if session.client.is_held_up() || !session.client.parked.is_empty() {
                std::mem::take(&mut requests)
                    .iter()
                    .for_each(|request| session.client.parked.push(buffer, request));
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
        self.server.clients.running = Some(client.conn);
        let (db, server) = (&mut self.keyspace, &mut self.server);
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
            if cx.client.quitting || cx.server.shutting_down || cx.server.blocking.has_ready() {
                break;
            }
        }
        self.server.clients.running = None;
        finished
    }

    /// Returns a client to the table, unless it is time to close its connection.
    #[inline]
    fn put_back(&mut self, mut session: Box<Session>) {
        let client = &session.client;
        let holds_input = client.transaction.open || !client.parked.is_empty();
        if holds_input && client.input_size() > self.server.config.client_query_buffer_limit {
            tracing::warn!(
                "Closing client {}: its input passed client-query-buffer-limit",
                client.id
            );
            self.server.stats.input_limit_disconnections += 1;
            return self.server.disconnect(*session, Outbound::Close);
        }
        match client.ending {
            _ if client.quitting => {}
            Some(Ending::Malformed(error)) if client.parked.is_empty() => {
                self.server.reply_error(&mut session.reply, &Error::new(error.message()));
            }
            // A client that has left must not take an element that it will never read.
            Some(Ending::EndOfInput) if client.parked.is_empty() || client.is_blocked() => {}
            _ => return self.server.clients.put_back(session),
        }
        self.server.disconnect(*session, Outbound::Close);
    }

    fn end_input(&mut self, conn: ConnId, ending: Ending) {
        if let Some(mut session) = self.server.clients.take(conn) {
            session.client.ending = Some(ending);
            self.put_back(session);
        }
    }

    fn lose(&mut self, conn: ConnId, reason: CloseReason) {
        if let Some(session) = self.server.clients.get(conn)
            && reason == CloseReason::OutputLimit
        {
            let id = session.client.id;
            tracing::warn!("Closing client {id}: its output passed client-output-buffer-limit");
            self.server.stats.output_limit_disconnections += 1;
        }
        self.server.kill(conn);
    }

    /// Runs up to `most` of a client's parked requests, and returns how many have finished.
    fn execute_parked(&mut self, session: &mut Session, most: usize) -> usize {
        let parked = std::mem::take(&mut session.client.parked);
        let requests = &parked.requests()[..parked.len().min(most)];
        prefetch(&self.keyspace, std::iter::once((session.client.db, requests)));
        let finished = self.execute(session, parked.args(), requests);
        session.client.parked = parked;
        finished
    }

    /// Runs some of the requests that a client sent while it was blocked.
    fn resume(&mut self, conn: ConnId) {
        let Some(mut session) = self.server.clients.take(conn) else { return };
        self.server.read_clock(&mut self.keyspace);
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
    fn serve_waiters(&mut self) {
        while let Some((db, name)) = self.server.blocking.next_ready() {
            let (key, mut ticket) = (Key::new(&name), 0);
            while let Some(entry) = self.keyspace.databases()[db].get(key)
                && let Some(waiter) =
                    self.server.blocking.next_waiter(db, &name, entry.kind(), ticket)
            {
                ticket = waiter.0;
                let Some(mut session) = self.server.clients.take(waiter.1) else { continue };
                if self.execute_parked(&mut session, 1) == 1 {
                    self.server.end_wait(&mut session);
                }
                self.put_back(session);
            }
        }
    }
}
