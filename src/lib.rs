//! ringkv: a drop-in replacement for `redis-server`.
//!
//! The modules are listed in layer order: each imports only those above it.
//! `docs/architecture.md` tells how they fit together.

pub mod text;

pub mod sys;

pub mod config;

pub mod resp;

pub mod types;

pub mod link;

pub mod net;

pub mod keyspace;

pub mod persist;

pub mod replication;

pub mod engine;

pub mod script;

pub mod commands;

pub mod metrics;

pub mod server;

pub mod doctor;

/// The version that ringkv gives for Redis. Clients choose features by it.
pub const REDIS_VERSION: &str = "7.4.0";
