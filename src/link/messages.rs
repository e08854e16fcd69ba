//! The contents of the batches.
//!
//! A connection's life, as the worker sees it, is `Opened`, requests, perhaps `Malformed`, and
//! `Closed`. The worker ends it at any point with `Close` or `Abort`. Either side drops what
//! arrives for a connection that it has forgotten.

use std::net::SocketAddr;
use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Batch, CommandId, Directory};
use crate::config::OutputLimit;
use crate::resp::{ArgBuffer, Limits, ParseError, Rope};
use crate::types::Key;

/// Slots are reused; the generation tells their occupants apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnId {
    pub core: u16,
    pub slot: u32,
    pub generation: u32,
}

/// A request, with the work done that needs no keyspace.
#[derive(Clone)]
pub struct Request {
    /// Where its arguments are in the buffer that goes with it.
    pub args: Range<usize>,
    pub command: Option<CommandId>,
    /// The arguments that its [`Route`](super::Route) names, and their hashes; 0 for none.
    pub key_index: u8,
    pub member_index: u8,
    pub key_hash: u64,
    pub member_hash: u64,
}

impl Request {
    #[inline(always)]
    pub fn resolve(buffer: &ArgBuffer, args: Range<usize>, directory: &Directory) -> Self {
        let argv = buffer.argv(args.clone());
        let route = directory.find(argv.get(0));
        let hash = |index: u8| match index {
            0 => 0,
            _ => argv.try_get(index.into()).map_or(0, |arg| Key::new(arg).hash),
        };
        let (key_index, member_index) = route.map_or((0, 0), |route| (route.key, route.member));
        Self {
            args,
            command: route.map(|route| route.command),
            key_index,
            member_index,
            key_hash: hash(key_index),
            member_hash: hash(member_index),
        }
    }
}

pub enum Inbound {
    Opened(Arc<Peer>),
    Request(Request),
    Malformed(ParseError),
    Closed(CloseReason),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CloseReason {
    /// The client has sent all it will, but may still be reading.
    EndOfInput,
    Broken,
    OutputLimit,
}

/// A batch from a network core to the worker.
#[derive(Default)]
pub struct Requests {
    pub args: ArgBuffer,
    pub messages: Vec<(ConnId, Inbound)>,
}

impl Requests {
    const MAX_MESSAGES: usize = 256;
    const MAX_SIZE: usize = 64 * 1024;

    /// Adds the request whose arguments are at `args`.
    #[inline(always)]
    pub fn add(&mut self, conn: ConnId, args: Range<usize>, directory: &Directory) {
        // Unlike `push`, this makes room first and so builds the message in place.
        let resolve = || (conn, Inbound::Request(Request::resolve(&self.args, args, directory)));
        self.messages.extend(std::iter::once_with(resolve));
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.messages.len() >= Self::MAX_MESSAGES || self.args.size() >= Self::MAX_SIZE
    }
}

impl Batch for Requests {
    fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    fn recycle(&mut self) {
        self.args.recycle(4 * Self::MAX_SIZE);
        self.messages.clear();
        self.messages.shrink_to(2 * Self::MAX_MESSAGES);
    }
}

pub enum Outbound {
    Send(Rope),
    /// From here on, drop the connection if its unsent output passes this.
    Limit(OutputLimit),
    /// Close once all output is sent.
    Close,
    /// Close now.
    Abort,
}

/// The settings that network cores act on.
#[derive(Clone, Copy)]
pub struct NetSettings {
    pub limits: Limits,
    pub keepalive_seconds: u32,
}

/// A batch from the worker to a network core.
#[derive(Default)]
pub struct Replies {
    pub messages: Vec<(ConnId, Outbound)>,
    pub settings: Option<NetSettings>,
    /// The server is shutting down, and this batch is the last.
    pub stop: bool,
    /// Sent ropes, riding back to the worker in the emptied batch.
    pub spare_ropes: Vec<Rope>,
}

impl Batch for Replies {
    fn is_empty(&self) -> bool {
        self.messages.is_empty() && self.settings.is_none() && !self.stop
    }

    fn recycle(&mut self) {
        self.messages.clear();
        (self.settings, self.stop) = (None, false);
    }
}

/// A number that one thread writes and others read.
#[derive(Default)]
pub struct Gauge(AtomicUsize);

impl Gauge {
    #[inline]
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn set(&self, value: usize) {
        self.0.store(value, Ordering::Relaxed);
    }

    #[inline]
    pub fn add(&self, amount: usize) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// What the worker can see of a connection.
pub struct Peer {
    /// The remote and the local address; `None` on a Unix socket.
    pub addresses: Option<(SocketAddr, SocketAddr)>,
    pub fd: RawFd,
    /// Bytes received but not yet passed on, and bytes of output not yet sent.
    pub input: Gauge,
    pub output: Gauge,
}

impl Peer {
    pub fn is_local(&self) -> bool {
        self.addresses.is_none_or(|(remote, _)| remote.ip().to_canonical().is_loopback())
    }
}

/// One network core's totals.
#[derive(Default)]
#[repr(align(128))]
pub struct Traffic {
    pub received_bytes: Gauge,
    pub sent_bytes: Gauge,
    pub closed_connections: Gauge,
}
