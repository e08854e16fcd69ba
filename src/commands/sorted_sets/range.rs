//! Reading, counting and copying ranges. ZRANGE can say all that its older spellings can.

use std::ops::Range;

use super::Layout;
use super::bounds::{Bounds, By};
use crate::commands::prelude::*;
use crate::types::SortedSet;
use crate::types::sorted_set::Direction::{self, Ascending, Descending};
use crate::types::sorted_set::Limits;

pub const COMMANDS: &[Command] = &[
    ZRANGE,
    ZREVRANGE,
    ZRANGEBYSCORE,
    ZREVRANGEBYSCORE,
    ZRANGEBYLEX,
    ZREVRANGEBYLEX,
    ZRANGESTORE,
    ZCOUNT,
    ZLEXCOUNT,
];

const LIMIT_BY_RANK: Error = Error::fixed(
    "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
);
const SCORES_BY_LEX: Error =
    Error::fixed("ERR syntax error, WITHSCORES not supported in combination with BYLEX");

const ZRANGE: Command = Command::new("zrange", -4, |cx, args| range(cx, args, None))
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]")
    .summary("Returns the members between two ranks, scores or names.");

const ZREVRANGE: Command =
    Command::new("zrevrange", -4, |cx, args| range(cx, args, Some((By::Rank, Descending))))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage("key start stop [WITHSCORES]")
        .summary("Returns the members between two ranks, counted from the highest.");

const ZRANGEBYSCORE: Command =
    Command::new("zrangebyscore", -4, |cx, args| range(cx, args, Some((By::Score, Ascending))))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage("key min max [WITHSCORES] [LIMIT offset count]")
        .summary("Returns the members between two scores.");

const ZREVRANGEBYSCORE: Command =
    Command::new("zrevrangebyscore", -4, |cx, args| range(cx, args, Some((By::Score, Descending))))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage("key max min [WITHSCORES] [LIMIT offset count]")
        .summary("Returns the members between two scores, highest first.");

const ZRANGEBYLEX: Command =
    Command::new("zrangebylex", -4, |cx, args| range(cx, args, Some((By::Lex, Ascending))))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage("key min max [LIMIT offset count]")
        .summary("Returns the members between two names, where all scores are equal.");

const ZREVRANGEBYLEX: Command =
    Command::new("zrevrangebylex", -4, |cx, args| range(cx, args, Some((By::Lex, Descending))))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage("key max min [LIMIT offset count]")
        .summary("Returns the members between two names, last first, where all scores are equal.");

fn range(cx: &mut Call<'_>, args: Args<'_>, form: Option<(By, Direction)>) -> Result<()> {
    let query = Query::parse(args, 1, form)?;
    match cx.db.read::<SortedSet>(args.key(1))? {
        Some(set) => Layout::usual(cx.reply, query.with_scores)
            .write(cx.reply, set.range(query.ranks(set), query.direction)),
        None => cx.reply.array(0),
    }
    Ok(())
}

const ZRANGESTORE: Command = Command::new("zrangestore", -5, zrangestore)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Overwrite, Keys::First)
    .keys_for(Access::Read, Keys::At(2))
    .usage("destination source start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count]")
    .summary("Stores the members between two ranks, scores or names as a sorted set.");

fn zrangestore(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let query = Query::parse(args, 2, None)?;
    let members: Vec<_> = match cx.db.read::<SortedSet>(args.key(2))? {
        Some(set) => set.range(query.ranks(set), Ascending).collect(),
        None => Vec::new(),
    };
    let result = SortedSet::from_sorted(args.get(1), &members, Limits::of(&cx.server.config));
    cx.reply.count(result.len());
    cx.db.slot(args.key(1)).store(result, Event::ZrangeStore);
    Ok(())
}

const ZCOUNT: Command = Command::new("zcount", 4, |cx, args| count(cx, args, By::Score))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .usage("key min max")
    .summary("Counts the members between two scores.");

const ZLEXCOUNT: Command = Command::new("zlexcount", 4, |cx, args| count(cx, args, By::Lex))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .usage("key min max")
    .summary("Counts the members between two names, where all scores are equal.");

fn count(cx: &mut Call<'_>, args: Args<'_>, by: By) -> Result<()> {
    let bounds = Bounds::parse(args, 2, by, Ascending)?;
    let set = cx.db.read::<SortedSet>(args.key(1))?;
    cx.reply.count(set.map_or(0, |set| bounds.ranks(set).len()));
    Ok(())
}

struct Query<'a> {
    bounds: Bounds<'a>,
    direction: Direction,
    offset: usize,
    count: usize,
    with_scores: bool,
}

impl<'a> Query<'a> {
    /// Reads what follows the key at `source`; a key before that one is a destination. `form` is
    /// what the command's name already says.
    #[inline]
    fn parse(args: Args<'a>, source: usize, form: Option<(By, Direction)>) -> Result<Self> {
        let (mut by, mut direction) = form.unzip();
        let (mut offset, mut count, mut with_scores) = (0, -1, false);
        let mut options = args.options(source + 3);
        while let Some(option) = options.word() {
            match &*option {
                b"withscores" if source == 1 => with_scores = true,
                b"limit" if options.remaining() >= 2 => {
                    (offset, count) = (options.int()?, options.int()?);
                }
                b"rev" if direction.is_none() => direction = Some(Descending),
                b"byscore" if by.is_none() => by = Some(By::Score),
                b"bylex" if by.is_none() => by = Some(By::Lex),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, direction) = (by.unwrap_or(By::Rank), direction.unwrap_or(Ascending));
        match by {
            By::Rank if count != -1 => return Err(LIMIT_BY_RANK),
            By::Rank => offset = 0,
            By::Lex if with_scores => return Err(SCORES_BY_LEX),
            _ => {}
        }
        // A negative offset skips everything, and a negative count is no limit.
        let [offset, count] = [offset, count].map(|n| usize::try_from(n).unwrap_or(usize::MAX));
        let bounds = Bounds::parse(args, source + 1, by, direction)?;
        Ok(Self { bounds, direction, offset, count, with_scores })
    }

    #[inline]
    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        self.direction.window(self.bounds.ranks(set), self.offset, self.count)
    }
}
