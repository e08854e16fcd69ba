//! Which CPUs the process may use, and pinning threads to them.

use std::cell::Cell;
use std::io;
use std::sync::OnceLock;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use core_affinity::CoreId;
use rustix::process::{Pid, getpriority_process};
use rustix::thread::{CpuSet, sched_setaffinity};

static BACKGROUND: OnceLock<CpuSet> = OnceLock::new();

/// How long a thread that has stepped back keeps a CPU that another thread wants. It is also the
/// slice that it asks the kernel for (Linux 6.12+), as yielding forfeits the rest of a slice.
const SHORT_TURN: Duration = Duration::from_micros(100);

thread_local! {
    /// Set in a thread that has stepped back.
    static TURN_BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

#[derive(Clone, Debug)]
pub struct Cpus {
    /// The CPUs in the affinity mask, in order.
    pub allowed: Vec<usize>,
    /// How many can be kept busy at once, given the mask and the cgroup's quota.
    pub usable: usize,
    /// How many the machine has online.
    pub online: usize,
}

impl Cpus {
    pub fn detect() -> Self {
        let allowed = core_affinity::get_core_ids().unwrap_or_default();
        let allowed: Vec<usize> = allowed.into_iter().map(|core| core.id).collect();
        let online = std::fs::read_to_string("/proc/stat").map_or(allowed.len(), |stat| {
            stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu ")).count()
        });
        Self {
            allowed,
            usable: std::thread::available_parallelism().map_or(1, usize::from),
            online,
        }
    }

    /// From now on, background work stays off the `pinned` CPUs, if there are any others.
    pub fn set_aside(&self, pinned: &[usize]) {
        let crowded = self.allowed.iter().all(|cpu| pinned.contains(cpu));
        let mut background = CpuSet::new();
        let free = self.allowed.iter().filter(|cpu| crowded || !pinned.contains(cpu));
        free.for_each(|&cpu| background.set(cpu));
        BACKGROUND.get_or_init(|| background);
    }
}

/// Moves a process, or the calling thread, off the CPU that it inherited from a pinned thread.
pub fn move_to_background(pid: Option<Pid>) {
    if let Some(cpus) = BACKGROUND.get() {
        // A refusal costs latency, nothing more.
        let _ = sched_setaffinity(pid, cpus);
    }
}

/// Room for the deepest recursion that a script can reach. Only what is used takes memory.
const STACK_SIZE: usize = 32 << 20;

/// Starts the thread `ringkv-<name>`, on the background CPUs until it pins itself.
pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().name(format!("ringkv-{name}")).stack_size(STACK_SIZE).spawn(|| {
        move_to_background(None);
        super::memory::enrol_thread();
        work()
    })
}

/// Has the calling thread take short turns, for when it shares a CPU with the worker. It keeps its
/// fair share of that CPU, so it cannot fall behind under load.
pub fn take_short_turns() {
    step_back(None, i32::MIN);
    begin_turn();
}

/// Makes [`give_way`] work in the calling thread, which has stepped back.
pub(super) fn begin_turn() {
    TURN_BEGAN.set(Some(Instant::now()));
}

/// Gives a process, or the calling thread, short slices that preempt nobody, and at least `niceness`.
pub(super) fn step_back(pid: Option<Pid>, niceness: i32) {
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: libc::SCHED_BATCH as u32,
        sched_flags: 0,
        sched_nice: getpriority_process(None).unwrap_or(0).max(niceness),
        sched_priority: 0,
        sched_runtime: SHORT_TURN.as_nanos() as u64,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel only reads `attributes`. A refusal costs latency, nothing more.
    unsafe { libc::syscall(libc::SYS_sched_setattr, Pid::as_raw(pid), &raw const attributes, 0) };
}

/// Ends the turn of a thread that takes short ones, if it is up. The kernel by itself would notice
/// only at its next tick, milliseconds later.
pub fn give_way() {
    if TURN_BEGAN.get().is_some_and(|began| began.elapsed() >= SHORT_TURN) {
        thread::yield_now();
        begin_turn();
    }
}

/// Pins the calling thread. Returns whether the kernel allowed it.
pub fn pin_to(cpu: usize) -> bool {
    core_affinity::set_for_current(CoreId { id: cpu })
}
