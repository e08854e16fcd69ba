//! HyperLogLog: estimates of how many distinct elements a counter has seen.

mod count;
mod debug;

use super::prelude::*;
use crate::types::hyperloglog::Invalid;

pub const FAMILY: Family = Family {
    name: "hyperloglog",
    categories: Categories::HYPERLOGLOG,
    commands: &[count::COMMANDS, debug::COMMANDS],
};

const NOT_A_COUNTER: Error = Error::fixed("WRONGTYPE Key is not a valid HyperLogLog string value.");
const CORRUPT: Error = Error::fixed("INVALIDOBJ Corrupted HLL object detected");

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        match invalid {
            Invalid::NotACounter => NOT_A_COUNTER,
            Invalid::Corrupt => CORRUPT,
        }
    }
}
