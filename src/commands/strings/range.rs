//! Reading and writing parts of a string.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::text::Blob;
use crate::types::Str;

pub const COMMANDS: &[Command] = &[GETRANGE, SUBSTR, SETRANGE, APPEND];

const TOO_LONG: Error =
    Error::fixed("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
const NEGATIVE_OFFSET: Error = Error::fixed("ERR offset is out of range");

/// Two inclusive indexes into a string, where a negative one counts from the end.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: i64,
    pub last: i64,
}

impl Span {
    /// Unlike a list's, an index before the start of a string means its first element.
    pub fn clamp(self, len: usize) -> Range<usize> {
        let resolve = |index: i64| match index {
            0.. => index as usize,
            _ => len.saturating_sub(index.unsigned_abs() as usize),
        };
        let end = (resolve(self.last) + 1).min(len);
        resolve(self.first).min(end)..end
    }

    /// As [`Span::clamp`], but negative indexes in the wrong order never meet at the start.
    pub fn select(self, len: usize) -> Range<usize> {
        if self.last < self.first && self.first < 0 { 0..0 } else { self.clamp(len) }
    }
}

const GETRANGE: Command = Command::new("getrange", 4, getrange)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key start end")
    .summary("Returns part of a string.");

const SUBSTR: Command = Command { name: "substr", ..GETRANGE }.summary("Old name of GETRANGE.");

fn getrange(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let span = Span { first: args.int(2)?, last: args.int(3)? };
    let value = cx.db.read::<Str>(args.key(1))?.map_or(Blob::Borrowed(b""), Str::blob);
    let range = span.select(value.len());
    // While a reply shares a value, an edit must copy all of it: too dear for a small part.
    let worth_sharing = range.len() >= value.len() / 2;
    match value {
        Blob::Shared(bytes) if worth_sharing => cx.reply.blob(Blob::Shared(&bytes.slice(range))),
        _ => cx.reply.bulk(&value[range]),
    }
    Ok(())
}

/// Checks that a string may have `added` bytes at `offset`.
fn check_length(offset: usize, added: usize, limit: usize) -> Result<()> {
    if offset.saturating_add(added) > limit { Err(TOO_LONG) } else { Ok(()) }
}

const SETRANGE: Command = Command::new("setrange", 4, setrange)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Update, Keys::First)
    .usage("key offset value")
    .summary("Overwrites part of a string, padding it with zero bytes if it is too short.");

fn setrange(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let offset = usize::try_from(args.int(2)?).map_err(|_| NEGATIVE_OFFSET)?;
    let (mut string, part) = (cx.db.write_or_create::<Str>(args.key(1))?, args.get(3));
    if !part.is_empty() {
        check_length(offset, part.len(), cx.server.config.proto_max_bulk_len)?;
        string.write_at(offset, part);
        string.changed(Event::SetRange);
    }
    cx.reply.count(string.bytes().len());
    Ok(())
}

const APPEND: Command = Command::new("append", 3, append)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Insert, Keys::First)
    .usage("key value")
    .summary("Adds to the end of a string, and returns its length.");

fn append(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut string, part) = (cx.db.write_or_create::<Str>(args.key(1))?, args.blob(2));
    let len = string.bytes().len();
    if string.is_new() {
        string.set(part);
    } else {
        check_length(len, part.len(), cx.server.config.proto_max_bulk_len)?;
        string.write_at(len, &part);
    }
    string.changed(Event::Append);
    cx.reply.count(len + part.len());
    Ok(())
}
