//! The client table, and the way from a client's reply buffer to its network core.
//!
//! Each client has one buffer, so its replies and pushes cannot change order. A buffer that has
//! been written to is listed, and [`Clients::flush`] hands it over whole.

use std::collections::BTreeMap;

use super::Client;
use crate::link::{ConnId, NetSettings, Outbound, Receipt, Replies, Sender};
use crate::resp::{RopePool, Writer};

pub struct Session {
    pub client: Client,
    pub reply: Writer,
    listed: bool,
}

/// How far the stream of writes must be stored before some output may go.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The end of the client's own writes.
    as_writer: u64,
    /// The end of all writes that it may have seen.
    as_reader: u64,
}

impl Needs {
    const NONE: Self = Self { as_writer: 0, as_reader: 0 };

    /// The next flush lowers `as_reader` to where the stream of writes has come.
    pub fn of_writer(as_writer: u64) -> Self {
        Self { as_writer, as_reader: u64::MAX }
    }
}

/// Holds back output until the writes that it tells of are in the log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Gate {
    /// Offsets in the stream of writes.
    pub stored: u64,
    pub written: u64,
    /// Whether a client also waits for the writes of others, which it may have seen.
    pub holds_readers: bool,
}

impl Gate {
    pub const OPEN: Self = Self { stored: u64::MAX, written: 0, holds_readers: false };

    /// A client's needs only grow, so its output passes in order.
    #[inline]
    fn passes(self, Needs { as_writer, as_reader }: Needs) -> bool {
        as_writer <= self.stored && (!self.holds_readers || as_reader <= self.stored)
    }
}

/// The table lacks the client whose command is running: [`Call`](super::Call) has that one.
pub struct Clients {
    /// By network core, then slot.
    sessions: Vec<Vec<Option<Box<Session>>>>,
    by_id: BTreeMap<u64, ConnId>,
    last_id: u64,
    outboxes: Vec<Sender<Replies>>,
    listed: Vec<ConnId>,
    ropes: RopePool,
    /// Output that waits for the log.
    held: Vec<(ConnId, Outbound, Needs)>,
    /// With their network cores. They wait as long as the output that they go with.
    pub(super) receipts: Vec<(usize, Receipt, Needs)>,
    /// Pushes for the running client, which must wait for the end of its reply.
    pub(super) deferred: Writer,
    pub(super) running: Option<ConnId>,
}

impl Clients {
    pub(super) fn new(outboxes: Vec<Sender<Replies>>) -> Self {
        Self {
            sessions: outboxes.iter().map(|_| Vec::new()).collect(),
            by_id: BTreeMap::new(),
            last_id: 0,
            outboxes,
            listed: Vec::new(),
            ropes: RopePool::default(),
            held: Vec::new(),
            receipts: Vec::new(),
            deferred: Writer::default(),
            running: None,
        }
    }

    /// The number of clients, the running one included.
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    #[inline]
    pub fn get(&self, conn: ConnId) -> Option<&Session> {
        let session =
            self.sessions.get(usize::from(conn.core))?.get(conn.slot as usize)?.as_deref()?;
        (session.client.conn == conn).then_some(session)
    }

    /// Every client's id and connection from `first_id` on, the running one's included.
    pub fn ids_from(&self, first_id: u64) -> impl Iterator<Item = (u64, ConnId)> {
        self.by_id.range(first_id..).map(|(&id, &conn)| (id, conn))
    }

    pub fn conn_of(&self, id: u64) -> Option<ConnId> {
        self.by_id.get(&id).copied()
    }

    /// All but the running client, oldest first.
    pub fn others(&self) -> impl Iterator<Item = &Session> {
        self.by_id.values().filter_map(|&conn| self.get(conn))
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn add(&mut self, client: Client) {
        let conn = client.conn;
        let slots = &mut self.sessions[usize::from(conn.core)];
        slots.resize_with(slots.len().max(conn.slot as usize + 1), || None);
        self.by_id.insert(client.id, conn);
        self.put_back(Box::new(Session { client, reply: Writer::default(), listed: false }));
    }

    /// The client's place in the table, with its buffer ready to be written to.
    #[inline]
    fn place(&mut self, conn: ConnId) -> Option<&mut Option<Box<Session>>> {
        let place = self.sessions.get_mut(usize::from(conn.core))?.get_mut(conn.slot as usize)?;
        let session = place.as_mut().filter(|session| session.client.conn == conn)?;
        if !std::mem::replace(&mut session.listed, true) {
            session.reply.rope = self.ropes.take().unwrap_or_default();
            self.listed.push(conn);
        }
        Some(place)
    }

    /// Takes a client out of the table, to work on it and the rest of the server at once.
    #[inline]
    pub(super) fn take(&mut self, conn: ConnId) -> Option<Box<Session>> {
        self.place(conn)?.take()
    }

    #[inline]
    pub(super) fn put_back(&mut self, session: Box<Session>) {
        let conn = session.client.conn;
        self.sessions[usize::from(conn.core)][conn.slot as usize] = Some(session);
    }

    /// Where to write a push for a client.
    #[inline]
    pub fn push_to(&mut self, conn: ConnId) -> Option<&mut Writer> {
        if self.running == Some(conn) {
            return Some(&mut self.deferred);
        }
        Some(&mut self.place(conn)?.as_mut()?.reply)
    }

    /// Forgets a client that was taken out, sending what it has been told so far and then `last`.
    pub(super) fn remove(&mut self, session: Session, last: Outbound) {
        self.by_id.remove(&session.client.id);
        let Session { client, reply, .. } = session;
        let needs = Needs::of_writer(client.awaited_offset);
        if reply.rope.is_empty() {
            self.ropes.put(reply.rope);
        } else {
            self.held.push((client.conn, Outbound::Send(reply.rope), needs));
        }
        let needs = if matches!(last, Outbound::Abort) { Needs::NONE } else { needs };
        self.held.push((client.conn, last, needs));
    }

    pub(super) fn send(&mut self, conn: ConnId, message: Outbound) {
        self.outboxes[usize::from(conn.core)].batch.messages.push((conn, message));
    }

    pub(super) fn configure(&mut self, settings: NetSettings) {
        self.outboxes.iter_mut().for_each(|outbox| outbox.batch.settings = Some(settings.clone()));
    }

    pub(super) fn stop(&mut self) {
        self.outboxes.iter_mut().for_each(|outbox| outbox.batch.stop = true);
    }

    /// Passes to the network cores all output that `gate` lets through. Returns whether there was
    /// room for it.
    pub(super) fn flush(&mut self, gate: Gate) -> bool {
        let passes = |needs: &mut Needs| {
            needs.as_reader = needs.as_reader.min(gate.written);
            gate.passes(*needs)
        };
        for (conn, message, _) in self.held.extract_if(.., |(_, _, needs)| passes(needs)) {
            self.outboxes[usize::from(conn.core)].batch.messages.push((conn, message));
        }
        for (core, receipt, _) in self.receipts.extract_if(.., |(_, _, needs)| passes(needs)) {
            self.outboxes[core].batch.receipts.push(receipt);
        }

        let mut listed = std::mem::take(&mut self.listed);
        for conn in listed.drain(..) {
            let place = &mut self.sessions[usize::from(conn.core)][conn.slot as usize];
            if let Some(session) = place.as_mut().filter(|session| session.client.conn == conn) {
                session.listed = false;
                let rope = std::mem::take(&mut session.reply.rope);
                let needs =
                    Needs { as_writer: session.client.awaited_offset, as_reader: gate.written };
                if rope.is_empty() {
                    self.ropes.put(rope);
                } else if gate.passes(needs) {
                    self.send(conn, Outbound::Send(rope));
                } else {
                    self.held.push((conn, Outbound::Send(rope), needs));
                }
            }
        }
        // A client whose script is running is not in the table, and must stay listed.
        listed.extend(self.running);
        self.listed = listed;

        let mut flushed = true;
        for outbox in &mut self.outboxes {
            flushed &= outbox.flush();
            outbox.batch.spare_ropes.drain(..).for_each(|rope| self.ropes.put(rope));
        }
        flushed
    }

    pub(super) fn can_flush(&self) -> bool {
        self.outboxes.iter().any(Sender::can_flush)
    }
}
