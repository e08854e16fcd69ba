//! Adding elements at either end.

use super::limit;
use crate::commands::prelude::*;
use crate::keyspace::Guard;
use crate::types::{End, List, ListLimit};

pub const COMMANDS: &[Command] = &[LPUSH, RPUSH, LPUSHX, RPUSHX];

const fn pusher(command: Command) -> Command {
    command
        .flags(WRITE | DENY_OOM | FAST)
        .keys_for(Access::Insert, Keys::First)
        .usage("key element [element ...]")
}

const LPUSH: Command = pusher(Command::new("lpush", -3, |cx, args| push(cx, args, End::Front)))
    .summary("Adds elements, one by one, at the head of a list.");

const RPUSH: Command = pusher(Command::new("rpush", -3, |cx, args| push(cx, args, End::Back)))
    .summary("Adds elements at the tail of a list.");

#[inline]
fn push(cx: &mut Call<'_>, args: Args<'_>, end: End) -> Result<()> {
    let limit = limit(cx);
    let mut list = cx.db.write_or_create::<List>(args.key(1))?;
    cx.reply.count(push_all(&mut list, args, end, limit));
    Ok(())
}

const LPUSHX: Command = pusher(Command::new("lpushx", -3, |cx, args| pushx(cx, args, End::Front)))
    .summary("Adds elements, one by one, at the head of a list that exists.");

const RPUSHX: Command = pusher(Command::new("rpushx", -3, |cx, args| pushx(cx, args, End::Back)))
    .summary("Adds elements at the tail of a list that exists.");

fn pushx(cx: &mut Call<'_>, args: Args<'_>, end: End) -> Result<()> {
    let limit = limit(cx);
    let list = cx.db.write::<List>(args.key(1))?;
    cx.reply.count(list.map_or(0, |mut list| push_all(&mut list, args, end, limit)));
    Ok(())
}

/// Returns the new length.
#[inline]
fn push_all(list: &mut Guard<'_, List>, args: Args<'_>, end: End, limit: ListLimit) -> usize {
    (2..args.len()).for_each(|index| list.push(end, args.blob(index), limit));
    list.changed_by(push_event(end), args.len() - 2);
    list.len()
}

#[inline]
pub fn push_event(end: End) -> Event {
    match end {
        End::Front => Event::Lpush,
        End::Back => Event::Rpush,
    }
}
