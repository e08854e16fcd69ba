//! Changing a list by index or by value.

use super::{directed, existing, limit, span};
use crate::commands::prelude::*;
use crate::types::{End, List};

pub const COMMANDS: &[Command] = &[LSET, LINSERT, LREM, LTRIM];

const NO_SUCH_INDEX: Error = Error::fixed("ERR index out of range");

const LSET: Command = Command::new("lset", 4, lset)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Update, Keys::First)
    .usage("key index element")
    .summary("Replaces the element at an index of a list.");

fn lset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let limit = limit(cx);
    let mut list = cx.db.write::<List>(args.key(1))?.ok_or(Error::NO_SUCH_KEY)?;
    let index = existing(args.int(2)?, list.len()).ok_or(NO_SUCH_INDEX)?;
    list.set(index, args.blob(3), limit);
    list.changed(Event::Lset);
    cx.reply.ok();
    Ok(())
}

const LINSERT: Command = Command::new("linsert", 5, linsert)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Insert, Keys::First)
    .usage("key BEFORE | AFTER pivot element")
    .summary("Adds an element to a list, next to the first copy of another.");

fn linsert(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let offset = match &*args.word(2) {
        b"before" => 0,
        b"after" => 1,
        _ => return Err(Error::SYNTAX),
    };
    let (pivot, limit) = (args.get(3), limit(cx));
    let Some(mut list) = cx.db.write::<List>(args.key(1))? else {
        cx.reply.count(0);
        return Ok(());
    };
    let Some(index) = list.iter().position(|element| *element == *pivot) else {
        cx.reply.integer(-1);
        return Ok(());
    };
    list.insert(index + offset, args.blob(4), limit);
    list.changed(Event::Linsert);
    cx.reply.count(list.len());
    Ok(())
}

const LREM: Command = Command::new("lrem", 4, lrem)
    .flags(WRITE)
    .keys_for(Access::Delete, Keys::First)
    .usage("key count element")
    .summary("Removes the first, the last or all copies of an element from a list.");

fn lrem(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (end, count) = directed(args, 2)?;
    let most = if count == 0 { usize::MAX } else { count };
    let (limit, mut removed) = (limit(cx), 0);
    if let Some(mut list) = cx.db.write::<List>(args.key(1))? {
        removed = list.remove(args.get(3), end, most, limit);
        if removed > 0 {
            list.changed_by(Event::Lrem, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}

const LTRIM: Command = Command::new("ltrim", 4, ltrim)
    .flags(WRITE)
    .keys_for(Access::Delete, Keys::First)
    .usage("key start stop")
    .summary("Keeps only the elements of a list from one index to another.");

fn ltrim(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (start, stop, limit) = (args.int(2)?, args.int(3)?, limit(cx));
    if let Some(mut list) = cx.db.write::<List>(args.key(1))? {
        let len = list.len();
        let kept = span(start, stop, len);
        if kept.len() < len {
            list.trim(End::Back, len - kept.end, limit);
            list.trim(End::Front, kept.start, limit);
            list.changed_by(Event::Ltrim, len - kept.len());
        }
    }
    cx.reply.ok();
    Ok(())
}
