//! SCRIPT: the cache of scripts.

use super::{is_flush_mode, kill};
use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::script::{Cache, Scripting};

pub const COMMANDS: &[Command] = &[SCRIPT];

const FLUSH_MODE: Error = Error::fixed("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
const DEBUG_MODE: Error = Error::fixed("ERR Use SCRIPT DEBUG YES/SYNC/NO");
const NO_DEBUGGER: Error = Error::fixed("ERR ringkv has no Lua debugger");

const SCRIPT: Command = Command::container("script", &[LOAD, EXISTS, FLUSH, KILL, DEBUG, HELP])
    .summary("Manages the cache of Lua scripts.");

const LOAD: Command = Command::new("load", 3, load)
    .flags(NO_SCRIPT | STALE)
    .usage("script")
    .summary("Compiles a script, keeps it, and returns its SHA-1.");

fn load(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let script = Scripting::of(cx.server).cache().load(args.get(2), true, cx.server)?;
    cx.reply.bulk(&script.name);
    Ok(())
}

const EXISTS: Command = Command::new("exists", -3, exists)
    .flags(NO_SCRIPT)
    .usage("sha1 [sha1 ...]")
    .summary("Tells which of these scripts are cached.");

fn exists(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let scripting = Scripting::of(cx.server);
    cx.reply.array(args.len() - 2);
    args.tail(2).for_each(|sha1| cx.reply.integer(scripting.cache().contains(sha1).into()));
    Ok(())
}

const FLUSH: Command = Command::new("flush", -2, flush)
    .flags(NO_SCRIPT)
    .usage("[ASYNC | SYNC]")
    .summary("Forgets all scripts.");

fn flush(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if !is_flush_mode(args) {
        return Err(FLUSH_MODE);
    }
    *Scripting::of(cx.server).cache() = Cache::default();
    cx.reply.ok();
    Ok(())
}

const KILL: Command = Command::new("kill", 2, |cx, _| kill(cx, false))
    .flags(NO_SCRIPT | ALLOW_BUSY)
    .summary("Stops a script that runs long, unless it has written.");

const DEBUG: Command = Command::new("debug", 3, debug)
    .flags(NO_SCRIPT)
    .usage("<YES | SYNC | NO>")
    .summary("Accepts only NO, as there is no debugger.");

fn debug(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    match &*args.word(2) {
        b"no" => cx.reply.ok(),
        b"yes" | b"sync" => return Err(NO_DEBUGGER),
        _ => return Err(DEBUG_MODE),
    }
    Ok(())
}
