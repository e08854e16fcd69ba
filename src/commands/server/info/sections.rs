//! INFO's sections, under Redis's field names. A field that ringkv has no true value for is left
//! out. Each reads counters only, so its cost does not depend on the number of keys.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::Report;
use crate::commands::prelude::*;
use crate::commands::server::REDIS_VERSION;
use crate::engine::{CommandStats, Server, Topic};
use crate::sys::{clock, cpu_time};

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// Asking the kernel would be a good part of INFO's cost.
static EXECUTABLE: LazyLock<String> = LazyLock::new(|| path_text(std::env::current_exe().ok()));

pub fn server(cx: &Call<'_>, report: &mut Report) {
    let Server { config, facts, .. } = &*cx.server;
    let (system, uptime) = (rustix::system::uname(), facts.started.elapsed().as_secs());
    let os = [system.sysname(), system.release(), system.machine()];
    report.field("redis_version", REDIS_VERSION);
    report.field("ringkv_version", env!("CARGO_PKG_VERSION"));
    report.field("redis_mode", "standalone");
    report.field("os", os.map(|part| part.to_string_lossy()).join(" "));
    report.field("arch_bits", usize::BITS);
    report.field("multiplexing_api", facts.backend.to_string());
    report.field("net_cores", facts.net_cores);
    report.field("io_threads_active", u8::from(facts.net_cores > 0));
    report.field("process_id", std::process::id());
    report.field("run_id", facts.run_id.as_str());
    report.field("tcp_port", config.port);
    report.field("server_time_usec", clock::since_epoch().as_micros());
    report.field("uptime_in_seconds", uptime);
    report.field("uptime_in_days", uptime / SECONDS_PER_DAY);
    report.field("hz", config.hz);
    report.field("configured_hz", config.hz);
    report.field("executable", EXECUTABLE.as_str());
    report.field("config_file", path_text(config.config_file.clone()));
}

fn path_text(path: Option<PathBuf>) -> String {
    path.unwrap_or_default().to_string_lossy().replace(['\r', '\n'], " ")
}

pub fn clients(cx: &Call<'_>, report: &mut Report) {
    let Server { config, clients, blocking, pubsub, watches, .. } = &*cx.server;
    let replicas = cx.server.replication.replicas.all().len();
    report.field("connected_clients", clients.len() - replicas);
    report.field("cluster_connections", 0);
    report.field("maxclients", config.maxclients);
    report.field("blocked_clients", blocking.client_count() + cx.server.pause.client_count());
    report.field("tracking_clients", cx.server.tracking.client_count());
    report.field("pubsub_clients", pubsub.client_count());
    report.field("watching_clients", watches.client_count());
    report.field("clients_in_timeout_table", blocking.timed_client_count());
    report.field("total_watched_keys", watches.key_count());
    report.field("total_blocking_keys", blocking.key_count());
    report.field("total_blocking_keys_on_nokey", blocking.removal_key_count());
}

pub fn stats(cx: &Call<'_>, report: &mut Report) {
    let Server { stats, pubsub, .. } = &*cx.server;
    let (totals, keys) = (cx.server.totals(), &cx.db.ledger.stats);
    report.field("total_connections_received", stats.connections);
    report.field("total_commands_processed", totals.commands);
    report.decimal("instantaneous_ops_per_sec", stats.rate(|sum| sum.commands), 0);
    report.field("total_net_input_bytes", totals.received_bytes);
    report.field("total_net_output_bytes", totals.sent_bytes);
    report.decimal("instantaneous_input_kbps", stats.rate(|sum| sum.received_bytes) / 1024.0, 2);
    report.decimal("instantaneous_output_kbps", stats.rate(|sum| sum.sent_bytes) / 1024.0, 2);
    report.field("rejected_connections", stats.rejected_connections);
    report.field("sync_full", stats.full_syncs);
    report.field("sync_partial_ok", stats.partial_syncs);
    report.field("sync_partial_err", stats.refused_partial_syncs);
    report.field("expired_subkeys", keys.expired_members);
    report.field("expired_keys", keys.expired_keys);
    report.field("expire_cycle_cpu_milliseconds", stats.expiry_time.as_millis());
    report.field("evicted_keys", keys.evicted_keys);
    report.field("evicted_scripts", stats.evicted_scripts);
    report.field("evicted_clients", stats.evicted_clients);
    report.field("active_defrag_hits", stats.defrag_hits);
    report.field("longest_housekeeping_slice_usec", stats.longest_slice.as_micros());
    report.field("keyspace_hits", keys.hits);
    report.field("keyspace_misses", keys.misses);
    report.field("pubsub_channels", pubsub.names(Topic::Channel).len());
    report.field("pubsub_patterns", pubsub.names(Topic::Pattern).len());
    report.field("pubsubshard_channels", pubsub.names(Topic::Shard).len());
    report.field("migrate_cached_sockets", u8::from(cx.server.migration_link.is_some()));
    report.field("tracking_total_keys", cx.server.tracking.key_count());
    report.field("tracking_total_items", cx.server.tracking.item_count());
    report.field("tracking_total_prefixes", cx.server.tracking.prefix_count());
    report.field("total_error_replies", stats.error_replies);
    report.field("total_forks", cx.server.persistence.forks);
    report.field("latest_fork_usec", cx.server.persistence.last_fork_pause.as_micros());
    report.field("client_query_buffer_limit_disconnections", stats.input_limit_disconnections);
    report.field("client_output_buffer_limit_disconnections", stats.output_limit_disconnections);
    for (kind, count) in ["auth", "cmd", "key", "channel"].into_iter().zip(stats.access_denied) {
        report.field(format_args!("acl_access_denied_{kind}"), count);
    }
}

pub fn cpu(_: &Call<'_>, report: &mut Report) {
    for (suffix, time) in [
        ("", cpu_time::of_process()),
        ("_children", cpu_time::of_children()),
        ("_main_thread", cpu_time::of_thread()),
    ] {
        for (mode, time) in [("sys", time.system), ("user", time.user)] {
            let seconds = format_args!("{}.{:06}", time.as_secs(), time.subsec_micros());
            report.field(format_args!("used_cpu_{mode}{suffix}"), seconds);
        }
    }
}

pub fn commandstats(cx: &Call<'_>, report: &mut Report) {
    for (command, stats) in cx.server.commands.all().iter().zip(&cx.server.stats.commands) {
        let CommandStats { calls, nanos, rejected, failed, .. } = *stats;
        if calls + rejected + failed == 0 {
            continue;
        }
        let (usec, per_call) = (nanos / 1000, nanos as f64 / 1000.0 / calls.max(1) as f64);
        report.field(
            format_args!("cmdstat_{}", command.full_name),
            format_args!(
                "calls={calls},usec={usec},usec_per_call={per_call:.2},\
                 rejected_calls={rejected},failed_calls={failed}"
            ),
        );
    }
}

pub fn errorstats(cx: &Call<'_>, report: &mut Report) {
    for (code, count) in &cx.server.stats.errors {
        report.field(format!("errorstat_{}", code.escape_ascii()), format!("count={count}"));
    }
}

pub fn cluster(_: &Call<'_>, report: &mut Report) {
    report.field("cluster_enabled", 0);
}

pub fn keyspace(cx: &Call<'_>, report: &mut Report) {
    for (index, db) in cx.db.databases().iter().enumerate().filter(|(_, db)| !db.is_empty()) {
        let (keys, expires) = (db.len(), db.volatile());
        let ttl = db.mean_deadline().unwrap_or_default().since(cx.db.now()).as_millis();
        let inside = db.timed_inside();
        report.field(
            format_args!("db{index}"),
            format_args!("keys={keys},expires={expires},avg_ttl={ttl},subexpiry={inside}"),
        );
    }
}
