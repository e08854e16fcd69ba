//! CLIENT, and those of its subcommands that concern a single connection.

use super::client_kill::KILL;
use super::client_list::{INFO, LIST};
use super::pause::{PAUSE, UNPAUSE};
use super::tracking::{CACHING, GETREDIR, TRACKING, TRACKINGINFO};
use crate::commands::help::{HELP, bad_subcommand};
use crate::commands::prelude::*;
use crate::engine::ReplyMode;

pub const COMMANDS: &[Command] = &[CLIENT];

pub const ANY_TIME: Flags = NO_SCRIPT | LOADING | STALE;

const BAD_REASON: Error = Error::fixed("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
const UNBLOCKED: Error = Error::fixed("UNBLOCKED client unblocked via CLIENT UNBLOCK");

const CLIENT: Command = Command::container(
    "client",
    &[
        ID,
        GETNAME,
        SETNAME,
        SETINFO,
        INFO,
        LIST,
        KILL,
        NO_EVICT,
        NO_TOUCH,
        REPLY,
        UNBLOCK,
        PAUSE,
        UNPAUSE,
        TRACKING,
        CACHING,
        GETREDIR,
        TRACKINGINFO,
        HELP,
    ],
)
.summary("Inspects and controls connections.");

const ID: Command =
    Command::new("id", 2, id).flags(ANY_TIME).summary("Returns the connection's number.");

fn id(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.integer(cx.client.id as i64);
    Ok(())
}

const GETNAME: Command =
    Command::new("getname", 2, getname).flags(ANY_TIME).summary("Returns the connection's name.");

fn getname(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.bulk_or_nil(Some(&*cx.client.name).filter(|name| !name.is_empty()));
    Ok(())
}

const SETNAME: Command = Command::new("setname", 3, setname)
    .flags(ANY_TIME)
    .usage("connection-name")
    .summary("Names the connection. An empty name removes it.");

fn setname(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.client.name = checked_name(args.get(2))?;
    cx.reply.ok();
    Ok(())
}

pub fn checked_name(name: &[u8]) -> Result<Box<[u8]>> {
    checked_label(b"Client names", name)
}

/// CLIENT LIST has no quoting, so a label must be one word of printable ASCII.
fn checked_label(subject: &[u8], label: &[u8]) -> Result<Box<[u8]>> {
    if !label.iter().all(u8::is_ascii_graphic) {
        let reason = " cannot contain spaces, newlines or special characters.";
        return Err(Error::quoting("ERR ", subject, reason));
    }
    Ok(label.into())
}

const SETINFO: Command = Command::new("setinfo", 4, setinfo)
    .flags(ANY_TIME)
    .usage("<LIB-NAME libname | LIB-VER libver>")
    .summary("Records the client library's name or version.");

fn setinfo(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let label = match &*args.word(2) {
        b"lib-name" => &mut cx.client.library_name,
        b"lib-ver" => &mut cx.client.library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", args.get(2), "'")),
    };
    *label = checked_label(args.get(2), args.get(3))?;
    cx.reply.ok();
    Ok(())
}

fn on_or_off(args: Args<'_>) -> Result<bool> {
    match &*args.word(2) {
        b"on" => Ok(true),
        b"off" => Ok(false),
        _ => Err(Error::SYNTAX),
    }
}

const NO_EVICT: Command = Command::new("no-evict", 3, no_evict)
    .flags(ANY_TIME | ADMIN)
    .usage("<ON | OFF>")
    .summary("Keeps maxmemory-clients from dropping the connection.");

fn no_evict(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.client.no_evict = on_or_off(args)?;
    cx.reply.ok();
    Ok(())
}

const NO_TOUCH: Command = Command::new("no-touch", 3, no_touch)
    .flags(ANY_TIME)
    .usage("<ON | OFF>")
    .summary("Keeps the connection's commands, except TOUCH, from counting as uses of their keys.");

fn no_touch(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.client.no_touch = on_or_off(args)?;
    cx.reply.ok();
    Ok(())
}

const REPLY: Command = Command::new("reply", 3, reply)
    .flags(ANY_TIME)
    .usage("<ON | OFF | SKIP>")
    .summary("Turns replies on or off, or skips the next one.");

fn reply(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.client.reply_mode = match (&*args.word(2), cx.client.reply_mode) {
        (b"on", _) => ReplyMode::On,
        (b"off", _) | (b"skip", ReplyMode::Off) => ReplyMode::Off,
        (b"skip", _) => ReplyMode::SkipNext,
        _ => return Err(Error::SYNTAX),
    };
    // The call path takes this back unless replies are on.
    cx.reply.ok();
    Ok(())
}

const UNBLOCK: Command = Command::new("unblock", -3, unblock)
    .flags(ANY_TIME | ADMIN)
    .usage("client-id [TIMEOUT | ERROR]")
    .summary("Ends another connection's blocking command.");

fn unblock(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let error = match args.len() {
        3 => None,
        4 => match &*args.word(3) {
            b"timeout" => None,
            b"error" => Some(UNBLOCKED),
            _ => return Err(BAD_REASON),
        },
        _ => return Err(bad_subcommand("CLIENT", args)),
    };
    let conn = u64::try_from(args.int(2)?).ok().and_then(|id| cx.server.clients.conn_of(id));
    let unblocked = conn.is_some_and(|conn| cx.server.unblock(conn, error));
    cx.reply.integer(unblocked.into());
    Ok(())
}
