//! Reading and removing random members.

use super::reply_with_members;
use crate::commands::logged::log_elements;
use crate::commands::prelude::*;
use crate::commands::sampling::{Element, Sample};
use crate::types::table::Item;
use crate::types::{Set, SetMember};

pub const COMMANDS: &[Command] = &[SRANDMEMBER, SPOP];

impl Element for SetMember<'_> {
    fn name(&self) -> &[u8] {
        self
    }
}

const SRANDMEMBER: Command = Command::new("srandmember", -2, srandmember)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key [count]")
    .summary("Returns random members of a set. With a negative count they may repeat.");

fn srandmember(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let sample = Sample::parse(args, None)?;
    let Some(set) = cx.db.read::<Set>(args.key(1))? else { return sample.nothing(cx.reply) };
    match set.table() {
        Some(table) => {
            sample.table(cx.reply, cx.server, table, |item| SetMember::Stored(item.key()))
        }
        None => sample.packed(cx.reply, cx.server, set.iter(), set.len()),
    }
}

const SPOP: Command = Command::new("spop", -2, spop)
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key [count]")
    .summary("Removes random members from a set and returns them.");

fn spop(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let count = match args.len() {
        2 => None,
        3 => Some(args.int_in(2, 0.., Error::NOT_POSITIVE)? as usize),
        _ => return Err(Error::SYNTAX),
    };
    let Some(mut set) = cx.db.write::<Set>(args.key(1))? else {
        match count {
            Some(_) => cx.reply.set(0),
            None => cx.reply.nil(),
        }
        return Ok(());
    };
    match count {
        // Deleting the key whole lets a big set be freed off the worker.
        Some(count) if count >= set.len() => {
            reply_with_members(cx.reply, Some(&set));
            // The deletion counts as the last change.
            let others = set.len() - 1;
            set.changed_by(Event::Spop, others);
            drop(set);
            cx.db.slot(args.key(1)).delete(Event::Del);
            cx.server.feed.instead(&[b"DEL", args.get(1)]);
            return Ok(());
        }
        Some(count) => cx.reply.set(count),
        None => {}
    }
    let count = count.unwrap_or(1);
    if cx.server.feed.is_active() {
        log_elements(&mut cx.server.feed, ("SREM", args.get(1)), count, 1, |out| {
            set.pop(&mut cx.server.rng, |member| {
                cx.reply.bulk(member);
                out.bulk(member);
            });
        });
    } else {
        (0..count).for_each(|_| set.pop(&mut cx.server.rng, |member| cx.reply.bulk(member)));
    }
    if count > 0 {
        set.changed_by(Event::Spop, count);
    }
    Ok(())
}
