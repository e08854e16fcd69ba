//! INFO's section on loading, snapshots and the append-only file.

use std::time::Duration;

use super::Report;
use crate::commands::prelude::*;
use crate::engine::Loading;
use crate::persist::{Purpose, Rewrite};
use crate::sys::clock;

pub fn persistence(cx: &Call<'_>, report: &mut Report) {
    report.field("loading", u8::from(cx.server.loading.is_some()));
    report.field("async_loading", 0);
    snapshots(cx, report);
    log(cx, report);
    cx.server.loading.iter().for_each(|loading| progress(loading, report));
}

fn status(ok: bool) -> &'static str {
    if ok { "ok" } else { "err" }
}

fn seconds(duration: Option<Duration>) -> i64 {
    duration.map_or(-1, |duration| duration.as_secs() as i64)
}

/// How long the child has been running, if it has this purpose.
fn running(cx: &Call<'_>, purpose: Purpose) -> Option<Duration> {
    cx.server.persistence.child().filter(|(its, _)| *its == purpose).map(|(_, age)| age)
}

fn snapshots(cx: &Call<'_>, report: &mut Report) {
    let (snapshots, running) = (&cx.server.persistence.snapshots, running(cx, Purpose::Snapshot));
    report.field("rdb_changes_since_last_save", snapshots.unsaved_changes(cx.db));
    report.field("rdb_bgsave_in_progress", u8::from(running.is_some()));
    report.field("rdb_last_save_time", snapshots.last_save.0 / 1000);
    report.field("rdb_last_bgsave_status", status(snapshots.history.failures == 0));
    report.field("rdb_last_bgsave_time_sec", seconds(snapshots.history.last_duration));
    report.field("rdb_current_bgsave_time_sec", seconds(running));
    report.field("rdb_saves", snapshots.history.successes);
    report.field("rdb_last_cow_size", snapshots.history.last_copied_bytes);
}

fn log(cx: &Call<'_>, report: &mut Report) {
    let (log, history) = (cx.server.persistence.log.as_ref(), &cx.server.persistence.rewrites);
    let rewrite = log.map_or(Rewrite::Idle, |log| log.rewrite);
    // With no other child in its way, a wanted rewrite starts as soon as this batch ends.
    let scheduled = rewrite == Rewrite::Wanted && cx.server.persistence.has_child();
    let failing = log.is_some_and(|log| log.failure.is_some() || log.doubt.is_some());
    report.field("aof_enabled", u8::from(cx.server.config.appendonly));
    report.field("aof_rewrite_in_progress", u8::from(rewrite != Rewrite::Idle && !scheduled));
    report.field("aof_rewrite_scheduled", u8::from(scheduled));
    report.field("aof_last_rewrite_time_sec", seconds(history.last_duration));
    report.field("aof_current_rewrite_time_sec", seconds(running(cx, Purpose::Rewrite)));
    report.field("aof_last_bgrewrite_status", status(history.failures == 0));
    report.field("aof_rewrites", history.successes);
    report.field("aof_rewrites_consecutive_failures", history.failures);
    report.field("aof_last_write_status", status(!failing));
    report.field("aof_last_cow_size", history.last_copied_bytes);
    if let Some(log) = log.filter(|_| cx.server.config.appendonly) {
        report.field("aof_current_size", log.size);
        report.field("aof_base_size", log.base_size);
        report.field("aof_buffer_length", log.backlog());
    }
}

fn progress(loading: &Loading, report: &mut Report) {
    let (elapsed, percent) = (loading.started.elapsed(), loading.percent());
    report.field("loading_start_time", clock::since_epoch().saturating_sub(elapsed).as_secs());
    report.field("loading_total_bytes", loading.total_bytes);
    report.field("loading_loaded_bytes", loading.loaded_bytes());
    report.decimal("loading_loaded_perc", percent, 2);
    if percent > 0.0 {
        report.decimal("loading_eta_seconds", elapsed.as_secs_f64() * (100.0 / percent - 1.0), 0);
    }
}
