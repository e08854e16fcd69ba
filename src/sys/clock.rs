//! Wall-clock time for deadlines, and a cheap stopwatch for timing commands.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnixMillis(pub i64);

impl UnixMillis {
    /// Later than every deadline that can pass.
    pub const NEVER: Self = Self(i64::MAX);

    pub fn now() -> Self {
        Self(since_epoch().as_millis() as i64)
    }

    /// The time from `earlier` to this, or zero if there is none.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }
}

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

static COUNTER: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);

/// A reading of the CPU's cycle counter, which costs a fraction of a call to the system clock.
#[derive(Clone, Copy)]
pub struct Ticks(u64);

impl Ticks {
    #[inline]
    pub fn now() -> Self {
        Self(COUNTER.raw())
    }

    #[inline]
    pub fn nanos_since(self, earlier: Self) -> u64 {
        COUNTER.delta_as_nanos(earlier.0, self.0)
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_nanos(Self::now().nanos_since(self))
    }
}
