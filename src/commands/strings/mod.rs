//! Strings.

mod counters;
mod expiry;
mod get;
mod lcs;
mod mset;
pub(super) mod range;
mod set;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "string",
    categories: Categories::STRING,
    commands: &[
        get::COMMANDS,
        set::COMMANDS,
        mset::COMMANDS,
        range::COMMANDS,
        counters::COMMANDS,
        lcs::COMMANDS,
    ],
};
