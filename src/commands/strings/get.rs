//! Reading whole strings.

use crate::commands::prelude::*;
use crate::types::{Lookahead, Str};

pub const COMMANDS: &[Command] = &[GET, MGET];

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
    cx.reply.array(args.len() - 1);
    let mut keys = Lookahead::new(args.tail(1));
    while let Some(key) = keys.next(|hash, step| cx.db.prefetch(hash, step)) {
        let value = cx.db.read::<Str>(key).unwrap_or(None);
        cx.reply.blob_or_nil(value.map(Str::blob));
    }
    Ok(())
}
