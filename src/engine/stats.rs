//! The counters behind INFO. CONFIG RESETSTAT starts them afresh.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Error;
use crate::sys::durations::Durations;

/// Rates are averaged over this long.
const RATE_WINDOW: Duration = Duration::from_millis(1600);

/// Errors with further codes count only towards the total.
const MOST_CODES: usize = 128;
const LONGEST_CODE: usize = 31;

#[derive(Clone, Default)]
pub struct CommandStats {
    pub calls: u64,
    pub nanos: u64,
    /// Refused before it ran, and failed when it ran.
    pub rejected: u64,
    pub failed: u64,
    pub durations: Durations,
}

/// Running totals that INFO also shows as rates.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub commands: u64,
    pub received_bytes: u64,
    pub sent_bytes: u64,
}

#[derive(Default)]
pub struct Stats {
    /// Indexed by `CommandId::index`.
    pub commands: Vec<CommandStats>,
    pub commands_run: u64,
    pub connections: u64,
    pub rejected_connections: u64,
    pub input_limit_disconnections: u64,
    pub output_limit_disconnections: u64,
    /// Error replies by code, such as `ERR`.
    pub errors: BTreeMap<Vec<u8>, u64>,
    pub error_replies: u64,
    /// Indexed by [`Reason`](super::acl::Reason).
    pub access_denied: [u64; 4],
    /// The most CPU time that the worker has spent on housekeeping between two batches.
    pub longest_slice: Duration,
    pub expiry_time: Duration,
    pub peak_memory: usize,
    pub evicted_scripts: u64,
    pub evicted_clients: u64,
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub refused_partial_syncs: u64,
    /// The blocks that defragmentation has moved.
    pub defrag_hits: u64,
    /// The network cores' totals when these counters started.
    pub(super) baseline: Totals,
    samples: VecDeque<(Instant, Totals)>,
}

impl Stats {
    pub(super) fn new(commands: usize) -> Self {
        Self { commands: vec![CommandStats::default(); commands], ..Self::default() }
    }

    pub(super) fn count_error(&mut self, error: &Error) {
        self.error_replies += 1;
        // A script chooses its own errors, and what it puts first may be no code at all.
        let word = error.text().split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_code = (1..=LONGEST_CODE).contains(&word.len())
            && word.len() < error.text().len()
            && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte));
        let (code, has_room) =
            (if is_code { word } else { b"ERR" }, self.errors.len() < MOST_CODES);
        match self.errors.get_mut(code) {
            Some(count) => *count += 1,
            None if has_room => _ = self.errors.insert(code.to_vec(), 1),
            None => {}
        }
    }

    /// Raises the peak to the memory now in use.
    pub fn note_memory(&mut self) {
        self.peak_memory = self.peak_memory.max(crate::sys::memory::used());
    }

    pub(super) fn sample(&mut self, now: Instant, totals: Totals) {
        while self.samples.len() > 1 && now - self.samples[0].0 > RATE_WINDOW {
            self.samples.pop_front();
        }
        self.samples.push_back((now, totals));
    }

    /// How fast one of the totals has grown lately, per second.
    pub fn rate(&self, total: impl Fn(&Totals) -> u64) -> f64 {
        match (self.samples.front(), self.samples.back()) {
            (Some((start, first)), Some((end, last))) if end > start => {
                (total(last) - total(first)) as f64 / (*end - *start).as_secs_f64()
            }
            _ => 0.0,
        }
    }
}
