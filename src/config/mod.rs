//! The server's settings.
//!
//! One table (`table.rs`) serves the file, the flags, CONFIG GET and SET, `--help` and
//! docs/configuration.md. A new setting is a field here, with its default, and a row there.
//! A `Config` is only data: acting on a changed value is the server's job.

mod command_line;
mod compatibility;
#[cfg(test)]
mod docs;
mod events;
mod eviction;
mod file;
mod format;
mod monitoring;
mod persistence;
mod process;
mod renames;
mod replication;
mod rewrite;
mod runtime;
mod setting;
mod table;
mod tls;
mod users;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use smart_default::SmartDefault;

pub use command_line::{StartError, server_command};
pub use events::EventClasses;
pub use eviction::{ClientsLimit, EvictionPolicy, Victim};
pub use persistence::{AppendFsync, SavePoint};
pub use process::{ShutdownOptions, Supervision};
pub use renames::Rename;
pub use replication::{Address, Replication};
pub use rewrite::RewriteError;
pub use runtime::SetError;
pub use tls::{ClientCertificates, Tls};
pub use users::{Roster, UserLine};
pub use values::{
    BindAddress, IoBackend, LogLevel, OutputLimit, OutputLimits, Permission, read_cpu_list,
};

const MIB: usize = 1 << 20;

/// Every setting's value. A setting is named like its field, with dashes, and is described in
/// docs/configuration.md.
#[derive(Clone, Debug, PartialEq, SmartDefault)]
pub struct Config {
    /// Zero turns TCP off.
    #[default(6379)]
    pub port: u16,
    #[default(BindAddress::EVERYWHERE.to_vec())]
    pub bind: Vec<BindAddress>,
    pub unixsocket: Option<PathBuf>,
    /// Zero leaves the socket's mode to the umask.
    pub unixsocketperm: u32,
    #[default(511)]
    pub tcp_backlog: u32,
    #[default(300)]
    pub tcp_keepalive: u32,
    pub tls: Tls,

    pub timeout: u32,
    #[default(10_000)]
    pub maxclients: usize,
    #[default(512 * MIB)]
    pub proto_max_bulk_len: usize,
    #[default(1024 * MIB)]
    pub client_query_buffer_limit: usize,
    pub client_output_buffer_limit: OutputLimits,

    #[default(true)]
    pub protected_mode: bool,
    /// Empty when there is no password.
    pub requirepass: Vec<u8>,
    pub enable_debug_command: Permission,
    pub enable_protected_configs: Permission,
    pub aclfile: Option<PathBuf>,
    /// Whether it is `allchannels`.
    pub acl_pubsub_default: bool,
    #[default(128)]
    pub acllog_max_len: usize,
    /// The `user` directives as they were at start. Not a setting.
    pub users: Vec<UserLine>,

    pub io_backend: IoBackend,
    /// `None` is `auto`.
    pub net_cores: Option<usize>,
    /// `None` is `auto`.
    pub worker_cpu: Option<usize>,
    /// Empty is `auto`. No CPU is listed twice.
    pub net_cpus: Vec<usize>,
    /// `None` is `auto`.
    pub busy_poll_us: Option<u32>,
    /// Zero is off.
    pub napi_busy_poll_us: u32,

    #[default(16)]
    pub databases: usize,
    /// Absolute once set. The server makes it the working directory.
    #[default(".")]
    pub dir: PathBuf,
    /// From 1 to 500.
    #[default(10)]
    pub hz: u32,
    pub notify_keyspace_events: EventClasses,
    /// In microseconds. Negative turns the slow log off.
    #[default(10_000)]
    pub slowlog_log_slower_than: i64,
    #[default(128)]
    pub slowlog_max_len: usize,
    /// Zero is no limit.
    #[default(1_000_000)]
    pub tracking_table_max_keys: usize,

    /// In milliseconds. Zero is never.
    #[default(5000)]
    pub busy_reply_threshold: u64,
    #[default(1024 * MIB)]
    pub lua_memory_limit: usize,

    pub daemonize: bool,
    pub supervised: Supervision,
    pub pidfile: Option<PathBuf>,
    pub loglevel: LogLevel,
    pub logfile: Option<PathBuf>,
    pub syslog_enabled: bool,
    #[default(b"redis".to_vec())]
    pub syslog_ident: Vec<u8>,
    #[default(libc::LOG_LOCAL0)]
    pub syslog_facility: i32,
    pub shutdown_on_sigterm: ShutdownOptions,
    pub shutdown_on_sigint: ShutdownOptions,

    #[default(SavePoint::DEFAULTS.to_vec())]
    pub save: Vec<SavePoint>,
    #[default("dump.rdb")]
    pub dbfilename: String,
    #[default(true)]
    pub rdbcompression: bool,
    #[default(true)]
    pub stop_writes_on_bgsave_error: bool,
    pub appendonly: bool,
    pub appendfsync: AppendFsync,
    #[default("appendonly.aof")]
    pub appendfilename: String,
    #[default("appendonlydir")]
    pub appenddirname: String,
    #[default(true)]
    pub aof_load_truncated: bool,
    /// Zero turns automatic rewrites off.
    #[default(100)]
    pub auto_aof_rewrite_percentage: u32,
    #[default(64 * MIB)]
    pub auto_aof_rewrite_min_size: usize,

    pub replication: Replication,

    /// Zero is no limit.
    pub maxmemory: usize,
    pub maxmemory_policy: EvictionPolicy,
    #[default(5)]
    pub maxmemory_samples: usize,
    #[default(10)]
    pub lfu_log_factor: u32,
    #[default(1)]
    pub lfu_decay_time: u32,
    #[default(1)]
    pub active_expire_effort: u32,
    pub maxmemory_clients: ClientsLimit,
    #[default(true)]
    pub activedefrag: bool,
    #[default(8 * MIB)]
    pub active_defrag_ignore_bytes: usize,
    #[default(10)]
    pub active_defrag_threshold_lower: usize,
    #[default(25)]
    pub active_defrag_cycle_max: u32,

    /// Zero turns the endpoint off.
    pub metrics_port: u16,
    #[default(true)]
    pub latency_tracking: bool,
    #[default(vec![50.0, 99.0, 99.9])]
    pub latency_tracking_info_percentiles: Vec<f64>,
    /// In milliseconds. Zero turns the monitor off.
    pub latency_monitor_threshold: u64,

    #[default(512)]
    pub hash_max_listpack_entries: usize,
    #[default(64)]
    pub hash_max_listpack_value: usize,
    #[default(-2)]
    pub list_max_listpack_size: i32,
    #[default(512)]
    pub set_max_intset_entries: usize,
    #[default(128)]
    pub set_max_listpack_entries: usize,
    #[default(64)]
    pub set_max_listpack_value: usize,
    #[default(128)]
    pub zset_max_listpack_entries: usize,
    #[default(64)]
    pub zset_max_listpack_value: usize,
    #[default(4096)]
    pub stream_node_max_bytes: usize,
    #[default(100)]
    pub stream_node_max_entries: usize,
    #[default(3000)]
    pub hll_sparse_max_bytes: usize,

    /// The `rename-command` directives, in order. CONFIG never shows them.
    pub renames: Vec<Rename>,
    /// What the settings that have no effect were set to, for CONFIG GET to give back.
    pub without_effect: BTreeMap<&'static str, Vec<u8>>,
    /// The absolute path of the file read at start. Not a setting.
    pub config_file: Option<PathBuf>,
    /// The directory from which the relative paths in that file were read. Not a setting.
    pub started_in: PathBuf,
}
