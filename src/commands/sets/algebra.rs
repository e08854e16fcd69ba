//! Intersections, unions and differences: returned, stored or counted.

use std::ops::ControlFlow;

use crate::commands::pop::BAD_KEY_COUNT;
use crate::commands::prelude::*;
use crate::engine::Handler;
use crate::resp::Aggregate;
use crate::types::SetLimits;
use crate::types::set::algebra::Operation::{self, Difference, Intersection, Union};
use crate::types::set::algebra::count_common;

pub const COMMANDS: &[Command] =
    &[SINTER, SUNION, SDIFF, SINTERSTORE, SUNIONSTORE, SDIFFSTORE, SINTERCARD];

const TOO_FEW_KEYS: Error = Error::fixed("ERR Number of keys can't be greater than number of args");

const fn returning(name: &'static str, handler: Handler) -> Command {
    Command::new(name, -2, handler).flags(READ_ONLY).keys(Keys::ALL).usage("key [key ...]")
}

const SINTER: Command = returning("sinter", |cx, args| reply_with(cx, args, Intersection))
    .summary("Returns the members that are in all of several sets.");

const SUNION: Command = returning("sunion", |cx, args| reply_with(cx, args, Union))
    .summary("Returns the members that are in any of several sets.");

const SDIFF: Command = returning("sdiff", |cx, args| reply_with(cx, args, Difference))
    .summary("Returns the members of the first set that are in none of the others.");

fn reply_with(cx: &mut Call<'_>, args: Args<'_>, operation: Operation) -> Result<()> {
    let sets = cx.db.read_all(args.tail(1))?;
    let (start, mut len) = (cx.reply.mark(), 0);
    operation.visit(sets, SetLimits::new(&cx.server.config), |member| {
        cx.reply.bulk(member.bytes);
        len += 1;
        ControlFlow::Continue(())
    });
    cx.reply.enclose(start, Aggregate::Set, len);
    Ok(())
}

const fn storing(name: &'static str, handler: Handler) -> Command {
    Command::new(name, -3, handler)
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .keys_for(Access::Read, Keys::Range { first: 2, last: -1, step: 1 })
        .usage("destination key [key ...]")
}

const SINTERSTORE: Command =
    storing("sinterstore", |cx, args| store(cx, args, Intersection, Event::SinterStore))
        .summary("Stores the intersection of several sets, and returns its size.");

const SUNIONSTORE: Command =
    storing("sunionstore", |cx, args| store(cx, args, Union, Event::SunionStore))
        .summary("Stores the union of several sets, and returns its size.");

const SDIFFSTORE: Command =
    storing("sdiffstore", |cx, args| store(cx, args, Difference, Event::SdiffStore))
        .summary("Stores the first set less the others, and returns its size.");

fn store(cx: &mut Call<'_>, args: Args<'_>, operation: Operation, event: Event) -> Result<()> {
    let sets = cx.db.read_all(args.tail(2))?;
    let result = operation.collect(sets, args.get(1), SetLimits::new(&cx.server.config));
    cx.reply.count(result.len());
    cx.db.slot(args.key(1)).store(result, event);
    Ok(())
}

const SINTERCARD: Command = Command::new("sintercard", -3, sintercard)
    .flags(READ_ONLY)
    .keys(Keys::Counted { count: 1, step: 1 })
    .usage("numkeys key [key ...] [LIMIT limit]")
    .summary("Counts the members that are in all of several sets.");

fn sintercard(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let key_count = args.int_in(1, 1.., BAD_KEY_COUNT)? as usize;
    if key_count > args.len() - 2 {
        return Err(TOO_FEW_KEYS);
    }
    let mut limit = 0;
    let mut options = args.options(2 + key_count);
    while let Some(option) = options.word() {
        match &*option {
            b"limit" => limit = args.int_in(options.index()?, 0.., Error::NEGATIVE_LIMIT)?,
            _ => return Err(Error::SYNTAX),
        }
    }

    let sets = cx.db.read_all(args.tail(2).take(key_count))?;
    cx.reply.count(count_common(sets, if limit == 0 { usize::MAX } else { limit as usize }));
    Ok(())
}
