//! MEMORY.

use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::types::Entry;

pub const COMMANDS: &[Command] = &[MEMORY];

const MEMORY: Command =
    Command::container("memory", &[USAGE, HELP]).summary("Reports on memory use.");

const USAGE: Command = Command::new("usage", -3, usage)
    .flags(READ_ONLY)
    .keys_for(Access::Inspect, Keys::At(2))
    .usage("key [SAMPLES count]")
    .summary("Returns the bytes that a key takes, with its share of the table.");

fn usage(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut options = args.options(3);
    while let Some(option) = options.word() {
        // Each type reports its own size, so the count is only checked.
        if &*option != b"samples" || options.int()? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    let keys = cx.db.current();
    match keys.get(args.key(2)).map(Entry::footprint) {
        Some(bytes) => cx.reply.count(bytes + keys.footprint() / keys.len()),
        None => cx.reply.nil(),
    }
    Ok(())
}
