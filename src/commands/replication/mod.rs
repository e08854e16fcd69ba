//! Replication: choosing a role, the commands that replicas send, and waiting for copies.

mod role;
mod sync;
mod wait;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "server",
    categories: Categories::empty(),
    commands: &[role::COMMANDS, sync::COMMANDS],
};

pub use wait::FAMILY as WAITING;
