//! BITOP: boolean operations on whole strings.

use crate::commands::prelude::*;
use crate::types::Str;
use crate::types::bits::{self, Operation};

pub const COMMANDS: &[Command] = &[BITOP];

const NOT_TAKES_ONE: Error = Error::fixed("ERR BITOP NOT must be called with a single source key.");

const BITOP: Command = Command::new("bitop", -4, bitop)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Overwrite, Keys::At(2))
    .keys_for(Access::Read, Keys::Range { first: 3, last: -1, step: 1 })
    .usage("AND|OR|XOR|NOT destination key [key ...]")
    .summary("Combines strings bit by bit, stores the result, and returns its length.");

fn bitop(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let operation = match &*args.word(1) {
        b"and" => Operation::And,
        b"or" => Operation::Or,
        b"xor" => Operation::Xor,
        b"not" if args.len() == 4 => Operation::Not,
        b"not" => return Err(NOT_TAKES_ONE),
        _ => return Err(Error::SYNTAX),
    };
    let strings = cx.db.read_all::<Str>(args.tail(3))?.into_iter();
    let sources: Vec<_> = strings.map(|string| string.map_or(&[][..], Str::bytes)).collect();
    let result = bits::combine(operation, &sources);
    cx.reply.count(result.len());

    let key = args.key(2);
    if result.is_empty() {
        cx.db.slot(key).delete(Event::Del);
    } else {
        cx.db.slot(key).store(Str::from_buffer(key.bytes, result), Event::Set);
    }
    Ok(())
}
