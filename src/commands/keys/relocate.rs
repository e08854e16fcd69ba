//! Renaming, moving and copying keys. A value keeps its deadline wherever it goes.

use super::databases::parse_db;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::types::Key;

pub const COMMANDS: &[Command] = &[RENAME, RENAMENX, MOVE, COPY];

const SAME_OBJECT: Error = Error::fixed("ERR source and destination objects are the same");

const RENAME: Command = Command::new("rename", 3, rename)
    .flags(WRITE)
    .keys_for(Access::Take, Keys::First)
    .keys_for(Access::Overwrite, Keys::At(2))
    .usage("key newkey")
    .summary("Renames a key, replacing any key of the new name.");

fn rename(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    rename_key(cx.db, args.key(1), args.key(2), true)?;
    cx.reply.ok();
    Ok(())
}

const RENAMENX: Command = Command::new("renamenx", 3, renamenx)
    .flags(WRITE | FAST)
    .keys_for(Access::Take, Keys::First)
    .keys_for(Access::Create, Keys::At(2))
    .usage("key newkey")
    .summary("Renames a key unless the new name is taken.");

fn renamenx(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let renamed = rename_key(cx.db, args.key(1), args.key(2), false)?;
    cx.reply.integer(renamed.into());
    Ok(())
}

/// Returns whether the key has a new name.
fn rename_key(db: &mut Keyspace, from: Key<'_>, to: Key<'_>, replace: bool) -> Result<bool> {
    if !db.slot(from).exists() {
        return Err(Error::NO_SUCH_KEY);
    }
    if from.bytes == to.bytes || db.contains(to) && !replace {
        return Ok(false);
    }
    db.slot(to).announce_new();
    let mut entry = db.slot(from).take(Event::RenameFrom).ok_or(Error::NO_SUCH_KEY)?;
    entry.rename(to.bytes);
    db.slot(to).receive(entry, Event::RenameTo);
    Ok(true)
}

/// Runs `work` with another database selected.
fn in_database<R>(db: &mut Keyspace, index: usize, work: impl FnOnce(&mut Keyspace) -> R) -> R {
    let home = db.selected();
    db.select(index);
    let result = work(db);
    db.select(home);
    result
}

const MOVE: Command = Command::new("move", 3, move_key)
    .flags(WRITE | FAST)
    .keys(Keys::First)
    .usage("key db")
    .summary("Moves a key to another database, unless it exists there.");

fn move_key(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (key, target) = (args.key(1), parse_db(cx, args, 2)?);
    if target == cx.db.selected() {
        return Err(SAME_OBJECT);
    }
    let movable = cx.db.slot(key).exists() && !in_database(cx.db, target, |db| db.contains(key));
    if movable {
        in_database(cx.db, target, |db| db.slot(key).announce_new());
        let entry = cx.db.slot(key).take(Event::MoveFrom).ok_or(Error::NO_SUCH_KEY)?;
        in_database(cx.db, target, |db| db.slot(key).receive(entry, Event::MoveTo));
    }
    cx.reply.integer(movable.into());
    Ok(())
}

const COPY: Command = Command::new("copy", -3, copy)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Read, Keys::First)
    .keys_for(Access::Overwrite, Keys::At(2))
    .usage("source destination [DB db] [REPLACE]")
    .summary("Copies a value to another key.");

fn copy(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut target, mut replace) = (cx.db.selected(), false);
    let mut options = args.options(3);
    while let Some(option) = options.word() {
        match &*option {
            b"replace" => replace = true,
            b"db" => target = parse_db(cx, args, options.index()?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    let (from, to) = (args.key(1), args.key(2));
    if target == cx.db.selected() && from.bytes == to.bytes {
        return Err(SAME_OBJECT);
    }
    let copyable = cx.db.read_entry(from).is_some()
        && (replace || !in_database(cx.db, target, |db| db.contains(to)));
    if copyable && let Some(source) = cx.db.current().get(from) {
        let entry = source.duplicate(to.bytes);
        in_database(cx.db, target, |db| {
            let mut slot = db.slot(to);
            slot.announce_new();
            slot.receive(entry, Event::CopyTo);
        });
    }
    cx.reply.integer(copyable.into());
    Ok(())
}
