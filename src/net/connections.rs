//! The state machine of one network core's connections. The drivers tell it what the kernel did,
//! and ask it what to do next.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use socket2::Socket;

use super::connection::{Connection, Phase};
use super::{Arrivals, Parts};
use crate::link::{CloseReason, ConnId, Inbound, Intake, NetEnd, NetSettings, Outbound};
use crate::resp::{Parser, RopePool};

/// The requests one connection may pass on before every other has had its chance.
const REQUESTS_PER_TURN: usize = 1024;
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
    stopping: bool,
}

/// The way to the worker.
struct Uplink {
    link: NetEnd,
    intake: Intake,
    turn: u64,
}

impl Uplink {
    fn tell(&mut self, id: ConnId, message: Inbound) {
        self.link.requests.batch.messages.push((id, message));
    }

    #[inline]
    fn has_room(&mut self) -> bool {
        !self.link.requests.batch.is_full() || self.link.requests.flush()
    }

    /// Passes on requests from `input` until the connection's turn is over or the ring is full.
    /// Returns how much of `input` it used.
    #[inline]
    fn pass_on(&mut self, connection: &mut Connection, input: &[u8]) -> usize {
        if connection.turn != self.turn {
            (connection.turn, connection.requests_this_turn) = (self.turn, 0);
        }
        let mut rest = input;
        while !rest.is_empty()
            && connection.requests_this_turn < REQUESTS_PER_TURN
            && self.has_room()
        {
            let Some(parser) = &mut connection.parser else { break };
            let most = REQUESTS_PER_TURN - connection.requests_this_turn;
            let batch = &mut self.link.requests.batch;
            match batch.parse(connection.id, parser, &mut rest, most, &self.intake) {
                Ok(count) => connection.requests_this_turn += count,
                Err(error) => {
                    self.tell(connection.id, Inbound::Malformed(error));
                    connection.parser = None;
                }
            }
        }
        if connection.parser.is_some() { input.len() - rest.len() } else { input.len() }
    }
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
            sockets.drain(..).for_each(|socket| self.open(socket));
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

    fn open(&mut self, socket: Socket) {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.generation = self.generation.wrapping_add(1);
        let id = ConnId { core: self.core, slot: slot as u32, generation: self.generation };
        let connection = Connection::new(id, socket);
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
        if input.is_empty() {
            connection.input_ended = true;
            if connection.backlog.is_empty() {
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
        connection.output.sent(count, &mut self.ropes);
        if let Phase::Flushing { .. } = connection.phase {
            connection.phase = Phase::flushing();
        }
        if connection.output.len() == 0 && connection.phase == Phase::Open {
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
            batch.settings.into_iter().for_each(|settings| self.configure(settings));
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
            Outbound::Close => connection.phase = Phase::flushing(),
            Outbound::Abort => connection.phase = Phase::Finished,
        }
        self.review(slot);
    }

    fn configure(&mut self, settings: NetSettings) {
        self.uplink.intake.limits = settings.limits;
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
        if connection.phase != Phase::Open {
            connection.discard_input();
            connection.wind_down();
        }
        if connection.is_on_the_clock() {
            self.on_the_clock.insert(connection.id);
        }
        let held = connection.parser.as_ref().map_or(0, Parser::held_bytes);
        connection.peer.input.set(held + connection.backlog.len());
        connection.peer.output.set(connection.output.len());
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
