//! Commands about the server as a whole: its settings, its statistics and its command table.

mod acl;
mod command;
mod config;
mod control;
mod info;
mod latency;
mod lolwut;
mod memory;
mod modules;
mod observe;
mod persistence;
mod topology;

use super::prelude::*;
pub use crate::REDIS_VERSION;

const ADMINISTRATIVE: Flags = ADMIN | NO_SCRIPT | LOADING | STALE;

pub const FAMILY: Family = Family {
    name: "server",
    categories: Categories::empty(),
    commands: &[
        acl::COMMANDS,
        command::COMMANDS,
        config::COMMANDS,
        control::COMMANDS,
        info::COMMANDS,
        latency::COMMANDS,
        memory::COMMANDS,
        lolwut::COMMANDS,
        modules::COMMANDS,
        observe::COMMANDS,
        persistence::COMMANDS,
        topology::COMMANDS,
    ],
};
