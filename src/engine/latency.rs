//! What LATENCY reports: the times at which something kept the worker from its clients for at
//! least `latency-monitor-threshold`.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::{Registered, Server, flags};
use crate::sys::clock::{self, Ticks};

const SAMPLES_KEPT: usize = 160;

/// What can hold up the worker. The names are Redis's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Stall {
    Command,
    FastCommand,
    Fork,
    ExpireCycle,
    EvictionCycle,
    ActiveDefragCycle,
}

#[derive(Clone, Copy)]
pub struct Spike {
    pub unix_seconds: u64,
    pub millis: u64,
}

#[derive(Default)]
pub struct History {
    /// The longest of each second that had any, oldest first. Never empty.
    pub spikes: VecDeque<Spike>,
    pub longest_millis: u64,
}

impl History {
    fn add(&mut self, spike: Spike) {
        self.longest_millis = self.longest_millis.max(spike.millis);
        match self.spikes.back_mut().filter(|last| last.unix_seconds == spike.unix_seconds) {
            Some(last) => last.millis = last.millis.max(spike.millis),
            None => self.spikes.push_back(spike),
        }
        if self.spikes.len() > SAMPLES_KEPT {
            self.spikes.pop_front();
        }
    }
}

pub type Stalls = BTreeMap<Stall, History>;

impl Server {
    pub(super) fn note_stall(&mut self, stall: Stall, duration: Duration) {
        let (millis, threshold) =
            (duration.as_millis() as u64, self.config.latency_monitor_threshold);
        if threshold > 0 && millis >= threshold {
            let unix_seconds = clock::since_epoch().as_secs();
            self.stalls.entry(stall).or_default().add(Spike { unix_seconds, millis });
        }
    }

    /// Does some housekeeping, and notes it if it takes long.
    pub(super) fn timed<T>(&mut self, stall: Stall, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Ticks::now();
        let outcome = work(self);
        self.note_stall(stall, start.elapsed());
        outcome
    }

    /// For a command that took too long for `Durations::record_brief`.
    #[inline(never)]
    pub(super) fn note_long_command(&mut self, command: &Registered, nanos: u64) {
        if self.config.latency_tracking {
            self.stats.commands[command.id.index()].durations.record(nanos, 1);
        }
        let stall = if command.spec.has(flags::FAST) { Stall::FastCommand } else { Stall::Command };
        self.note_stall(stall, Duration::from_nanos(nanos));
    }

    /// Empties the histograms. Brief commands are counted even while `latency-tracking` is off,
    /// which is cheaper than asking.
    pub(super) fn restart_latency_tracking(&mut self) {
        self.stats.commands.iter_mut().for_each(|stats| stats.durations = Default::default());
        self.cores.forget_durations();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_history_keeps_the_longest_spike_of_each_recent_second() {
        let mut history = History::default();
        history.add(Spike { unix_seconds: 0, millis: 99 });
        for unix_seconds in 1..=SAMPLES_KEPT as u64 {
            [3, 7, 5].into_iter().for_each(|millis| history.add(Spike { unix_seconds, millis }));
        }
        assert_eq!((history.spikes.len(), history.longest_millis), (SAMPLES_KEPT, 99));
        assert!(history.spikes.iter().all(|spike| spike.millis == 7));
    }
}
