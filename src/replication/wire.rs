//! The connection to the primary. Whatever it waits for, it sends acknowledgements meanwhile, and
//! gives up when the worker loses interest. Reading also gives up when the primary falls silent.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::{Duration, Instant};

use super::Plan;
use crate::net::{Dialled, dial};
use crate::resp::{Cursor, Writer};
use crate::sys::clock::UnixMillis;

const READ_BUFFER: usize = 256 * 1024;
const POLL: Duration = Duration::from_millis(50);
const ACKNOWLEDGE_EVERY: Duration = Duration::from_secs(1);
/// A primary starts the stream at an acknowledgement, and can miss one that comes too soon. So the
/// first few follow each other closely.
const HASTY_ACKNOWLEDGEMENTS: u64 = 5;

/// What the worker and the link's thread tell each other.
#[derive(Default)]
pub struct Progress {
    pub cancelled: AtomicBool,
    pub applied: AtomicU64,
    pub on_disk: AtomicU64,
    pub last_heard: AtomicI64,
    pub received_bytes: AtomicU64,
}

pub struct Wire<'a> {
    connection: Dialled,
    progress: &'a Progress,
    timeout: Duration,
    acknowledgements: u64,
    /// When the last one was sent, and what it said was on disk.
    acknowledged: (Instant, u64),
}

impl<'a> Wire<'a> {
    pub fn dial(plan: &Plan, progress: &'a Progress) -> io::Result<BufReader<Self>> {
        let timeout = Duration::from_secs(plan.config.replication.timeout.into());
        let connection = dial(&plan.primary.host, plan.primary.port, timeout, plan.tls.as_ref())?;
        connection.socket.set_read_timeout(Some(POLL))?;
        let (acknowledgements, acknowledged) = (0, (Instant::now(), 0));
        let wire = Self { connection, progress, timeout, acknowledgements, acknowledged };
        Ok(BufReader::with_capacity(READ_BUFFER, wire))
    }

    pub fn addresses(&self) -> io::Result<(SocketAddr, SocketAddr)> {
        Ok((self.connection.socket.peer_addr()?, self.connection.socket.local_addr()?))
    }

    pub fn send(&mut self, words: &[&[u8]]) -> io::Result<()> {
        let mut request = Writer::default();
        request.bulks(words.iter());
        self.connection.write_all(request.rope.slice_at(Cursor::default()))?;
        self.connection.flush()
    }

    /// Waits for the worker to get to `offset`, which takes as long as it is paused.
    pub fn wait_for_worker(&mut self, offset: u64) -> io::Result<()> {
        while self.progress.applied.load(Relaxed) < offset {
            self.keep_alive()?;
            std::thread::park_timeout(POLL);
        }
        Ok(())
    }

    /// Tells the primary once the worker has got to `offset`.
    pub fn acknowledge_at(&mut self, offset: u64) -> io::Result<()> {
        self.wait_for_worker(offset)?;
        self.acknowledge()
    }

    fn acknowledge(&mut self) -> io::Result<()> {
        let [applied, on_disk] =
            [&self.progress.applied, &self.progress.on_disk].map(|at| at.load(Relaxed));
        (self.acknowledgements, self.acknowledged) =
            (self.acknowledgements + 1, (Instant::now(), on_disk));
        let [applied, on_disk] = [applied, on_disk].map(|offset| offset.to_string());
        self.send(&[b"REPLCONF", b"ACK", applied.as_bytes(), b"FACK", on_disk.as_bytes()])
    }

    fn is_acknowledgement_due(&self) -> bool {
        let (when, on_disk) = self.acknowledged;
        let hasty = self.acknowledgements < HASTY_ACKNOWLEDGEMENTS
            || on_disk != self.progress.on_disk.load(Relaxed);
        self.acknowledgements > 0 && when.elapsed() >= if hasty { POLL } else { ACKNOWLEDGE_EVERY }
    }

    /// Call at least once in every [`POLL`] of waiting.
    fn keep_alive(&mut self) -> io::Result<()> {
        if self.progress.cancelled.load(Relaxed) {
            return Err(io::Error::other("cancelled"));
        }
        if self.is_acknowledgement_due() { self.acknowledge() } else { Ok(()) }
    }
}

/// It never reports an end: there is none to a healthy link.
impl Read for Wire<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = Instant::now();
        while start.elapsed() < self.timeout {
            self.keep_alive()?;
            match self.connection.read(buffer) {
                Ok(0) => return Err(io::Error::other("the primary closed the connection")),
                Ok(count) => {
                    self.progress.last_heard.store(UnixMillis::now().0, Relaxed);
                    self.progress.received_bytes.fetch_add(count as u64, Relaxed);
                    return Ok(count);
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
        Err(io::Error::other("the primary was silent for longer than repl-timeout"))
    }
}
