//! The settings of the memory limit.

use super::format::{INT_MAX, integer, memory, one_of};
use super::setting::Setting;

/// Which key goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    LeastRecent,
    LeastFrequent,
    Random,
    SoonestToExpire,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EvictionPolicy {
    #[default]
    Never,
    AllKeys(Victim),
    /// Only keys with a deadline.
    Volatile(Victim),
}

impl EvictionPolicy {
    const NAMES: [(&str, Self); 8] = [
        ("volatile-lru", Self::Volatile(Victim::LeastRecent)),
        ("volatile-lfu", Self::Volatile(Victim::LeastFrequent)),
        ("volatile-random", Self::Volatile(Victim::Random)),
        ("volatile-ttl", Self::Volatile(Victim::SoonestToExpire)),
        ("allkeys-lru", Self::AllKeys(Victim::LeastRecent)),
        ("allkeys-lfu", Self::AllKeys(Victim::LeastFrequent)),
        ("allkeys-random", Self::AllKeys(Victim::Random)),
        ("noeviction", Self::Never),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, policy)| *policy == self).map_or("", |(name, _)| name)
    }

    pub fn victim(self) -> Option<Victim> {
        match self {
            Self::Never => None,
            Self::AllKeys(victim) | Self::Volatile(victim) => Some(victim),
        }
    }
}

pub(super) fn settings() -> Vec<Setting> {
    vec![
        Setting::new("maxmemory", |c| &mut c.maxmemory, memory(0))
            .help("Most memory to use, client buffers included. 0 for no limit."),
        Setting::new(
            "maxmemory-policy",
            |c| &mut c.maxmemory_policy,
            one_of(&EvictionPolicy::NAMES),
        )
        .help("Which keys to evict at the limit. With `noeviction`, writes are refused instead."),
        Setting::new("maxmemory-samples", |c| &mut c.maxmemory_samples, integer(1, 64))
            .help("Keys looked at for each one evicted. More choose better, and cost more."),
        Setting::new("lfu-log-factor", |c| &mut c.lfu_log_factor, integer(0, INT_MAX))
            .help("How slowly a key's use counter grows as it gets higher."),
        Setting::new("lfu-decay-time", |c| &mut c.lfu_decay_time, integer(0, INT_MAX))
            .help("Idle minutes that take one off a key's use counter. 0 for never."),
        Setting::new("active-expire-effort", |c| &mut c.active_expire_effort, integer(1, 10))
            .help("The length of a slice of active expiry, in steps of 100 microseconds."),
        Setting::without_effect("maxmemory-eviction-tenacity", 10, integer(0, 100))
            .help("Eviction always runs in short slices, and writers wait if it falls behind."),
    ]
}
