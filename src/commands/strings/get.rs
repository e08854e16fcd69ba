//! Reading whole strings.

use super::expiry::{Expiry, ExpiryOptions};
use crate::commands::deadline::{expire_at, persist};
use crate::commands::prelude::*;
use crate::commands::repeats;
use crate::text::Blob;
use crate::types::{Entry, Key, Lookahead, Str};

pub const COMMANDS: &[Command] = &[GET, MGET, GETDEL, GETEX, STRLEN];

const GET: Command = Command::new("get", 2, get)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns a string.");

fn get(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let value = cx.db.read::<Str>(args.key(1))?;
    cx.reply.blob_or_nil(value.map(Str::blob));
    Ok(())
}

const MGET: Command = Command::new("mget", -2, mget)
    .flags(READ_ONLY | FAST)
    .keys(Keys::ALL)
    .usage("key [key ...]")
    .summary("Returns several strings, with nil for each key that holds none.");

fn mget(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    repeats::check(cx, args.tail(1), Blob::LONG, |name| {
        let string = cx.db.current().get(Key::new(name)).and_then(Entry::view::<Str>);
        string.map_or(0, |string| repeats::copied_len(string.blob()))
    })?;
    cx.reply.array(args.len() - 1);
    let mut keys = Lookahead::new(args.tail(1));
    while let Some(key) = keys.next(|hash, step| cx.db.prefetch(hash, step)) {
        let value = cx.db.read::<Str>(key).unwrap_or(None);
        cx.reply.blob_or_nil(value.map(Str::blob));
    }
    Ok(())
}

const GETDEL: Command = Command::new("getdel", 2, getdel)
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .usage("key")
    .summary("Returns a string and deletes its key.");

fn getdel(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut slot = cx.db.read_slot(args.key(1));
    cx.reply.blob_or_nil(slot.view::<Str>()?.map(Str::blob));
    slot.delete(Event::Del);
    cx.server.feed.instead(&[b"DEL", slot.name()]);
    Ok(())
}

const GETEX: Command = Command::new("getex", -2, getex)
    .flags(WRITE | FAST)
    .keys(Keys::First)
    .usage(
        "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST]",
    )
    .summary("Returns a string and changes when it expires.");

fn getex(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut expiry = ExpiryOptions::PERSIST;
    let mut options = args.options(2);
    while let Some(option) = options.word() {
        expiry.accept(&option, &mut options)?;
    }
    // A bad time is an error only once the key is known to hold a string.
    let (expiry, now) = (expiry.resolve(cx, args), cx.db.now());
    let mut slot = cx.db.read_slot(args.key(1));
    cx.reply.blob_or_nil(slot.view::<Str>()?.map(Str::blob));
    if slot.exists() {
        match expiry? {
            Expiry::Keep => {}
            Expiry::None => {
                persist(&mut slot);
                cx.server.feed.instead(&[b"PERSIST", slot.name()]);
            }
            Expiry::At(deadline) => expire_at(&mut slot, &mut cx.server.feed, deadline, now),
        }
    }
    Ok(())
}

const STRLEN: Command = Command::new("strlen", 2, strlen)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the length of a string in bytes.");

fn strlen(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.read::<Str>(args.key(1))?.map_or(0, |string| string.bytes().len()));
    Ok(())
}
