//! The parts of Redis's replication protocol that need no client and no keyspace of the worker's.
//! `engine::replication` puts them to work, and `docs/replication.md` says what they promise.

mod backlog;
mod handshake;
mod history;
mod link;
mod stream;
mod transfer;
mod wire;

pub use backlog::Backlog;
pub use history::History;
pub use link::{Link, News, Plan};
pub use stream::Batch;
pub use transfer::{Format, Transfer};

pub use crate::persist::{Id, Position};
