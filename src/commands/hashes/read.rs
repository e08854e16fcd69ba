//! Reading the fields that a command names.

use super::access::{Fields, HashGuard};
use crate::commands::prelude::*;
use crate::commands::repeats;
use crate::resp::Writer;
use crate::text::Blob;
use crate::types::{Entry, Hash, Key};

pub const COMMANDS: &[Command] = &[HGET, HEXISTS, HSTRLEN, HMGET];

/// Lets `answer` reply with what it likes about the value of the field that follows the key.
#[inline]
fn with_value(
    cx: &mut Call<'_>,
    args: Args<'_>,
    answer: impl FnOnce(&mut Writer, Option<Blob<'_>>),
) -> Result<()> {
    let hash = Fields::one(args).read(cx.db)?;
    let field = hash.as_ref().and_then(|hash| hash.get_live(args.key(2), hash.now()));
    answer(cx.reply, field.map(|field| field.value));
    Ok(())
}

const HGET: Command = Command::new("hget", 3, |cx, args| with_value(cx, args, Writer::blob_or_nil))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key field")
    .summary("Returns the value of a hash field.");

const HEXISTS: Command = Command::new("hexists", 3, hexists)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .member(2)
    .usage("key field")
    .summary("Tells whether a hash has a field.");

fn hexists(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    with_value(cx, args, |reply, value| reply.integer(value.is_some().into()))
}

const HSTRLEN: Command = Command::new("hstrlen", 3, hstrlen)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .member(2)
    .usage("key field")
    .summary("Returns the length in bytes of a hash field's value.");

fn hstrlen(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    with_value(cx, args, |reply, value| reply.count(value.map_or(0, |value| value.len())))
}

const HMGET: Command = Command::new("hmget", -3, hmget)
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .member(2)
    .usage("key field [field ...]")
    .summary("Returns the values of several hash fields, with nil for each that is missing.");

fn hmget(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let fields = Fields::from(args, 2, 1);
    check_repeats(cx, fields)?;
    reply_with_values(cx.reply, fields, fields.read(cx.db)?.as_mut(), |_, _| false);
    Ok(())
}

/// Fails if the reply would have too many copies of the same values.
#[inline]
pub fn check_repeats(cx: &Call<'_>, fields: Fields<'_>) -> Result<()> {
    // A packed hash shares no value, and holds up to 64 KB.
    const LARGEST: usize = 64 << 10;
    repeats::check(cx, fields.names(), LARGEST, |name| {
        let hash = cx.db.current().get(fields.args.key(1)).and_then(Entry::view::<Hash>);
        let field = hash.and_then(|hash| hash.get(Key::new(name)));
        field.map_or(0, |field| repeats::copied_len(field.value))
    })
}

/// Replies with each field's value, and then lets `change` have the field. Returns how many it
/// changed.
#[inline]
pub fn reply_with_values(
    reply: &mut Writer,
    fields: Fields<'_>,
    hash: Option<&mut HashGuard<'_>>,
    mut change: impl FnMut(&mut Hash, Key<'_>) -> bool,
) -> usize {
    reply.array(fields.count);
    let Some(hash) = hash else {
        (0..fields.count).for_each(|_| reply.nil());
        return 0;
    };
    let now = hash.now();
    fields.count_where(hash, |hash, name, _| {
        let value = hash.get_live(name, now).map(|field| field.value);
        reply.blob_or_nil(value);
        value.is_some() && change(hash, name)
    })
}
