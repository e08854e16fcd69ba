//! Unions, intersections and differences. A result is gathered, sorted once, and then written out
//! or loaded in bulk.

use std::ops::ControlFlow;

use super::Layout;
use super::input::{Input, Merge, intersect, subtract, unite};
use crate::commands::logged::log_elements;
use crate::commands::prelude::*;
use crate::engine::Feed;
use crate::keyspace::Keyspace;
use crate::text::parse_float;
use crate::types::SortedSet;
use crate::types::sorted_set::{Limits, Scored, canonical};

pub const COMMANDS: &[Command] =
    &[ZUNION, ZINTER, ZDIFF, ZUNIONSTORE, ZINTERSTORE, ZDIFFSTORE, ZINTERCARD];

const BAD_WEIGHT: Error = Error::fixed("ERR weight value is not a float");

const INPUTS: Keys = Keys::Counted { count: 1, step: 1 };
const INPUTS_AFTER_DESTINATION: Keys = Keys::Counted { count: 2, step: 1 };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Reply,
    Store,
    Count,
}

const ZUNION: Command = Command::new("zunion", -3, |cx, args| reply(cx, args, Operation::Union))
    .flags(READ_ONLY)
    .keys(INPUTS)
    .usage(
        "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM | MIN | MAX | COUNT] \
         [WITHSCORES]",
    )
    .summary("Returns the members that are in any of several sorted sets or sets.");

const ZINTER: Command =
    Command::new("zinter", -3, |cx, args| reply(cx, args, Operation::Intersection))
        .flags(READ_ONLY)
        .keys(INPUTS)
        .usage(ZUNION.usage)
        .summary("Returns the members that are in all of several sorted sets or sets.");

const ZDIFF: Command = Command::new("zdiff", -3, |cx, args| reply(cx, args, Operation::Difference))
    .flags(READ_ONLY)
    .keys(INPUTS)
    .usage("numkeys key [key ...] [WITHSCORES]")
    .summary("Returns the members that only the first of several sorted sets or sets has.");

fn reply(cx: &mut Call<'_>, args: Args<'_>, operation: Operation) -> Result<()> {
    let query = Query::parse(cx.command_name(), cx.db, args, operation, Output::Reply)?;
    Layout::usual(cx.reply, query.with_scores).write(cx.reply, query.members().into_iter());
    Ok(())
}

const ZUNIONSTORE: Command =
    Command::new("zunionstore", -4, |cx, args| store(cx, args, Operation::Union))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .keys_for(Access::Read, INPUTS_AFTER_DESTINATION)
        .usage(
            "destination numkeys key [key ...] [WEIGHTS weight ...] \
             [AGGREGATE SUM | MIN | MAX | COUNT]",
        )
        .summary("Stores the members that are in any of several sorted sets or sets.");

const ZINTERSTORE: Command =
    Command::new("zinterstore", -4, |cx, args| store(cx, args, Operation::Intersection))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .keys_for(Access::Read, INPUTS_AFTER_DESTINATION)
        .usage(ZUNIONSTORE.usage)
        .summary("Stores the members that are in all of several sorted sets or sets.");

const ZDIFFSTORE: Command =
    Command::new("zdiffstore", -4, |cx, args| store(cx, args, Operation::Difference))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .keys_for(Access::Read, INPUTS_AFTER_DESTINATION)
        .usage("destination numkeys key [key ...]")
        .summary("Stores the members that only the first of several sorted sets or sets has.");

fn store(cx: &mut Call<'_>, args: Args<'_>, operation: Operation) -> Result<()> {
    let query = Query::parse(cx.command_name(), cx.db, args, operation, Output::Store)?;
    let members = query.members();
    let result = SortedSet::from_sorted(args.get(1), &members, Limits::of(&cx.server.config));
    if matches!(query.merge, Merge::Count) {
        log_result(&mut cx.server.feed, args.get(1), &members);
    }
    let event = match operation {
        Operation::Union => Event::ZunionStore,
        Operation::Intersection => Event::ZinterStore,
        Operation::Difference => Event::ZdiffStore,
    };
    drop(members);
    drop(query);
    cx.reply.count(result.len());
    cx.db.slot(args.key(1)).store(result, event);
    Ok(())
}

/// Records a stored result in place of a command that Redis or Valkey could not repeat.
pub fn log_result(feed: &mut Feed, key: &[u8], members: &[Scored<'_>]) {
    feed.instead(&[b"DEL", key]);
    let mut members = members.iter();
    log_elements(feed, ("ZADD", key), members.len(), 2, |out| {
        let member = members.next().expect("as many as were counted");
        out.double(member.score);
        out.bulk(member.name);
    });
}

const ZINTERCARD: Command = Command::new("zintercard", -3, zintercard)
    .flags(READ_ONLY)
    .keys(INPUTS)
    .usage("numkeys key [key ...] [LIMIT limit]")
    .summary("Counts the members that are in all of several sorted sets or sets.");

fn zintercard(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let query =
        Query::parse(cx.command_name(), cx.db, args, Operation::Intersection, Output::Count)?;
    let mut count = 0;
    intersect(&query.inputs, query.merge, |found| {
        count += found.len();
        if count < query.limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    cx.reply.count(count.min(query.limit));
    Ok(())
}

struct Query<'a> {
    operation: Operation,
    /// Smallest first, unless this is a difference.
    inputs: Vec<Input<'a>>,
    merge: Merge,
    with_scores: bool,
    limit: usize,
}

impl<'a> Query<'a> {
    /// Looks the inputs up before it reads the options, as a wrong type is the first error.
    fn parse(
        command: &str,
        db: &'a mut Keyspace,
        args: Args<'_>,
        operation: Operation,
        output: Output,
    ) -> Result<Self> {
        let first = if output == Output::Store { 3 } else { 2 };
        let keys = match args.int(first - 1)? {
            ..1 => {
                let text = format!("ERR at least 1 input key is needed for '{command}' command");
                return Err(Error::new(text));
            }
            keys if keys as usize > args.len() - first => return Err(Error::SYNTAX),
            keys => keys as usize,
        };
        let entries =
            db.read_entries(args.tail(first).take(keys), |entry| Input::new(Some(entry)).is_ok())?;
        let inputs = entries.into_iter().map(Input::new).collect::<Result<_>>()?;
        let mut query =
            Self { operation, inputs, merge: Merge::Sum, with_scores: false, limit: usize::MAX };

        let merges = operation != Operation::Difference && output != Output::Count;
        let mut options = args.options(first + keys);
        while let Some(option) = options.word() {
            match &*option {
                b"weights" if merges && options.remaining() >= keys => {
                    for input in &mut query.inputs {
                        input.weight = parse_float(options.value()?).ok_or(BAD_WEIGHT)?;
                    }
                }
                b"aggregate" if merges => query.merge = parse_merge(&args.word(options.index()?))?,
                b"withscores" if output == Output::Reply => query.with_scores = true,
                b"limit" if output == Output::Count => {
                    let limit = args.int_in(options.index()?, 0.., Error::NEGATIVE_LIMIT)?;
                    query.limit = if limit == 0 { usize::MAX } else { limit as usize };
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        if operation != Operation::Difference {
            query.inputs.sort_by_key(Input::len);
        }
        Ok(query)
    }

    /// The result, in order.
    fn members(&self) -> Vec<Scored<'_>> {
        let mut members = Vec::new();
        let gather = |found: &[_]| {
            members.extend_from_slice(found);
            ControlFlow::Continue(())
        };
        match self.operation {
            Operation::Intersection => intersect(&self.inputs, self.merge, gather),
            Operation::Difference => subtract(&self.inputs, gather),
            Operation::Union => {
                let scores = unite(self.inputs.iter(), self.merge);
                members.extend(scores.into_iter().map(|(name, score)| Scored { score, name }));
            }
        }
        members.iter_mut().for_each(|member| member.score = canonical(member.score));
        members.sort_unstable_by(Scored::compare);
        members
    }
}

fn parse_merge(word: &[u8]) -> Result<Merge> {
    match word {
        b"sum" => Ok(Merge::Sum),
        b"min" => Ok(Merge::Min),
        b"max" => Ok(Merge::Max),
        b"count" => Ok(Merge::Count),
        _ => Err(Error::SYNTAX),
    }
}
