//! Adding, removing and looking up the members of a set.

use super::reply_with_members;
use crate::commands::prelude::*;
use crate::commands::scan::{Scan, parse_cursor, reply_with_page};
use crate::types::{Key, Lookahead, Set, SetLimits};

pub const COMMANDS: &[Command] =
    &[SADD, SREM, SMOVE, SISMEMBER, SMISMEMBER, SCARD, SMEMBERS, SSCAN];

/// Applies `change` to each member that follows the key, and counts those that it changed.
#[inline]
fn change_each(
    set: &mut Set,
    args: Args<'_>,
    mut change: impl FnMut(&mut Set, Key<'_>) -> bool,
) -> usize {
    // The first member is hashed and prefetched already, and is usually the only one.
    let mut changed = usize::from(change(set, args.key(2)));
    if args.len() > 3 {
        let mut members = Lookahead::new(args.tail(3));
        while let Some(member) = members.next(|hash, step| set.prefetch(hash, step)) {
            changed += usize::from(change(set, member));
        }
    }
    changed
}

const SADD: Command = Command::new("sadd", -3, sadd)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Insert, Keys::First)
    .member(2)
    .usage("key member [member ...]")
    .summary("Adds members to a set, and returns how many were new.");

fn sadd(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let limits = SetLimits::new(&cx.server.config);
    let mut set = cx.db.write_or_create::<Set>(args.key(1))?;
    let added = change_each(&mut set, args, |set, member| set.insert(member, limits));
    if added > 0 {
        set.changed_by(Event::Sadd, added);
    }
    cx.reply.count(added);
    Ok(())
}

const SREM: Command = Command::new("srem", -3, srem)
    .flags(WRITE | FAST)
    .keys_for(Access::Delete, Keys::First)
    .member(2)
    .usage("key member [member ...]")
    .summary("Removes members from a set, and returns how many were there.");

fn srem(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut removed = 0;
    if let Some(mut set) = cx.db.write::<Set>(args.key(1))? {
        removed = change_each(&mut set, args, Set::remove);
        if removed > 0 {
            set.changed_by(Event::Srem, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}

const SMOVE: Command = Command::new("smove", 4, smove)
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .keys_for(Access::Insert, Keys::At(2))
    .member(3)
    .usage("source destination member")
    .summary("Moves a member from one set to another.");

fn smove(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (from, to, member) = (args.key(1), args.key(2), args.key(3));
    // A destination of the wrong type is an error only if there is a source.
    let destination_fits = cx.db.slot(to).view::<Set>().map(drop);
    let found = match cx.db.write::<Set>(from)? {
        None => false,
        Some(source) if from.bytes == to.bytes => source.contains(member),
        Some(mut source) => {
            destination_fits?;
            let removed = source.remove(member);
            if removed {
                source.changed(Event::Srem);
            }
            removed
        }
    };
    if found {
        let mut destination = cx.db.write_or_create::<Set>(to)?;
        if destination.insert(member, SetLimits::new(&cx.server.config)) {
            destination.changed(Event::Sadd);
        }
    }
    cx.reply.integer(found.into());
    Ok(())
}

const SISMEMBER: Command = Command::new("sismember", 3, sismember)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .member(2)
    .usage("key member")
    .summary("Tells whether a set has a member.");

fn sismember(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let set = cx.db.read::<Set>(args.key(1))?;
    cx.reply.integer(set.is_some_and(|set| set.contains(args.key(2))).into());
    Ok(())
}

const SMISMEMBER: Command = Command::new("smismember", -3, smismember)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key member [member ...]")
    .summary("Tells, for each of several members, whether a set has it.");

fn smismember(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let set = cx.db.read::<Set>(args.key(1))?;
    let prefetch = |hash, step| set.map_or((), |set| set.prefetch(hash, step));
    cx.reply.array(args.len() - 2);
    let mut members = Lookahead::new(args.tail(2));
    while let Some(member) = members.next(prefetch) {
        cx.reply.integer(set.is_some_and(|set| set.contains(member)).into());
    }
    Ok(())
}

const SCARD: Command = Command::new("scard", 2, scard)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the number of members in a set.");

fn scard(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.read::<Set>(args.key(1))?.map_or(0, Set::len));
    Ok(())
}

const SMEMBERS: Command = Command::new("smembers", 2, smembers)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns all members of a set.");

fn smembers(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    reply_with_members(cx.reply, cx.db.read(args.key(1))?);
    Ok(())
}

const SSCAN: Command = Command::new("sscan", -3, sscan)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key cursor [MATCH pattern] [COUNT count]")
    .summary("Returns some members of a set, and a cursor to go on from.");

fn sscan(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let cursor = parse_cursor(args.get(2))?;
    let Some(set) = cx.db.read::<Set>(args.key(1))? else {
        reply_with_page(cx.reply, |_| 0);
        return Ok(());
    };
    let scan = Scan::of_members(args)?;
    reply_with_page(cx.reply, |page| {
        set.scan(cursor, scan.count, |member| {
            if scan.matches(member) {
                page.add(member);
            }
        })
    });
    Ok(())
}
