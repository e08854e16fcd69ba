//! The contents of the batches.
//!
//! A connection's life, as the worker sees it, is `Opened`, requests, perhaps `Malformed`, and
//! `Closed`. The worker ends it at any point with `Close` or `Abort`. Either side drops what
//! arrives for a connection that it has forgotten.

use std::net::SocketAddr;
use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Batch, CommandId, Directory};
use crate::config::OutputLimit;
use crate::resp::{ArgBuffer, Argv, Limits, ParseError, Parser, Rope};
use crate::sys::clock::Ticks;
use crate::sys::durations::Durations;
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
    pub is_for_collection: bool,
    pub key_hash: u64,
    pub member_hash: u64,
}

impl Request {
    #[inline(always)]
    pub fn resolve(buffer: &ArgBuffer, args: Range<usize>, directory: &Directory) -> Self {
        let argv = buffer.argv(args.clone());
        let route = directory.find(argv.get(0));
        let (key_index, member_index) = route.map_or((0, 0), |route| (route.key, route.member));
        Self {
            args,
            command: route.map(|route| route.command),
            key_index,
            member_index,
            is_for_collection: route.is_some_and(|route| route.collection),
            key_hash: hash_of(argv, key_index),
            member_hash: hash_of(argv, member_index),
        }
    }

    #[inline(always)]
    pub fn argv<'a>(&self, buffer: &'a ArgBuffer) -> Argv<'a> {
        buffer.argv(self.args.clone())
    }
}

#[inline(always)]
fn hash_of(argv: Argv<'_>, index: u8) -> u64 {
    let index = usize::from(index);
    if (1..argv.len()).contains(&index) { Key::new(argv.get(index)).hash } else { 0 }
}

pub enum Inbound {
    Opened(Arc<Peer>),
    /// These of the batch's requests.
    Requests(Range<usize>),
    /// The request that is arriving is too big for a client that has not authenticated.
    Oversized(ParseError),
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

/// What a network core needs to turn bytes into requests.
pub struct Intake {
    pub directory: Arc<Directory>,
    pub limits: Limits,
}

/// A batch from a network core to the worker.
#[derive(Default)]
pub struct Requests {
    pub args: ArgBuffer,
    pub requests: Vec<Request>,
    pub messages: Vec<(ConnId, Inbound)>,
    /// When its first request was read.
    pub received: Option<Ticks>,
}

impl Requests {
    pub const MAX_REQUESTS: usize = 256;
    const MAX_COPIED: usize = 64 * 1024;
    /// Long arguments included.
    const MAX_SIZE: usize = 512 * 1024;

    /// Takes requests from `input` until it is used up, the batch is full, or there are `most`.
    /// Returns their number.
    #[inline]
    pub fn parse(
        &mut self,
        conn: ConnId,
        parser: &mut Parser,
        input: &mut &[u8],
        most: usize,
        intake: &Intake,
    ) -> Result<usize, ParseError> {
        let (start, mut rest) = (self.requests.len(), *input);
        let end = (start + most).min(Self::MAX_REQUESTS);
        let outcome = loop {
            if rest.is_empty() || self.requests.len() >= end {
                break Ok(());
            }
            match parser.next(&mut rest, &mut self.args, intake.limits) {
                Ok(Some(args)) => {
                    self.requests.push(Request::resolve(&self.args, args, &intake.directory))
                }
                other => break other.map(drop),
            }
        };
        *input = rest;
        let parsed = start..self.requests.len();
        if !parsed.is_empty() {
            self.received.get_or_insert_with(Ticks::now);
            self.messages.push((conn, Inbound::Requests(parsed.clone())));
        }
        outcome.map(|()| parsed.len())
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.requests.len() >= Self::MAX_REQUESTS
            || self.args.copied_size() >= Self::MAX_COPIED
            || self.args.size() >= Self::MAX_SIZE
    }
}

impl Batch for Requests {
    fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    fn recycle(&mut self) {
        self.args.recycle(8 * Self::MAX_COPIED);
        self.requests.clear();
        self.received = None;
        self.messages.clear();
        self.messages.shrink_to(2 * Self::MAX_REQUESTS);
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
#[derive(Clone)]
pub struct NetSettings {
    pub limits: Limits,
    pub keepalive_seconds: u32,
    pub tls: Option<Arc<rustls::ServerConfig>>,
}

/// Travels with the last replies to a batch of requests, so that their time can be measured.
pub struct Receipt {
    pub received: Ticks,
    pub requests: usize,
}

/// A batch from the worker to a network core.
#[derive(Default)]
pub struct Replies {
    pub messages: Vec<(ConnId, Outbound)>,
    pub receipts: Vec<Receipt>,
    pub settings: Option<NetSettings>,
    /// The server is shutting down, and this batch is the last.
    pub stop: bool,
    /// Sent ropes, riding back to the worker in the emptied batch.
    pub spare_ropes: Vec<Rope>,
}

impl Batch for Replies {
    fn is_empty(&self) -> bool {
        self.messages.is_empty()
            && self.receipts.is_empty()
            && self.settings.is_none()
            && !self.stop
    }

    fn recycle(&mut self) {
        self.messages.clear();
        self.receipts.clear();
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
    pub fn without_socket(addresses: Option<(SocketAddr, SocketAddr)>) -> Self {
        Self { addresses, fd: -1, input: Gauge::default(), output: Gauge::default() }
    }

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
    durations: Mutex<Durations>,
}

impl Traffic {
    /// The times from receive to send. Only INFO and scrapes contend for them.
    pub fn durations(&self) -> MutexGuard<'_, Durations> {
        self.durations.lock().expect("a panic ends the process")
    }

    #[inline]
    pub fn answered(&self, receipt: &Receipt) {
        let nanos = receipt.received.elapsed().as_nanos() as u64;
        self.durations().record(nanos, receipt.requests as u64);
    }
}
