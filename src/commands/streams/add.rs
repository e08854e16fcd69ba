//! XADD, and XSETID, which decides the IDs that it may use.

use super::ids::{self, Wanted};
use super::logged;
use super::trim::TrimOptions;
use crate::commands::prelude::*;
use crate::types::Stream;
use crate::types::stream::{Contents, Id, Limits};

pub const COMMANDS: &[Command] = &[XADD, XSETID];

const ZERO_ID: Error = Error::fixed("ERR The ID specified in XADD must be greater than 0-0");
const OLD_ID: Error = Error::fixed(
    "ERR The ID specified in XADD is equal or smaller than the target stream top item",
);
const EXHAUSTED: Error =
    Error::fixed("ERR The stream has exhausted the last possible ID, unable to add more items");
const TOO_LARGE: Error = Error::fixed("ERR Elements are too large to be stored");

/// The most bytes of names and values in a record. A snapshot must fit it into one listpack.
const LARGEST_RECORD: usize = 1 << 30;

const XADD: Command = Command::new("xadd", -5, xadd)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .usage(
        "key [NOMKSTREAM] [MAXLEN | MINID [= | ~] threshold [LIMIT count]] * | id field value \
         [field value ...]",
    )
    .summary("Appends an entry to a stream, and may trim it.");

fn xadd(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut options, mut trim) = (args.options(2), TrimOptions::new(cx));
    let (mut creates, mut is_idempotent, mut wanted) = (true, false, None);
    while wanted.is_none()
        && let Some(option) = options.word()
    {
        match &*option {
            b"nomkstream" => creates = false,
            // Redis 8 logs these as they were sent, with a producer and perhaps a token.
            word @ (b"idmp" | b"idmpauto") if trim.is_replay => {
                is_idempotent = true;
                options.value()?;
                if word == b"idmp" {
                    options.value()?;
                }
            }
            word if trim.take(word, &mut options)? => {}
            _ => wanted = Some(Wanted::parse(options.last())?),
        }
    }
    let trim = trim.finish(&cx.server.config)?;
    let (first, strings) = (options.position(), options.remaining());
    let wanted = wanted.filter(|_| strings > 0 && strings % 2 == 0);
    let wanted = wanted.ok_or_else(|| cx.wrong_arity())?;
    if wanted == Wanted::Exactly(Id::ZERO) {
        return Err(ZERO_ID);
    }
    // Redis 8 also logs a repeat that it turned away, which is the one kind that has no ID.
    if is_idempotent && wanted == Wanted::Any || !creates && !cx.db.contains(args.key(1)) {
        cx.reply.nil();
        return Ok(());
    }

    let now = cx.db.wall_clock().0.max(0) as u64;
    let mut stream = cx.db.write_or_create::<Stream>(args.key(1))?;
    let log = &mut stream.contents_mut().log;
    let id = wanted.choose(log.last_id.next().ok_or(EXHAUSTED)?, now).ok_or(OLD_ID)?;
    if args.tail(first).map(<[u8]>::len).sum::<usize>() > LARGEST_RECORD {
        return Err(TOO_LARGE);
    }
    let fields =
        (0..strings / 2).map(|at| (args.get(first + 2 * at), args.get(first + 2 * at + 1)));
    log.append(id, fields, Limits::of(&cx.server.config));
    stream.changed(Event::Xadd);
    let has_trimmed = trim.is_some_and(|trim| trim.apply(&mut stream) > 0);

    let id = id.text();
    if cx.server.feed.is_active() && trim.is_none_or(|trim| trim.is_plain()) {
        let len = has_trimmed.then(|| stream.log().records.len());
        logged::add(&mut cx.server.feed, args.get(1), len, &id, args.skip(first));
    }
    cx.reply.bulk(id);
    Ok(())
}

const XSETID: Command = Command::new("xsetid", -3, xsetid)
    .flags(WRITE | DENY_OOM | FAST)
    .keys_for(Access::Update, Keys::First)
    .usage("key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]")
    .summary("Sets the last ID of a stream, and its counters.");

const NEGATIVE_ADDED: Error = Error::fixed("ERR entries_added must be positive");
const TOO_FEW_ADDED: Error = Error::fixed(
    "ERR The entries_added specified in XSETID is smaller than the target stream length",
);

fn smaller_than(what: &str) -> Error {
    Error::new(format!("ERR The ID specified in XSETID is smaller than {what}"))
}

fn xsetid(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let last_id = ids::exact(args.get(2))?;
    let (mut options, mut added, mut max_deleted) = (args.options(3), None, Id::ZERO);
    while let Some(option) = options.word() {
        match &*option {
            b"entriesadded" => added = Some(u64::try_from(options.int()?).or(Err(NEGATIVE_ADDED))?),
            b"maxdeletedid" => max_deleted = ids::exact(options.value()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if last_id < max_deleted {
            return Err(smaller_than("the provided max_deleted_entry_id"));
        }
    }

    let mut stream = cx.db.write::<Stream>(args.key(1))?.ok_or(Error::NO_SUCH_KEY)?;
    let Contents { log, groups } = stream.contents_mut();
    if last_id < log.max_deleted {
        return Err(smaller_than("current max_deleted_entry_id"));
    }
    if log.records.last_id().is_some_and(|top| last_id < top) {
        return Err(smaller_than("the target stream top item"));
    }
    if let Some(added) = added {
        if added < log.records.len() as u64 {
            return Err(TOO_FEW_ADDED);
        }
        log.added = added;
        logged::set_id(&mut cx.server.feed, args.skip(1));
        for (name, group) in groups.iter_mut().filter(|(_, one)| one.progress.read > Some(added)) {
            group.progress.read = Some(added);
            logged::progress(&mut cx.server.feed, args.get(1), name, group.progress);
        }
    }
    log.last_id = last_id;
    if max_deleted != Id::ZERO {
        log.max_deleted = max_deleted;
    }
    stream.changed(Event::Xsetid);
    cx.reply.ok();
    Ok(())
}
