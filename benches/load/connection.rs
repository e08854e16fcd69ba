//! Opens sockets, and tracks one connection's unsent bytes and unanswered requests.
//!
//! Requests are built in, and replies read into, buffers that all of a thread's connections share,
//! so they stay in cache. A connection stores only what its socket would not take.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rustix::event::{PollFd, PollFlags};

use crate::failure::Failure;
use crate::options::{Options, Shard};
use crate::replies::{ReplyCounts, ReplyScanner};
use crate::tally::Tally;
use crate::tls::Session;

/// One thread's sockets, none of which blocks.
pub struct Sockets {
    pub clients: Vec<TcpStream>,
    pub subscribers: Vec<TcpStream>,
    pub filler: Option<TcpStream>,
}

impl Sockets {
    pub fn open(options: &Options, shard: &Shard) -> Result<Self, Failure> {
        let open = |total| -> Result<Vec<_>, _> {
            let sockets: io::Result<_> = shard.part_of(total).map(|_| connect(options)).collect();
            sockets.map_err(|source| Failure::Connect {
                address: format!("{}:{}", options.host, options.port),
                source,
            })
        };
        let clients = open(options.connections)?;
        let subscribers = open(options.subscribers)?;
        let filler = open(if options.fill_beside.is_some() { shard.count } else { 0 })?.pop();
        for socket in &subscribers {
            subscribe(socket, &options.channel)?;
        }
        for socket in clients.iter().chain(&subscribers).chain(&filler) {
            socket.set_nonblocking(true)?;
        }
        Ok(Self { clients, subscribers, filler })
    }
}

fn connect(options: &Options) -> io::Result<TcpStream> {
    let mut attempt = Err(ErrorKind::AddrNotAvailable.into());
    for address in (options.host.as_str(), options.port).to_socket_addrs()? {
        attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, options.timeout));
    }
    let socket = attempt?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(options.timeout))?;
    Ok(socket)
}

fn subscribe(mut socket: &TcpStream, channel: &str) -> Result<(), Failure> {
    let request = format!("*2\r\n$9\r\nSUBSCRIBE\r\n${}\r\n{channel}\r\n", channel.len());
    socket.write_all(request.as_bytes())?;
    let mut scanner = ReplyScanner::default();
    let mut counts = ReplyCounts::default();
    // A byte at a time, so as to stop at the end of the confirmation.
    let mut byte = [0];
    loop {
        socket.read_exact(&mut byte)?;
        if scanner.scan(&byte, &mut counts)? > 0 {
            return counts.first_error.map_or(Ok(()), |error| Err(Failure::Subscribe(error)));
        }
    }
}

/// Reads what has arrived, which may be nothing.
pub fn receive<'a>(mut socket: &TcpStream, buffer: &'a mut [u8]) -> Result<&'a [u8], Failure> {
    match socket.read(buffer) {
        Ok(0) => Err(Failure::Closed),
        result => Ok(&buffer[..bytes_moved(result)?]),
    }
}

fn bytes_moved(result: io::Result<usize>) -> io::Result<usize> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(0)
        }
        other => other,
    }
}

/// Requests that were sent together, and are timed together.
struct Burst {
    due: Duration,
    requests: u64,
}

pub struct Connection<'a> {
    socket: &'a TcpStream,
    tls: Option<Session>,
    unsent: BytesMut,
    bursts: VecDeque<Burst>,
    /// Replies received towards the oldest burst.
    answered: u64,
    scanner: ReplyScanner,
}

impl<'a> Connection<'a> {
    pub fn new(socket: &'a TcpStream, options: &Options) -> io::Result<Self> {
        let open = |authority| Session::open(socket, &options.host, authority);
        Ok(Self {
            socket,
            tls: options.tls.as_deref().map(open).transpose()?,
            unsent: BytesMut::new(),
            bursts: VecDeque::new(),
            answered: 0,
            scanner: ReplyScanner::default(),
        })
    }

    pub fn is_idle(&self) -> bool {
        self.bursts.is_empty()
    }

    pub fn interest(&self) -> PollFd<'a> {
        let mut events = PollFlags::IN;
        events.set(PollFlags::OUT, !self.unsent.is_empty());
        PollFd::new(self.socket, events)
    }

    /// Sends `requests` encoded commands, whose latency counts from `due`.
    pub fn send(&mut self, encoded: &[u8], requests: u64, due: Duration) -> io::Result<()> {
        let mut encoded = self.tls.as_mut().map_or(Ok(encoded), |tls| tls.encrypt(encoded))?;
        self.bursts.push_back(Burst { due, requests });
        if self.unsent.is_empty() {
            encoded.advance(bytes_moved(self.socket.write(encoded))?);
        }
        self.unsent.extend_from_slice(encoded);
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if !self.unsent.is_empty() {
            let written = bytes_moved(self.socket.write(&self.unsent))?;
            self.unsent.advance(written);
        }
        Ok(())
    }

    /// Reads replies, and records the bursts that they complete.
    pub fn receive(
        &mut self,
        buffer: &mut [u8],
        clock: impl Fn() -> Duration,
        tally: &mut Tally,
    ) -> Result<(), Failure> {
        let input = receive(self.socket, buffer)?;
        let input = self.tls.as_mut().map_or(Ok(input), |tls| tls.decrypt(input))?;
        self.answered += self.scanner.scan(input, &mut tally.replies)?;
        while self.answered > 0 {
            let burst = self.bursts.front().ok_or(Failure::Unsolicited)?;
            if self.answered < burst.requests {
                break;
            }
            self.answered -= burst.requests;
            tally.record(burst.requests, burst.due, clock().saturating_sub(burst.due));
            self.bursts.pop_front();
        }
        Ok(())
    }
}
