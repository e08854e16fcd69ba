//! Saving and rewriting on request.

use crate::commands::prelude::*;
use crate::persist::load::{Piece, Source};
use crate::persist::{Purpose, Rewrite};

pub const COMMANDS: &[Command] = &[SAVE, BGSAVE, BGREWRITEAOF, LASTSAVE];

const SAVING: Error = Error::fixed("ERR Background save already in progress");
const REWRITING: Error =
    Error::fixed("ERR Background append only file rewriting already in progress");
const OTHER_CHILD: Error = Error::fixed(
    "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in \
     order to schedule a BGSAVE whenever possible.",
);

fn failed(error: std::io::Error) -> Error {
    Error::new(format!("ERR {error}"))
}

fn child(cx: &Call<'_>) -> Option<Purpose> {
    cx.server.persistence.child().map(|(purpose, _)| purpose)
}

const SAVE: Command = Command::new("save", 1, save)
    .flags(ADMIN | NO_SCRIPT | NO_MULTI)
    .summary("Takes a snapshot, holding up all clients until it is on disk.");

fn save(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if child(cx) == Some(Purpose::Snapshot) {
        return Err(SAVING);
    }
    cx.server.hand_over_writes();
    cx.server.persistence.save(cx.db, &cx.server.config).map_err(failed)?;
    cx.reply.ok();
    Ok(())
}

/// DEBUG RELOAD: saves, and replaces the data with what the file holds.
pub fn reload(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if cx.server.loading.is_some() {
        return Err(Error::LOADING);
    }
    save(cx, args)?;
    cx.server.invalidate_all(cx.db);
    let config = &cx.server.config;
    let replace = |piece| {
        if let Piece::Snapshot(loaded) = piece {
            cx.db.replace_all(loaded.databases, loaded.libraries);
        }
        Ok(())
    };
    // Expired keys stay for now, so that their removal reaches the log like any other.
    let file = Source::SingleLog(config.dir.join(&config.dbfilename));
    file.read(config, &Default::default(), replace).map(drop).map_err(failed)
}

const BGSAVE: Command = Command::new("bgsave", -1, bgsave)
    .flags(ADMIN | NO_SCRIPT)
    .usage("[SCHEDULE]")
    .summary("Takes a snapshot in a child process.");

fn bgsave(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let may_wait = match args.len() {
        1 => false,
        2 if &*args.word(1) == b"schedule" => true,
        _ => return Err(Error::SYNTAX),
    };
    match child(cx) {
        Some(Purpose::Snapshot) => return Err(SAVING),
        // A fork inside a transaction would save half of it.
        None if !cx.is_nested() => {
            cx.server.hand_over_writes();
            cx.server.persistence.start_saving(cx.db, &cx.server.config).map_err(failed)?;
            cx.reply.status("Background saving started");
        }
        _ if may_wait || cx.is_nested() => {
            cx.server.persistence.snapshots.scheduled = true;
            cx.reply.status("Background saving scheduled");
        }
        _ => return Err(OTHER_CHILD),
    }
    cx.server.wake_persistence = true;
    Ok(())
}

const BGREWRITEAOF: Command = Command::new("bgrewriteaof", 1, bgrewriteaof)
    .flags(ADMIN | NO_SCRIPT)
    .summary("Compacts the append-only file in a child process.");

fn bgrewriteaof(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let must_wait = child(cx).is_some() || cx.is_nested();
    let server = &mut *cx.server;
    match &mut server.persistence.log {
        Some(log) if log.rewrite == Rewrite::Running => return Err(REWRITING),
        Some(log) => log.rewrite = Rewrite::Wanted,
        None => {
            server.persistence.begin_log(&server.config, server.feed.offset()).map_err(failed)?
        }
    }
    server.wake_persistence = true;
    let state = if must_wait { "scheduled" } else { "started" };
    cx.reply.status(format!("Background append only file rewriting {state}"));
    Ok(())
}

const LASTSAVE: Command = Command::new("lastsave", 1, lastsave)
    .flags(LOADING | STALE | FAST)
    .categories(Categories::ADMIN.union(Categories::DANGEROUS))
    .summary("Returns the Unix time of the last successful snapshot.");

fn lastsave(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.integer(cx.server.persistence.snapshots.last_save.0 / 1000);
    Ok(())
}
