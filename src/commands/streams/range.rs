//! Reading a stream by ID.

use super::{ids, write_array, write_record};
use crate::commands::prelude::*;
use crate::types::Stream;

pub const COMMANDS: &[Command] = &[XLEN, XRANGE, XREVRANGE];

const XLEN: Command = Command::new("xlen", 2, xlen)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the number of entries in a stream.");

fn xlen(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let stream = cx.db.read::<Stream>(args.key(1))?;
    cx.reply.count(stream.map_or(0, |stream| stream.log().records.len()));
    Ok(())
}

const XRANGE: Command = Command::new("xrange", -4, |cx, args| range(cx, args, false))
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key start end [COUNT count]")
    .summary("Returns the entries of a stream between two IDs.");

const XREVRANGE: Command = Command::new("xrevrange", -4, |cx, args| range(cx, args, true))
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key end start [COUNT count]")
    .summary("Returns the entries of a stream between two IDs, newest first.");

fn range(cx: &mut Call<'_>, args: Args<'_>, reverse: bool) -> Result<()> {
    let (start, end) = if reverse { (3, 2) } else { (2, 3) };
    let (start, end) = (ids::start(args.get(start))?, ids::end(args.get(end))?);
    let (mut options, mut count) = (args.options(4), usize::MAX);
    while let Some(option) = options.word() {
        match &*option {
            b"count" => count = options.int()?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    match cx.db.read::<Stream>(args.key(1))?.map(|stream| &stream.log().records) {
        None => cx.reply.array(0),
        Some(_) if count == 0 => cx.reply.nil_array(),
        Some(records) if reverse => {
            let found = records.back_from(end).take_while(|record| record.id >= start);
            write_array(cx.reply, found.take(count), write_record);
        }
        Some(records) => {
            let found = records.from(start).take_while(|record| record.id <= end);
            write_array(cx.reply, found.take(count), write_record);
        }
    }
    Ok(())
}
