//! SCRIPT: the cache of scripts.

use super::is_flush_mode;
use crate::commands::help::HELP;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[SCRIPT];

const FLUSH_MODE: Error = Error::fixed("ERR SCRIPT FLUSH only support SYNC|ASYNC option");

const SCRIPT: Command =
    Command::container("script", &[FLUSH, HELP]).summary("Manages the cache of Lua scripts.");

const FLUSH: Command = Command::new("flush", -2, flush)
    .flags(NO_SCRIPT)
    .usage("[ASYNC | SYNC]")
    .summary("Forgets all scripts.");

fn flush(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if !is_flush_mode(args) {
        return Err(FLUSH_MODE);
    }
    cx.server.scripting.take();
    cx.reply.ok();
    Ok(())
}
