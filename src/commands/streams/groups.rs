//! XGROUP: making and removing consumer groups and their consumers.

use super::{ids, logged, no_group};
use crate::commands::help::{HELP, bad_subcommand};
use crate::commands::prelude::*;
use crate::keyspace::{Guard, Keyspace};
use crate::types::Stream;
use crate::types::stream::{Contents, Group, Log, Progress};

pub const COMMANDS: &[Command] =
    &[Command::container("xgroup", &[CREATE, SETID, DESTROY, CREATECONSUMER, DELCONSUMER, HELP])
        .summary("Manages consumer groups.")];

const NO_KEY: Error = Error::fixed(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use \
     the MKSTREAM option to create an empty stream automatically.",
);
const TAKEN: Error = Error::fixed("BUSYGROUP Consumer Group name already exists");
const BAD_ENTRIES_READ: Error = Error::fixed("ERR value for ENTRIESREAD must be positive or -1");

fn existing<'a>(db: &'a mut Keyspace, args: Args<'a>) -> Result<Guard<'a, Stream>> {
    db.write(args.key(2))?.ok_or(NO_KEY)
}

fn group_of<'a>(stream: &'a mut Stream, args: Args<'_>) -> Result<(&'a mut Group, &'a Log)> {
    stream.group_mut(args.get(3)).ok_or_else(|| no_group(args.get(2), args.get(3)))
}

/// Reads what follows the ID. Returns ENTRIESREAD, and whether there is a MKSTREAM.
fn options(args: Args<'_>, may_create: bool) -> Result<(Option<u64>, bool)> {
    let (mut options, mut read, mut creates) = (args.options(5), None, false);
    while let Some(option) = options.word() {
        match &*option {
            b"mkstream" if may_create => creates = true,
            b"entriesread" if options.remaining() > 0 => match options.int()? {
                ..-1 => return Err(BAD_ENTRIES_READ),
                number => read = number.try_into().ok(),
            },
            _ => return Err(bad_subcommand("XGROUP", args)),
        }
    }
    Ok((read, creates))
}

const CREATE: Command = Command::new("create", -5, create)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Insert, Keys::At(2))
    .usage("key group id | $ [MKSTREAM] [ENTRIESREAD entries-read]")
    .summary("Makes a consumer group that reads from after an ID.");

fn create(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (read, creates) = options(args, true)?;
    let mut stream = cx.db.write_or_create::<Stream>(args.key(2))?;
    if stream.is_new() && !creates {
        return Err(NO_KEY);
    }
    if args.len() > 8 {
        return Err(bad_subcommand("XGROUP", args));
    }
    let Contents { log, groups } = stream.contents_mut();
    let last_id = if args.get(4) == b"$" { log.last_id } else { ids::exact(args.get(4))? };
    if groups.contains_key(args.get(3)) {
        return Err(TAKEN);
    }
    let progress = log.bounded(Progress { last_id, read });
    groups.insert(args.get(3).into(), Group::new(progress).into());
    logged::new_group(&mut cx.server.feed, args.get(2), args.get(3), progress);
    stream.changed(Event::XgroupCreate);
    cx.reply.ok();
    Ok(())
}

const SETID: Command = Command::new("setid", -5, setid)
    .flags(WRITE)
    .keys_for(Access::Update, Keys::At(2))
    .usage("key group id | $ [ENTRIESREAD entries-read]")
    .summary("Sets the ID after which a group reads.");

fn setid(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (read, _) = options(args, false)?;
    let mut stream = existing(cx.db, args)?;
    let (group, log) = group_of(&mut stream, args)?;
    if args.len() > 7 {
        return Err(bad_subcommand("XGROUP", args));
    }
    let last_id = if args.get(4) == b"$" { log.last_id } else { ids::position(args.get(4), 0)? };
    group.progress = log.bounded(Progress { last_id, read });
    logged::progress(&mut cx.server.feed, args.get(2), args.get(3), group.progress);
    stream.changed(Event::XgroupSetid);
    cx.reply.ok();
    Ok(())
}

const DESTROY: Command = Command::new("destroy", 4, destroy)
    .flags(WRITE)
    .keys_for(Access::Delete, Keys::At(2))
    .usage("key group")
    .summary("Removes a consumer group.");

fn destroy(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut stream = existing(cx.db, args)?;
    let group = stream.contents_mut().groups.remove(args.get(3));
    cx.reply.integer(group.is_some().into());
    if let Some(group) = group {
        stream.changed(Event::XgroupDestroy);
        stream.discard(group.drop_cost(), group.footprint(), group);
    }
    Ok(())
}

const CREATECONSUMER: Command = Command::new("createconsumer", 5, create_consumer)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Insert, Keys::At(2))
    .usage("key group consumer")
    .summary("Adds a consumer to a group.");

fn create_consumer(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let now = cx.db.wall_clock();
    let mut stream = existing(cx.db, args)?;
    let (group, _) = group_of(&mut stream, args)?;
    let is_new = group.find(args.get(4)).is_none();
    if is_new {
        group.add_consumer(args.get(4), now);
        stream.changed(Event::XgroupCreateConsumer);
    }
    cx.reply.integer(is_new.into());
    Ok(())
}

const DELCONSUMER: Command = Command::new("delconsumer", 5, delete_consumer)
    .flags(WRITE)
    .keys_for(Access::Delete, Keys::At(2))
    .usage("key group consumer")
    .summary("Removes a consumer, and returns the number of entries that were pending for it.");

fn delete_consumer(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut stream = existing(cx.db, args)?;
    let mut spoil = Group::default();
    let pending = group_of(&mut stream, args)?.0.remove_consumer(args.get(4), &mut spoil);
    if pending.is_some() {
        stream.changed(Event::XgroupDelConsumer);
        stream.discard(spoil.drop_cost(), spoil.footprint(), spoil);
    }
    cx.reply.count(pending.unwrap_or(0));
    Ok(())
}
