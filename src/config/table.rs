//! The table of settings, in the order and groups of `--help` and docs/configuration.md.
//!
//! Names, ranges and units are Redis's wherever Redis has the setting.

use std::sync::LazyLock;

use super::events::event_classes;
use super::format::{
    INT_MAX, auto_or, clamped, directory, file_mode, integer, memory, optional_path, verbatim,
    yes_no,
};
use super::setting::Setting;
use super::values::{MAX_CPU, bind_addresses, cpu_list, io_backend, output_limits, permission};
use super::{
    MIB, compatibility, eviction, monitoring, persistence, process, replication, tls, users,
};

/// Headings, and the settings under each.
pub(super) static GROUPS: LazyLock<Vec<(&str, Vec<Setting>)>> = LazyLock::new(|| {
    vec![
        ("Listening", listening()),
        ("Threads", threads()),
        ("Access", access()),
        ("Users", users::settings()),
        ("TLS", tls::settings()),
        ("Clients", clients()),
        ("General", general()),
        ("Scripts", scripts()),
        ("Process and log", process::settings()),
        ("Monitoring", monitoring::settings()),
        ("Small collections", small_collections()),
        ("Persistence", persistence::settings()),
        ("Replication", replication::settings()),
        ("Memory", eviction::settings()),
        ("Not supported", compatibility::fixed()),
        ("Accepted for compatibility", compatibility::ignored()),
    ]
});

pub(super) fn settings() -> impl Iterator<Item = &'static Setting> {
    GROUPS.iter().flat_map(|(_, settings)| settings)
}

/// Finds a setting by its name or an alias, in any letter case, and tells which one matched.
pub(super) fn find(wanted: &[u8]) -> Option<(&'static str, &'static Setting)> {
    names().find(|(name, _)| wanted.eq_ignore_ascii_case(name.as_bytes()))
}

/// Every name and alias, with its setting.
pub(super) fn names() -> impl Iterator<Item = (&'static str, &'static Setting)> {
    settings().flat_map(|setting| setting.names().map(move |name| (name, setting)))
}

fn listening() -> Vec<Setting> {
    vec![
        Setting::new("port", |c| &mut c.port, integer(0, 65_535))
            .immutable()
            .help("TCP port. 0 turns TCP off."),
        Setting::new("bind", |c| &mut c.bind, bind_addresses()).immutable().many_words().help(
            "Addresses to listen on: IP addresses, `localhost`, `*` (all IPv4) or `::*` \
             (all IPv6). One that starts with `-` is skipped if the machine lacks it.",
        ),
        Setting::new("unixsocket", |c| &mut c.unixsocket, optional_path())
            .immutable()
            .help("Unix socket to listen on."),
        Setting::new("unixsocketperm", |c| &mut c.unixsocketperm, file_mode())
            .immutable()
            .help("Permissions of the Unix socket, in octal. 0 leaves them to the umask."),
        Setting::new("tcp-backlog", |c| &mut c.tcp_backlog, integer(0, INT_MAX))
            .immutable()
            .help("Connections that may wait to be accepted."),
    ]
}

fn threads() -> Vec<Setting> {
    vec![
        Setting::new("io-backend", |c| &mut c.io_backend, io_backend())
            .immutable()
            .help("How sockets are driven. `auto` falls back from io_uring to epoll."),
        Setting::new("net-cores", |c| &mut c.net_cores, auto_or(128)).immutable().help(
            "Network threads, up to 128. With 0 the worker does its own I/O, which is \
             what `auto` picks on one or two CPUs.",
        ),
        Setting::new("worker-cpu", |c| &mut c.worker_cpu, auto_or(MAX_CPU)).immutable().help(
            "CPU for the worker thread. `auto` pins it only when the process is \
             confined to some of the machine's CPUs.",
        ),
        Setting::new("net-cpus", |c| &mut c.net_cpus, cpu_list())
            .immutable()
            .help("CPUs for the network threads, like `2,3` or `2-5,8`."),
        Setting::new("busy-poll-us", |c| &mut c.busy_poll_us, auto_or(1_000_000))
            .immutable()
            .help("Microseconds that an idle thread spins before it sleeps, up to a second."),
        Setting::new("napi-busy-poll-us", |c| &mut c.napi_busy_poll_us, integer(0, 10_000))
            .immutable()
            .help(
                "Microseconds that an idle network loop polls the device's receive queues before \
                 it sleeps, up to 10000. It takes io_uring and Linux 6.9.",
            ),
    ]
}

fn access() -> Vec<Setting> {
    vec![
        Setting::new("protected-mode", |c| &mut c.protected_mode, yes_no()).help(
            "While the default user has no password, serve only loopback and Unix socket clients.",
        ),
        Setting::new("requirepass", |c| &mut c.requirepass, verbatim("PASSWORD"))
            .help("The default user's password, which clients give to AUTH. Empty for none."),
        Setting::new("enable-debug-command", |c| &mut c.enable_debug_command, permission())
            .immutable()
            .help("Who may run DEBUG. `local` is loopback and Unix socket clients."),
        Setting::new("enable-protected-configs", |c| &mut c.enable_protected_configs, permission())
            .immutable()
            .help("Who may change protected settings, such as `dir`, with CONFIG SET."),
    ]
}

fn clients() -> Vec<Setting> {
    vec![
        Setting::new("maxclients", |c| &mut c.maxclients, integer(1, u32::MAX.into()))
            .help("Most clients connected at once."),
        Setting::new("timeout", |c| &mut c.timeout, integer(0, INT_MAX))
            .help("Seconds after which an idle client is dropped. 0 for never."),
        Setting::new("tcp-keepalive", |c| &mut c.tcp_keepalive, integer(0, INT_MAX))
            .help("Seconds of silence before TCP keepalive probes start. 0 for none."),
        Setting::new(
            "tracking-table-max-keys",
            |c| &mut c.tracking_table_max_keys,
            integer(0, i64::MAX),
        )
        .help(
            "Most keys remembered for CLIENT TRACKING. Past it, some are invalidated. 0 for no \
             limit.",
        ),
        Setting::new("proto-max-bulk-len", |c| &mut c.proto_max_bulk_len, memory(MIB))
            .help("Longest argument or string value. At least 1mb."),
        Setting::new(
            "client-query-buffer-limit",
            |c| &mut c.client_query_buffer_limit,
            memory(MIB),
        )
        .help("Most unprocessed input from one client. At least 1mb."),
        Setting::new(
            "client-output-buffer-limit",
            |c| &mut c.client_output_buffer_limit,
            output_limits(),
        )
        .many_words()
        .help(
            "Drops a client of CLASS (`normal`, `replica` or `pubsub`) whose unread replies \
             reach HARD bytes, or stay above SOFT for SECONDS. 0 is no limit.",
        ),
    ]
}

fn general() -> Vec<Setting> {
    vec![
        Setting::new("databases", |c| &mut c.databases, integer(1, 16_384))
            .immutable()
            .help("Number of databases, up to 16384."),
        Setting::new("dir", |c| &mut c.dir, directory())
            .protected()
            .help("Working directory. It must exist."),
        Setting::new("hz", |c| &mut c.hz, clamped(1, 500))
            .help("Rounds of housekeeping a second, kept between 1 and 500."),
        Setting::new(
            "slowlog-log-slower-than",
            |c| &mut c.slowlog_log_slower_than,
            integer(-1, i64::MAX),
        )
        .aliases(&["commandlog-execution-slower-than"])
        .help("Microseconds from which a command goes into SLOWLOG. -1 for never."),
        Setting::new("slowlog-max-len", |c| &mut c.slowlog_max_len, integer(0, i64::MAX))
            .aliases(&["commandlog-slow-execution-max-len"])
            .help("Most entries in SLOWLOG."),
        Setting::new("notify-keyspace-events", |c| &mut c.notify_keyspace_events, event_classes())
            .help(
                "Keyspace notifications to publish: channels `K` and `E`, events `g$lshzxetd` \
                 (`A` for all of these), `m` and `n`.",
            ),
    ]
}

fn scripts() -> Vec<Setting> {
    vec![
        Setting::new("busy-reply-threshold", |c| &mut c.busy_reply_threshold, integer(0, i64::MAX))
            .aliases(&["lua-time-limit"])
            .help(
                "Milliseconds after which a script lets others get BUSY or kill it. 0 for never.",
            ),
        Setting::new("lua-memory-limit", |c| &mut c.lua_memory_limit, memory(MIB))
            .help("Most memory for all scripts, and as much again for functions. At least 1mb."),
    ]
}

fn small_collections() -> Vec<Setting> {
    let count = |name, field| Setting::new::<usize>(name, field, integer(0, i64::MAX));
    let size = |name, field| Setting::new(name, field, memory(0));
    let any_int = integer(i32::MIN.into(), INT_MAX);
    vec![
        count("hash-max-listpack-entries", |c| &mut c.hash_max_listpack_entries)
            .aliases(&["hash-max-ziplist-entries"])
            .help("Most fields in a packed hash."),
        size("hash-max-listpack-value", |c| &mut c.hash_max_listpack_value)
            .aliases(&["hash-max-ziplist-value"])
            .help("Longest field or value in a packed hash."),
        Setting::new("list-max-listpack-size", |c| &mut c.list_max_listpack_size, any_int)
            .aliases(&["list-max-ziplist-size"])
            .help("Most elements in a packed list, or -1 for 4 KiB. None is packed past 8 KiB."),
        count("set-max-intset-entries", |c| &mut c.set_max_intset_entries)
            .help("Most members in a packed set of integers."),
        count("set-max-listpack-entries", |c| &mut c.set_max_listpack_entries)
            .help("Most members in any other packed set."),
        count("set-max-listpack-value", |c| &mut c.set_max_listpack_value)
            .help("Longest member in a packed set."),
        count("zset-max-listpack-entries", |c| &mut c.zset_max_listpack_entries)
            .aliases(&["zset-max-ziplist-entries"])
            .help("Most members in a packed sorted set."),
        size("zset-max-listpack-value", |c| &mut c.zset_max_listpack_value)
            .aliases(&["zset-max-ziplist-value"])
            .help("Longest member in a packed sorted set."),
        size("stream-node-max-bytes", |c| &mut c.stream_node_max_bytes)
            .help("Most bytes in a block of a stream. 0, or anything above 65535, means 65535."),
        count("stream-node-max-entries", |c| &mut c.stream_node_max_entries)
            .help("Most entries in a block of a stream. 0, or anything above 512, means 512."),
        size("hll-sparse-max-bytes", |c| &mut c.hll_sparse_max_bytes)
            .help("Largest HyperLogLog in the sparse form. A dense one takes 12 KB."),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::Config;
    use super::*;

    #[test]
    fn names_are_unique_and_lowercase_and_have_help() {
        let mut seen = HashSet::new();
        for (name, setting) in names() {
            assert!(seen.insert(name), "{name}");
            assert_eq!(name, name.to_ascii_lowercase());
            assert!(setting.help.ends_with('.'), "{name}");
        }
    }

    #[test]
    fn every_setting_reads_back_what_it_prints() {
        let mut config = Config { dir: "/".into(), ..Config::default() };
        for setting in settings() {
            let text = setting.get(&mut config);
            setting.set(&mut config, &text).expect(setting.name);
            assert_eq!(setting.get(&mut config), text, "{}", setting.name);
        }
    }
}
