//! The epoll driver, for where io_uring is denied or too old.
//!
//! It is batched like the other: one wait, one read for each ready socket, and, after the worker
//! has answered them all, one write for each. Events are edge-triggered, so the driver remembers
//! which sockets are ready.

use std::io::{self, ErrorKind, IoSlice, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::connections::{Connections, Slot};
use super::outgoing::MAX_SLICES;
use super::{Driver, Listener};
use crate::link::{Bell, CloseReason};

const BELL: Token = Token(usize::MAX);
const LISTENERS: Token = Token(usize::MAX - 1);
const READ_SIZE: usize = 128 * 1024;
const ACCEPTS_PER_TURN: usize = 64;

#[derive(Clone, Copy, Default)]
struct State {
    registered: bool,
    readable: bool,
    /// The client has hung up, so read on until the end shows.
    hung_up: bool,
    /// Whether it is on the `to_read` list.
    listed: bool,
    send_blocked: bool,
}

pub struct Epoll {
    poll: Poll,
    events: Events,
    states: Vec<State>,
    to_read: Vec<Slot>,
    buffer: Vec<u8>,
    /// Whether a listener may have a connection waiting, and whether to take it now.
    acceptable: bool,
    accepting: bool,
}

impl Epoll {
    pub fn new(bell: &Bell, listeners: &[Listener]) -> io::Result<Self> {
        let poll = Poll::new()?;
        let watch =
            |fd, token| poll.registry().register(&mut SourceFd(&fd), token, Interest::READABLE);
        watch(bell.as_fd().as_raw_fd(), BELL)?;
        for listener in listeners {
            listener.socket.set_nonblocking(true)?;
            watch(listener.socket.as_raw_fd(), LISTENERS)?;
        }
        Ok(Self {
            poll,
            events: Events::with_capacity(1024),
            states: Vec::new(),
            to_read: Vec::new(),
            buffer: vec![0; READ_SIZE],
            acceptable: false,
            accepting: false,
        })
    }

    fn reconcile_one(&mut self, connections: &mut Connections, slot: Slot) {
        self.states.resize(self.states.len().max(slot + 1), State::default());
        let state = &mut self.states[slot];
        let Some(connection) = connections.get(slot) else { return };
        let mut source = SourceFd(&connection.socket.as_raw_fd());
        if connection.is_finished() {
            // Closing is not enough while a forked child still holds the descriptor.
            let _ = self.poll.registry().deregister(&mut source);
            *state = State { listed: state.listed, ..State::default() };
            return connections.release(slot);
        }
        if !std::mem::replace(&mut state.registered, true) {
            let interest = Interest::READABLE | Interest::WRITABLE;
            if self.poll.registry().register(&mut source, Token(slot), interest).is_err() {
                return connections.fail(slot, CloseReason::Broken);
            }
        }
        if state.readable && connection.wants_input() && !std::mem::replace(&mut state.listed, true)
        {
            self.to_read.push(slot);
        }
        if connection.wants_output() && !state.send_blocked {
            let (socket, slices) = connection.next_output();
            let slices: arrayvec::ArrayVec<_, MAX_SLICES> = slices.map(IoSlice::new).collect();
            let outcome = match &slices[..] {
                [only] => socket.send_with_flags(only, libc::MSG_NOSIGNAL),
                many => socket.send_vectored_with_flags(many, libc::MSG_NOSIGNAL),
            };
            drop(slices);
            match outcome {
                Err(error) if error.kind() == ErrorKind::WouldBlock => state.send_blocked = true,
                outcome => connections.sent(slot, outcome),
            }
        }
    }

    fn accept(&mut self, connections: &mut Connections) {
        let arrivals = &mut connections.arrivals;
        self.acceptable = false;
        for index in 0..arrivals.listeners().len() {
            let mut drained = false;
            for _ in 0..ACCEPTS_PER_TURN {
                let listener = &arrivals.listeners()[index].socket;
                let outcome = listener.accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC);
                drained =
                    outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
                if !drained {
                    arrivals.accepted(index, outcome.map(|(socket, _)| socket));
                }
                if drained || !arrivals.is_accepting() {
                    break;
                }
            }
            self.acceptable |= !drained;
        }
    }

    /// Reads once from each ready socket, and keeps on the list those that may have more.
    fn read(&mut self, connections: &mut Connections) {
        self.to_read.retain(|&slot| {
            let state = &mut self.states[slot];
            state.listed = false;
            let ready = |connection: &&mut super::connection::Connection| connection.wants_input();
            let Some(connection) = connections.get(slot).filter(ready) else { return false };
            match connection.socket.read(&mut self.buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => state.readable = false,
                outcome => {
                    // A short read has emptied the socket; asking again would waste a call.
                    state.readable = state.hung_up || matches!(outcome, Ok(READ_SIZE));
                    connections.received(slot, outcome.map(|count| &self.buffer[..count]));
                }
            }
            state.listed = state.readable;
            state.listed
        });
    }
}

impl Driver for Epoll {
    fn reconcile(&mut self, connections: &mut Connections) {
        connections.for_each_changed(|connections, slot| self.reconcile_one(connections, slot));
        self.accepting = connections.arrivals.is_accepting();
    }

    fn has_work(&self) -> bool {
        !self.to_read.is_empty() || self.acceptable && self.accepting
    }

    fn poll(&mut self, connections: &mut Connections, timeout: Duration) -> bool {
        match self.poll.poll(&mut self.events, (timeout < Duration::MAX).then_some(timeout)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => panic!("epoll failed: {error}"),
            _ => {}
        }
        for event in &self.events {
            match event.token() {
                BELL => {}
                LISTENERS => self.acceptable = true,
                Token(slot) => {
                    let state = &mut self.states[slot];
                    state.hung_up |= event.is_read_closed() || event.is_error();
                    state.readable |= event.is_readable() || state.hung_up;
                    if state.readable && !std::mem::replace(&mut state.listed, true) {
                        self.to_read.push(slot);
                    }
                    if (event.is_writable() || state.hung_up)
                        && std::mem::take(&mut state.send_blocked)
                    {
                        connections.review(slot);
                    }
                }
            }
        }
        let active = self.has_work() || !self.events.is_empty();
        if self.acceptable && self.accepting {
            self.accept(connections);
        }
        self.read(connections);
        active
    }
}
