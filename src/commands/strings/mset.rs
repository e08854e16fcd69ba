//! Setting several strings at once: all of them, or none.

use std::ops::Range;

use super::expiry::{Expiry, ExpiryOptions};
use super::set::{log_store, store};
use crate::commands::prelude::*;
use crate::types::Lookahead;

pub const COMMANDS: &[Command] = &[MSET, MSETNX, MSETEX];

const INVALID_COUNT: Error = Error::fixed("ERR invalid numkeys value");
const TOO_FEW_PAIRS: Error = Error::fixed("ERR wrong number of key-value pairs");

const PAIRS: Keys = Keys::Range { first: 1, last: -1, step: 2 };

/// Sets the keys and values that alternate in `pairs`. With `must_exist`, it does so only if every
/// key exists, or if none does. Returns whether it did.
fn set_pairs(
    cx: &mut Call<'_>,
    args: Args<'_>,
    pairs: Range<usize>,
    must_exist: Option<bool>,
    expiry: Expiry,
) -> Result<bool> {
    if !pairs.len().is_multiple_of(2) {
        return Err(cx.wrong_arity());
    }
    let names = pairs.clone().step_by(2).map(|index| args.get(index));
    if let Some(must_exist) = must_exist {
        let mut keys = Lookahead::new(names.clone());
        while let Some(key) = keys.next(|hash, step| cx.db.prefetch(hash, step)) {
            if cx.db.slot(key).exists() != must_exist {
                return Ok(false);
            }
        }
    }
    let (mut keys, mut value, now) = (Lookahead::new(names), pairs.start + 1, cx.db.now());
    while let Some(key) = keys.next(|hash, step| cx.db.prefetch(hash, step)) {
        store(&mut cx.db.slot(key), args.blob(value), expiry, now);
        value += 2;
    }
    Ok(true)
}

const MSET: Command = Command::new("mset", -3, mset)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Overwrite, PAIRS)
    .usage("key value [key value ...]")
    .summary("Sets several strings.");

fn mset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    set_pairs(cx, args, 1..args.len(), None, Expiry::None)?;
    cx.reply.ok();
    Ok(())
}

const MSETNX: Command = Command::new("msetnx", -3, msetnx)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Create, PAIRS)
    .usage("key value [key value ...]")
    .summary("Sets several strings, unless any of the keys exists.");

fn msetnx(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let stored = set_pairs(cx, args, 1..args.len(), Some(false), Expiry::None)?;
    cx.reply.integer(stored.into());
    Ok(())
}

const MSETEX: Command = Command::new("msetex", -4, msetex)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Overwrite, Keys::Counted { count: 1, step: 2 })
    .usage(
        "numkeys key value [key value ...] [NX | XX] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
    )
    .summary("Sets several strings that expire together.");

fn msetex(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let count = args.int_in(1, 1..=i32::MAX.into(), INVALID_COUNT)? as usize;
    let pairs = 2..2 + 2 * count;
    if pairs.end > args.len() {
        return Err(TOO_FEW_PAIRS);
    }
    let (mut must_exist, mut expiry) = (None, ExpiryOptions::KEEPTTL);
    let mut options = args.options(pairs.end);
    while let Some(option) = options.word() {
        match (&*option, must_exist) {
            (b"nx", None | Some(false)) => must_exist = Some(false),
            (b"xx", None | Some(true)) => must_exist = Some(true),
            (option, _) => expiry.accept(option, &mut options)?,
        }
    }
    let expiry = expiry.resolve(cx, args)?;
    let stored = set_pairs(cx, args, pairs.clone(), must_exist, expiry)?;
    if stored && cx.server.feed.is_active() {
        for index in pairs.step_by(2) {
            let (key, value) = (args.key(index), args.blob(index + 1));
            log_store(&mut cx.server.feed, key, value, expiry, cx.db.now());
        }
    }
    cx.reply.integer(stored.into());
    Ok(())
}
