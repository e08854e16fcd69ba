//! DUMP and RESTORE: a value in the form that it has in a snapshot, to carry between servers.

use crate::commands::deadline::{TimeForm, invalid_expire_time};
use crate::commands::prelude::*;
use crate::persist::rdb::{self, Cause, RestoreError};
use crate::text::Blob;

pub const COMMANDS: &[Command] = &[DUMP, RESTORE, RESTORE_ASKING];

const BUSY_KEY: Error = Error::fixed("BUSYKEY Target key name already exists.");
const BAD_TTL: Error = Error::fixed("ERR Invalid TTL value, must be >= 0");
const BAD_IDLE_TIME: Error = Error::fixed("ERR Invalid IDLETIME value, must be >= 0");
const BAD_FREQUENCY: Error = Error::fixed("ERR Invalid FREQ value, must be >= 0 and <= 255");
const BAD_FOOTER: Error = Error::fixed("ERR DUMP payload version or checksum are wrong");
const BAD_FORMAT: Error = Error::fixed("ERR Bad data format");

const DUMP: Command = Command::new("dump", 2, dump)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key")
    .summary("Returns a value in the form that RESTORE takes.");

fn dump(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let compress = cx.server.config.rdbcompression;
    let payload = cx.db.read_entry(args.key(1)).map(|entry| rdb::dump(entry, compress).into());
    cx.reply.blob_or_nil(payload.as_ref().map(Blob::Shared));
    Ok(())
}

const RESTORE: Command = Command::new("restore", -4, restore)
    .flags(WRITE | DENY_OOM)
    .categories(Categories::DANGEROUS)
    .keys_for(Access::Overwrite, Keys::First)
    .usage("key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds | FREQ frequency]")
    .summary("Creates a key from what DUMP returned, here or in Redis or Valkey.");

const RESTORE_ASKING: Command =
    Command { name: "restore-asking", ..RESTORE }.summary("RESTORE, as a cluster node sends it.");

struct RestoreOptions {
    replace: bool,
    ttl_form: TimeForm,
    idle_seconds: Option<i64>,
    /// Only an LFU eviction policy has a use for it.
    frequency: Option<i64>,
}

impl RestoreOptions {
    fn parse(args: Args<'_>) -> Result<Self> {
        let mut parsed = Self {
            replace: false,
            ttl_form: TimeForm::Millis,
            idle_seconds: None,
            frequency: None,
        };
        let mut options = args.options(4);
        while let Some(option) = options.word() {
            match &*option {
                b"replace" => parsed.replace = true,
                b"absttl" => parsed.ttl_form = TimeForm::UnixMillis,
                b"idletime" if parsed.frequency.is_none() => {
                    parsed.idle_seconds =
                        Some(number_in(args, options.index()?, i64::MAX, BAD_IDLE_TIME)?);
                }
                b"freq" if parsed.idle_seconds.is_none() => {
                    parsed.frequency = Some(number_in(args, options.index()?, 255, BAD_FREQUENCY)?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(parsed)
    }
}

/// An integer from 0 to `max`. `error` is only for one that is out of range.
fn number_in(args: Args<'_>, index: usize, max: i64, error: Error) -> Result<i64> {
    Some(args.int(index)?).filter(|number| (0..=max).contains(number)).ok_or(error)
}

fn restore(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (key, options, now) = (args.key(1), RestoreOptions::parse(args)?, cx.db.now());
    if !options.replace && cx.db.contains(key) {
        return Err(BUSY_KEY);
    }
    let deadline = match number_in(args, 2, i64::MAX, BAD_TTL)? {
        0 => None,
        ttl => {
            let deadline = options.ttl_form.deadline(ttl, cx.db.wall_clock());
            Some(deadline.ok_or_else(|| invalid_expire_time(cx))?)
        }
    };
    let mut entry = rdb::restore(key.bytes, args.get(3), &cx.server.config).map_err(refusal)?;

    let (idle, frequency) = (options.idle_seconds, options.frequency);
    let access =
        cx.db.usage().restored(idle.map(|idle| idle as u64), frequency.map(|count| count as u8));
    let mut slot = cx.db.slot(key);
    if deadline.is_some_and(|deadline| deadline < now) {
        slot.delete(Event::Del);
        cx.server.feed.instead(&[b"DEL", key.bytes]);
    } else {
        // Redis counts a key that is replaced as a new one.
        if slot.exists() {
            slot.also(Event::New);
        }
        cx.server.feed.instead_with(|out| {
            // The payload that came may be in a format that only its own server reads.
            let (payload, mut digits) = (rdb::dump(&entry, false), itoa::Buffer::new());
            let millis = digits.format(deadline.map_or(0, |deadline| deadline.0)).as_bytes();
            out.bulks([b"RESTORE", key.bytes, millis, &payload, b"REPLACE", b"ABSTTL"].iter());
        });
        entry.set_deadline(deadline);
        slot.announce_new();
        slot.receive(entry, Event::Restore);
        slot.set_access(access);
    }
    cx.reply.ok();
    Ok(())
}

fn refusal(error: RestoreError) -> Error {
    match error {
        RestoreError::Footer => BAD_FOOTER,
        RestoreError::Value(cause @ Cause::Unsupported(_)) => {
            Error::new(format!("ERR Bad data format: {cause}"))
        }
        RestoreError::Value(_) => BAD_FORMAT,
    }
}
