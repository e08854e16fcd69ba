//! LATENCY: the pauses of the worker, and the commands' histograms.

mod prose;

use super::ADMINISTRATIVE;
use crate::commands::help::HELP;
use crate::commands::prelude::*;
use crate::engine::{History, Stall};
use crate::resp::{Aggregate, Writer};
use crate::sys::durations::Durations;

pub const COMMANDS: &[Command] = &[LATENCY];

const LATENCY: Command =
    Command::container("latency", &[LATEST, HISTORY, GRAPH, DOCTOR, RESET, HISTOGRAM, HELP])
        .summary("Reports how long commands and pauses take.");

fn stall_named(name: &[u8]) -> Option<Stall> {
    str::from_utf8(name).ok()?.parse().ok()
}

fn history_of<'a>(cx: &'a Call<'_>, name: &[u8]) -> Option<(&'a Stall, &'a History)> {
    cx.server.stalls.get_key_value(&stall_named(name)?)
}

const LATEST: Command = Command::new("latest", 2, latest)
    .flags(ADMINISTRATIVE)
    .summary("Returns the latest and the longest pause of each kind.");

fn latest(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    cx.reply.array(cx.server.stalls.len());
    for (stall, history) in &cx.server.stalls {
        let last = history.spikes.back().expect("a history is never empty");
        cx.reply.array(4);
        cx.reply.bulk(<&str>::from(stall));
        for number in [last.unix_seconds, last.millis, history.longest_millis] {
            cx.reply.integer(number as i64);
        }
    }
    Ok(())
}

const HISTORY: Command = Command::new("history", 3, history)
    .flags(ADMINISTRATIVE)
    .usage("event")
    .summary("Returns the time and the milliseconds of the latest pauses of one kind.");

fn history(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let spikes = history_of(cx, args.get(2)).map(|(_, history)| history.spikes.clone());
    let spikes = spikes.unwrap_or_default();
    cx.reply.array(spikes.len());
    for spike in spikes {
        cx.reply.array(2);
        cx.reply.integer(spike.unix_seconds as i64);
        cx.reply.integer(spike.millis as i64);
    }
    Ok(())
}

const GRAPH: Command = Command::new("graph", 3, graph)
    .flags(ADMINISTRATIVE)
    .usage("event")
    .summary("Draws the latest pauses of one kind.");

fn graph(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let none = || Error::quoting("ERR No samples available for event '", args.get(2), "'");
    let (&stall, history) = history_of(cx, args.get(2)).ok_or_else(none)?;
    let text = prose::graph(stall, history, cx.db.now());
    cx.reply.verbatim(text);
    Ok(())
}

const DOCTOR: Command = Command::new("doctor", 2, doctor)
    .flags(ADMINISTRATIVE)
    .summary("Sums up the pauses, with advice.");

fn doctor(cx: &mut Call<'_>, _: Args<'_>) -> Result<()> {
    let text = prose::diagnosis(&cx.server.stalls, cx.server.config.latency_monitor_threshold);
    cx.reply.verbatim(text);
    Ok(())
}

const RESET: Command = Command::new("reset", -2, reset)
    .flags(ADMINISTRATIVE)
    .usage("[event [event ...]]")
    .summary("Forgets the pauses of some kinds, or of all.");

fn reset(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let stalls = &mut cx.server.stalls;
    let forgotten = match args.len() {
        2 => std::mem::take(stalls).len(),
        _ => args.tail(2).filter_map(|name| stalls.remove(&stall_named(name)?)).count(),
    };
    cx.reply.count(forgotten);
    Ok(())
}

const HISTOGRAM: Command = Command::new("histogram", -2, histogram)
    .flags(ADMINISTRATIVE)
    .usage("[command [command ...]]")
    .summary("Returns how many calls of each command took up to 1, 2, 4 ... microseconds.");

fn histogram(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let registry = cx.server.commands;
    let named = args.tail(2).filter_map(|name| registry.find(name));
    let named = named.flat_map(|command| registry.subcommands(command).iter().chain([command]));
    let named: ahash::AHashSet<_> = named.map(|command| command.full_name.as_str()).collect();
    let (start, mut listed) = (cx.reply.mark(), 0);
    for (name, durations) in cx.server.command_durations() {
        if args.len() == 2 || named.contains(name) {
            cx.reply.bulk(name);
            write_histogram(cx.reply, durations);
            listed += 1;
        }
    }
    cx.reply.enclose(start, Aggregate::Map, listed);
    Ok(())
}

fn write_histogram(reply: &mut Writer, durations: &Durations) {
    // Each bound is the end of the HDR step that starts at a power of two, as tools expect.
    let mut buckets = durations.between((10..63).map(|power| (129 << (power - 7)) - 1));
    buckets.retain(|&(_, count)| count > 0);
    reply.map(2);
    reply.bulk("calls");
    reply.integer(durations.count() as i64);
    reply.bulk("histogram_usec");
    reply.map(buckets.len());
    let mut so_far = 0;
    for (nanos, count) in buckets {
        so_far += count;
        reply.integer((nanos / 1000) as i64);
        reply.integer(so_far as i64);
    }
}
