//! XINFO: the state of a stream, its groups and their consumers.

use super::{no_group, write_array, write_record};
use crate::commands::help::{HELP, bad_subcommand};
use crate::commands::prelude::*;
use crate::commands::repeats;
use crate::keyspace::Keyspace;
use crate::resp::Writer;
use crate::types::Stream;
use crate::types::stream::{Consumer, Contents, Group, Id, Log};

pub const COMMANDS: &[Command] = &[Command::container("xinfo", &[STREAM, GROUPS, CONSUMERS, HELP])
    .summary("Describes streams and consumer groups.")];

/// How much of each list FULL shows without a COUNT.
const DEFAULT_COUNT: usize = 10;

fn existing<'a>(db: &'a mut Keyspace, args: Args<'a>) -> Result<&'a Stream> {
    db.read(args.key(2))?.ok_or(Error::NO_SUCH_KEY)
}

/// Writes a key of a map. Its value must follow.
fn field<'a>(reply: &'a mut Writer, name: &str) -> &'a mut Writer {
    reply.bulk(name);
    reply
}

fn integer_or_nil(reply: &mut Writer, number: Option<i64>) {
    match number {
        Some(number) => reply.integer(number),
        None => reply.nil(),
    }
}

/// Three fields.
fn write_progress(reply: &mut Writer, log: &Log, group: &Group) {
    field(reply, "last-delivered-id").bulk(group.progress.last_id.text());
    integer_or_nil(field(reply, "entries-read"), group.progress.read.map(|read| read as i64));
    integer_or_nil(field(reply, "lag"), log.lag(group.progress));
}

const STREAM: Command = Command::new("stream", -3, stream)
    .flags(READ_ONLY)
    .keys(Keys::At(2))
    .usage("key [FULL [COUNT count]]")
    .summary("Describes a stream, and with FULL its entries and groups.");

/// How much of each list to show, if FULL is asked for.
fn full_count(args: Args<'_>) -> Result<Option<usize>> {
    let is = |index, keyword: &[u8]| *args.word(index) == *keyword;
    match args.len() {
        3 => Ok(None),
        4 if is(3, b"full") => Ok(Some(DEFAULT_COUNT)),
        6 if is(3, b"full") && is(4, b"count") => Ok(Some(match args.int(5)? {
            0 => usize::MAX,
            count => count.try_into().unwrap_or(DEFAULT_COUNT),
        })),
        _ => Err(bad_subcommand("XINFO", args)),
    }
}

fn stream(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let room = repeats::room(cx);
    let Contents { log, groups } = existing(cx.db, args)?.contents();
    let (full, records, reply) = (full_count(args)?, &log.records, &mut *cx.reply);
    reply.map(if full.is_some() { 9 } else { 10 });
    field(reply, "length").count(records.len());
    // The nearest things here to the keys and the inner nodes of Redis's tree.
    field(reply, "radix-tree-keys").count(records.block_count());
    field(reply, "radix-tree-nodes").count(1 + records.segment_count());
    field(reply, "last-generated-id").bulk(log.last_id.text());
    field(reply, "max-deleted-entry-id").bulk(log.max_deleted.text());
    field(reply, "entries-added").integer(log.added as i64);
    field(reply, "recorded-first-entry-id").bulk(log.first_id().text());
    if let Some(count) = full {
        if groups.values().map(|group| size_of_owners(group, count)).sum::<usize>() > room {
            return Err(Error::REPLY_TOO_BIG);
        }
        write_array(field(reply, "entries"), records.from(Id::ZERO).take(count), write_record);
        field(reply, "groups").array(groups.len());
        groups.iter().for_each(|(name, group)| write_full_group(reply, log, name, group, count));
        return Ok(());
    }
    field(reply, "groups").count(groups.len());
    let (first, last) = (records.first(), records.back_from(Id::MAX).next());
    for (name, record) in [("first-entry", first), ("last-entry", last)] {
        match record {
            Some(record) => write_record(field(reply, name), record),
            None => field(reply, name).nil(),
        }
    }
    Ok(())
}

/// The bytes in the names of the owners of the first pending records, each of which repeats one.
fn size_of_owners(group: &Group, count: usize) -> usize {
    group.pending().iter().take(count).map(|(_, delivery)| group[delivery.owner].name().len()).sum()
}

fn write_full_group(reply: &mut Writer, log: &Log, name: &[u8], group: &Group, count: usize) {
    reply.map(7);
    field(reply, "name").bulk(name);
    write_progress(reply, log, group);
    field(reply, "pel-count").count(group.pending().len());
    let pending = group.pending().iter().take(count);
    write_array(field(reply, "pending"), pending, |reply, (id, delivery)| {
        reply.array(4);
        reply.bulk(id.text());
        reply.bulk(group[delivery.owner].name());
        reply.integer(delivery.time.0);
        reply.integer(delivery.count);
    });
    field(reply, "consumers").array(group.consumers().len());
    group.consumers().for_each(|consumer| write_full_consumer(reply, group, consumer, count));
}

fn write_full_consumer(reply: &mut Writer, group: &Group, consumer: &Consumer, count: usize) {
    reply.map(5);
    field(reply, "name").bulk(consumer.name());
    field(reply, "seen-time").integer(consumer.seen.0);
    field(reply, "active-time").integer(consumer.active.map_or(-1, |time| time.0));
    field(reply, "pel-count").count(consumer.pending().len());
    write_array(field(reply, "pending"), consumer.pending().ids().take(count), |reply, id| {
        let delivery = group.pending()[id];
        reply.array(3);
        reply.bulk(id.text());
        reply.integer(delivery.time.0);
        reply.integer(delivery.count);
    });
}

const GROUPS: Command = Command::new("groups", 3, groups)
    .flags(READ_ONLY)
    .keys(Keys::At(2))
    .usage("key")
    .summary("Lists the consumer groups of a stream.");

fn groups(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let Contents { log, groups } = existing(cx.db, args)?.contents();
    write_array(cx.reply, groups.iter(), |reply, (name, group)| {
        reply.map(6);
        field(reply, "name").bulk(name);
        field(reply, "consumers").count(group.consumers().len());
        field(reply, "pending").count(group.pending().len());
        write_progress(reply, log, group);
    });
    Ok(())
}

const CONSUMERS: Command = Command::new("consumers", 4, consumers)
    .flags(READ_ONLY)
    .keys(Keys::At(2))
    .usage("key group")
    .summary("Lists the consumers of a group.");

fn consumers(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let now = cx.db.wall_clock();
    let group = existing(cx.db, args)?.group(args.get(3));
    let group = group.ok_or_else(|| no_group(args.get(2), args.get(3)))?;
    write_array(cx.reply, group.consumers(), |reply, consumer| {
        reply.map(4);
        field(reply, "name").bulk(consumer.name());
        field(reply, "pending").count(consumer.pending().len());
        field(reply, "idle").integer(now.millis_since(consumer.seen));
        field(reply, "inactive").integer(consumer.active.map_or(-1, |time| now.millis_since(time)));
    });
    Ok(())
}
