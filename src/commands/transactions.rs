//! MULTI and WATCH. Queueing itself is part of the call path.

use super::prelude::*;
use crate::engine::{PREFETCH_WINDOW, prefetch};
use crate::link::Request;
use crate::resp::ArgBuffer;
use crate::types::Key;

pub const FAMILY: Family = Family {
    name: "transactions",
    categories: Categories::TRANSACTION,
    commands: &[&[MULTI, EXEC, DISCARD, WATCH, UNWATCH]],
};

const ANY_TIME: Flags = NO_SCRIPT | LOADING | STALE;
/// Room for the reply of a command that changes a setting, such as SELECT or HELLO.
const SHORT_REPLY: usize = 256;

const NESTED: Error = Error::fixed("ERR MULTI calls can not be nested");
const EXEC_ALONE: Error = Error::fixed("ERR EXEC without MULTI");
const DISCARD_ALONE: Error = Error::fixed("ERR DISCARD without MULTI");
const WATCH_INSIDE: Error = Error::fixed("ERR WATCH inside MULTI is not allowed");
const SPOILED: Error = Error::fixed("EXECABORT Transaction discarded because of previous errors.");

const MULTI: Command = Command::new("multi", 1, multi)
    .flags(ANY_TIME | FAST | ALLOW_BUSY | NOT_QUEUED)
    .summary("Starts queueing commands for EXEC.");

fn multi(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if std::mem::replace(&mut cx.client.transaction.open, true) {
        return Err(NESTED);
    }
    cx.reply.ok();
    Ok(())
}

const EXEC: Command = Command::new("exec", 1, exec)
    .flags(ANY_TIME | SKIP_SLOWLOG | NOT_QUEUED)
    .summary("Runs the queued commands as one, unless a watched key has changed.");

fn exec(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if !cx.client.transaction.open {
        return Err(EXEC_ALONE);
    }
    let outcome = if cx.client.transaction.spoiled {
        Err(SPOILED)
    } else if end_watches(cx) {
        run_queue(cx);
        Ok(())
    } else {
        cx.reply.nil_array();
        Ok(())
    };
    cx.end_transaction();
    outcome
}

/// Returns whether all watched keys are as they were.
fn end_watches(cx: &mut Call<'_>) -> bool {
    let watcher = cx.server.watches.clear(cx.client.conn);
    // WATCH removed what had expired by then, so whatever is due now has expired since.
    let has_expired = |(db, key): &(usize, Box<[u8]>)| {
        let entry = cx.db.databases()[*db].get(Key::new(key));
        entry.is_some_and(|entry| entry.is_due(cx.db.now()))
    };
    !watcher.broken && !watcher.keys.iter().any(has_expired)
}

fn run_queue(cx: &mut Call<'_>) {
    let queue = std::mem::take(&mut cx.client.transaction.queue);
    cx.reply.array(queue.len());
    let ceiling = reply_ceiling(cx);
    for requests in queue.requests().chunks(PREFETCH_WINDOW) {
        // A short transaction was prefetched as it arrived, and is still in the cache.
        if queue.len() > PREFETCH_WINDOW {
            prefetch(cx.db, std::iter::once((cx.client.db, requests)));
        }
        for request in requests {
            if cx.reply.rope.owned_len() > ceiling {
                run_past_ceiling(cx, queue.args(), request);
            } else {
                cx.run_queued(queue.args(), request);
            }
        }
    }
    cx.client.transaction.queue = queue;
}

/// Nothing can be sent until the transaction ends, so past this its reads are refused. Its writes
/// must still run. A client with a hard limit is then dropped, and never sees the difference.
fn reply_ceiling(cx: &Call<'_>) -> usize {
    match cx.server.config.client_output_buffer_limit.normal.hard {
        0 => cx.reply_ceiling(),
        hard => cx.reply.rope.owned_len().saturating_add(hard),
    }
}

/// Flags do not show every read, as with COMMAND DOCS, SORT or a script. So what may have an effect
/// runs, and loses its reply if that is long and no data has changed.
#[cold]
fn run_past_ceiling(cx: &mut Call<'_>, buffer: &ArgBuffer, request: &Request) {
    let command = cx.server.commands.resolve(request.command, request.argv(buffer));
    if !command.is_ok_and(|command| command.spec.has(READ_ONLY)) {
        let (start, writes) = (cx.reply.mark(), cx.db.ledger.writes);
        let short = cx.reply.rope.owned_len() + SHORT_REPLY;
        cx.run_queued(buffer, request);
        if cx.db.ledger.writes != writes || cx.reply.rope.owned_len() <= short {
            return;
        }
        cx.reply.rope.truncate(start);
    }
    cx.reply.error(Error::REPLY_TOO_BIG.text());
}

const DISCARD: Command = Command::new("discard", 1, discard)
    .flags(ANY_TIME | FAST | ALLOW_BUSY | NOT_QUEUED)
    .summary("Drops the queued commands and all watches.");

fn discard(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    if !cx.client.transaction.open {
        return Err(DISCARD_ALONE);
    }
    cx.end_transaction();
    cx.reply.ok();
    Ok(())
}

const WATCH: Command = Command::new("watch", -2, watch)
    .flags(ANY_TIME | FAST | ALLOW_BUSY | NOT_QUEUED)
    .keys_for(Access::Inspect, Keys::ALL)
    .usage("key [key ...]")
    .summary("Makes the next EXEC fail if one of these keys changes first.");

fn watch(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    if cx.client.transaction.open {
        return Err(WATCH_INSIDE);
    }
    for index in 1..args.len() {
        // A key that has expired already goes now, so that its going does not break the watch.
        // For a script that is under way, though, time stands still.
        if cx.server.long_run.is_none() {
            cx.db.contains(args.key(index));
            cx.server.settle(cx.db);
        }
        cx.server.watches.add(cx.client.conn, cx.client.db, args.get(index));
    }
    cx.reply.ok();
    Ok(())
}

const UNWATCH: Command = Command::new("unwatch", 1, unwatch)
    .flags(ANY_TIME | FAST | ALLOW_BUSY)
    .summary("Forgets all watched keys.");

fn unwatch(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.server.watches.clear(cx.client.conn);
    cx.reply.ok();
    Ok(())
}
