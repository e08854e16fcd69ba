//! Settings of Redis and Valkey that ringkv knows so that their files load.
//!
//! Most tune internals that ringkv lacks. Where ignoring a value would break a promise to the
//! operator, only the value that describes ringkv is taken.

use super::format::{Format, INT_MAX, integer, memory, verbatim, yes_no};
use super::setting::Setting;

/// A default, whose type is that of the setting.
#[derive(Clone, Copy)]
enum Preset {
    Switch(bool),
    Number(i64),
    Size(usize),
    Text(&'static str),
    Words(&'static str),
}
use Preset::{Number, Size, Switch, Text, Words};

/// A setting's names, the usual one first, and its default.
type Row = (&'static [&'static str], Preset);

/// Why a group of settings has no effect, and its rows.
const IGNORED: &[(&str, &[Row])] = &[
    (
        "Big values are always freed in the background.",
        &[
            (&["lazyfree-lazy-eviction"], Switch(false)),
            (&["lazyfree-lazy-expire"], Switch(false)),
            (&["lazyfree-lazy-server-del"], Switch(false)),
            (&["lazyfree-lazy-user-del"], Switch(false)),
            (&["lazyfree-lazy-user-flush"], Switch(false)),
        ],
    ),
    ("Tables always resize in small steps.", &[(&["activerehashing"], Switch(true))]),
    ("`hz` does not depend on the number of clients.", &[(&["dynamic-hz"], Switch(true))]),
    (
        "Use `net-cores`.",
        &[(&["io-threads"], Number(1)), (&["io-threads-do-reads"], Switch(false))],
    ),
    ("Use `worker-cpu` and `net-cpus`.", &[(&["server-cpulist", "server_cpulist"], Text(""))]),
    (
        "Background work takes the allowed CPUs that no serving thread is pinned to.",
        &[
            (&["bio-cpulist", "bio_cpulist"], Text("")),
            (&["aof-rewrite-cpulist", "aof_rewrite_cpulist"], Text("")),
            (&["bgsave-cpulist", "bgsave_cpulist"], Text("")),
        ],
    ),
    (
        "Keys are always prefetched in batches.",
        &[(&["lookahead"], Number(16)), (&["prefetch-batch-max-size"], Number(16))],
    ),
    (
        "Connections are accepted as they come.",
        &[
            (&["max-new-connections-per-cycle"], Number(10)),
            (&["max-new-tls-connections-per-cycle"], Number(1)),
        ],
    ),
    (
        "Connections use plain TCP.",
        &[(&["mptcp"], Switch(false)), (&["repl-mptcp"], Switch(false))],
    ),
    (
        "A replica gets its snapshot and the writes after it on one connection.",
        &[
            (&["dual-channel-replication-enabled"], Switch(false)),
            (&["replica-full-sync-buffer-limit"], Size(0)),
        ],
    ),
    (
        "Defragmentation runs in slices of a fixed length.",
        &[(&["active-defrag-cycle-us"], Number(500))],
    ),
    ("Data is kept on huge pages wherever the kernel allows.", &[(&["disable-thp"], Switch(true))]),
    ("A thread of ringkv's own returns memory.", &[(&["jemalloc-bg-thread"], Switch(true))]),
    (
        "Use systemd's `OOMScoreAdjust`, or `choom`.",
        &[(&["oom-score-adj"], Text("no")), (&["oom-score-adj-values"], Words("0 200 800"))],
    ),
    (
        "The process keeps its command line.",
        &[
            (&["set-proc-title"], Switch(true)),
            (&["proc-title-template"], Text("{title} {listen-addr} {server-mode}")),
        ],
    ),
    (
        "The log has one format.",
        &[
            (&["always-show-logo"], Switch(false)),
            (&["log-format"], Text("legacy")),
            (&["log-timestamp-format"], Text("legacy")),
        ],
    ),
    (
        "A crash logs its place and message, and no memory.",
        &[
            (&["crash-log-enabled"], Switch(true)),
            (&["crash-memcheck-enabled"], Switch(true)),
            (&["hide-user-data-from-log"], Switch(false)),
        ],
    ),
    ("No check of the host stops a start.", &[(&["ignore-warnings"], Words(""))]),
    ("Text is always ordered by its bytes.", &[(&["locale-collate"], Text(""))]),
    (
        "Snapshots and RESTORE payloads are always checked in full.",
        &[(&["sanitize-dump-payload"], Text("no")), (&["rdb-version-check"], Text("strict"))],
    ),
    ("The log holds no timestamps.", &[(&["aof-timestamp-enabled"], Switch(false))]),
    ("A damaged log stops the start.", &[(&["aof-load-corrupt-tail-max-size"], Size(0))]),
    ("There are no modules.", &[(&["enable-module-command"], Text("no"))]),
    ("The server always answers as Redis.", &[(&["extended-redis-compatibility"], Switch(false))]),
    ("Hashing is always keyed at random.", &[(&["hash-seed"], Text(""))]),
    (
        "It tunes a feature that Redis 7.4 and ringkv lack.",
        &[
            (&["array-slice-size"], Number(4096)),
            (&["array-sparse-kmax"], Number(10)),
            (&["array-sparse-kmin"], Number(5)),
            (&["key-memory-histograms"], Switch(false)),
            (&["slowlog-entry-max-argc"], Number(32)),
            (&["slowlog-entry-max-string-len"], Size(128)),
            (&["stream-idmp-duration"], Number(100)),
            (&["stream-idmp-maxsize"], Number(100)),
            (&["vset-force-single-threaded-execution"], Switch(false)),
            (&["availability-zone"], Text("")),
            (&["commandlog-request-larger-than"], Number(1 << 20)),
            (&["commandlog-reply-larger-than"], Number(1 << 20)),
            (&["commandlog-large-request-max-len"], Number(128)),
            (&["commandlog-large-reply-max-len"], Number(128)),
            (&["rdma-bind"], Words("")),
            (&["rdma-completion-vector"], Number(-1)),
            (&["rdma-rx-size"], Number(1 << 20)),
        ],
    ),
    ("There is no cluster mode.", CLUSTER),
];

const CLUSTER: &[Row] = &[
    (&["cluster-allow-pubsubshard-when-down"], Switch(true)),
    (&["cluster-allow-reads-when-down"], Switch(false)),
    (&["cluster-allow-replica-migration"], Switch(true)),
    (&["cluster-announce-bus-port"], Number(0)),
    (&["cluster-announce-client-ipv4"], Text("")),
    (&["cluster-announce-client-ipv6"], Text("")),
    (&["cluster-announce-client-port"], Number(0)),
    (&["cluster-announce-client-tls-port"], Number(0)),
    (&["cluster-announce-hostname"], Text("")),
    (&["cluster-announce-human-nodename"], Text("")),
    (&["cluster-announce-ip"], Text("")),
    (&["cluster-announce-port"], Number(0)),
    (&["cluster-announce-tls-port"], Number(0)),
    (&["cluster-blacklist-ttl"], Number(60)),
    (&["cluster-compatibility-sample-ratio"], Number(0)),
    (&["cluster-config-file"], Text("nodes.conf")),
    (&["cluster-config-save-behavior"], Text("sync")),
    (&["cluster-databases"], Number(1)),
    (&["cluster-link-sendbuf-limit"], Size(0)),
    (&["cluster-manual-failover-timeout"], Number(5000)),
    (&["cluster-migration-barrier"], Number(1)),
    (&["cluster-node-timeout"], Number(15_000)),
    (&["cluster-port"], Number(0)),
    (&["cluster-preferred-endpoint-type"], Text("ip")),
    (&["cluster-replica-no-failover", "cluster-slave-no-failover"], Switch(false)),
    (&["cluster-replica-validity-factor", "cluster-slave-validity-factor"], Number(10)),
    (&["cluster-require-full-coverage"], Switch(true)),
    (&["cluster-slot-migration-handoff-max-lag-bytes"], Size(1 << 20)),
    (&["cluster-slot-migration-log-max-len"], Number(1000)),
    (&["cluster-slot-migration-write-pause-timeout"], Number(10_000)),
    (&["cluster-slot-stats-enabled"], Words("no")),
    (&["slot-migration-max-failover-repl-bytes"], Text("0")),
];

pub(super) fn ignored() -> Vec<Setting> {
    let setting = |why, &(names, preset): &Row| {
        let text =
            |default: &str| Setting::without_effect(names[0], default.into(), verbatim("TEXT"));
        let setting = match preset {
            Switch(default) => Setting::without_effect(names[0], default, yes_no()),
            Number(default) => Setting::without_effect(names[0], default, integer(-1, i64::MAX)),
            Size(default) => Setting::without_effect(names[0], default, memory(0)),
            Text(default) => text(default),
            Words(default) => text(default).many_words(),
        };
        setting.aliases(&names[1..]).help(why)
    };
    let compression = Setting::without_effect("list-compress-depth", 0, integer(0, INT_MAX));
    let rows =
        IGNORED.iter().flat_map(|&(why, rows)| rows.iter().map(move |row| setting(why, row)));
    [compression.help("Lists are not compressed.")].into_iter().chain(rows).collect()
}

/// Each name, the one value that it may have, and why.
const FIXED: &[(&str, &str, &str)] = &[
    ("bind-source-addr", "", "The routing table chooses the address of outgoing connections."),
    ("cluster-enabled", "no", "There is no cluster mode."),
    ("import-mode", "no", "Keys always expire on time."),
    ("rdma-port", "0", "There is no RDMA transport."),
    ("socket-mark-id", "0", "Sockets are not marked; match them by cgroup or user."),
    ("tls-auth-clients-user", "off", "A certificate does not log its client in as a user."),
    ("tls-auto-reload-interval", "0", "To load a renewed certificate, CONFIG SET `tls-cert-file`."),
    ("unixsocketgroup", "", "Put the socket in a set-group-ID directory of that group."),
];

pub(super) fn fixed() -> Vec<Setting> {
    let setting = |&(name, only, why): &(_, &'static str, _)| {
        let hint = crate::text::quote_word(only.as_bytes());
        let refusal = format!("only {hint} is supported. {why}");
        let parse = move |text: &[u8], _: &()| {
            text.eq_ignore_ascii_case(only.as_bytes()).then_some(()).ok_or(refusal.clone())
        };
        Setting::without_effect(name, (), Format::new(hint, parse, move |()| only))
            .immutable()
            .help(why)
    };
    FIXED.iter().map(setting).collect()
}
