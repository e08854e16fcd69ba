//! Adding to counters, merging them and reading them.

use crate::commands::prelude::*;
use crate::types::Str;
use crate::types::hyperloglog::{self, Counter, Observation, Registers};

pub const COMMANDS: &[Command] = &[PFADD, PFCOUNT, PFMERGE];

const PFADD: Command = Command::new("pfadd", -2, pfadd)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Insert, Keys::First)
    .usage("key [element ...]")
    .summary("Adds elements to a HyperLogLog, and tells whether that changed it.");

fn pfadd(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let sparse_limit = cx.server.config.hll_sparse_max_bytes;
    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    let mut changes = usize::from(string.is_new());
    if string.is_new() {
        hyperloglog::start(&mut string);
    }
    let counter = Counter::new(string.bytes())?;
    if args.len() > 3 {
        // Damage must not come to light after some elements have gone in.
        counter.check()?;
    }
    let value: &mut Str = &mut string;
    for element in args.tail(2) {
        changes += usize::from(hyperloglog::add(value, Observation::of(element), sparse_limit)?);
    }
    if changes > 0 {
        string.changed_by(Event::PfAdd, changes);
    }
    cx.reply.integer((changes > 0).into());
    Ok(())
}

const PFCOUNT: Command = Command::new("pfcount", -2, pfcount)
    .flags(READ_ONLY | MAY_REPLICATE)
    .keys_for(Access::Refresh, Keys::ALL)
    .usage("key [key ...]")
    .summary("Estimates how many distinct elements some HyperLogLogs have seen between them.");

fn pfcount(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let estimate = if args.len() == 2 { count_one(cx, args)? } else { count_union(cx, args)? };
    cx.reply.integer(estimate);
    Ok(())
}

fn count_one(cx: &mut Call<'_>, args: Args<'_>) -> Result<i64> {
    let Some(mut string) = cx.db.read_mut::<Str>(args.key(1))? else { return Ok(0) };
    let counter = Counter::new(string.bytes())?;
    if let Some(estimate) = counter.cached_estimate() {
        return Ok(estimate);
    }
    let estimate = counter.estimate()?;
    // The counter means what it meant before, so this is no change to announce or to log.
    hyperloglog::cache_estimate(&mut string, estimate);
    Ok(estimate)
}

#[inline(never)]
fn count_union(cx: &mut Call<'_>, args: Args<'_>) -> Result<i64> {
    let mut union = Registers::default();
    merge_all(cx, args, &mut union)?;
    Ok(union.estimate())
}

const PFMERGE: Command = Command::new("pfmerge", -2, pfmerge)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Merge, Keys::First)
    .keys_for(Access::Read, Keys::Range { first: 2, last: -1, step: 1 })
    .usage("destination [source ...]")
    .summary("Adds to a HyperLogLog all that some others have seen.");

fn pfmerge(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut union = Registers::default();
    let any_dense = merge_all(cx, args, &mut union)?;
    let sparse_limit = (!any_dense).then_some(cx.server.config.hll_sparse_max_bytes);
    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    if string.is_new() {
        hyperloglog::start(&mut string);
    }
    hyperloglog::store(&mut string, &union, sparse_limit);
    string.changed(Event::PfAdd);
    cx.reply.ok();
    Ok(())
}

/// Merges the counters that the arguments name, and returns whether any is dense.
fn merge_all(cx: &mut Call<'_>, args: Args<'_>, union: &mut Registers) -> Result<bool> {
    let mut any_dense = false;
    for index in 1..args.len() {
        if let Some(string) = cx.db.read::<Str>(args.key(index))? {
            let counter = Counter::new(string.bytes())?;
            union.merge(counter)?;
            any_dense |= counter.is_dense();
        }
    }
    Ok(any_dense)
}
