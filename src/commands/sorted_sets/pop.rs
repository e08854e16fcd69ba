//! Taking the members with the lowest or highest scores, with or without waiting for them.

use super::Layout;
use crate::commands::pop::{BEFORE_TIMEOUT, MultiPop, Sources};
use crate::commands::prelude::*;
use crate::keyspace::Guard;
use crate::types::SortedSet;
use crate::types::sorted_set::Direction::{self, Ascending, Descending};
use crate::types::sorted_set::Iter;

pub const COMMANDS: &[Command] = &[ZPOPMIN, ZPOPMAX, BZPOPMIN, BZPOPMAX, ZMPOP, BZMPOP];

/// Shows `write` the first `count` members in `direction`, and then removes them.
#[inline]
fn take(
    set: &mut Guard<'_, SortedSet>,
    direction: Direction,
    count: usize,
    write: impl FnOnce(Iter<'_>),
) {
    let ranks = direction.window(0..set.len(), 0, count);
    write(set.range(ranks.clone(), direction));
    if !ranks.is_empty() {
        let event = if direction == Ascending { Event::ZpopMin } else { Event::ZpopMax };
        set.remove_ranks(ranks.clone());
        set.changed_by(event, ranks.len());
    }
}

const ZPOPMIN: Command = Command::new("zpopmin", -2, |cx, args| pop(cx, args, Ascending))
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key [count]")
    .summary("Removes and returns the members with the lowest scores.");

const ZPOPMAX: Command = Command::new("zpopmax", -2, |cx, args| pop(cx, args, Descending))
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key [count]")
    .summary("Removes and returns the members with the highest scores.");

fn pop(cx: &mut Call<'_>, args: Args<'_>, direction: Direction) -> Result<()> {
    let (count, layout) = match args.len() {
        2 => (1, Layout::Flat),
        3 => (args.int_in(2, 0.., Error::NOT_POSITIVE)? as usize, Layout::usual(cx.reply, true)),
        _ => return Err(Error::SYNTAX),
    };
    match cx.db.write::<SortedSet>(args.key(1))? {
        Some(mut set) => take(&mut set, direction, count, |taken| layout.write(cx.reply, taken)),
        None => cx.reply.array(0),
    }
    Ok(())
}

fn plain_pop(direction: Direction) -> &'static str {
    if direction == Ascending { "ZPOPMIN" } else { "ZPOPMAX" }
}

const BZPOPMIN: Command = Command::new("bzpopmin", -3, |cx, args| pop_or_wait(cx, args, Ascending))
    .flags(WRITE | BLOCKING | FAST)
    .keys_for(Access::Take, BEFORE_TIMEOUT)
    .usage("key [key ...] timeout")
    .summary("Takes the lowest member of the first sorted set that has one, or waits for one.");

const BZPOPMAX: Command =
    Command::new("bzpopmax", -3, |cx, args| pop_or_wait(cx, args, Descending))
        .flags(WRITE | BLOCKING | FAST)
        .keys_for(Access::Take, BEFORE_TIMEOUT)
        .usage("key [key ...] timeout")
        .summary(
            "Takes the highest member of the first sorted set that has one, or waits for one.",
        );

fn pop_or_wait(cx: &mut Call<'_>, args: Args<'_>, direction: Direction) -> Result<()> {
    Sources::before_timeout(cx, args)?.pop_first(
        cx,
        args,
        (plain_pop(direction), 1),
        |set, key, reply| {
            reply.array(3);
            reply.bulk(key);
            take(set, direction, 1, |taken| {
                taken.for_each(|member| Layout::Flat.write_one(reply, member));
            });
        },
    )
}

const ZMPOP: Command = Command::new("zmpop", -4, |cx, args| pop_many(cx, args, false))
    .flags(WRITE)
    .keys_for(Access::Take, Keys::Counted { count: 1, step: 1 })
    .usage("numkeys key [key ...] MIN | MAX [COUNT count]")
    .summary("Takes the lowest or highest members of the first sorted set that has any.");

const BZMPOP: Command = Command::new("bzmpop", -5, |cx, args| pop_many(cx, args, true))
    .flags(WRITE | BLOCKING)
    .keys_for(Access::Take, Keys::Counted { count: 2, step: 1 })
    .usage("timeout numkeys key [key ...] MIN | MAX [COUNT count]")
    .summary("Takes the lowest or highest members of the first sorted set that has any, or waits.");

fn pop_many(cx: &mut Call<'_>, args: Args<'_>, blocking: bool) -> Result<()> {
    let MultiPop { sources, end, count } = MultiPop::parse(cx, args, blocking, |end| match end {
        b"min" => Some(Ascending),
        b"max" => Some(Descending),
        _ => None,
    })?;
    sources.pop_first(cx, args, (plain_pop(end), count), |set, key, reply| {
        reply.array(2);
        reply.bulk(key);
        take(set, end, count, |taken| Layout::Pairs.write(reply, taken));
    })
}
