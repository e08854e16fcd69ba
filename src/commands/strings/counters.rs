//! Strings as numbers. A missing key counts as zero, and a key keeps its deadline.

use crate::commands::prelude::*;
use crate::text::{Blob, Extended, parse_int};
use crate::types::Str;

pub const COMMANDS: &[Command] = &[INCR, DECR, INCRBY, DECRBY, INCRBYFLOAT];

const CANNOT_NEGATE: Error = Error::fixed("ERR decrement would overflow");

const fn counter(command: Command) -> Command {
    command.flags(WRITE | DENY_OOM | FAST).keys(Keys::First)
}

const INCR: Command = counter(Command::new("incr", 2, |cx, args| add(cx, args, 1)))
    .usage("key")
    .summary("Adds one to an integer.");

const DECR: Command = counter(Command::new("decr", 2, |cx, args| add(cx, args, -1)))
    .usage("key")
    .summary("Subtracts one from an integer.");

const INCRBY: Command = counter(Command::new("incrby", 3, |cx, args| add(cx, args, args.int(2)?)))
    .usage("key increment")
    .summary("Adds to an integer.");

const DECRBY: Command = counter(Command::new("decrby", 3, decrby))
    .usage("key decrement")
    .summary("Subtracts from an integer.");

fn decrby(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    add(cx, args, args.int(2)?.checked_neg().ok_or(CANNOT_NEGATE)?)
}

fn add(cx: &mut Call<'_>, args: Args<'_>, increment: i64) -> Result<()> {
    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    let old = if string.is_new() { Some(0) } else { parse_int(string.bytes()) };
    let sum = old.ok_or(Error::NOT_INTEGER)?.checked_add(increment).ok_or(Error::OVERFLOW)?;
    string.set(Blob::Borrowed(itoa::Buffer::new().format(sum).as_bytes()));
    string.changed(Event::IncrBy);
    cx.reply.integer(sum);
    Ok(())
}

const INCRBYFLOAT: Command = counter(Command::new("incrbyfloat", 3, incrbyfloat))
    .usage("key increment")
    .summary("Adds to a decimal number.");

fn incrbyfloat(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    let old = if string.is_new() { Some(Extended::ZERO) } else { Extended::parse(string.bytes()) };
    let (old, increment) = old.zip(Extended::parse(args.get(2))).ok_or(Error::NOT_FLOAT)?;
    let sum = old.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text();
    string.set(Blob::Borrowed(sum.as_ref()));
    string.changed(Event::IncrByFloat);
    cx.server.feed.instead(&[b"SET", args.get(1), sum.as_ref(), b"KEEPTTL"]);
    cx.reply.bulk(sum);
    Ok(())
}
