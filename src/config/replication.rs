//! The settings of replication.

use std::fmt;

use smart_default::SmartDefault;

use super::format::{
    Format, INT_MAX, Parsed, integer, memory, one_of, read_integer, verbatim, words, yes_no,
};
use super::setting::Setting;
use super::{Config, MIB, OutputLimit};

#[derive(Clone, Debug, PartialEq, SmartDefault)]
pub struct Replication {
    /// REPLICAOF changes it, so that CONFIG REWRITE records the server's present role.
    pub primary: Option<Address>,
    pub primary_user: Vec<u8>,
    pub primary_password: Vec<u8>,
    #[default(true)]
    pub read_only: bool,
    #[default(true)]
    pub serve_stale_data: bool,
    #[default(true)]
    pub ignore_maxmemory: bool,
    #[default(100)]
    pub priority: u32,
    #[default(true)]
    pub announced: bool,
    pub announce_ip: Vec<u8>,
    pub announce_port: u16,

    #[default(60)]
    pub timeout: u32,
    #[default(10)]
    pub ping_period: u32,
    #[default(10 * MIB)]
    pub backlog_size: usize,
    #[default(3600)]
    pub backlog_ttl: u32,
    pub sync_delay: u32,
    pub sync_max_replicas: usize,
    pub min_replicas_to_write: usize,
    #[default(10)]
    pub min_replicas_max_lag: u32,
    #[default(10)]
    pub shutdown_timeout: u32,
}

impl Config {
    /// It is never below the backlog's size, or a replica that resumes could be dropped at once.
    pub fn replica_output_limit(&self) -> OutputLimit {
        let limit = self.client_output_buffer_limit.replica;
        let raised =
            |size: usize| if size == 0 { 0 } else { size.max(self.replication.backlog_size) };
        OutputLimit { hard: raised(limit.hard), soft: raised(limit.soft), ..limit }
    }
}

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// A host name or an IP address. These end up in INFO and in rewritten files, so nothing else
    /// may pass for one.
    pub fn host(text: &[u8]) -> Option<String> {
        let fits = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._:%".contains(byte);
        let is_valid = (1..=255).contains(&text.len()) && text.iter().all(fits);
        is_valid.then(|| String::from_utf8_lossy(text).into_owned())
    }

    /// Reads `HOST PORT`, or `NO ONE` as `None`. A refusal is Redis's text for it.
    pub fn parse(host: &[u8], port: &[u8]) -> Parsed<Option<Self>> {
        if host.eq_ignore_ascii_case(b"no") && port.eq_ignore_ascii_case(b"one") {
            return Ok(None);
        }
        let port = read_integer(port, 0, 65_535).map_err(|_| "Invalid master port")?;
        Ok(Some(Self { host: Self::host(host).ok_or("Invalid master host")?, port }))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

fn primary() -> Format<Option<Address>> {
    let parse = |text: &[u8], _: &Option<Address>| match words(text)[..] {
        [] => Ok(None),
        [host, port] => Address::parse(host, port),
        _ => Err("wrong number of arguments".into()),
    };
    Format::new("HOST PORT", parse, |primary| {
        primary.as_ref().map_or(String::new(), |to| format!("{} {}", to.host, to.port))
    })
}

pub(super) fn settings() -> Vec<Setting> {
    [as_replica(), as_primary(), without_effect()].into_iter().flatten().collect()
}

fn as_replica() -> Vec<Setting> {
    let switch = |name, field| Setting::new(name, field, yes_no());
    vec![
        Setting::new("replicaof", |c| &mut c.replication.primary, primary())
            .aliases(&["slaveof"])
            .immutable()
            .many_words()
            .help("The primary to follow. REPLICAOF changes it."),
        Setting::new("masteruser", |c| &mut c.replication.primary_user, verbatim("USER"))
            .aliases(&["primaryuser"])
            .help("The user to be on the primary. Empty for the default one."),
        Setting::new("masterauth", |c| &mut c.replication.primary_password, verbatim("PASSWORD"))
            .aliases(&["primaryauth"])
            .help("The password to give the primary."),
        switch("replica-read-only", |c| &mut c.replication.read_only)
            .aliases(&["slave-read-only"])
            .help("Refuse clients' writes while a replica."),
        switch("replica-serve-stale-data", |c| &mut c.replication.serve_stale_data)
            .aliases(&["slave-serve-stale-data"])
            .help("Serve reads while the link to the primary is down."),
        switch("replica-ignore-maxmemory", |c| &mut c.replication.ignore_maxmemory)
            .aliases(&["slave-ignore-maxmemory"])
            .help("Leave eviction to the primary."),
        Setting::new("replica-priority", |c| &mut c.replication.priority, integer(0, INT_MAX))
            .aliases(&["slave-priority"])
            .help("Sentinel promotes the replica with the lowest. 0 for never."),
        switch("replica-announced", |c| &mut c.replication.announced)
            .help("Let Sentinel tell clients of this replica."),
        Setting::new("replica-announce-ip", |c| &mut c.replication.announce_ip, verbatim("HOST"))
            .aliases(&["slave-announce-ip"])
            .help(
                "The address that the primary lists for this replica. Empty for the one it sees.",
            ),
        Setting::new(
            "replica-announce-port",
            |c| &mut c.replication.announce_port,
            integer(0, 65_535),
        )
        .aliases(&["slave-announce-port"])
        .help("The port that the primary lists for this replica. 0 for the one listened on."),
    ]
}

fn as_primary() -> Vec<Setting> {
    let seconds = |name, field, least| Setting::new::<u32>(name, field, integer(least, INT_MAX));
    let count = |name, field| Setting::new::<usize>(name, field, integer(0, INT_MAX));
    vec![
        seconds("repl-timeout", |c| &mut c.replication.timeout, 1)
            .help("Seconds of silence after which either side gives up a link."),
        seconds("repl-ping-replica-period", |c| &mut c.replication.ping_period, 1)
            .aliases(&["repl-ping-slave-period"])
            .help("Seconds between pings to replicas."),
        Setting::new("repl-backlog-size", |c| &mut c.replication.backlog_size, memory(1))
            .help("Recent writes kept, so that a replica can resume without a full sync."),
        seconds("repl-backlog-ttl", |c| &mut c.replication.backlog_ttl, 0)
            .help("Seconds without replicas after which the backlog is freed. 0 for never."),
        seconds("repl-diskless-sync-delay", |c| &mut c.replication.sync_delay, 0)
            .help("Seconds that a full sync waits for more replicas to share it."),
        count("repl-diskless-sync-max-replicas", |c| &mut c.replication.sync_max_replicas).help(
            "With this many waiting, a full sync starts without that delay. 0 for no such number.",
        ),
        count("min-replicas-to-write", |c| &mut c.replication.min_replicas_to_write)
            .aliases(&["min-slaves-to-write"])
            .help("Refuse writes with fewer good replicas than this."),
        seconds("min-replicas-max-lag", |c| &mut c.replication.min_replicas_max_lag, 0)
            .aliases(&["min-slaves-max-lag"])
            .help("A replica is good if it was heard from within this many seconds."),
        seconds("shutdown-timeout", |c| &mut c.replication.shutdown_timeout, 0)
            .help("Seconds that a shutdown waits for replicas to catch up."),
    ]
}

fn without_effect() -> Vec<Setting> {
    let switch = |name, default, why| Setting::without_effect(name, default, yes_no()).help(why);
    let loads = one_of(&[
        ("disabled", 0),
        ("on-empty-db", 1),
        ("swapdb", 2),
        ("flushdb", 3),
        ("flush-before-load", 4),
    ]);
    let on_errors = one_of(&[("ignore", 0), ("panic", 1), ("panic-on-replicas", 2)]);
    vec![
        switch("repl-diskless-sync", true, "A full sync never touches the primary's disk."),
        Setting::without_effect("repl-diskless-load", 2, loads)
            .help("A replica always loads from the socket, beside its old data."),
        switch("repl-disable-tcp-nodelay", false, "Writes reach replicas in batches as it is."),
        switch("rdb-del-sync-files", false, "A full sync makes no file."),
        switch("replica-lazy-flush", false, "Old data is always freed in the background.")
            .aliases(&["slave-lazy-flush"]),
        switch(
            "replica-ignore-disk-write-errors",
            false,
            "A replica whose log fails follows until 256 MB of writes wait for it.",
        ),
        Setting::without_effect("propagation-error-behavior", 0, on_errors)
            .help("A read-only replica stops its link at a command that fails."),
    ]
}
