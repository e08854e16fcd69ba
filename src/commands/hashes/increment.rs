//! Fields as counters. A counter keeps its deadline.

use super::access::Fields;
use super::logged::log_values;
use crate::commands::prelude::*;
use crate::text::{Blob, Extended, parse_int};
use crate::types::hash::Limits;

pub const COMMANDS: &[Command] = &[HINCRBY, HINCRBYFLOAT];

const FIELD_NOT_INTEGER: Error = Error::fixed("ERR hash value is not an integer");
const FIELD_NOT_FLOAT: Error = Error::fixed("ERR hash value is not a float");
const INFINITE_INCREMENT: Error = Error::fixed("ERR value is NaN or Infinity");

/// Replaces the field's value, which is 0 if it is missing, by what `add` makes of it.
#[inline]
fn update<T: AsRef<[u8]>>(
    cx: &mut Call<'_>,
    args: Args<'_>,
    event: Event,
    add: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let mut hash = Fields::one(args).write_or_create(cx.db)?;
    let name = args.key(2);
    let old = hash.get(name);
    let deadline = old.and_then(|field| field.deadline);
    let sum = add(old.map_or(b"0", |field| field.value.as_slice()))?;
    hash.insert(name, Blob::Borrowed(sum.as_ref()), deadline, Limits::of(&cx.server.config));
    hash.changed(event);
    if event == Event::HincrByFloat && cx.server.feed.is_active() {
        log_values(&mut cx.server.feed, Fields::one(args), &hash, |_| Blob::Borrowed(sum.as_ref()));
    }
    Ok(sum)
}

const HINCRBY: Command = Command::new("hincrby", 4, hincrby)
    .flags(WRITE | DENY_OOM | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key field increment")
    .summary("Adds an integer to a hash field, and returns the sum.");

fn hincrby(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (increment, mut sum, mut digits) = (args.int(3)?, 0, itoa::Buffer::new());
    let digits = &mut digits;
    update(cx, args, Event::HincrBy, |old| {
        let old = parse_int(old).ok_or(FIELD_NOT_INTEGER)?;
        sum = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
        Ok(digits.format(sum))
    })?;
    cx.reply.integer(sum);
    Ok(())
}

const HINCRBYFLOAT: Command = Command::new("hincrbyfloat", 4, hincrbyfloat)
    .flags(WRITE | DENY_OOM | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key field increment")
    .summary("Adds a decimal number to a hash field, and returns the sum.");

fn hincrbyfloat(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let increment = Extended::parse(args.get(3)).ok_or(Error::NOT_FLOAT)?;
    if !increment.is_finite() {
        return Err(INFINITE_INCREMENT);
    }
    let sum = update(cx, args, Event::HincrByFloat, |old| {
        let old = Extended::parse(old).ok_or(FIELD_NOT_FLOAT)?;
        Ok(old.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text())
    })?;
    cx.reply.bulk(sum);
    Ok(())
}
