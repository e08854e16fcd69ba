//! ringkv: a drop-in replacement for `redis-server`.

pub mod config;
pub mod text;
