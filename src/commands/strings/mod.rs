//! Strings.

mod get;
mod set;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "string",
    categories: Categories::STRING,
    commands: &[get::COMMANDS, set::COMMANDS],
};
