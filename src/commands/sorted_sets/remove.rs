//! Removing members by name or by range.

use super::bounds::{Bounds, By};
use crate::commands::prelude::*;
use crate::types::sorted_set::Direction;
use crate::types::{Lookahead, SortedSet};

pub const COMMANDS: &[Command] = &[ZREM, ZREMRANGEBYRANK, ZREMRANGEBYSCORE, ZREMRANGEBYLEX];

const ZREM: Command = Command::new("zrem", -3, zrem)
    .flags(WRITE | FAST)
    .keys_for(Access::Delete, Keys::First)
    .member(2)
    .usage("key member [member ...]")
    .summary("Removes members from a sorted set.");

fn zrem(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut removed = 0;
    if let Some(mut set) = cx.db.write::<SortedSet>(args.key(1))? {
        removed += usize::from(set.remove(args.key(2)));
        let mut others = Lookahead::new(args.tail(3));
        while let Some(name) = others.next(|hash, step| set.prefetch(hash, step)) {
            removed += usize::from(set.remove(name));
        }
        if removed > 0 {
            set.changed_by(Event::Zrem, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}

const ZREMRANGEBYRANK: Command =
    Command::new("zremrangebyrank", 4, |cx, args| remove_range(cx, args, By::Rank))
        .flags(WRITE)
        .keys_for(Access::Delete, Keys::First)
        .usage("key start stop")
        .summary("Removes the members between two ranks.");

const ZREMRANGEBYSCORE: Command =
    Command::new("zremrangebyscore", 4, |cx, args| remove_range(cx, args, By::Score))
        .flags(WRITE)
        .keys_for(Access::Delete, Keys::First)
        .usage("key min max")
        .summary("Removes the members between two scores.");

const ZREMRANGEBYLEX: Command =
    Command::new("zremrangebylex", 4, |cx, args| remove_range(cx, args, By::Lex))
        .flags(WRITE)
        .keys_for(Access::Delete, Keys::First)
        .usage("key min max")
        .summary("Removes the members between two names, where all scores are equal.");

fn remove_range(cx: &mut Call<'_>, args: Args<'_>, by: By) -> Result<()> {
    let bounds = Bounds::parse(args, 2, by, Direction::Ascending)?;
    let mut removed = 0;
    if let Some(mut set) = cx.db.write::<SortedSet>(args.key(1))? {
        let ranks = bounds.ranks(&set);
        removed = ranks.len();
        if removed > 0 {
            set.remove_ranks(ranks);
            let event = match by {
                By::Rank => Event::ZremRangeByRank,
                By::Score => Event::ZremRangeByScore,
                By::Lex => Event::ZremRangeByLex,
            };
            set.changed_by(event, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}
