//! Taking elements from either end, at once or as soon as there are any.

use super::{end_named, limit};
use crate::commands::pop::{BEFORE_TIMEOUT, MultiPop, Sources};
use crate::commands::prelude::*;
use crate::keyspace::Guard;
use crate::resp::Writer;
use crate::types::{End, List, ListLimit};

pub const COMMANDS: &[Command] = &[LPOP, RPOP, BLPOP, BRPOP, LMPOP, BLMPOP];

const LPOP: Command = Command::new("lpop", -2, |cx, args| pop(cx, args, End::Front))
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key [count]")
    .summary("Removes and returns the first elements of a list.");

const RPOP: Command = Command::new("rpop", -2, |cx, args| pop(cx, args, End::Back))
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key [count]")
    .summary("Removes and returns the last elements of a list.");

#[inline]
fn pop(cx: &mut Call<'_>, args: Args<'_>, end: End) -> Result<()> {
    let count = match args.len() {
        2 => None,
        3 => Some(args.int_in(2, 0.., Error::NOT_POSITIVE)? as usize),
        _ => return Err(cx.wrong_arity()),
    };
    let limit = limit(cx);
    match (cx.db.write::<List>(args.key(1))?, count) {
        (None, None) => cx.reply.nil(),
        (None, Some(_)) => cx.reply.nil_array(),
        (Some(mut list), None) => pop_one(&mut list, end, limit, cx.reply),
        (Some(mut list), Some(count)) => pop_many(&mut list, end, count, limit, cx.reply),
    }
    Ok(())
}

fn plain_pop(end: End) -> &'static str {
    match end {
        End::Front => "LPOP",
        End::Back => "RPOP",
    }
}

const BLPOP: Command = Command::new("blpop", -3, |cx, args| bpop(cx, args, End::Front))
    .flags(WRITE | BLOCKING)
    .keys_for(Access::Take, BEFORE_TIMEOUT)
    .usage("key [key ...] timeout")
    .summary("Pops the head of the first list that exists, waiting for one if need be.");

const BRPOP: Command = Command::new("brpop", -3, |cx, args| bpop(cx, args, End::Back))
    .flags(WRITE | BLOCKING)
    .keys_for(Access::Take, BEFORE_TIMEOUT)
    .usage("key [key ...] timeout")
    .summary("Pops the tail of the first list that exists, waiting for one if need be.");

fn bpop(cx: &mut Call<'_>, args: Args<'_>, end: End) -> Result<()> {
    let limit = limit(cx);
    Sources::before_timeout(cx, args)?.pop_first(
        cx,
        args,
        (plain_pop(end), 1),
        |list, key, reply| {
            reply.array(2);
            reply.bulk(key);
            pop_one(list, end, limit, reply);
        },
    )
}

const LMPOP: Command = Command::new("lmpop", -4, |cx, args| mpop(cx, args, false))
    .flags(WRITE)
    .keys_for(Access::Take, Keys::Counted { count: 1, step: 1 })
    .usage("numkeys key [key ...] LEFT | RIGHT [COUNT count]")
    .summary("Pops elements from the first list that exists.");

const BLMPOP: Command = Command::new("blmpop", -5, |cx, args| mpop(cx, args, true))
    .flags(WRITE | BLOCKING)
    .keys_for(Access::Take, Keys::Counted { count: 2, step: 1 })
    .usage("timeout numkeys key [key ...] LEFT | RIGHT [COUNT count]")
    .summary("Pops elements from the first list that exists, waiting for one if need be.");

fn mpop(cx: &mut Call<'_>, args: Args<'_>, blocking: bool) -> Result<()> {
    let MultiPop { sources, end, count } = MultiPop::parse(cx, args, blocking, end_named)?;
    let limit = limit(cx);
    sources.pop_first(cx, args, (plain_pop(end), count), |list, key, reply| {
        reply.array(2);
        reply.bulk(key);
        pop_many(list, end, count, limit, reply);
    })
}

#[inline]
pub fn pop_one(list: &mut Guard<'_, List>, end: End, limit: ListLimit, reply: &mut Writer) {
    reply.blob_or_nil(list.peek(end));
    discard(list, end, 1, limit);
}

fn pop_many(
    list: &mut Guard<'_, List>,
    end: End,
    count: usize,
    limit: ListLimit,
    reply: &mut Writer,
) {
    let range = end.range(count, list.len());
    let count = range.len();
    reply.array(count);
    match end {
        End::Front => list.range(range).for_each(|element| reply.blob(element)),
        End::Back => list.range(range).rev().for_each(|element| reply.blob(element)),
    }
    if count > 0 {
        discard(list, end, count, limit);
    }
}

#[inline]
fn discard(list: &mut Guard<'_, List>, end: End, count: usize, limit: ListLimit) {
    list.trim(end, count, limit);
    let event = match end {
        End::Front => Event::Lpop,
        End::Back => Event::Rpop,
    };
    list.changed_by(event, count);
}
