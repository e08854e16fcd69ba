//! SET, and the older commands that are each one form of it.

use xxhash_rust::xxh3::xxh3_64;

use super::expiry::{Expiry, ExpiryOptions};
use crate::commands::deadline::TimeForm;
use crate::commands::prelude::*;
use crate::engine::{Feed, Word};
use crate::keyspace::Slot;
use crate::sys::clock::UnixMillis;
use crate::text::Blob;
use crate::types::{Key, Str};

pub const COMMANDS: &[Command] = &[SET, SETNX, SETEX, PSETEX, GETSET];

const BAD_DIGEST: Error = Error::fixed("ERR must be exactly 16 hexadecimal characters");

/// IFEQ, IFNE, IFDEQ or IFDNE.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Comparison {
    by_digest: bool,
    must_match: bool,
}

impl Comparison {
    /// An absent key matches nothing.
    fn holds(self, old: Option<&Str>, expected: &[u8]) -> Result<bool> {
        let matches = match old.map(Str::bytes) {
            None => false,
            Some(old) if !self.by_digest => old == expected,
            Some(_) if expected.len() != 16 => return Err(BAD_DIGEST),
            Some(old) => format!("{:016x}", xxh3_64(old)).as_bytes().eq_ignore_ascii_case(expected),
        };
        Ok(matches == self.must_match)
    }
}

#[derive(Default)]
struct SetOptions<'a> {
    /// NX or XX.
    must_exist: Option<bool>,
    comparison: Option<(Comparison, &'a [u8])>,
    expiry: Expiry,
    /// Reply with the old value.
    get: bool,
}

impl<'a> SetOptions<'a> {
    /// An option may be repeated, but not mixed with its alternatives. As in Redis, NX or XX may
    /// follow IFEQ, and then both must hold.
    #[inline]
    fn parse(cx: &Call<'_>, args: Args<'a>) -> Result<Self> {
        let mut set = Self::default();
        let mut expiry = ExpiryOptions::KEEPTTL;
        let mut options = args.options(3);
        while let Some(option) = options.word() {
            match (&*option, set.must_exist) {
                (b"nx", None | Some(false)) => set.must_exist = Some(false),
                (b"xx", None | Some(true)) => set.must_exist = Some(true),
                (name @ (b"ifeq" | b"ifne" | b"ifdeq" | b"ifdne"), None) => {
                    let comparison = Comparison {
                        by_digest: name.starts_with(b"ifd"),
                        must_match: name.ends_with(b"eq"),
                    };
                    let earlier = set.comparison.replace((comparison, options.value()?));
                    if earlier.is_some_and(|(earlier, _)| earlier != comparison) {
                        return Err(Error::SYNTAX);
                    }
                }
                (b"get", _) => set.get = true,
                (option, _) => expiry.accept(option, &mut options)?,
            }
        }
        set.expiry = expiry.resolve(cx, args)?;
        Ok(set)
    }

    /// Not all servers know IFEQ, and a replay has no use for the old value.
    fn replays_as_sent(&self) -> bool {
        !self.get && self.comparison.is_none() && !matches!(self.expiry, Expiry::At(_))
    }

    /// Returns whether the condition held.
    #[inline]
    fn apply(&self, cx: &mut Call<'_>, key: Key<'_>, value: Blob<'_>) -> Result<bool> {
        let now = cx.db.now();
        let mut slot = if self.get { cx.db.read_slot(key) } else { cx.db.slot(key) };
        if self.get {
            cx.reply.blob_or_nil(slot.view::<Str>()?.map(Str::blob));
        }
        let mut holds = self.must_exist.is_none_or(|must_exist| slot.exists() == must_exist);
        if holds && let Some((comparison, expected)) = self.comparison {
            holds = comparison.holds(slot.view::<Str>()?, expected)?;
        }
        if holds {
            store(&mut slot, value, self.expiry, now);
            if cx.server.feed.is_active() && !self.replays_as_sent() {
                log_store(&mut cx.server.feed, key, value, self.expiry, now);
            }
        }
        Ok(holds)
    }
}

/// Replaces whatever the key holds.
#[inline]
pub fn store(slot: &mut Slot<'_>, value: Blob<'_>, expiry: Expiry, now: UnixMillis) {
    let deadline = match expiry {
        Expiry::None => None,
        Expiry::Keep => slot.entry().and_then(|old| old.deadline()),
        Expiry::At(deadline) if deadline <= now => {
            slot.delete(Event::Del);
            return;
        }
        Expiry::At(deadline) => Some(deadline),
    };
    slot.set_string(value, deadline, Event::Set);
    if matches!(expiry, Expiry::At(_)) {
        slot.also(Event::Expire);
    }
}

/// Logs what [`store`] does, with no condition and no relative time.
#[inline(never)]
pub fn log_store(feed: &mut Feed, key: Key<'_>, value: Blob<'_>, expiry: Expiry, now: UnixMillis) {
    let mut digits = itoa::Buffer::new();
    let options: &[&str] = match expiry {
        Expiry::None => &[],
        Expiry::Keep => &["KEEPTTL"],
        Expiry::At(deadline) if deadline <= now => return feed.instead(&[b"DEL", key.bytes]),
        Expiry::At(deadline) => &["PXAT", digits.format(deadline.0)],
    };
    feed.instead_with(|out| {
        out.array(3 + options.len());
        out.bulk("SET");
        out.bulk(key.bytes);
        out.blob(value);
        options.iter().for_each(|option| out.bulk(option));
    });
}

const SET: Command = Command::new("set", -3, set)
    .flags(WRITE | DENY_OOM)
    .keys(Keys::First)
    .access_by_options(|argv| {
        let reads = |option| &*Word::new(option) == b"get";
        if argv.tail(3).any(reads) { Access::Modify } else { Access::Overwrite }
    })
    .usage(
        "key value [NX | XX | IFEQ expected | IFNE unwanted | IFDEQ digest | IFDNE digest] [GET] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
    )
    .summary("Sets a string, replacing a value of any type.");

fn set(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let options = SetOptions::parse(cx, args)?;
    match options.apply(cx, args.key(1), args.blob(2))? {
        _ if options.get => {}
        true => cx.reply.ok(),
        false => cx.reply.nil(),
    }
    Ok(())
}

const SETNX: Command = Command::new("setnx", 3, setnx)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Create, Keys::First)
    .usage("key value")
    .summary("Sets a string unless the key exists.");

fn setnx(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let options = SetOptions { must_exist: Some(false), ..SetOptions::default() };
    let stored = options.apply(cx, args.key(1), args.blob(2))?;
    cx.reply.integer(stored.into());
    Ok(())
}

const SETEX: Command =
    Command::new("setex", 4, |cx, args| set_expiring(cx, args, TimeForm::Seconds))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .usage("key seconds value")
        .summary("Sets a string that expires after some seconds.");

const PSETEX: Command =
    Command::new("psetex", 4, |cx, args| set_expiring(cx, args, TimeForm::Millis))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Overwrite, Keys::First)
        .usage("key milliseconds value")
        .summary("Sets a string that expires after some milliseconds.");

fn set_expiring(cx: &mut Call<'_>, args: Args<'_>, form: TimeForm) -> Result<()> {
    let expiry = Expiry::At(form.positive(cx, args, 2)?);
    SetOptions { expiry, ..SetOptions::default() }.apply(cx, args.key(1), args.blob(3))?;
    cx.reply.ok();
    Ok(())
}

const GETSET: Command = Command::new("getset", 3, getset)
    .flags(WRITE | DENY_OOM | FAST)
    .keys(Keys::First)
    .usage("key value")
    .summary("Sets a string and returns the one it replaces.");

fn getset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    SetOptions { get: true, ..SetOptions::default() }.apply(cx, args.key(1), args.blob(2))?;
    Ok(())
}
