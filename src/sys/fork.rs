//! Runs a job in a forked child, which sees memory as it was at that instant.
//!
//! Only the forking thread exists in the child, and the others may have held locks. So a job must
//! not log, print, or allocate on the slab. The heap is safe: jemalloc prepares for forks.
//! It should call [`cpus::give_way`] often, in case it shares a CPU with the worker.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::cpus;

/// Low enough to give way to the worker, high enough to finish beside a worker that never rests.
const NICENESS: i32 = 10;

/// Dropping it kills the child.
pub struct Forked {
    /// `None` once it has been waited for.
    pid: Option<Pid>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Finished,
    Killed(i32),
}

/// In the child, only standard error and the descriptors in `keep` stay open.
pub fn fork(keep: &[BorrowedFd<'_>], job: impl FnOnce()) -> io::Result<Forked> {
    let parent = process::getpid();
    // SAFETY: the child runs only `job`, under the rules above, and never returns from here.
    let pid = unsafe { libc::fork() };
    if pid < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(pid) = Pid::from_raw(pid) else {
        let tied = process::set_parent_process_death_signal(Some(Signal::KILL));
        if tied.is_ok() && process::getppid() == Some(parent) {
            detach(keep);
            cpus::begin_turn();
            let _ = catch_unwind(AssertUnwindSafe(job));
        }
        // SAFETY: ends the process without running the parent's exit handlers.
        unsafe { libc::_exit(0) }
    };
    cpus::move_to_background(Some(pid));
    cpus::step_back(Some(pid), NICENESS);
    Ok(Forked { pid: Some(pid) })
}

/// Lets go of the parent's signal handlers, sockets and file locks. Closing, unlike `shutdown`,
/// leaves the parent's connections as they are.
fn detach(keep: &[BorrowedFd<'_>]) {
    let mut kept: Vec<_> = keep.iter().map(|fd| fd.as_raw_fd() as u32).collect();
    kept.extend([libc::STDERR_FILENO as u32, u32::MAX]);
    kept.sort_unstable();
    // SAFETY: the objects that own these descriptors are never used or dropped in the child.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        let mut first = 0;
        for next in kept {
            if first < next && libc::syscall(libc::SYS_close_range, first, next - 1, 0) != 0 {
                // Before Linux 5.9.
                let limit = process::getrlimit(process::Resource::Nofile).current;
                for fd in u64::from(first)..u64::from(next).min(limit.unwrap_or(1 << 20)) {
                    libc::close(fd as i32);
                }
            }
            first = next.saturating_add(1);
        }
    }
}

impl Forked {
    pub fn id(&self) -> i32 {
        Pid::as_raw(self.pid)
    }

    /// How the child ended, the first time that it is found to have.
    pub fn try_wait(&mut self) -> Option<Exit> {
        let signal = match process::waitpid(Some(self.pid?), WaitOptions::NOHANG) {
            Ok(status) => status?.1.terminating_signal(),
            // With SIGCHLD ignored, the kernel keeps no status.
            Err(_) => None,
        };
        self.pid = None;
        Some(signal.map_or(Exit::Finished, Exit::Killed))
    }

    /// Kills the child and does not wait for it.
    pub fn kill(&self) {
        if let Some(pid) = self.pid {
            let _ = process::kill_process(pid, Signal::KILL);
        }
    }
}

impl Drop for Forked {
    fn drop(&mut self) {
        self.kill();
        if let Some(pid) = self.pid {
            let _ = rustix::io::retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()));
        }
    }
}

/// The bytes of memory that this process shares with no other. In a child, that is what writes on
/// either side of the fork have caused to be copied.
pub fn private_bytes() -> Option<u64> {
    let summary = std::fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let line = summary.lines().find_map(|line| line.strip_prefix("Private_Dirty:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
