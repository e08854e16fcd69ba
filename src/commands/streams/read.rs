//! XREAD, and what XREADGROUP shares with it: the options, the shape of the reply, and waiting.

use std::ops::Range;

use super::{ids, write_array, write_record};
use crate::commands::prelude::*;
use crate::engine::{Timeout, Wake, Word};
use crate::resp::{Aggregate, Argv, Cursor, Writer};
use crate::types::stream::Id;
use crate::types::{Kind, Stream};

pub const COMMANDS: &[Command] = &[XREAD];

const NOT_IN_GROUP: Error = Error::fixed(
    "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
     <consumer> option.",
);

fn only_in_group(option: &str) -> Error {
    Error::new(format!(
        "ERR The {option} option is only supported by XREADGROUP. You called XREAD instead."
    ))
}

fn unbalanced(grouped: bool) -> Error {
    let (name, symbol) = if grouped { ("xreadgroup", '>') } else { ("xread", '$') };
    Error::new(format!(
        "ERR Unbalanced '{name}' list of streams: for each stream key an ID or '{symbol}' must be \
         specified."
    ))
}

/// The first half of what follows STREAMS. A group or a consumer may have that name too.
pub const STREAM_KEYS: Keys = Keys::Found(|argv: Argv<'_>| {
    let mut at = 1;
    while let Some(option) = argv.try_get(at) {
        at += match &*Word::new(option) {
            b"streams" => return (at + 1..at + 1 + (argv.len() - at - 1) / 2).collect(),
            b"group" => 3,
            b"count" | b"block" => 2,
            _ => 1,
        };
    }
    Vec::new()
});

pub struct Reading<'a> {
    /// For each stream.
    pub count: usize,
    timeout: Option<Timeout>,
    /// The names of the group and the consumer.
    pub reader: Option<(&'a [u8], &'a [u8])>,
    pub no_ack: bool,
    /// Indexes of arguments. As many IDs follow.
    pub keys: Range<usize>,
}

impl<'a> Reading<'a> {
    #[inline]
    pub fn parse(cx: &Call<'_>, args: Args<'a>, grouped: bool) -> Result<Self> {
        let (mut count, mut timeout, mut reader, mut no_ack) = (usize::MAX, None, None, false);
        let mut options = args.options(1);
        while let Some(option) = options.word() {
            match (&*option, options.remaining()) {
                (b"count", _) => match options.int()? {
                    most @ 1.. => count = most as usize,
                    _ => count = usize::MAX,
                },
                (b"block", _) => {
                    timeout = Some(Timeout::from_millis(options.value()?, cx.db.wall_clock())?);
                }
                (b"group", 2..) if !grouped => return Err(only_in_group("GROUP")),
                (b"group", 2..) => reader = Some((options.value()?, options.value()?)),
                (b"noack", _) if !grouped => return Err(only_in_group("NOACK")),
                (b"noack", _) => no_ack = true,
                (b"streams", left) if left % 2 == 1 => return Err(unbalanced(grouped)),
                (b"streams", left @ 1..) => {
                    let keys = options.position()..options.position() + left / 2;
                    return Ok(Self { count, timeout, reader, no_ack, keys });
                }
                _ => break,
            }
        }
        Err(Error::SYNTAX)
    }

    /// The ID that goes with the key at `index`.
    #[inline]
    pub fn id_of(&self, args: Args<'a>, index: usize) -> &'a [u8] {
        args.get(index + self.keys.len())
    }

    /// Ends a reply of `served` streams that began at `start`, or waits if there are none.
    #[inline]
    pub fn finish(self, cx: &mut Call<'_>, args: Args<'_>, start: Cursor, served: usize) {
        let wake = if self.reader.is_some() { Wake::Always } else { Wake::Holding(Kind::Stream) };
        match (served, self.timeout) {
            (0, None) => cx.reply.nil_array(),
            (0, Some(timeout)) => cx.block_until(wake, args, self.keys, timeout, Writer::nil_array),
            _ if cx.reply.is_resp3() => cx.reply.enclose(start, Aggregate::Map, served),
            _ => cx.reply.enclose(start, Aggregate::Array, served),
        }
    }
}

/// Starts one stream's part of the reply. An array of records must follow.
#[inline]
pub fn write_key(reply: &mut Writer, key: &[u8]) {
    if !reply.is_resp3() {
        reply.array(2);
    }
    reply.bulk(key);
}

const XREAD: Command = Command::new("xread", -4, xread)
    .flags(READ_ONLY | BLOCKING)
    .keys(STREAM_KEYS)
    .usage("[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]")
    .summary("Returns the entries after an ID in each stream, waiting for some if asked to.");

/// What `$` stood for, each time that it occurs, when a blocked XREAD first ran.
struct Ends(Vec<Id>);

fn xread(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let reading = Reading::parse(cx, args, false)?;
    let memo = cx.client.wait.as_mut().and_then(|wait| wait.memo.take());
    let mut ends = memo.and_then(|memo| memo.downcast().ok()).map_or(Ends(vec![]), |ends| *ends);
    let (start, mut served, mut dollars) = (cx.reply.mark(), 0, 0);
    let ceiling = cx.reply_ceiling();
    for index in reading.keys.clone() {
        if cx.reply.rope.owned_len() > ceiling {
            return Err(Error::REPLY_TOO_BIG);
        }
        let log = cx.db.read::<Stream>(args.key(index))?.map(Stream::log);
        let newest = log.and_then(|log| log.records.last_id());
        let after = match reading.id_of(args, index) {
            b"$" => {
                if dollars == ends.0.len() {
                    ends.0.push(log.map_or(Id::ZERO, |log| log.last_id));
                }
                dollars += 1;
                ends.0[dollars - 1]
            }
            b"+" => newest.and_then(Id::previous).unwrap_or(Id::ZERO),
            b">" => return Err(NOT_IN_GROUP),
            text => ids::exact(text)?,
        };
        if let Some(log) = log.filter(|_| newest > Some(after)) {
            write_key(cx.reply, args.get(index));
            write_array(cx.reply, log.records.after(after).take(reading.count), write_record);
            served += 1;
        }
    }
    reading.finish(cx, args, start, served);
    if let Some(wait) = cx.client.wait.as_mut().filter(|_| served == 0 && dollars > 0) {
        wait.memo = Some(Box::new(ends));
    }
    Ok(())
}
