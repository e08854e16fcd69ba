//! Tests that drive the real binary through sockets. Each runs on both backends, with and without
//! network cores.

mod harness;

mod acl;
mod administration;
mod bitmaps;
mod blocking;
mod cases;
mod codecs;
mod command_reference;
mod configuration;
mod connection;
mod dump;
mod geo;
mod hashes;
mod hyperloglog;
mod keys;
mod lists;
mod logged;
mod memory;
mod migrate;
mod monitoring;
mod observers;
mod pause;
mod persistence;
mod process;
mod protocol;
mod pubsub;
mod recipes;
mod replication;
mod rude;
mod scripting;
mod sets;
mod sockets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod tls;
mod tracking;
mod transactions;
