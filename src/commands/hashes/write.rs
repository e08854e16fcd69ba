//! Setting and deleting fields.

use super::access::{Fields, wrong_type_or};
use super::logged::{log_deleted, log_values};
use super::options::{Block, Expiry, only_fields};
use super::read::reply_with_values;
use crate::commands::prelude::*;
use crate::types::hash::Limits;
use crate::types::{Entry, Hash};

pub const COMMANDS: &[Command] = &[HSET, HMSET, HSETNX, HSETEX, HDEL, HGETDEL];

const TWO_CONDITIONS: Error = Error::fixed("ERR Only one of FXX or FNX arguments can be specified");

/// What HSET and the commands that are each one form of it ask for.
struct Set<'a> {
    pairs: Fields<'a>,
    /// Whether all the fields must exist, or all must be missing.
    must_exist: Option<bool>,
    /// Its keyword is KEEPTTL.
    expiry: Expiry,
}

impl<'a> Set<'a> {
    #[inline]
    fn plain(cx: &Call<'_>, args: Args<'a>) -> Result<Self> {
        if !args.len().is_multiple_of(2) {
            return Err(cx.wrong_arity());
        }
        Ok(Self { pairs: Fields::from(args, 2, 2), must_exist: None, expiry: Expiry::Unstated })
    }

    fn with_options(cx: &Call<'_>, args: Args<'a>) -> Result<Self> {
        let (mut must_exist, mut expiry) = (None, Expiry::Unstated);
        let pairs = Block::PAIRS.parse(args, |option, options| match option {
            b"fnx" | b"fxx" => match must_exist.replace(option == b"fxx") {
                None => Ok(true),
                Some(_) => Err(TWO_CONDITIONS),
            },
            _ => expiry.read(cx, args, "KEEPTTL", option, options),
        })?;
        Ok(Self { pairs, must_exist, expiry })
    }

    /// Returns the number of new fields, or `None` if the condition did not hold.
    #[inline]
    fn apply(self, cx: &mut Call<'_>) -> Result<Option<usize>> {
        let Self { pairs, must_exist, expiry } = self;
        let (limits, now) = (Limits::of(&cx.server.config), cx.db.now());
        let mut hash = pairs.write_or_create(cx.db)?;
        if let Some(must_exist) = must_exist {
            let existing = pairs.count_where(&mut hash, |hash, name, _| hash.get(name).is_some());
            if existing != if must_exist { pairs.count } else { 0 } {
                return Ok(None);
            }
        }
        let added = pairs.count_where(&mut hash, |hash, name, index| {
            let deadline = match expiry {
                Expiry::Unstated => None,
                Expiry::Keyword => hash.get(name).and_then(|field| field.deadline),
                Expiry::At(deadline) if deadline > now => Some(deadline),
                Expiry::At(_) => return !hash.remove(name),
            };
            hash.insert(name, pairs.args.blob(index + 1), deadline, limits)
        });
        hash.changed_by(Event::Hset, pairs.count);
        if let Expiry::At(deadline) = expiry {
            hash.changed_by(if deadline > now { Event::Hexpire } else { Event::Hdel }, 0);
        }
        Ok(Some(added))
    }
}

const HSET: Command = Command::new("hset", -4, hset)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .member(2)
    .usage("key field value [field value ...]")
    .summary("Sets hash fields, clearing their deadlines, and returns how many are new.");

fn hset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let added = Set::plain(cx, args)?.apply(cx)?;
    cx.reply.count(added.unwrap_or(0));
    Ok(())
}

const HMSET: Command = Command::new("hmset", -4, hmset)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .member(2)
    .usage("key field value [field value ...]")
    .summary("Sets hash fields as HSET does, and replies OK.");

fn hmset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    Set::plain(cx, args)?.apply(cx)?;
    cx.reply.ok();
    Ok(())
}

const HSETNX: Command = Command::new("hsetnx", 4, hsetnx)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Insert, Keys::First)
    .member(2)
    .usage("key field value")
    .summary("Sets a hash field unless it exists.");

fn hsetnx(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let stored = Set { must_exist: Some(false), ..Set::plain(cx, args)? }.apply(cx)?;
    cx.reply.integer(stored.is_some().into());
    Ok(())
}

const HSETEX: Command = Command::new("hsetex", -6, hsetex)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .member(6)
    .usage(
        "key [FNX | FXX] \
         [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL] \
         FIELDS count field value [field value ...]",
    )
    .summary("Sets hash fields and their deadline, either all of them or none.");

fn hsetex(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let set = Set::with_options(cx, args)?;
    let pairs = set.pairs;
    let deletes = matches!(set.expiry, Expiry::At(deadline) if deadline <= cx.db.now());
    let stored = set.apply(cx)?;
    if stored.is_some() && cx.server.feed.is_active() {
        let feed = &mut cx.server.feed;
        match cx.db.current().get(args.key(1)).and_then(Entry::view) {
            Some(hash) if deletes => log_deleted(feed, pairs, hash),
            Some(hash) => log_values(feed, pairs, hash, |name| args.blob(name + 1)),
            None => feed.instead(&[b"DEL", args.get(1)]),
        }
    }
    cx.reply.integer(stored.is_some().into());
    Ok(())
}

const HDEL: Command = Command::new("hdel", -3, hdel)
    .flags(WRITE | FAST)
    .keys_for(Access::Delete, Keys::First)
    .member(2)
    .usage("key field [field ...]")
    .summary("Deletes hash fields, and returns how many existed.");

fn hdel(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (fields, mut removed) = (Fields::from(args, 2, 1), 0);
    if let Some(mut hash) = fields.write(cx.db)? {
        removed = fields.count_where(&mut hash, |hash, name, _| hash.remove(name));
        if removed > 0 {
            hash.changed_by(Event::Hdel, removed);
        }
    }
    cx.reply.count(removed);
    Ok(())
}

const HGETDEL: Command = Command::new("hgetdel", -5, hgetdel)
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .member(4)
    .usage("key FIELDS count field [field ...]")
    .summary("Deletes hash fields, and returns their values.");

fn hgetdel(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let fields = only_fields(args).map_err(|error| wrong_type_or(cx.db, args, error))?;
    let mut hash = fields.write(cx.db)?;
    let removed = reply_with_values(cx.reply, fields, hash.as_mut(), Hash::remove);
    if removed > 0
        && let Some(hash) = &mut hash
    {
        hash.changed_by(Event::Hdel, removed);
        log_deleted(&mut cx.server.feed, fields, hash);
    }
    Ok(())
}
