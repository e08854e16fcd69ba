//! Which connections the worker takes on, and when it closes one.

use std::sync::Arc;

use super::client::Ending;
use super::dispatch::Dispatch;
use super::{Client, Error, Server, Session};
use crate::link::{CloseReason, ConnId, Outbound, Peer};

/// The unread replies that a client may have before it has authenticated.
const STRANGER_OUTPUT: usize = 256 * 1024;

const TOO_MANY_CLIENTS: Error = Error::fixed("ERR max number of clients reached");
const DENIED: Error = Error::fixed(
    "DENIED Redis is running in protected mode because protected mode is enabled and no password \
     is set, so ringkv takes connections only from the loopback interface. To serve other hosts, \
     set a password with 'requirepass', or, on a network that you trust, set 'protected-mode no'. \
     Either works in the configuration file, as a flag, or through CONFIG SET from this host.",
);

impl Dispatch<'_> {
    pub(super) fn open(&mut self, conn: ConnId, peer: Arc<Peer>) {
        let Server { config, clients, stats, acl, .. } = &mut *self.server;
        let refusal = if clients.len() >= config.maxclients {
            Some(TOO_MANY_CLIENTS)
        } else {
            let exposed = config.protected_mode && acl.is_passwordless() && !peer.is_local();
            exposed.then_some(DENIED)
        };
        let mut client = Client::new(clients.next_id(), conn, peer, self.keyspace.now());
        client.set_user(acl.default_user().clone(), acl.is_open());
        tracing::debug!("Client {} connected", client.id);
        clients.send(conn, Outbound::Limit(config.client_output_buffer_limit.normal));
        clients.add(client);

        let Some(refusal) = refusal else {
            stats.connections += 1;
            return;
        };
        stats.rejected_connections += 1;
        if let Some(mut session) = clients.take(conn) {
            session.reply.error(refusal.text());
            self.server.disconnect(*session, Outbound::Close);
        }
    }

    /// Returns a client to the table, unless it is time to close its connection.
    #[inline]
    pub(super) fn put_back(&mut self, mut session: Box<Session>) {
        if let Some(late) = self.server.inbox.late.take_if(|late| late.conn == session.client.conn)
        {
            late.hand_to(&mut session.client);
            if !session.client.is_held_up() {
                self.server.resumable.push_back(session.client.conn);
            }
        }
        let client = &session.client;
        if !client.authenticated && self.is_stranger_with_much_unread(&session) {
            return self.server.disconnect(*session, Outbound::Abort);
        }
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
            Some(Ending::EndOfInput) if self.server.pause.holds(client.conn) => {}
            _ => return self.server.clients.put_back(session),
        }
        self.server.disconnect(*session, Outbound::Close);
    }

    /// Whether the client has not authenticated, and has sent nothing by which it still might.
    pub(super) fn is_stranger(&self, conn: ConnId) -> bool {
        let client = self.server.clients.get(conn).map(|session| &session.client);
        client
            .is_some_and(|client| client.parked.is_empty() && !self.server.is_authenticated(client))
    }

    #[cold]
    fn is_stranger_with_much_unread(&self, Session { client, reply, .. }: &Session) -> bool {
        let unread = client.peer.output.get() + reply.rope.len();
        unread > STRANGER_OUTPUT && !self.server.is_authenticated(client)
    }

    pub(super) fn end_input(&mut self, conn: ConnId, ending: Ending) {
        if let Some(mut session) = self.server.clients.take(conn) {
            session.client.ending = Some(ending);
            self.put_back(session);
        }
    }

    pub(super) fn lose(&mut self, conn: ConnId, reason: CloseReason) {
        if let Some(session) = self.server.clients.get(conn)
            && reason == CloseReason::OutputLimit
        {
            let id = session.client.id;
            tracing::warn!("Closing client {id}: its output passed client-output-buffer-limit");
            self.server.stats.output_limit_disconnections += 1;
        }
        self.server.kill(conn);
    }
}
