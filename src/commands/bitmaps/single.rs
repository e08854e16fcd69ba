//! Reading and writing one bit.

use super::parse_offset;
use crate::commands::prelude::*;
use crate::types::{Str, bits};

pub const COMMANDS: &[Command] = &[GETBIT, SETBIT];

const INVALID_BIT: Error = Error::fixed("ERR bit is not an integer or out of range");

const GETBIT: Command = Command::new("getbit", 3, getbit)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .usage("key offset")
    .summary("Returns one bit of a string.");

fn getbit(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let offset = parse_offset(args.get(2), 1, cx.server.config.proto_max_bulk_len)?;
    let string = cx.db.read::<Str>(args.key(1))?;
    cx.reply.integer(string.is_some_and(|string| bits::get(string.bytes(), offset)).into());
    Ok(())
}

const SETBIT: Command = Command::new("setbit", 4, setbit)
    .flags(WRITE | DENY_OOM)
    .keys(Keys::First)
    .usage("key offset 0|1")
    .summary("Sets or clears one bit of a string, and returns what it was.");

fn setbit(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let offset = parse_offset(args.get(2), 1, cx.server.config.proto_max_bulk_len)?;
    let bit = args.int_in(3, 0..=1, INVALID_BIT)? == 1;
    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    let (bytes, needed) = (string.bytes(), offset / 8 + 1);
    let old = bits::get(bytes, offset);
    if old != bit || needed > bytes.len() {
        string.edit(needed, |bytes| bits::set(bytes, offset, bit));
        string.changed(Event::SetBit);
    }
    cx.reply.integer(old.into());
    Ok(())
}
