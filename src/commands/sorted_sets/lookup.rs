//! A sorted set's size, and the scores and ranks of named members.

use super::score_or_nil;
use crate::commands::prelude::*;
use crate::types::sorted_set::Direction::{self, Ascending, Descending};
use crate::types::{Lookahead, SortedSet};

pub const COMMANDS: &[Command] = &[ZCARD, ZSCORE, ZMSCORE, ZRANK, ZREVRANK];

const ZCARD: Command = Command::new("zcard", 2, zcard)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Counts the members of a sorted set.");

fn zcard(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.read(args.key(1))?.map_or(0, SortedSet::len));
    Ok(())
}

const ZSCORE: Command = Command::new("zscore", 3, zscore)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key member")
    .summary("Returns a member's score.");

fn zscore(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let set = cx.db.read::<SortedSet>(args.key(1))?;
    score_or_nil(cx.reply, set.and_then(|set| set.score(args.key(2))));
    Ok(())
}

const ZMSCORE: Command = Command::new("zmscore", -3, zmscore)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key member [member ...]")
    .summary("Returns several members' scores, with nil for each that is missing.");

fn zmscore(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let set = cx.db.read::<SortedSet>(args.key(1))?;
    cx.reply.array(args.len() - 2);
    let mut names = Lookahead::new(args.tail(2));
    while let Some(name) = names.next(|hash, step| set.map_or((), |set| set.prefetch(hash, step))) {
        score_or_nil(cx.reply, set.and_then(|set| set.score(name)));
    }
    Ok(())
}

const ZRANK: Command = Command::new("zrank", -3, |cx, args| rank(cx, args, Ascending))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key member [WITHSCORE]")
    .summary("Returns a member's rank, counted from the lowest score.");

const ZREVRANK: Command = Command::new("zrevrank", -3, |cx, args| rank(cx, args, Descending))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key member [WITHSCORE]")
    .summary("Returns a member's rank, counted from the highest score.");

fn rank(cx: &mut Call<'_>, args: Args<'_>, direction: Direction) -> Result<()> {
    let with_score = match args.len() {
        3 => false,
        4 if &*args.word(3) == b"withscore" => true,
        4 => return Err(Error::SYNTAX),
        _ => return Err(cx.wrong_arity()),
    };
    let found = cx.db.read::<SortedSet>(args.key(1))?.and_then(|set| {
        let (rank, score) = set.rank(args.key(2))?;
        Some((if direction == Ascending { rank } else { set.len() - 1 - rank }, score))
    });
    match found {
        Some((rank, score)) if with_score => {
            cx.reply.array(2);
            cx.reply.count(rank);
            cx.reply.double(score);
        }
        Some((rank, _)) => cx.reply.count(rank),
        None if with_score => cx.reply.nil_array(),
        None => cx.reply.nil(),
    }
    Ok(())
}
