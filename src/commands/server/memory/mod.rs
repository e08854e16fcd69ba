//! MEMORY.

mod breakdown;

use std::fmt::Write;

pub(super) use breakdown::Breakdown;

use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::sys::memory::{self, Census};
use crate::types::Entry;

pub const COMMANDS: &[Command] = &[MEMORY];

const MEMORY: Command =
    Command::container("memory", &[DOCTOR, MALLOC_STATS, PURGE, STATS, USAGE, HELP])
        .summary("Reports on memory use.");

const USAGE: Command = Command::new("usage", -3, usage)
    .flags(READ_ONLY)
    .keys_for(Access::Inspect, Keys::At(2))
    .usage("key [SAMPLES count]")
    .summary("Returns the bytes that a key takes, with its share of the table.");

fn usage(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut options = args.options(3);
    while let Some(option) = options.word() {
        // Each type reports its own size, so the count is only checked.
        if &*option != b"samples" || options.int()? < 0 {
            return Err(Error::SYNTAX);
        }
    }
    let keys = cx.db.current();
    match keys.get(args.key(2)).map(Entry::footprint) {
        Some(bytes) => cx.reply.count(bytes + keys.footprint() / keys.len()),
        None => cx.reply.nil(),
    }
    Ok(())
}

const STATS: Command = Command::new("stats", 2, stats).summary("Tells where the memory goes.");

fn stats(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let memory = Breakdown::of(cx);
    let sizes = [
        ("peak.allocated", memory.peak),
        ("total.allocated", memory.used),
        ("startup.allocated", memory.startup),
        ("replication.backlog", memory.replication),
        ("clients.normal", memory.clients),
        ("aof.buffer", memory.log),
        ("overhead.total", memory.overhead()),
        ("keys.count", memory.keys),
        ("keys.bytes-per-key", memory.since_startup().checked_div(memory.keys).unwrap_or(0)),
        ("dataset.bytes", memory.dataset()),
        ("allocator-fragmentation.bytes", memory.holes),
    ];
    let shares = [
        ("dataset.percentage", memory.dataset_percent()),
        ("peak.percentage", memory.peak_percent()),
    ];
    let (fragmentation, reply) = (memory.fragmentation(), &mut *cx.reply);
    reply.map(sizes.len() + shares.len() + memory.tables.len() + fragmentation.map_or(0, |_| 2));
    for (name, size) in sizes {
        reply.bulk(name);
        reply.count(size);
    }
    for (name, share) in shares {
        reply.bulk(name);
        reply.double(share);
    }
    for tables in &memory.tables {
        reply.bulk(format!("db.{}", tables.db));
        reply.map(2);
        reply.bulk("overhead.hashtable.main");
        reply.count(tables.main);
        reply.bulk("overhead.hashtable.expires");
        reply.count(tables.deadlines);
    }
    if let Some((ratio, bytes)) = fragmentation {
        reply.bulk("fragmentation");
        reply.double(ratio);
        reply.bulk("fragmentation.bytes");
        reply.integer(bytes);
    }
    Ok(())
}

const PURGE: Command = Command::new("purge", 2, purge)
    .summary("Has spare pages given back to the system now, in the background.");

fn purge(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    memory::purge();
    cx.reply.ok();
    Ok(())
}

const MALLOC_STATS: Command = Command::new("malloc-stats", 2, malloc_stats)
    .summary("Tells how full the slab's pages are, for each size of block.");

fn malloc_stats(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let census = Census::take();
    let mut text = format!("{:>10} {:>14} {:>14}\n", "block", "bytes", "in holes");
    for class in census.classes() {
        let (block, bytes, free) = (class.block_size, class.bytes(), class.free_bytes());
        _ = writeln!(text, "{block:10} {bytes:14} {free:14}");
    }
    _ = writeln!(text, "{:>10} {:14}", "spare", census.ready_bytes);
    cx.reply.verbatim(text);
    Ok(())
}

const DOCTOR: Command =
    Command::new("doctor", 2, doctor).summary("Names what is wasting memory, and what to do.");

fn doctor(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    const NOTICEABLE: usize = 32 << 20;
    let (memory, config) = (Breakdown::of(cx), &cx.server.config);
    let excess = memory.resident.unwrap_or(0).saturating_sub(memory.used + memory.holes);
    let holes_advice = if config.activedefrag {
        "Defragmentation is on; it waits while a snapshot is being written."
    } else {
        "CONFIG SET activedefrag yes closes them."
    };
    let suspects = [
        (memory.holes, "are holes in pages that also hold data", holes_advice),
        (excess, "are resident but unused", "MEMORY PURGE gives back the pages that are empty."),
        (
            memory.clients,
            "are held by clients",
            "CLIENT LIST shows which under tot-mem, and maxmemory-clients sets a limit.",
        ),
        (memory.log, "wait for the append-only file", "The disk is slower than the writes."),
    ];
    let mut text = String::new();
    for (bytes, what, advice) in suspects {
        if bytes > NOTICEABLE.max(memory.used / 4) {
            _ = writeln!(text, "{} MiB {what}. {advice}", bytes >> 20);
        }
    }
    cx.reply.verbatim(if text.is_empty() { "No memory is being wasted.\n" } else { &text });
    Ok(())
}
