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
