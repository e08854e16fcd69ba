//! Whole databases: choosing, counting, emptying and exchanging them.

use std::ops::{Range, RangeInclusive};

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[DBSIZE, FLUSHDB, FLUSHALL, SWAPDB];

/// Redis reads an index as 32 bits, and has other words for one that does not fit.
const INDEX_RANGE: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;
const INDEX_TOO_WIDE: Error =
    Error::fixed("ERR value is out of range, value must between -2147483648 and 2147483647");
const INVALID_FIRST: Error = Error::fixed("ERR invalid first DB index");
const INVALID_SECOND: Error = Error::fixed("ERR invalid second DB index");

/// Reads the argument at `index` as the number of a database.
pub fn parse_db(cx: &Call<'_>, args: Args<'_>, index: usize) -> Result<usize> {
    match args.int(index)? {
        number if INDEX_RANGE.contains(&number) => existing(cx, number),
        _ => Err(INDEX_TOO_WIDE),
    }
}

fn existing(cx: &Call<'_>, number: i64) -> Result<usize> {
    usize::try_from(number).ok().filter(|&db| db < cx.db.databases().len()).ok_or(Error::NO_SUCH_DB)
}

pub const SELECT: Command = Command::new("select", 2, select)
    .flags(LOADING | STALE | FAST)
    .usage("index")
    .summary("Chooses the database that this connection uses.");

fn select(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.client.db = parse_db(cx, args, 1)?;
    cx.reply.ok();
    Ok(())
}

const DBSIZE: Command = Command::new("dbsize", 1, dbsize)
    .flags(READ_ONLY | FAST)
    .summary("Returns the number of keys in the database.");

fn dbsize(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.current().len());
    Ok(())
}

const FLUSHDB: Command =
    Command::new("flushdb", -1, |cx, args| flush(cx, args, cx.client.db..cx.client.db + 1))
        .flags(WRITE)
        .categories(Categories::DANGEROUS)
        .usage("[ASYNC | SYNC]")
        .summary("Deletes all keys of the database.");

const FLUSHALL: Command =
    Command::new("flushall", -1, |cx, args| flush(cx, args, 0..cx.db.databases().len()))
        .flags(WRITE)
        .categories(Categories::DANGEROUS)
        .usage("[ASYNC | SYNC]")
        .summary("Deletes all keys of all databases.");

/// In either mode the keys go at once and their memory is freed in the background.
fn flush(cx: &mut Call<'_>, args: Args<'_>, databases: Range<usize>) -> Result<()> {
    if args.len() > 2 || args.len() == 2 && !matches!(&*args.word(1), b"sync" | b"async") {
        return Err(Error::SYNTAX);
    }
    databases.for_each(|db| cx.flush(db));
    cx.server.invalidate_all(cx.db);
    if cx.command_name() == "flushall" {
        cx.server.forget_snapshot();
    }
    cx.reply.ok();
    Ok(())
}

const SWAPDB: Command = Command::new("swapdb", 3, swapdb)
    .flags(WRITE | FAST)
    .categories(Categories::DANGEROUS)
    .usage("index1 index2")
    .summary("Exchanges the contents of two databases.");

fn swapdb(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let first = args.int_in(1, INDEX_RANGE, INVALID_FIRST)?;
    let second = args.int_in(2, INDEX_RANGE, INVALID_SECOND)?;
    cx.swap(existing(cx, first)?, existing(cx, second)?);
    cx.reply.ok();
    Ok(())
}
