//! LATENCY's replies for people to read.

use std::fmt::Write;

use crate::engine::{History, Stall, Stalls};
use crate::sys::clock::UnixMillis;

const LONGEST_BAR: u64 = 60;

/// One bar for each spike, oldest first. The first line is laid out as Redis's is.
pub fn graph(stall: Stall, history: &History, now: UnixMillis) -> String {
    let all = || history.spikes.iter().map(|spike| spike.millis);
    let (high, low) = (all().max().unwrap_or(1), all().min().unwrap_or(1));
    let (name, longest) = (<&str>::from(stall), history.longest_millis);
    let mut text = format!("{name} - high {high} ms, low {low} ms (all time high {longest} ms)\n");
    for spike in &history.spikes {
        let age = now.since(UnixMillis(spike.unix_seconds as i64 * 1000)).as_secs();
        let bar = "#".repeat((spike.millis * LONGEST_BAR).div_ceil(high) as usize);
        _ = writeln!(text, "{age:>7} s ago {:>6} ms {bar}", spike.millis);
    }
    text
}

pub fn diagnosis(stalls: &Stalls, threshold_millis: u64) -> String {
    if stalls.is_empty() {
        return match threshold_millis {
            0 => "Pauses are not being recorded. To record those of 1 ms or more, run \
                  CONFIG SET latency-monitor-threshold 1.\n"
                .into(),
            _ => format!("The worker has had no pause of {threshold_millis} ms or more.\n"),
        };
    }
    let mut text = String::new();
    for (&stall, history) in stalls {
        let (name, count) = (<&str>::from(stall), history.spikes.len() as u64);
        let mean = history.spikes.iter().map(|spike| spike.millis).sum::<u64>() / count;
        let (longest, advice) = (history.longest_millis, advice(stall));
        _ = writeln!(text, "{name}: {count} on record, mean {mean} ms, longest {longest} ms.");
        _ = writeln!(text, "  {advice}");
    }
    text
}

fn advice(stall: Stall) -> &'static str {
    match stall {
        Stall::Command => {
            "SLOWLOG GET names the commands. Read big collections in parts, with SCAN and its kin."
        }
        Stall::Fork => {
            "A fork takes longer the more pages there are. Check huge pages with `ringkv doctor`, \
             or save less often."
        }
        Stall::FastCommand => {
            "These commands do little, so unless their arguments were huge the worker probably \
             lost its CPU or waited for memory. Pin it with worker-cpu, and run `ringkv doctor`."
        }
        Stall::ExpireCycle | Stall::EvictionCycle | Stall::ActiveDefragCycle => {
            "This work is done in slices of well under a millisecond, so the worker probably lost \
             its CPU or waited for memory. Pin it with worker-cpu, and run `ringkv doctor`."
        }
    }
}
