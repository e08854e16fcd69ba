//! Commands about connections: greeting, authentication and the CLIENT subcommands.

mod client;
mod client_kill;
mod client_list;
mod handshake;
mod pause;
mod tracking;

pub use client_list::describe_client;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "connection",
    categories: Categories::CONNECTION,
    commands: &[handshake::COMMANDS, client::COMMANDS],
};
