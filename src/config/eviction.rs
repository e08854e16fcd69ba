//! The settings of the memory limits, expiry and defragmentation.

use super::format::{Format, INT_MAX, integer, memory, one_of, read_integer, read_memory, yes_no};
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

/// The most memory that all clients together may take. Zero is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, smart_default::SmartDefault)]
pub enum ClientsLimit {
    #[default]
    Bytes(usize),
    /// Of `maxmemory`.
    Percent(usize),
}

impl ClientsLimit {
    /// A lower limit would leave nobody able to connect and raise it.
    const LOWEST: usize = 128 * 1024;

    pub fn bytes(self, maxmemory: usize) -> Option<usize> {
        let bytes = match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => maxmemory / 100 * percent,
        };
        (bytes > 0).then_some(bytes.max(Self::LOWEST))
    }

    fn format() -> Format<Self> {
        const MALFORMED: &str = "argument must be a memory or percent value";
        let parse = |text: &[u8], _: &Self| {
            let Some(digits) = text.strip_suffix(b"%") else {
                let bytes = read_memory(text).filter(|&bytes| i64::try_from(bytes).is_ok());
                return bytes.map(Self::Bytes).ok_or(MALFORMED.into());
            };
            match read_integer(digits, 0, i64::MAX).map_err(|_| MALFORMED)? {
                0 => Ok(Self::Bytes(0)),
                percent @ ..=100 => Ok(Self::Percent(percent)),
                _ => Err("percentage argument must be less or equal to 100".into()),
            }
        };
        Format::new("SIZE|N%", parse, |limit| match limit {
            Self::Bytes(bytes) => bytes.to_string(),
            Self::Percent(percent) => format!("{percent}%"),
        })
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
        Setting::new("maxmemory-clients", |c| &mut c.maxmemory_clients, ClientsLimit::format())
            .help(
                "Most memory for all clients together, or a share of `maxmemory`. Past it the \
                 biggest are dropped. 0 for no limit.",
            ),
        Setting::new("lfu-log-factor", |c| &mut c.lfu_log_factor, integer(0, INT_MAX))
            .help("How slowly a key's use counter grows as it gets higher."),
        Setting::new("lfu-decay-time", |c| &mut c.lfu_decay_time, integer(0, INT_MAX))
            .help("Idle minutes that take one off a key's use counter. 0 for never."),
        Setting::new("active-expire-effort", |c| &mut c.active_expire_effort, integer(1, 10))
            .help("The length of a slice of active expiry, in steps of 100 microseconds."),
        Setting::new("activedefrag", |c| &mut c.activedefrag, yes_no()).help(
            "Move data out of sparse pages, in short slices, so that those can be \
             given back.",
        ),
        Setting::new(
            "active-defrag-ignore-bytes",
            |c| &mut c.active_defrag_ignore_bytes,
            memory(1),
        )
        .help("Least memory in holes that starts defragmentation."),
        Setting::new(
            "active-defrag-threshold-lower",
            |c| &mut c.active_defrag_threshold_lower,
            integer(0, 1000),
        )
        .help("Least memory in holes that starts defragmentation, in percent of `used_memory`."),
        Setting::new("active-defrag-cycle-max", |c| &mut c.active_defrag_cycle_max, integer(1, 99))
            .help(
                "Most of the worker's time, in percent, for defragmentation while clients are \
                 active.",
            ),
        Setting::without_effect("active-defrag-cycle-min", 1, integer(1, 99))
            .help("Defragmentation always runs at `active-defrag-cycle-max`."),
        Setting::without_effect("active-defrag-threshold-upper", 100, integer(0, 1000))
            .help("Defragmentation always runs at `active-defrag-cycle-max`."),
        Setting::without_effect("active-defrag-max-scan-fields", 1000, integer(1, i64::MAX))
            .help("Collections are always defragmented a few members at a time."),
        Setting::without_effect("maxmemory-eviction-tenacity", 10, integer(0, 100))
            .help("Eviction always runs in short slices, and writers wait if it falls behind."),
    ]
}
