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
        Duration::from_millis(self.millis_since(earlier) as u64)
    }

    pub fn millis_since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0).max(0)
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

    pub fn elapsed(self) -> Duration {
        Self::now().since(self)
    }

    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        COUNTER.delta(earlier.0, self.0)
    }
}

/// Times one command after another, with one reading of the counter for each.
pub struct Stopwatch {
    counter: quanta::Clock,
    last: u64,
    /// In 32.32 fixed point.
    nanos_per_tick: u64,
    nanos: u64,
}

impl Default for Stopwatch {
    fn default() -> Self {
        let counter = COUNTER.clone();
        let nanos_per_tick = counter.delta_as_nanos(0, 1 << 32);
        Self { last: counter.raw(), counter, nanos_per_tick, nanos: 0 }
    }
}

impl Stopwatch {
    /// The time on the watch at the last lap.
    #[inline]
    pub fn nanos(&self) -> u64 {
        self.nanos
    }

    /// Returns the time on the watch now.
    #[inline(always)]
    pub fn lap(&mut self) -> u64 {
        let now = self.counter.raw();
        let ticks = now.saturating_sub(std::mem::replace(&mut self.last, now));
        self.nanos += ((u128::from(ticks) * u128::from(self.nanos_per_tick)) >> 32) as u64;
        self.nanos
    }
}
