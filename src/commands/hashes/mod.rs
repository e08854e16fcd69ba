//! Hashes, and the deadlines of their fields.

mod access;
mod expiry;
mod increment;
mod logged;
mod options;
mod read;
mod whole;
mod write;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "hash",
    categories: Categories::HASH,
    commands: &[
        read::COMMANDS,
        whole::COMMANDS,
        write::COMMANDS,
        increment::COMMANDS,
        expiry::COMMANDS,
    ],
};
