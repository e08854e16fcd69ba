//! What an entry's 24 access bits mean: when it was last used, or, under an LFU policy, how much.
//!
//! Recency is a clock in seconds, which wraps after 194 days. Frequency is a 16-bit clock in
//! minutes above an 8-bit counter that grows with the logarithm of the uses and sinks with idle
//! time. After a change of policy the old bits mean nothing until each key is next used.

use crate::config::{Config, Victim};
use crate::sys::clock::UnixMillis;

const SECONDS: u32 = (1 << 24) - 1;
/// A new key starts above zero, or it would be the first to go before it had any chance of a use.
const NEW_COUNTER: u8 = 5;

#[derive(Clone, Copy)]
struct Frequency {
    log_factor: u64,
    decay_minutes: u32,
}

#[derive(Clone, Copy)]
pub struct Usage {
    frequency: Option<Frequency>,
    /// The bits of a key created now.
    fresh: u32,
}

impl Usage {
    pub fn new(config: &Config, now: UnixMillis) -> Self {
        let frequency = Frequency {
            log_factor: config.lfu_log_factor.into(),
            decay_minutes: config.lfu_decay_time,
        };
        let counts = config.maxmemory_policy.victim() == Some(Victim::LeastFrequent);
        let mut usage = Self { frequency: counts.then_some(frequency), fresh: 0 };
        usage.set_now(now);
        usage
    }

    pub(super) fn set_now(&mut self, now: UnixMillis) {
        self.fresh = match self.frequency {
            None => (now.0 / 1000) as u32 & SECONDS,
            Some(_) => u32::from((now.0 / 60_000) as u16) << 8 | u32::from(NEW_COUNTER),
        };
    }

    #[inline]
    pub fn fresh(&self) -> u32 {
        self.fresh
    }

    /// The bits for a key that comes with a history, as far as the policy has a use for it.
    pub fn restored(&self, idle_seconds: Option<u64>, counter: Option<u8>) -> u32 {
        // Half the clock's range is left, so that such a key does not soon wrap and look fresh.
        let idle_seconds = idle_seconds.unwrap_or(0).min((SECONDS / 2).into()) as u32;
        match self.frequency {
            None => self.fresh.wrapping_sub(idle_seconds) & SECONDS,
            Some(_) => self.fresh & !0xff | u32::from(counter.unwrap_or(NEW_COUNTER)),
        }
    }

    /// `None` under an LFU policy.
    #[inline]
    pub fn idle_seconds(&self, access: u32) -> Option<u32> {
        self.frequency.is_none().then(|| self.fresh.wrapping_sub(access) & SECONDS)
    }

    /// `None` unless under an LFU policy.
    #[inline]
    pub fn counter(&self, access: u32) -> Option<u8> {
        let idle_minutes = ((self.fresh >> 8) as u16).wrapping_sub((access >> 8) as u16);
        let decay = u32::from(idle_minutes).checked_div(self.frequency?.decay_minutes);
        Some(u32::from(access as u8).saturating_sub(decay.unwrap_or(0)) as u8)
    }

    /// The bits after one more use.
    #[inline]
    pub(super) fn touched(&self, access: u32, rng: &mut fastrand::Rng) -> u32 {
        let (Some(frequency), Some(counter)) = (self.frequency, self.counter(access)) else {
            return self.fresh;
        };
        let odds = u64::from(counter.saturating_sub(NEW_COUNTER)) * frequency.log_factor;
        self.restored(None, Some(counter.saturating_add((rng.u64(..=odds) == 0).into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::EvictionPolicy;

    #[test]
    fn a_counter_grows_ever_slower_and_sinks_by_the_minute() {
        let maxmemory_policy = EvictionPolicy::AllKeys(Victim::LeastFrequent);
        let mut usage =
            Usage::new(&Config { maxmemory_policy, ..Config::default() }, UnixMillis(0));
        let mut rng = fastrand::Rng::with_seed(1);
        let mut after =
            |uses| (0..uses).fold(usage.fresh(), |bits, _| usage.touched(bits, &mut rng));
        let [once, often, always] = [after(1), after(1000), after(1_000_000)];
        assert_eq!([usage.counter(once), usage.counter(always)], [Some(6), Some(255)]);
        assert!((14..26).contains(&usage.counter(often).unwrap()));
        usage.set_now(UnixMillis(10 * 60_000));
        assert_eq!([usage.counter(once), usage.counter(always)], [Some(0), Some(245)]);
    }

    #[test]
    fn idle_time_is_right_across_the_wrap_of_the_clock() {
        let mut usage = Usage::new(&Config::default(), UnixMillis(i64::from(SECONDS) * 1000));
        let access = usage.fresh();
        usage.set_now(UnixMillis(i64::from(SECONDS + 7) * 1000));
        assert_eq!(usage.idle_seconds(access), Some(7));
    }
}
