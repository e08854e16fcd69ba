//! Whether keys exist, what they hold, and removing them.

use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::types::{Key, Lookahead};

pub const COMMANDS: &[Command] = &[DEL, UNLINK, EXISTS, TOUCH, TYPE];

/// Replies with the number of arguments for which `visit` returns true.
#[inline]
fn count_keys(
    cx: &mut Call<'_>,
    args: Args<'_>,
    visit: impl Fn(&mut Keyspace, Key<'_>) -> bool,
) -> Result<()> {
    // The first key has been hashed and prefetched already.
    let mut count = usize::from(visit(cx.db, args.key(1)));
    if args.len() > 2 {
        let mut keys = Lookahead::new(args.tail(2));
        while let Some(key) = keys.next(|hash, step| cx.db.prefetch(hash, step)) {
            count += usize::from(visit(cx.db, key));
        }
    }
    cx.reply.count(count);
    Ok(())
}

const DEL: Command = Command::new("del", -2, del)
    .flags(WRITE)
    .keys_for(Access::Remove, Keys::ALL)
    .usage("key [key ...]")
    .summary("Deletes keys. Big values are freed in the background.");

const UNLINK: Command = Command::new("unlink", -2, del)
    .flags(WRITE | FAST)
    .keys_for(Access::Remove, Keys::ALL)
    .usage("key [key ...]")
    .summary("Deletes keys, exactly as DEL does.");

fn del(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    count_keys(cx, args, |db, key| db.slot(key).delete(Event::Del))
}

const EXISTS: Command = Command::new("exists", -2, exists)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::ALL)
    .usage("key [key ...]")
    .summary("Counts the keys that exist, each as often as it is named.");

fn exists(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    count_keys(cx, args, |db, key| db.inspect(key).is_some())
}

const TOUCH: Command = Command::new("touch", -2, touch)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::ALL)
    .usage("key [key ...]")
    .summary("Resets the idle time of keys, and counts those that exist.");

fn touch(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    // Even under CLIENT NO-TOUCH.
    cx.db.touches = true;
    count_keys(cx, args, |db, key| db.read_entry(key).is_some())
}

const TYPE: Command = Command::new("type", 2, type_of)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the type of a key's value.");

fn type_of(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.status(cx.db.inspect(args.key(1)).map_or("none", |entry| entry.kind().name()));
    Ok(())
}
