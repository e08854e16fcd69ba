//! Reading a hash as a whole.
//!
//! These commands take one bounded step of expiry, which is enough unless a great many fields are
//! due at once. Then they pass over the rest, and leave their removal to active expiry.

use super::access::HashGuard;
use crate::commands::prelude::*;
use crate::commands::sampling::{Element, Sample};
use crate::commands::scan::{Scan, parse_cursor, reply_with_page};
use crate::keyspace::Keyspace;
use crate::resp::{Aggregate, Writer};
use crate::sys::clock::UnixMillis;
use crate::text::parse_int;
use crate::types::hash::{Field, Form};
use crate::types::{Dictionary, Hash};

pub const COMMANDS: &[Command] = &[HLEN, HGETALL, HKEYS, HVALS, HSCAN, HRANDFIELD];

/// The fields among which HRANDFIELD first looks for live ones while many are due.
const POOL: usize = 1024;

#[inline(always)]
fn open<'a>(db: &'a mut Keyspace, args: Args<'a>) -> Result<Option<HashGuard<'a>>> {
    let now = db.now();
    let Some(mut hash) = db.read_mut::<Hash>(args.key(1))? else { return Ok(None) };
    if hash.may_have_due(now) {
        if !hash.keeps_due() {
            hash.expire_members(|hash, expired| hash.expire_some(now, expired));
        }
        if hash.is_all_due(now) {
            return Ok(None);
        }
    }
    Ok(Some(hash))
}

const HLEN: Command = Command::new("hlen", 2, hlen)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the number of fields in a hash.");

/// While part of a big hash awaits removal, this counts it too, as Redis does: to leave it out
/// would take a walk over all of it.
fn hlen(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.count(open(cx.db, args)?.map_or(0, |hash| hash.len()));
    Ok(())
}

/// Replies with an aggregate of what `write` makes of each live field.
#[inline]
fn list(
    cx: &mut Call<'_>,
    args: Args<'_>,
    kind: Aggregate,
    write: impl Fn(&mut Writer, Field<'_>),
) -> Result<()> {
    let now = cx.db.now();
    let Some(hash) = open(cx.db, args)? else {
        cx.reply.aggregate(kind, 0);
        return Ok(());
    };
    let live = || hash.iter().filter(|field| !field.is_due(now));
    cx.reply.aggregate(kind, if hash.may_have_due(now) { live().count() } else { hash.len() });
    live().for_each(|field| write(cx.reply, field));
    Ok(())
}

const HGETALL: Command = Command::new("hgetall", 2, hgetall)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns all fields of a hash with their values.");

fn hgetall(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    list(cx, args, Aggregate::Map, |reply, field| {
        reply.bulk(field.name);
        reply.blob(field.value);
    })
}

const HKEYS: Command = Command::new("hkeys", 2, hkeys)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns the names of all fields of a hash.");

fn hkeys(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    list(cx, args, Aggregate::Array, |reply, field| reply.bulk(field.name))
}

const HVALS: Command = Command::new("hvals", 2, hvals)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns the values of all fields of a hash.");

fn hvals(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    list(cx, args, Aggregate::Array, |reply, field| reply.blob(field.value))
}

const HSCAN: Command = Command::new("hscan", -3, hscan)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key cursor [MATCH pattern] [COUNT count] [NOVALUES]")
    .summary("Walks the fields of a hash, a few at a time.");

fn hscan(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (cursor, now) = (parse_cursor(args.get(2))?, cx.db.now());
    let Some(hash) = open(cx.db, args)? else {
        reply_with_page(cx.reply, |_| 0);
        return Ok(());
    };
    let mut with_values = true;
    let scan = Scan::parse(args, 3, |option, _| {
        with_values = false;
        if option == b"novalues" { Ok(()) } else { Err(Error::SYNTAX) }
    })?;
    reply_with_page(cx.reply, |page| {
        hash.scan(cursor, scan.count, |field| {
            if !field.is_due(now) && scan.matches(field.name) {
                page.add(field.name);
                if with_values {
                    page.add(&field.value);
                }
            }
        })
    });
    Ok(())
}

impl Element for Field<'_> {
    fn name(&self) -> &[u8] {
        self.name
    }

    fn value_size(&self) -> usize {
        (self.name, self.value.as_slice()).value_size()
    }

    fn write_value(&self, reply: &mut Writer) {
        reply.blob(self.value);
    }
}

const HRANDFIELD: Command = Command::new("hrandfield", -2, hrandfield)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key [count [WITHVALUES]]")
    .summary("Returns random fields of a hash: distinct ones, unless the count is negative.");

fn hrandfield(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (sample, now) = (Sample::parse(args, Some(b"withvalues"))?, cx.db.now());
    let Some(hash) = open(cx.db, args)? else { return sample.nothing(cx.reply) };
    match hash.form() {
        Form::Flat(records) if hash.may_have_due(now) => {
            let live = || records.iter().filter(|field| !field.is_due(now));
            sample.packed(cx.reply, cx.server, live(), live().count())
        }
        Form::Flat(records) => sample.packed(cx.reply, cx.server, records.iter(), records.len()),
        Form::Big(fields) if hash.may_have_due(now) => {
            let wanted = args.try_get(2).and_then(parse_int).map_or(1, i64::unsigned_abs);
            let live = live_fields(fields, wanted as usize, &mut cx.server.rng, now);
            sample.packed(cx.reply, cx.server, live.iter().copied(), live.len())
        }
        Form::Big(fields) => sample.table(cx.reply, cx.server, fields, Field::of_entry),
    }
}

/// A fair choice of at least `wanted` live fields, or all of them.
#[cold]
fn live_fields<'a>(
    fields: &'a Dictionary,
    wanted: usize,
    rng: &mut fastrand::Rng,
    now: UnixMillis,
) -> Vec<Field<'a>> {
    let live = |entry| Some(Field::of_entry(entry)).filter(|field| !field.is_due(now));
    let mut pool = Vec::new();
    fields.distinct_picks(rng, POOL.saturating_add(wanted), |entry| pool.extend(live(entry)));
    if pool.len() >= wanted { pool } else { fields.iter().filter_map(live).collect() }
}
