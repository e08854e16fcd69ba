//! MONITOR and SLOWLOG: seeing what clients run.

use super::ADMINISTRATIVE;
use crate::commands::help::{HELP, bad_subcommand};
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[MONITOR, SLOWLOG];

const DEFAULT_COUNT: i64 = 10;

const IN_TRANSACTION: Error = Error::fixed("ERR MONITOR isn't allowed for DENY BLOCKING client");
const BAD_COUNT: Error = Error::fixed("ERR count should be greater than or equal to -1");

const MONITOR: Command = Command::new("monitor", 1, monitor)
    .flags(ADMINISTRATIVE)
    .summary("Streams every command that runs, except administrative ones.");

fn monitor(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if cx.is_nested() {
        return Err(IN_TRANSACTION);
    }
    // As in Redis, a second request gets no reply.
    if !cx.client.monitors {
        cx.server.set_monitoring(cx.client, true);
        cx.reply.ok();
    }
    Ok(())
}

const SLOWLOG: Command = Command::container("slowlog", &[GET, LEN, RESET, HELP])
    .summary("Shows the commands that ran longer than `slowlog-log-slower-than`.");

const GET: Command = Command::new("get", -2, get)
    .flags(ADMIN | LOADING | STALE)
    .usage("[count]")
    .summary("Returns the newest entries: 10 by default, or all for -1.");

fn get(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let count = match args.len() {
        2 => DEFAULT_COUNT,
        3 => args.int_in(2, -1.., BAD_COUNT)?,
        _ => return Err(bad_subcommand("SLOWLOG", args)),
    };
    let entries = cx.server.slow_log.entries.iter().take(count.try_into().unwrap_or(usize::MAX));
    cx.reply.array(entries.len());
    for entry in entries {
        cx.reply.array(6);
        for number in [entry.id, entry.unix_seconds, entry.micros] {
            cx.reply.integer(number as i64);
        }
        cx.reply.bulks(entry.arguments.iter());
        cx.reply.bulk(&entry.address);
        cx.reply.bulk(&entry.client_name);
    }
    Ok(())
}

const LEN: Command =
    Command::new("len", 2, len).flags(GET.flags).summary("Returns the number of entries.");

fn len(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.count(cx.server.slow_log.entries.len());
    Ok(())
}

const RESET: Command =
    Command::new("reset", 2, reset).flags(GET.flags).summary("Removes all entries.");

fn reset(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.server.slow_log.entries.clear();
    cx.reply.ok();
    Ok(())
}
