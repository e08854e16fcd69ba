//! Adding members and changing their scores.

use super::score_or_nil;
use crate::commands::prelude::*;
use crate::types::sorted_set::{Limits, canonical};
use crate::types::{Key, Lookahead, SortedSet};

pub const COMMANDS: &[Command] = &[ZADD, ZINCRBY];

const NX_WITH_XX: Error = Error::fixed("ERR XX and NX options at the same time are not compatible");
const RIVAL_CONDITIONS: Error =
    Error::fixed("ERR GT, LT, and/or NX options at the same time are not compatible");
const SEVERAL_INCREMENTS: Error =
    Error::fixed("ERR INCR option supports a single increment-element pair");
const NAN_SCORE: Error = Error::fixed("ERR resulting score is not a number (NaN)");

const ZADD: Command = Command::new("zadd", -4, |cx, args| add(cx, args, Rules::default()))
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .member(3)
    .usage("key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]")
    .summary("Adds members to a sorted set, or changes their scores.");

const ZINCRBY: Command = Command::new("zincrby", 4, zincrby)
    .flags(WRITE | DENY_OOM | FAST)
    .keys(Keys::First)
    .member(3)
    .usage("key increment member")
    .summary("Adds to a member's score, which starts from zero.");

fn zincrby(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    add(cx, args, Rules { increment: true, ..Rules::default() })
}

#[derive(Default)]
struct Rules {
    only_new: bool,
    only_existing: bool,
    only_greater: bool,
    only_less: bool,
    count_updates: bool,
    increment: bool,
}

impl Rules {
    /// Reads the options, and returns the index of the first score.
    #[inline]
    fn parse(&mut self, args: Args<'_>) -> Result<usize> {
        let mut first = 2;
        while args.try_get(first).and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic) {
            match &*args.word(first) {
                b"nx" => self.only_new = true,
                b"xx" => self.only_existing = true,
                b"gt" => self.only_greater = true,
                b"lt" => self.only_less = true,
                b"ch" => self.count_updates = true,
                b"incr" => self.increment = true,
                _ => break,
            }
            first += 1;
        }
        let remaining = args.len() - first;
        let conditions =
            u8::from(self.only_new) + u8::from(self.only_greater) + u8::from(self.only_less);
        if remaining == 0 || !remaining.is_multiple_of(2) {
            Err(Error::SYNTAX)
        } else if self.only_new && self.only_existing {
            Err(NX_WITH_XX)
        } else if conditions > 1 {
            Err(RIVAL_CONDITIONS)
        } else if self.increment && remaining > 2 {
            Err(SEVERAL_INCREMENTS)
        } else {
            Ok(first)
        }
    }

    /// The score that a member should get, unless a condition fails. It may be NaN.
    #[inline]
    fn apply(&self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.only_existing).then_some(given) };
        let new = if self.increment { old + given } else { given };
        let refused =
            self.only_new || self.only_greater && new <= old || self.only_less && new >= old;
        (!refused).then_some(new)
    }
}

#[inline]
fn add(cx: &mut Call<'_>, args: Args<'_>, mut rules: Rules) -> Result<()> {
    let first = rules.parse(args)?;
    let first_score = args.float(first)?;
    let others = (first + 2..args.len()).step_by(2);
    // Reading the other scores twice costs less than allocating room for them.
    others.clone().try_for_each(|index| args.float(index).map(drop))?;

    let limits = Limits::of(&cx.server.config);
    let mut set = cx.db.write_or_create::<SortedSet>(args.key(1))?;
    let (mut added, mut updated) = (0, 0);
    let mut put = |set: &mut SortedSet, name: Key<'_>, given: f64| {
        let mut outcome = None;
        set.update(name, limits, |old| {
            outcome = rules.apply(old, given);
            let new = outcome.filter(|new| !new.is_nan())?;
            added += usize::from(old.is_none());
            updated += usize::from(old.is_some_and(|old| old != new));
            Some(new)
        });
        outcome
    };

    // Only an increment can give NaN, and it has no other members.
    let outcome = put(&mut set, args.key(first + 1), first_score);
    if outcome.is_some_and(f64::is_nan) {
        return Err(NAN_SCORE);
    }
    if others.len() > 0 {
        let mut names = Lookahead::new(others.clone().map(|index| args.get(index + 1)));
        for index in others {
            let name = names.next(|hash, step| set.prefetch(hash, step)).expect("one name each");
            put(&mut set, name, args.float(index)?);
        }
    }

    if added + updated > 0 {
        set.changed_by(if rules.increment { Event::Zincr } else { Event::Zadd }, added + updated);
    }
    if rules.increment {
        score_or_nil(cx.reply, outcome.map(canonical));
    } else {
        cx.reply.count(if rules.count_updates { added + updated } else { added });
    }
    Ok(())
}
