//! FUNCTION: the libraries of functions.

use super::is_flush_mode;
use crate::commands::help::HELP;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[FUNCTION];

const FLUSH_MODE: Error = Error::fixed("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");

const FUNCTION: Command =
    Command::container("function", &[FLUSH, HELP]).summary("Manages libraries of Lua functions.");

const FLUSH: Command = Command::new("flush", -2, flush)
    .flags(WRITE | NO_SCRIPT)
    .usage("[ASYNC | SYNC]")
    .summary("Deletes all libraries.");

fn flush(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if !is_flush_mode(args) {
        return Err(FLUSH_MODE);
    }
    cx.db.edit_libraries(Vec::clear);
    cx.reply.ok();
    Ok(())
}
