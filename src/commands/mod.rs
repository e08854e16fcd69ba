//! The commands, one file or folder for each family. A command is a constant beside its handler,
//! listed in its file's `COMMANDS`.

mod bitmaps;
mod connection;
mod deadline;
mod geo;
mod hashes;
mod help;
mod hyperloglog;
mod keys;
mod lists;
mod logged;
mod pop;
mod pubsub;
mod repeats;
mod replication;
mod sampling;
mod scan;
mod scripting;
mod server;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod transactions;

pub use connection::describe_client;

use crate::engine::Family;

pub const FAMILIES: &[Family] = &[
    keys::FAMILY,
    keys::DATABASES,
    keys::SELECTION,
    strings::FAMILY,
    lists::FAMILY,
    bitmaps::FAMILY,
    hashes::FAMILY,
    sets::FAMILY,
    sort::FAMILY,
    sorted_sets::FAMILY,
    streams::FAMILY,
    hyperloglog::FAMILY,
    geo::FAMILY,
    pubsub::FAMILY,
    transactions::FAMILY,
    scripting::FAMILY,
    connection::FAMILY,
    server::FAMILY,
    replication::FAMILY,
    replication::WAITING,
];

/// What nearly every command needs.
mod prelude {
    pub use crate::engine::flags::*;
    pub use crate::engine::{Access, Args, Call, Categories, Command, Error, Family, Keys, Result};
    pub use crate::keyspace::Event;
    pub use crate::types::Value;
}
