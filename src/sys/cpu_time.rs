//! The CPU time that the process and its threads have used.

use std::time::Duration;

pub struct CpuTime {
    pub user: Duration,
    pub system: Duration,
}

pub fn of_process() -> CpuTime {
    used_by(libc::RUSAGE_SELF)
}

/// Of the calling thread.
pub fn of_thread() -> CpuTime {
    used_by(libc::RUSAGE_THREAD)
}

/// Of the child processes that have ended.
pub fn of_children() -> CpuTime {
    used_by(libc::RUSAGE_CHILDREN)
}

/// Lets any thread read one thread's CPU time.
pub struct ThreadClock(libc::clockid_t);

impl ThreadClock {
    pub fn of_caller() -> Self {
        let mut id = 0;
        // SAFETY: the calling thread is alive, so the call cannot fail, and writes only to `id`.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut id) };
        Self(id)
    }

    /// `None` once the thread has ended.
    pub fn read(&self) -> Option<Duration> {
        let mut time = libc::timespec::default();
        // SAFETY: the call writes only to `time`.
        let failed = unsafe { libc::clock_gettime(self.0, &mut time) } != 0;
        (!failed).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }
}

fn used_by(who: libc::c_int) -> CpuTime {
    // SAFETY: `rusage` is plain integers, so zeros are valid, and the call writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    CpuTime { user: duration(usage.ru_utime), system: duration(usage.ru_stime) }
}
