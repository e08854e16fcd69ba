//! INFO's sections on where time goes: in each command, and on each core.

use super::Report;
use crate::commands::prelude::*;
use crate::engine::Load;
use crate::sys::durations::Durations;

/// A `name=value` pair for each of the configured percentiles, in microseconds.
fn percentiles(cx: &Call<'_>, durations: &Durations) -> Vec<String> {
    let pair =
        |&percent| format!("p{percent}={:.3}", durations.percentile(percent) as f64 / 1000.0);
    cx.server.config.latency_tracking_info_percentiles.iter().map(pair).collect()
}

pub fn latencystats(cx: &Call<'_>, report: &mut Report) {
    for (name, durations) in cx.server.command_durations() {
        let pairs = percentiles(cx, durations);
        if !pairs.is_empty() {
            report.field(format_args!("latency_percentiles_usec_{name}"), pairs.join(","));
        }
    }
}

pub fn cores(cx: &Call<'_>, report: &mut Report) {
    let cores = &cx.server.cores;
    for core in &cores.all {
        let (name, total, recent) = (&core.thread.name, &core.total, &core.recent);
        let mut pairs = vec![
            format!("cpu={}", core.thread.cpu.map_or("any".into(), |cpu| cpu.to_string())),
            format!("cpu_seconds={:.6}", total.cpu.as_secs_f64()),
            format!("busy_seconds={:.6}", total.busy.as_secs_f64()),
            format!("busy_percent={:.1}", 100.0 * recent.busy.div_duration_f64(cores.window)),
        ];
        if core.does_io() {
            let per_batch =
                |sum: fn(&Load) -> u64| sum(recent) as f64 / recent.batches.max(1) as f64;
            pairs.extend([
                format!("backend={}", cx.server.facts.backend),
                format!("batches={}", total.batches),
                format!("requests={}", total.requests),
                format!("batch_size={:.1}", per_batch(|load| load.requests)),
                format!("ring_depth={:.1}", per_batch(|load| load.depths)),
                format!("ring_depth_peak={}", core.deepest),
            ]);
        }
        report.field(format_args!("core_{name}"), pairs.join(","));

        let durations = core.durations();
        let pairs = percentiles(cx, &durations);
        if durations.count() > 0 && !pairs.is_empty() {
            report.field(format_args!("receive_to_send_usec_{name}"), pairs.join(","));
        }
    }
}
