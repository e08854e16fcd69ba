//! The state machine of one network core's connections. The drivers tell it what the kernel did,
//! and ask it what to do next.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use rustls::ServerConfig;

use super::acceptor::Arrival;
use super::connection::{Connection, Phase};
use super::uplink::Uplink;
use super::{Arrivals, Parts, tls};
use crate::link::{CloseReason, ConnId, Inbound, Intake, NetSettings, Outbound};
use crate::resp::{Parser, RopePool};

/// How often connections that are on the clock are looked at.
const TICK: Duration = Duration::from_millis(100);

/// A connection's place on its core.
pub type Slot = usize;

pub struct Connections {
    core: u16,
    slots: Vec<Option<Box<Connection>>>,
    vacant: Vec<Slot>,
    generation: u32,
    /// Slots that the driver must look at.
    changed: Vec<Slot>,
    /// Connections with a backlog, in the order of their turns.
    waiting: VecDeque<ConnId>,
    on_the_clock: BTreeSet<ConnId>,
    last_tick: Instant,
    uplink: Uplink,
    pub arrivals: Arrivals,
    ropes: RopePool,
    tls: Option<Arc<ServerConfig>>,
    /// Where input is decrypted to.
    plain: Vec<u8>,
    stopping: bool,
}

impl Connections {
    pub fn new(parts: Parts) -> Self {
        let Parts { index, link, arrivals, directory, settings, .. } = parts;
        Self {
            core: index,
            slots: Vec::new(),
            vacant: Vec::new(),
            generation: 0,
            changed: Vec::new(),
            waiting: VecDeque::new(),
            on_the_clock: BTreeSet::new(),
            last_tick: Instant::now(),
            uplink: Uplink { link, intake: Intake { directory, limits: settings.limits }, turn: 0 },
            arrivals,
            ropes: RopePool::default(),
            tls: settings.tls,
            plain: Vec::new(),
            stopping: false,
        }
    }

    pub fn get(&mut self, slot: Slot) -> Option<&mut Connection> {
        self.slots.get_mut(slot)?.as_deref_mut()
    }

    fn slot_of(&self, id: ConnId) -> Option<Slot> {
        let slot = id.slot as Slot;
        self.slots[slot].as_ref().is_some_and(|connection| connection.id == id).then_some(slot)
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    pub fn has_work(&self) -> bool {
        let link = &self.uplink.link;
        let can_resume = !self.waiting.is_empty() && !link.requests.batch.is_full();
        can_resume
            || !self.changed.is_empty()
            || !link.replies.is_empty()
            || link.requests.can_flush()
            || self.arrivals.has_work()
    }

    /// How long the core may sleep if nothing happens.
    pub fn patience(&self) -> Duration {
        if self.on_the_clock.is_empty() && !self.arrivals.is_resting() {
            Duration::MAX
        } else {
            TICK
        }
    }

    /// Gives each waiting connection a turn. Returns whether any had one.
    pub fn begin_turn(&mut self) -> bool {
        self.uplink.turn += 1;
        let mut resumed = false;
        for _ in 0..self.waiting.len() {
            if !self.uplink.has_room() {
                break;
            }
            if let Some(slot) = self.waiting.pop_front().and_then(|id| self.slot_of(id)) {
                self.resume(slot);
                resumed = true;
            }
        }
        resumed
    }

    fn resume(&mut self, slot: Slot) {
        let Some(connection) = &mut self.slots[slot] else { return };
        let mut backlog = std::mem::take(&mut connection.backlog);
        backlog.advance(self.uplink.pass_on(connection, &backlog));
        if !backlog.is_empty() {
            connection.backlog = backlog;
            self.waiting.push_back(connection.id);
        } else if connection.input_ended {
            self.uplink.tell(connection.id, Inbound::Closed(CloseReason::EndOfInput));
        }
        self.review(slot);
    }

    pub fn end_turn(&mut self) {
        self.arrivals.flush();
        while let Some(mut sockets) = self.arrivals.sockets.receive() {
            sockets.drain(..).for_each(|arrival| self.open(arrival));
            self.arrivals.sockets.give_back(sockets);
        }
        if !self.on_the_clock.is_empty() && self.last_tick.elapsed() >= TICK {
            self.last_tick = Instant::now();
            for id in std::mem::take(&mut self.on_the_clock) {
                self.slot_of(id).into_iter().for_each(|slot| self.review(slot));
            }
        }
        self.uplink.link.requests.flush();
    }

    fn open(&mut self, Arrival { socket, secure }: Arrival) {
        let tls = secure.then(|| {
            let config = self.tls.clone().expect("the TLS port cannot be turned off");
            Box::new(tls::Session::new(config).expect("the default record size is valid"))
        });
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.generation = self.generation.wrapping_add(1);
        let id = ConnId { core: self.core, slot: slot as u32, generation: self.generation };
        let connection = Connection::new(id, socket, tls);
        self.uplink.tell(id, Inbound::Opened(connection.peer.clone()));
        self.slots[slot] = Some(Box::new(connection));
        self.review(slot);
    }

    /// Takes the outcome of a receive. No bytes means that the client has finished sending.
    #[inline]
    pub fn received(&mut self, slot: Slot, outcome: io::Result<&[u8]>) {
        let Some(connection) = &mut self.slots[slot] else { return };
        let Ok(input) = outcome else { return self.fail(slot, CloseReason::Broken) };
        self.uplink.link.traffic.received_bytes.add(input.len());
        if connection.tls.is_some() && !input.is_empty() {
            self.decrypt(slot, input);
        } else {
            self.take_input(slot, input);
        }
    }

    fn decrypt(&mut self, slot: Slot, input: &[u8]) {
        let Some(connection) = self.slots[slot].as_mut().filter(|it| !it.input_ended) else {
            return;
        };
        let Some(session) = &mut connection.tls else { return };
        let mut plain = std::mem::take(&mut self.plain);
        match session.open(input, &mut plain) {
            Ok(ended) => {
                if !plain.is_empty() {
                    self.take_input(slot, &plain);
                }
                if ended {
                    self.take_input(slot, &[]);
                }
            }
            Err(error) if connection.phase == Phase::Open => {
                tracing::debug!("TLS failed: {error}");
                self.uplink.tell(connection.id, Inbound::Closed(CloseReason::Broken));
                connection.begin_flushing();
            }
            Err(_) => {}
        }
        plain.clear();
        self.plain = plain;
        self.review(slot);
    }

    #[inline]
    fn take_input(&mut self, slot: Slot, input: &[u8]) {
        let Some(connection) = &mut self.slots[slot] else { return };
        if input.is_empty() {
            if !std::mem::replace(&mut connection.input_ended, true)
                && connection.backlog.is_empty()
            {
                self.uplink.tell(connection.id, Inbound::Closed(CloseReason::EndOfInput));
            }
        } else if !connection.backlog.is_empty() {
            connection.backlog.extend_from_slice(input);
        } else {
            let used = self.uplink.pass_on(connection, input);
            if used == input.len() {
                // Nothing that the driver cares about has changed.
                return connection
                    .peer
                    .input
                    .set(connection.parser.as_ref().map_or(0, Parser::held_bytes));
            }
            connection.backlog = BytesMut::from(&input[used..]);
            self.waiting.push_back(connection.id);
        }
        self.review(slot);
    }

    /// Takes the outcome of a send.
    #[inline]
    pub fn sent(&mut self, slot: Slot, outcome: io::Result<usize>) {
        let Some(connection) = &mut self.slots[slot] else { return };
        let Ok(count) = outcome else { return self.fail(slot, CloseReason::Broken) };
        self.uplink.link.traffic.sent_bytes.add(count);
        match &mut connection.tls {
            Some(session) => session.sent(count),
            None => connection.output.sent(count, &mut self.ropes),
        }
        connection.encrypt(&mut self.ropes);
        if let Phase::Flushing { .. } = connection.phase {
            connection.begin_flushing();
        }
        if connection.unsent() == 0 && connection.phase == Phase::Open {
            connection.check_output_limit();
            return connection.peer.output.set(0);
        }
        self.review(slot);
    }

    /// Takes what the worker has sent. Returns whether there was anything.
    pub fn take_replies(&mut self) -> bool {
        let batches = self.uplink.link.replies.depth();
        for _ in 0..batches {
            let Some(mut batch) = self.uplink.link.replies.receive() else { break };
            let count = batch.messages.len();
            for (id, message) in batch.messages.drain(..) {
                if let Some(slot) = self.slot_of(id) {
                    self.deliver(slot, message);
                }
            }
            batch.settings.take().into_iter().for_each(|settings| self.configure(settings));
            batch.receipts.iter().for_each(|receipt| self.uplink.link.traffic.answered(receipt));
            self.stopping |= batch.stop;
            batch.spare_ropes.extend(std::iter::from_fn(|| self.ropes.take()).take(2 * count));
            self.uplink.link.replies.give_back(batch);
        }
        batches > 0
    }

    #[inline]
    fn deliver(&mut self, slot: Slot, message: Outbound) {
        let Some(connection) = &mut self.slots[slot] else { return };
        match message {
            _ if connection.phase != Phase::Open => return,
            Outbound::Send(rope) => connection.output.push(rope, &mut self.ropes),
            Outbound::Limit(limit) => connection.limit = limit,
            Outbound::Close => connection.begin_flushing(),
            Outbound::Abort => connection.phase = Phase::Finished,
        }
        self.review(slot);
    }

    fn configure(&mut self, settings: NetSettings) {
        (self.uplink.intake.limits, self.tls) = (settings.limits, settings.tls);
        for listener in self.arrivals.listeners() {
            if let Err(error) = listener.set_keepalive(settings.keepalive_seconds) {
                tracing::warn!("Cannot set tcp-keepalive on {listener}: {error}");
            }
        }
    }

    /// Gives up on a connection, and tells the worker if it does not know yet.
    pub fn fail(&mut self, slot: Slot, reason: CloseReason) {
        let Some(connection) = &mut self.slots[slot] else { return };
        if connection.phase == Phase::Open {
            self.uplink.tell(connection.id, Inbound::Closed(reason));
        }
        connection.phase = Phase::Finished;
        self.review(slot);
    }

    /// Draws the consequences of a connection's state, and has the driver look at it.
    #[inline]
    pub fn review(&mut self, slot: Slot) {
        let Some(connection) = &mut self.slots[slot] else { return };
        if !connection.is_finished() && connection.check_output_limit() {
            return self.fail(slot, CloseReason::OutputLimit);
        }
        connection.encrypt(&mut self.ropes);
        if connection.phase != Phase::Open {
            connection.discard_input();
            connection.wind_down();
        }
        if connection.is_on_the_clock() {
            self.on_the_clock.insert(connection.id);
        }
        let held = connection.parser.as_ref().map_or(0, Parser::held_bytes);
        connection.peer.input.set(held + connection.backlog.len());
        connection.peer.output.set(connection.unsent());
        if !std::mem::replace(&mut connection.changed, true) {
            self.changed.push(slot);
        }
    }

    /// Calls `reconcile` for each connection whose state has changed, oldest change first. What
    /// changes meanwhile waits for the next call.
    #[inline]
    pub fn for_each_changed(&mut self, mut reconcile: impl FnMut(&mut Self, Slot)) {
        let count = self.changed.len();
        for index in 0..count {
            let slot = self.changed[index];
            if let Some(connection) = self.get(slot) {
                connection.changed = false;
                reconcile(self, slot);
            }
        }
        self.changed.drain(..count);
    }

    /// Closes a finished connection. The kernel must no longer refer to it.
    pub fn release(&mut self, slot: Slot) {
        self.slots[slot] = None;
        self.vacant.push(slot);
        self.uplink.link.traffic.closed_connections.add(1);
    }
}
