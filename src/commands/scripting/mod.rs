//! Lua scripts and functions. The machinery is in [`crate::script`].

mod function;
mod script;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "scripting",
    categories: Categories::SCRIPTING,
    commands: &[script::COMMANDS, function::COMMANDS],
};

/// Whether the arguments of a FLUSH subcommand are in order. Both modes do the same.
fn is_flush_mode(args: Args<'_>) -> bool {
    args.len() == 2 || args.len() == 3 && matches!(&*args.word(2), b"sync" | b"async")
}
