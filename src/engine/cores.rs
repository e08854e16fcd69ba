//! How busy each serving thread is, and how each network core's batches fare.
//!
//! A thread's busy time is its CPU time less the time that it spent spinning. The kernel counts the
//! first, so a thread that never spins measures nothing.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::Server;
use super::clients::Needs;
use crate::link::{Gauge, Receipt, Requests, Traffic};
use crate::sys::cpu_time::ThreadClock;
use crate::sys::durations::Durations;

/// A turn that served no client and took longer than this was housekeeping, or lost its CPU.
const LONGEST_SPIN: Duration = Duration::from_micros(25);
const SAMPLE_EVERY: Duration = Duration::from_millis(50);
const WINDOW: Duration = Duration::from_secs(1);

/// What a serving thread shows to the worker.
#[repr(align(128))]
pub struct Thread {
    pub name: String,
    /// Where it is pinned.
    pub cpu: Option<usize>,
    clock: OnceLock<ThreadClock>,
    spun_nanos: Gauge,
}

impl Thread {
    pub fn new(name: String, cpu: Option<usize>) -> Arc<Self> {
        Arc::new(Self { name, cpu, clock: OnceLock::new(), spun_nanos: Gauge::default() })
    }

    /// Call on the thread itself.
    pub fn started(&self) {
        self.clock.get_or_init(ThreadClock::of_caller);
    }

    /// Call for a turn of the loop that neither served a client nor slept.
    #[inline]
    pub fn idled(&self, turn: Duration) {
        if turn <= LONGEST_SPIN {
            self.spun_nanos.add(turn.subsec_nanos() as usize);
        }
    }
}

/// Running totals, or their growth over some time.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub cpu: Duration,
    spun: Duration,
    pub busy: Duration,
    pub batches: u64,
    pub requests: u64,
    /// For each batch, how many were in the ring when the worker took it, itself included.
    pub depths: u64,
}

pub struct Core {
    pub thread: Arc<Thread>,
    /// `None` for a worker that does no I/O.
    traffic: Option<Arc<Traffic>>,
    pub total: Load,
    window_start: Load,
    /// Over the last whole window.
    pub recent: Load,
    pub deepest: usize,
}

impl Core {
    pub fn does_io(&self) -> bool {
        self.traffic.is_some()
    }

    /// The times from receive to send.
    pub fn durations(&self) -> Durations {
        self.traffic.as_ref().map(|traffic| traffic.durations().clone()).unwrap_or_default()
    }

    fn read_clock(&mut self) {
        let Some(cpu) = self.thread.clock.get().and_then(ThreadClock::read) else { return };
        let (spun, total) =
            (Duration::from_nanos(self.thread.spun_nanos.get() as u64), &mut self.total);
        total.busy += cpu.saturating_sub(total.cpu).saturating_sub(spun - total.spun);
        (total.cpu, total.spun) = (cpu, spun);
    }

    fn end_window(&mut self) {
        let (start, end) = (std::mem::replace(&mut self.window_start, self.total), self.total);
        self.recent = Load {
            cpu: end.cpu - start.cpu,
            spun: end.spun - start.spun,
            busy: end.busy - start.busy,
            batches: end.batches - start.batches,
            requests: end.requests - start.requests,
            depths: end.depths - start.depths,
        };
    }
}

pub struct Cores {
    /// The network cores in order, then the worker. With none, the worker is the first of them.
    pub all: Vec<Core>,
    sampled: Instant,
    window_started: Instant,
    /// How long the last whole window was.
    pub window: Duration,
}

impl Cores {
    pub(super) fn new(threads: &[Arc<Thread>], traffic: &[Arc<Traffic>]) -> Self {
        let core = |(index, thread): (usize, &Arc<Thread>)| Core {
            thread: thread.clone(),
            traffic: traffic.get(index).cloned(),
            total: Load::default(),
            window_start: Load::default(),
            recent: Load::default(),
            deepest: 0,
        };
        let (all, now) = (threads.iter().enumerate().map(core).collect(), Instant::now());
        Self { all, sampled: now, window_started: now, window: WINDOW }
    }

    pub(super) fn sample(&mut self, now: Instant) {
        if now - self.sampled < SAMPLE_EVERY {
            return;
        }
        self.sampled = now;
        self.all.iter_mut().for_each(Core::read_clock);
        if now - self.window_started >= WINDOW {
            self.window = now - std::mem::replace(&mut self.window_started, now);
            self.all.iter_mut().for_each(Core::end_window);
        }
    }

    pub(super) fn forget_durations(&self) {
        for traffic in self.all.iter().flat_map(|core| &core.traffic) {
            *traffic.durations() = Durations::default();
        }
    }

    pub(super) fn reset(&mut self) {
        self.forget_durations();
        self.all.iter_mut().for_each(|core| core.deepest = 0);
    }
}

impl Server {
    /// Call after running a batch, with the `offset` that the stream of writes had before it.
    #[inline]
    pub(super) fn account_for(&mut self, batch: &Requests, core: usize, depth: usize, offset: u64) {
        let (Some(received), requests) = (batch.received, batch.requests.len()) else { return };
        let Core { total, deepest, .. } = &mut self.cores.all[core];
        total.batches += 1;
        total.requests += requests as u64;
        total.depths += depth as u64;
        *deepest = depth.max(*deepest);
        if self.config.latency_tracking {
            let as_writer = if self.feed.offset() > offset { self.feed.offset() } else { 0 };
            let receipt = Receipt { received, requests };
            self.clients.receipts.push((core, receipt, Needs::of_writer(as_writer)));
        }
    }
}
