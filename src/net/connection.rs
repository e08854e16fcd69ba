//! One connection's state.
//!
//! ```text
//!  Open ──Close──► Flushing ──all sent──► Lingering ──end of input, or time──► Finished
//!    └──────────────────┴── error, output limit or Abort ──────────────────────────┘
//! ```
//!
//! Closing a socket that has unread input resets it, and the reset destroys replies still on their
//! way. So a closing connection discards its input, and lingers until the client has finished too.

use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use socket2::Socket;

use super::outgoing::Outgoing;
use super::tls;
use crate::config::OutputLimit;
use crate::link::{ConnId, Gauge, Peer};
use crate::resp::{Parser, RopePool};

/// Receiving pauses while this much input waits for its turn.
const MAX_BACKLOG: usize = 256 * 1024;
/// The worker has forgotten a closing client, so nothing else would ever drop one that stops reading.
const FLUSH_PATIENCE: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Open,
    /// Given up at `until`, which moves on whenever the client reads.
    Flushing {
        until: Instant,
    },
    Lingering {
        until: Instant,
    },
    /// The driver releases the connection once the kernel has let go of it.
    Finished,
}

pub struct Connection {
    pub id: ConnId,
    pub socket: Socket,
    pub tls: Option<Box<tls::Session>>,
    pub peer: Arc<Peer>,
    pub phase: Phase,
    /// `None` once input is to be discarded.
    pub parser: Option<Parser>,
    /// Whether the worker has been told that the unfinished request is too big for a stranger.
    pub oversized: bool,
    /// Input that waits for its turn, or for room in the ring.
    pub backlog: BytesMut,
    pub input_ended: bool,
    /// The turn in which it last passed on requests, and how many.
    pub turn: u64,
    pub requests_this_turn: usize,
    pub output: Outgoing,
    pub limit: OutputLimit,
    over_soft_limit_since: Option<Instant>,
    /// Whether the driver has yet to look at its latest state.
    pub changed: bool,
}

impl Connection {
    pub fn new(id: ConnId, socket: Socket, tls: Option<Box<tls::Session>>) -> Self {
        let remote = socket.peer_addr().ok().and_then(|address| address.as_socket());
        let local = socket.local_addr().ok().and_then(|address| address.as_socket());
        // A TCP client that is already gone has no address, but must not pass for a local one.
        let unknown = (std::net::Ipv4Addr::UNSPECIFIED, 0).into();
        let addresses = local.map(|local| (remote.unwrap_or(unknown), local));
        let (input, output) = (Gauge::default(), Gauge::default());
        Self {
            id,
            peer: Arc::new(Peer { addresses, fd: socket.as_raw_fd(), input, output }),
            socket,
            tls,
            oversized: false,
            phase: Phase::Open,
            parser: Some(Parser::default()),
            backlog: BytesMut::new(),
            input_ended: false,
            turn: 0,
            requests_this_turn: 0,
            output: Outgoing::default(),
            limit: OutputLimit { hard: 0, soft: 0, soft_seconds: 0 },
            over_soft_limit_since: None,
            changed: false,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }

    /// Input goes on while output backs up, or a client that writes all it has before it reads
    /// would deadlock.
    pub fn wants_input(&self) -> bool {
        !self.is_finished() && !self.input_ended && self.backlog.len() < MAX_BACKLOG
    }

    pub fn wants_output(&self) -> bool {
        let ready = self.tls.as_ref().map_or(self.output.len(), |session| session.unsent().len());
        !self.is_finished() && ready > 0
    }

    #[inline]
    pub fn unsent(&self) -> usize {
        self.output.len() + self.tls.as_ref().map_or(0, |session| session.unsent().len())
    }

    /// The socket, and the bytes to send on it next. They stay put until they are reported sent.
    #[inline]
    pub fn next_output(&mut self) -> (&Socket, impl Iterator<Item = &[u8]>) {
        let sealed = self.tls.as_ref().map(|session| session.unsent());
        let plain = sealed.is_none().then(|| self.output.slices());
        (&self.socket, sealed.into_iter().chain(plain.into_iter().flatten()))
    }

    #[inline]
    pub fn encrypt(&mut self, pool: &mut RopePool) {
        if let Some(session) = &mut self.tls {
            session.seal(&mut self.output, pool, self.phase != Phase::Open);
        }
    }

    pub fn begin_flushing(&mut self) {
        // A client that is refused should hear why, but must not hold on by saying nothing.
        let handshaking = self.tls.as_ref().is_some_and(|session| session.is_handshaking());
        let patience = if handshaking { LINGER } else { FLUSH_PATIENCE };
        self.phase = Phase::Flushing { until: Instant::now() + patience };
    }

    pub fn discard_input(&mut self) {
        self.parser = None;
        self.backlog = BytesMut::new();
    }

    /// Takes a closing connection as far towards `Finished` as it can go now.
    pub fn wind_down(&mut self) {
        if matches!(self.phase, Phase::Flushing { .. }) && self.unsent() == 0 {
            let lingers = !self.input_ended && self.socket.shutdown(Shutdown::Write).is_ok();
            let until = Instant::now() + LINGER;
            self.phase = if lingers { Phase::Lingering { until } } else { Phase::Finished };
        }
        let is_over = match self.phase {
            Phase::Flushing { until } => until <= Instant::now(),
            Phase::Lingering { until } => self.input_ended || until <= Instant::now(),
            _ => false,
        };
        if is_over {
            self.phase = Phase::Finished;
        }
    }

    /// Whether more output has piled up than the limit allows.
    pub fn check_output_limit(&mut self) -> bool {
        self.limit.is_passed(self.output.len(), &mut self.over_soft_limit_since)
    }

    /// Whether its state can change through the passing of time alone.
    pub fn is_on_the_clock(&self) -> bool {
        matches!(self.phase, Phase::Flushing { .. } | Phase::Lingering { .. })
            || !self.is_finished() && self.over_soft_limit_since.is_some()
    }
}
