//! Command flags. They are plain bits so that `|` works in a constant.

pub type Flags = u32;

pub const WRITE: Flags = 1;
pub const READ_ONLY: Flags = 1 << 1;
/// May use more memory.
pub const DENY_OOM: Flags = 1 << 2;
pub const ADMIN: Flags = 1 << 3;
pub const PUBSUB: Flags = 1 << 4;
pub const NO_SCRIPT: Flags = 1 << 5;
pub const BLOCKING: Flags = 1 << 6;
/// Allowed while data is loading.
pub const LOADING: Flags = 1 << 7;
/// Allowed on a replica with stale data.
pub const STALE: Flags = 1 << 8;
pub const SKIP_MONITOR: Flags = 1 << 9;
pub const SKIP_SLOWLOG: Flags = 1 << 10;
pub const FAST: Flags = 1 << 11;
/// Allowed before AUTH.
pub const NO_AUTH: Flags = 1 << 12;
pub const NO_MULTI: Flags = 1 << 13;
/// Allowed while a script runs long.
pub const ALLOW_BUSY: Flags = 1 << 14;
/// Runs at once inside MULTI, rather than being queued.
pub const NOT_QUEUED: Flags = 1 << 15;
/// Allowed on a RESP2 connection that has subscriptions.
pub const WHILE_SUBSCRIBED: Flags = 1 << 16;
/// Refused unless `enable-debug-command` allows it.
pub const PROTECTED: Flags = 1 << 17;
/// Not a write itself, but may add to the stream of writes.
pub const MAY_REPLICATE: Flags = 1 << 18;
/// Runs a script that may write, so it waits for eviction and for the log as a write does.
pub const MAY_WRITE: Flags = 1 << 19;
/// A request may name no key at all.
pub const NO_MANDATORY_KEYS: Flags = 1 << 20;
