//! The RDB format of Redis and Valkey: whole snapshots, and the single values of DUMP and RESTORE.
//!
//! Reading takes Redis's versions 1 to 14 and Valkey's 80, in every encoding. Writing gives version
//! 11, which both load, or 12 when a hash field has a deadline.
//!
//! Input is never trusted. What cannot be held is refused rather than skipped, and memory grows
//! with the bytes that have arrived, not with the lengths they announce.

mod elements;
mod error;
mod format;
mod input;
mod legacy;
mod listpack;
mod lzf;
mod output;
mod payload;
mod reader;
mod values;
mod writer;

pub use error::{Cause, ReadError};
pub use format::Version;
pub use payload::{RestoreError, dump, dump_libraries, restore, restore_libraries};
pub use reader::{Loaded, ReadOptions, read};
pub use writer::{Aux, Snapshot, write};

/// The name of the fact that marks a snapshot as a place in a replication stream.
pub const STREAM_ID: &str = "repl-id";
