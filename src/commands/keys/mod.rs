//! Commands for keys of any type, and for the databases that hold them.

mod databases;
mod dump;
mod expire;
mod find;
mod migrate;
mod object;
mod presence;
mod relocate;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "generic",
    categories: Categories::KEYSPACE,
    commands: &[
        presence::COMMANDS,
        relocate::COMMANDS,
        expire::COMMANDS,
        find::COMMANDS,
        object::COMMANDS,
        dump::COMMANDS,
        migrate::COMMANDS,
    ],
};

pub const DATABASES: Family =
    Family { name: "server", categories: Categories::KEYSPACE, commands: &[databases::COMMANDS] };

pub const SELECTION: Family = Family {
    name: "connection",
    categories: Categories::CONNECTION,
    commands: &[&[databases::SELECT]],
};
