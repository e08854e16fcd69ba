//! TIME, SHUTDOWN and DEBUG.

use std::time::Duration;

use super::ADMINISTRATIVE;
use crate::commands::help::{bad_subcommand, write_help};
use crate::commands::prelude::*;
use crate::config::ShutdownOptions;
use crate::sys::clock;

pub const COMMANDS: &[Command] = &[TIME, SHUTDOWN, DEBUG];

const NOT_SHUTTING_DOWN: Error = Error::fixed("ERR No shutdown in progress.");

const TIME: Command = Command::new("time", 1, time)
    .flags(LOADING | STALE | FAST)
    .summary("Returns the Unix time, as seconds and microseconds.");

fn time(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let now = match &mut cx.client.script {
        Some(script) => *script.time.get_or_insert_with(clock::since_epoch),
        None => clock::since_epoch(),
    };
    cx.reply.array(2);
    cx.reply.digits(now.as_secs());
    cx.reply.digits(now.subsec_micros());
    Ok(())
}

const SHUTDOWN: Command = Command::new("shutdown", -1, shutdown)
    .flags(ADMINISTRATIVE | NO_MULTI | ALLOW_BUSY)
    .usage("[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]")
    .summary("Stops the server.");

fn shutdown(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let [mut save, mut no_save, mut now, mut force, mut abort] = [false; 5];
    let mut options = args.options(1);
    while let Some(option) = options.word() {
        match &*option {
            b"save" => save = true,
            b"nosave" => no_save = true,
            b"now" => now = true,
            b"force" => force = true,
            b"abort" => abort = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if (save && no_save) || (abort && (save || no_save || now || force)) {
        return Err(Error::SYNTAX);
    }
    // A snapshot taken now would hold half a script.
    if let Some(run) = cx.server.long_run.as_ref().filter(|_| !no_save) {
        return Err(run.refusal.clone());
    }
    if abort {
        if !cx.server.abort_shutdown(cx.db) {
            return Err(NOT_SHUTTING_DOWN);
        }
        cx.reply.ok();
        return Ok(());
    }
    tracing::info!("Client {} asked for a shutdown", cx.client.id);
    cx.shut_down(args, ShutdownOptions { save: (save || no_save).then_some(save), now, force })
}

/// As in Redis, this is one command rather than a container, so that it is refused as a whole.
const DEBUG: Command = Command::new("debug", -2, debug)
    .flags(ADMINISTRATIVE | PROTECTED)
    .usage("<RELOAD | SLEEP seconds | SET-ACTIVE-EXPIRE flag | HELP>")
    .summary("Helps to test the server and its clients.");

const DEBUG_HELP: [[&str; 3]; 4] = [
    ["reload", "", "Saves a snapshot and loads it back."],
    ["sleep", "seconds", "Stops the whole server for that long."],
    ["set-active-expire", "<0 | 1>", "With 0, expired keys stay until they are looked up."],
    ["help", "", "Lists these subcommands."],
];

fn debug(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    match (&*args.word(1), args.len()) {
        (b"sleep", 3) => {
            let pause = Duration::try_from_secs_f64(args.float(2)?);
            std::thread::sleep(pause.map_err(|_| Error::NOT_POSITIVE)?);
            cx.reply.ok();
        }
        (b"set-active-expire", 3) => {
            cx.server.active_expiry = args.int(2)? != 0;
            cx.reply.ok();
        }
        (b"reload", 2) => super::persistence::reload(cx, args)?,
        (b"help", 2) => write_help(cx.reply, "debug", DEBUG_HELP.into_iter()),
        _ => return Err(bad_subcommand("DEBUG", args)),
    }
    Ok(())
}
