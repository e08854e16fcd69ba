//! ringkv: a drop-in replacement for `redis-server`.

pub mod text;
