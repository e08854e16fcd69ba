//! MODULE. There are none, but tools ask which are loaded.

use crate::commands::help::HELP;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[MODULE];

const NO_MODULES: Error = Error::fixed("ERR ringkv does not support modules");

const MODULE: Command = Command::container("module", &[LIST, LOAD, LOADEX, UNLOAD, HELP])
    .summary("Shows that there are no modules.");

const LIST: Command =
    Command::new("list", 2, list).flags(ADMIN | NO_SCRIPT).summary("Returns an empty list.");

fn list(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.array(0);
    Ok(())
}

const LOAD: Command = refused("load", -3).usage("path [arg [arg ...]]");
const LOADEX: Command = Command { name: "loadex", ..LOAD };
const UNLOAD: Command = refused("unload", 3).usage("name");

const fn refused(name: &'static str, arity: i32) -> Command {
    Command::new(name, arity, |_, _| Err(NO_MODULES))
        .flags(LIST.flags)
        .summary("Fails, as there are no modules.")
}
