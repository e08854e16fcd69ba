//! The way of an invalidation to its client: a push in RESP3, a channel's message in RESP2.

use super::prefixes::Changes;
use super::{Tracker, TrackingMode};
use crate::engine::clients::Clients;
use crate::link::ConnId;

const CHANNEL: &str = "__redis__:invalidate";

impl Tracker {
    fn hears_from(&self, writer: Option<ConnId>) -> bool {
        !self.options.no_loop || writer != Some(self.conn)
    }

    pub(super) fn tell_of_read_key(
        &mut self,
        clients: &mut Clients,
        key: &[u8],
        writer: Option<ConnId>,
    ) {
        // It may have read the key before it changed its mode.
        if self.options.mode != TrackingMode::Broadcast && self.hears_from(writer) {
            self.tell(clients, Some(&[key]));
        }
    }

    pub(super) fn tell_of_changes(&mut self, clients: &mut Clients, changes: &Changes) {
        let heard = changes.iter().filter(|(_, writer)| self.hears_from(**writer));
        let keys: Vec<_> = heard.map(|(key, _)| &**key).collect();
        if !keys.is_empty() {
            self.tell(clients, Some(&keys));
        }
    }

    /// `None` stands for all keys.
    pub(super) fn tell(&mut self, clients: &mut Clients, keys: Option<&[&[u8]]>) {
        let conn = match self.options.redirect.map(|id| clients.conn_of(id).ok_or(id)) {
            None => self.conn,
            Some(Ok(conn)) => conn,
            Some(Err(id)) => return self.tell_of_broken_redirect(clients, id),
        };
        let listens = self.options.redirect.is_some()
            && clients.get(conn).is_some_and(|session| !session.client.subscriptions.is_empty());
        let Some(output) = clients.push_to(conn) else { return };
        let lead: &[&str] = match (output.is_resp3(), listens) {
            (true, _) => &["invalidate"],
            (false, true) => &["message", CHANNEL],
            // It would take the message for a reply.
            (false, false) => return,
        };
        output.push(lead.len() + 1);
        lead.iter().for_each(|word| output.bulk(word));
        match keys {
            Some(keys) => output.bulks(keys.iter()),
            None => output.nil(),
        }
    }

    fn tell_of_broken_redirect(&mut self, clients: &mut Clients, id: u64) {
        self.broken = true;
        if let Some(output) = clients.push_to(self.conn).filter(|output| output.is_resp3()) {
            output.push(2);
            output.bulk("tracking-redir-broken");
            output.integer(id as i64);
        }
    }
}
