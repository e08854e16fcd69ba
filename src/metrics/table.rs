//! The metrics that come from INFO. One whose name starts with `redis_` has the name and meaning that
//! redis_exporter gives it, so that dashboards carry over.

pub struct Metric {
    /// INFO's name for it.
    pub source: &'static str,
    /// A counter's ends in `_total`.
    pub name: &'static str,
    pub help: &'static str,
    pub divisor: f64,
}

const fn metric(source: &'static str, name: &'static str, help: &'static str) -> Metric {
    Metric { source, name, help, divisor: 1.0 }
}

impl Metric {
    const fn in_micros(self) -> Self {
        Self { divisor: 1e6, ..self }
    }
}

/// INFO's fields whose names start alike, and whose values are lists of `name=value`.
pub struct Group {
    prefix: &'static str,
    pub label: &'static str,
    pub metrics: &'static [Metric],
}

impl Group {
    /// The label's value, if the field is one of the group's.
    pub fn label_in<'a>(&self, field: &'a str) -> Option<&'a str> {
        let rest = field.strip_prefix(self.prefix)?;
        Some(if self.prefix.ends_with('_') { rest } else { field })
    }
}

pub const PLAIN: &[Metric] = &[
    metric("uptime_in_seconds", "redis_uptime_in_seconds", "Time since the start."),
    metric("connected_clients", "redis_connected_clients", "Open connections."),
    metric("blocked_clients", "redis_blocked_clients", "Clients in a blocking command."),
    metric("maxclients", "redis_config_maxclients", "The limit on connections."),
    metric("used_memory", "redis_memory_used_bytes", "Memory in use."),
    metric("used_memory_rss", "redis_memory_used_rss_bytes", "Resident memory."),
    metric("used_memory_peak", "redis_memory_used_peak_bytes", "Most memory in use so far."),
    metric("maxmemory", "redis_memory_max_bytes", "The limit on memory, or 0."),
    metric(
        "mem_fragmentation_ratio",
        "redis_mem_fragmentation_ratio",
        "Resident over used memory.",
    ),
    metric("loading", "redis_loading_dump_file", "1 while data is loading."),
    metric("rdb_changes_since_last_save", "redis_rdb_changes_since_last_save", "Unsaved changes."),
    metric("rdb_bgsave_in_progress", "redis_rdb_bgsave_in_progress", "1 during a snapshot."),
    metric(
        "rdb_last_save_time",
        "redis_rdb_last_save_timestamp_seconds",
        "Time of the last snapshot.",
    ),
    metric(
        "rdb_last_bgsave_status",
        "redis_rdb_last_bgsave_status",
        "0 if the last snapshot failed.",
    ),
    metric("aof_enabled", "redis_aof_enabled", "1 if writes are logged."),
    metric("aof_rewrite_in_progress", "redis_aof_rewrite_in_progress", "1 during a rewrite."),
    metric(
        "aof_last_bgrewrite_status",
        "redis_aof_last_bgrewrite_status",
        "0 if the last rewrite failed.",
    ),
    metric(
        "aof_last_write_status",
        "redis_aof_last_write_status",
        "0 while the log cannot be written.",
    ),
    metric("aof_current_size", "redis_aof_current_size_bytes", "Size of the log."),
    metric("latest_fork_usec", "redis_latest_fork_seconds", "The pause of the last fork.")
        .in_micros(),
    metric("total_connections_received", "redis_connections_received_total", "Connections served."),
    metric("rejected_connections", "redis_rejected_connections_total", "Connections refused."),
    metric("total_commands_processed", "redis_commands_processed_total", "Commands run."),
    metric("total_net_input_bytes", "redis_net_input_bytes_total", "Bytes received."),
    metric("total_net_output_bytes", "redis_net_output_bytes_total", "Bytes sent."),
    metric("expired_keys", "redis_expired_keys_total", "Keys that expired."),
    metric("evicted_keys", "redis_evicted_keys_total", "Keys that were evicted."),
    metric("keyspace_hits", "redis_keyspace_hits_total", "Reads that found their key."),
    metric("keyspace_misses", "redis_keyspace_misses_total", "Reads that did not find their key."),
    metric("pubsub_channels", "redis_pubsub_channels", "Channels with a subscriber."),
    metric("pubsub_patterns", "redis_pubsub_patterns", "Patterns with a subscriber."),
    metric("connected_slaves", "redis_connected_slaves", "Connected replicas."),
    metric("master_repl_offset", "redis_master_repl_offset", "Position in the replication stream."),
    metric(
        "master_link_status",
        "redis_master_link_up",
        "On a replica, 1 while it follows its master.",
    ),
    metric("used_cpu_sys", "redis_cpu_sys_seconds_total", "CPU time in the kernel."),
    metric("used_cpu_user", "redis_cpu_user_seconds_total", "CPU time outside the kernel."),
    metric("acl_access_denied_auth", "ringkv_denied_logins_total", "Failed logins."),
    metric(
        "acl_access_denied_cmd",
        "ringkv_denied_commands_total",
        "Requests denied for their command.",
    ),
    metric("acl_access_denied_key", "ringkv_denied_keys_total", "Requests denied for a key."),
    metric(
        "acl_access_denied_channel",
        "ringkv_denied_channels_total",
        "Requests denied for a channel.",
    ),
];

pub const GROUPS: &[Group] = &[
    Group {
        prefix: "db",
        label: "db",
        metrics: &[
            metric("keys", "redis_db_keys", "Keys."),
            metric("expires", "redis_db_keys_expiring", "Keys with a deadline."),
        ],
    },
    Group {
        prefix: "cmdstat_",
        label: "cmd",
        metrics: &[
            metric("calls", "redis_commands_total", "Calls."),
            metric("usec", "redis_commands_duration_seconds_total", "Time spent running.")
                .in_micros(),
            metric("rejected_calls", "redis_commands_rejected_calls_total", "Calls refused."),
            metric("failed_calls", "redis_commands_failed_calls_total", "Calls that failed."),
        ],
    },
    Group {
        prefix: "errorstat_",
        label: "err",
        metrics: &[metric("count", "redis_errors_total", "Error replies, by code.")],
    },
    Group {
        prefix: "core_",
        label: "core",
        metrics: &[
            metric("cpu", "ringkv_core_pinned_cpu", "The CPU that the thread is pinned to."),
            metric("cpu_seconds", "ringkv_core_cpu_seconds_total", "CPU time, spinning included."),
            metric("busy_seconds", "ringkv_core_busy_seconds_total", "CPU time, less spinning."),
            metric("batches", "ringkv_core_batches_total", "Batches passed to the worker."),
            metric("requests", "ringkv_core_requests_total", "Requests in those batches."),
            metric("ring_depth", "ringkv_core_ring_depth", "Mean batches in the ring, lately."),
            metric("ring_depth_peak", "ringkv_core_ring_depth_peak", "Most batches in the ring."),
        ],
    },
];
