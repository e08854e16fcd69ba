//! Keeping the data on disk.

pub mod rdb;
