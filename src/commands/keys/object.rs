//! OBJECT: how a value is held. Asking is not a use of the key.

use crate::commands::help::HELP;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] =
    &[Command::container("object", &[ENCODING, FREQ, IDLETIME, REFCOUNT, HELP])
        .summary("Tells how a value is held.")];

const NO_IDLE_TIME: Error = Error::fixed(
    "ERR An LFU maxmemory policy is selected, idle time not tracked. Please note that when \
     switching between policies at runtime LRU and LFU data will take some time to adjust.",
);
const NO_FREQUENCY: Error = Error::fixed(
    "ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please note that \
     when switching between policies at runtime LRU and LFU data will take some time to adjust.",
);

const fn inspector(command: Command) -> Command {
    command.flags(READ_ONLY).keys_for(Access::Inspect, Keys::At(2)).usage("key")
}

const ENCODING: Command = inspector(Command::new("encoding", 3, encoding))
    .summary("Returns Redis's name for the form nearest to the value's.");

fn encoding(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply
        .bulk_or_nil(cx.db.inspect_quietly(args.key(2)).map(|entry| entry.encoding().as_bytes()));
    Ok(())
}

const FREQ: Command = inspector(Command::new("freq", 3, freq))
    .summary("Returns how often a key is used, which only an LFU eviction policy tracks.");

fn freq(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let usage = cx.db.usage();
    match cx.db.inspect_quietly(args.key(2)) {
        Some(entry) => cx.reply.integer(usage.counter(entry.access()).ok_or(NO_FREQUENCY)?.into()),
        None => cx.reply.nil(),
    }
    Ok(())
}

const IDLETIME: Command = inspector(Command::new("idletime", 3, idletime))
    .summary("Returns the seconds since a key was last read or written.");

fn idletime(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let usage = cx.db.usage();
    match cx.db.inspect_quietly(args.key(2)) {
        Some(entry) => {
            cx.reply.integer(usage.idle_seconds(entry.access()).ok_or(NO_IDLE_TIME)?.into())
        }
        None => cx.reply.nil(),
    }
    Ok(())
}

const REFCOUNT: Command = inspector(Command::new("refcount", 3, refcount))
    .summary("Returns the number of keys that own the value, which is always one.");

fn refcount(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    match cx.db.inspect_quietly(args.key(2)) {
        Some(_) => cx.reply.integer(1),
        None => cx.reply.nil(),
    }
    Ok(())
}
