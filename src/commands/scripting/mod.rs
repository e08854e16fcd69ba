//! Lua scripts and functions. The machinery is in [`crate::script`].

mod function;
mod run;
mod script;

use super::prelude::*;

pub const FAMILY: Family = Family {
    name: "scripting",
    categories: Categories::SCRIPTING,
    commands: &[run::COMMANDS, script::COMMANDS, function::COMMANDS],
};

const NOT_BUSY: Error = Error::fixed("NOTBUSY No scripts in execution right now.");
const UNKILLABLE: Error = Error::fixed(
    "UNKILLABLE Sorry the script already executed write commands against the dataset. You can \
     either wait the script termination or kill the server in a hard way using the SHUTDOWN \
     NOSAVE command.",
);

/// Whether the arguments of a FLUSH subcommand are in order. Both modes do the same.
fn is_flush_mode(args: Args<'_>) -> bool {
    args.len() == 2 || args.len() == 3 && matches!(&*args.word(2), b"sync" | b"async")
}

/// SCRIPT KILL, or FUNCTION KILL. Each stops only its own kind.
fn kill(cx: &mut Call<'_>, function: bool) -> Result<()> {
    let run = cx.server.long_run.as_mut().ok_or(NOT_BUSY)?;
    if run.has_written {
        return Err(UNKILLABLE);
    }
    if run.is_function != function {
        return Err(run.refusal.clone());
    }
    run.killed = true;
    cx.reply.ok();
    Ok(())
}
