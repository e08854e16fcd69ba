//! One thread's loop: send what is due, wait for sockets, read replies, until time is up.
//!
//! The sockets bypass glommio's reactor. It arms a wake-up for every read, which costs both ends:
//! on loopback the server's `send` is what runs it. A `poll` with no timeout arms nothing, so a
//! pinned thread spins on that. The executor supplies the pinning, and the timer for long gaps.

use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::connection::{self, Connection, Sockets};
use crate::failure::Failure;
use crate::filler::Filler;
use crate::options::{Options, Shard};
use crate::tally::Tally;
use crate::workload::Workload;

const RECEIVE_BUFFER: usize = 256 * 1024;

/// How late a timer may fire. A sleep ends this early, so that the next request leaves on time.
const TIMER_SLACK: Duration = Duration::from_millis(5);

/// The most that an open loop which has fallen behind sends before it reads replies again.
const CATCH_UP_LIMIT: usize = 256;

pub struct Driver<'a> {
    options: &'a Options,
    shard: &'a Shard,
    sockets: &'a Sockets,
    workload: Workload,
    filler: Option<Filler<'a>>,
    connections: Vec<Connection<'a>>,
    /// One entry for each connection, then one for each subscriber.
    interests: Vec<PollFd<'a>>,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    /// The connection that an open loop uses next.
    turn: usize,
    sent: u64,
    tally: Tally,
    start: Instant,
    /// When to stop sending.
    end: Duration,
}

impl<'a> Driver<'a> {
    pub fn new(
        options: &'a Options,
        shard: &'a Shard,
        sockets: &'a Sockets,
    ) -> Result<Self, Failure> {
        let all = sockets.clients.iter().chain(&sockets.subscribers);
        let connect = |socket| Connection::new(socket, options);
        let mut filler = None;
        if let (Some(socket), Some(template)) = (&sockets.filler, &options.fill_beside) {
            let workload = Workload::new(slice::from_ref(template), true, options, shard)?;
            filler = Some(Filler::new(connect(socket)?, workload));
        }
        Ok(Self {
            options,
            shard,
            sockets,
            workload: Workload::new(&options.commands, options.fill, options, shard)?,
            filler,
            connections: sockets.clients.iter().map(connect).collect::<Result<_, _>>()?,
            interests: all.map(|socket| PollFd::new(socket, PollFlags::IN)).collect(),
            outgoing: Vec::new(),
            incoming: vec![0; RECEIVE_BUFFER],
            turn: 0,
            sent: 0,
            tally: Tally::new(options.timeline),
            start: Instant::now(),
            end: options.seconds,
        })
    }

    pub async fn run(mut self, interrupted: &AtomicBool) -> Result<Tally, Failure> {
        let (mut waited, mut last_turn) = (Duration::ZERO, Duration::ZERO);
        for index in 0..self.connections.len() {
            self.refill(index)?;
        }
        loop {
            if interrupted.load(Ordering::Relaxed) {
                self.end = self.end.min(self.start.elapsed());
            }
            if let Some(filler) = &mut self.filler {
                filler.advance(&mut self.incoming)?;
            }
            self.send_due()?;
            let next_due = self.next_due();
            if next_due.is_none() && self.unanswered() == 0 {
                break;
            }
            let now = self.start.elapsed();
            self.tally.longest_turn = self.tally.longest_turn.max(now - last_turn);
            last_turn = now;
            let deadline = self.end + self.options.timeout;
            if now > deadline {
                return Err(Failure::Unanswered(self.unanswered()));
            }
            self.wait(next_due.unwrap_or(deadline).saturating_sub(now)).await?;
            waited += self.start.elapsed() - now;
            self.drain_subscribers()?;
            self.serve_connections()?;
        }
        if self.workload.is_partly_filled() {
            return Err(Failure::FillUnfinished);
        }
        self.tally.elapsed = self.start.elapsed();
        if self.options.rate.is_some() {
            // The schedule covers the whole run, though its last request is due before the end.
            self.tally.elapsed = self.tally.elapsed.max(self.end);
        }
        self.tally.cpu_share = (self.start.elapsed() - waited).div_duration_f64(self.tally.elapsed);
        Ok(self.tally)
    }

    fn unanswered(&self) -> u64 {
        self.sent - self.tally.requests
    }

    /// Open loop: when the next request is due. The schedule is fixed from the start, whatever the
    /// server does, and the threads take turns in it.
    fn next_due(&self) -> Option<Duration> {
        let position = self.sent * self.shard.count + self.shard.index;
        let due = Duration::from_secs(position) / self.options.rate?;
        (due < self.end).then_some(due)
    }

    fn send_due(&mut self) -> Result<(), Failure> {
        for _ in 0..CATCH_UP_LIMIT {
            let Some(due) = self.next_due().filter(|&due| due <= self.start.elapsed()) else {
                break;
            };
            self.send(self.turn, 1, due)?;
            self.turn = (self.turn + 1) % self.connections.len();
        }
        Ok(())
    }

    /// Closed loop: sends the next pipeline once the last one is answered.
    fn refill(&mut self, index: usize) -> Result<(), Failure> {
        if self.options.rate.is_none() && self.connections[index].is_idle() {
            let now = self.start.elapsed();
            if now < self.end {
                self.send(index, self.options.pipeline, now)?;
            }
        }
        Ok(())
    }

    fn send(&mut self, index: usize, wanted: u64, due: Duration) -> Result<(), Failure> {
        self.outgoing.clear();
        let requests = self.workload.append(wanted, &mut self.outgoing);
        if requests > 0 {
            self.sent += requests;
            self.connections[index].send(&self.outgoing, requests, due)?;
            self.interests[index] = self.connections[index].interest();
        }
        Ok(())
    }

    /// Waits no longer than `limit`, and marks the sockets that are ready.
    async fn wait(&mut self, mut limit: Duration) -> Result<(), Failure> {
        let only_clients = self.sockets.subscribers.is_empty() && self.filler.is_none();
        if self.unanswered() == 0 && only_clients && limit > 2 * TIMER_SLACK {
            glommio::timer::sleep(limit - TIMER_SLACK).await;
            limit = Duration::ZERO;
        }
        let spins = self.shard.cpu.is_some();
        let timeout = Timespec::try_from(if spins { Duration::ZERO } else { limit });
        match poll(&mut self.interests, timeout.ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(errno) => Err(Failure::Io(errno.into())),
        }
    }

    /// Empties each socket: a subscriber that fell behind the publishers would be disconnected.
    fn drain_subscribers(&mut self) -> Result<(), Failure> {
        let interests = &self.interests[self.connections.len()..];
        for (socket, interest) in self.sockets.subscribers.iter().zip(interests) {
            let mut has_more = !interest.revents().is_empty();
            while has_more && self.start.elapsed() < self.end + self.options.timeout {
                let received = connection::receive(socket, &mut self.incoming)?.len();
                self.tally.subscriber_bytes += received as u64;
                has_more = received == RECEIVE_BUFFER;
            }
        }
        Ok(())
    }

    fn serve_connections(&mut self) -> Result<(), Failure> {
        for index in 0..self.connections.len() {
            let events = self.interests[index].revents();
            let connection = &mut self.connections[index];
            if events.contains(PollFlags::OUT) {
                connection.flush()?;
                self.interests[index] = connection.interest();
            }
            // A hang-up or an error shows itself in the read.
            if !events.difference(PollFlags::OUT).is_empty() {
                connection.receive(&mut self.incoming, || self.start.elapsed(), &mut self.tally)?;
                self.refill(index)?;
            }
        }
        Ok(())
    }
}
