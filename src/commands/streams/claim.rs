//! Taking over pending records from other consumers.

use super::turn::{Reader, Turn};
use super::{ids, write_record};
use crate::commands::prelude::*;
use crate::resp::Aggregate;
use crate::sys::clock::UnixMillis;
use crate::types::stream::{Delivery, Group, Id};

pub const COMMANDS: &[Command] = &[XCLAIM, XAUTOCLAIM];

const BAD_COUNT: Error = Error::fixed("ERR COUNT must be > 0");

const DEFAULT_COUNT: usize = 100;
/// XAUTOCLAIM looks at no more than this many pending records for each that it may claim.
const LOOKS_PER_CLAIM: usize = 10;

fn number(args: Args<'_>, index: usize, what: &str, command: &str) -> Result<i64> {
    args.int(index).map_err(|_| Error::new(format!("ERR Invalid {what} argument for {command}")))
}

/// Which records may be claimed, and what becomes of them.
#[derive(Default)]
struct Terms {
    min_idle: i64,
    /// In place of the present.
    time: Option<UnixMillis>,
    /// In place of one more.
    count: Option<i64>,
    /// Whether a record that is not pending is claimed too.
    force: bool,
    just_id: bool,
}

#[derive(PartialEq)]
enum Outcome {
    Claimed,
    /// It was pending, and is no longer in the stream.
    Dropped,
    Left,
}

/// Replies with the record if it is claimed.
fn claim(turn: &mut Turn<'_>, id: Id, terms: &Terms) -> Outcome {
    let Some(record) = turn.log.records.get(id) else {
        if !turn.group.acknowledge(id) {
            return Outcome::Left;
        }
        turn.feed.acknowledged(id);
        turn.changed_by(1);
        return Outcome::Dropped;
    };
    let last = match turn.group.pending().get(id) {
        Some(last) if turn.now.millis_since(last.time) >= terms.min_idle => *last,
        None if terms.force => Delivery { owner: turn.owner, time: turn.now, count: 1 },
        _ => return Outcome::Left,
    };
    let mut delivery = last.repeated(turn.owner, terms.time.unwrap_or(turn.now));
    delivery.count = terms.count.unwrap_or(if terms.just_id { last.count } else { delivery.count });
    turn.group.deliver(id, delivery);
    turn.group[turn.owner].active = Some(turn.now);
    turn.feed.deliveries(&[id], delivery);
    turn.changed_by(1);
    if terms.just_id {
        turn.reply.bulk(id.text());
    } else {
        write_record(turn.reply, record);
    }
    Outcome::Claimed
}

/// Reads `key group consumer`.
fn reader(args: Args<'_>) -> Reader<'_> {
    Reader { key: args.key(1), group: args.get(2), consumer: args.get(3), error_end: "'" }
}

const XCLAIM: Command = Command::new("xclaim", -6, xclaim)
    .flags(WRITE | FAST)
    .keys_for(Access::Update, Keys::First)
    .usage(
        "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] \
         [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
    )
    .summary("Gives a consumer the named pending entries, if they have been idle long enough.");

struct Named {
    ids: Vec<Id>,
    terms: Terms,
    /// The group is moved on to this, unless it is past it.
    last_id: Id,
}

impl Named {
    fn parse(args: Args<'_>, now: UnixMillis) -> Result<Self> {
        let min_idle = number(args, 4, "min-idle-time", "XCLAIM")?;
        let ids: Vec<Id> = args.tail(5).map_while(|text| ids::exact(text).ok()).collect();
        let (mut terms, mut last_id) = (Terms { min_idle, ..Terms::default() }, Id::ZERO);
        let past = |time: i64| (0..now.0).contains(&time).then_some(UnixMillis(time));
        let mut options = args.options(5 + ids.len());
        while let Some(option) = options.word() {
            let has_value = options.remaining() > 0;
            let mut value = |what| number(args, options.index()?, what, "XCLAIM");
            match (&*option, has_value) {
                (b"force", _) => terms.force = true,
                (b"justid", _) => terms.just_id = true,
                (b"idle", true) => terms.time = past(now.0.saturating_sub(value("IDLE option")?)),
                (b"time", true) => terms.time = past(value("TIME option")?),
                (b"retrycount", true) => {
                    terms.count = Some(value("RETRYCOUNT option")?).filter(|count| *count >= 0);
                }
                (b"lastid", true) => last_id = ids::exact(options.value()?)?,
                _ => {
                    let lead = "ERR Unrecognized XCLAIM option '";
                    return Err(Error::quoting(lead, options.last(), "'"));
                }
            }
        }
        Ok(Self { ids, terms, last_id })
    }
}

fn xclaim(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let ceiling = cx.reply_ceiling();
    let work = |turn: &mut Turn<'_>, Named { ids, terms, last_id }| {
        if last_id > turn.group.progress.last_id {
            turn.group.progress.last_id = last_id;
            turn.feed.progress(turn.group.progress);
            turn.changed_by(1);
        }
        let (start, mut claimed) = (turn.reply.mark(), 0);
        for id in ids {
            if turn.reply.rope.owned_len() > ceiling {
                break;
            }
            claimed += usize::from(claim(turn, id, &terms) == Outcome::Claimed);
        }
        turn.reply.enclose(start, Aggregate::Array, claimed);
    };
    reader(args).take_turn(cx, |now| Named::parse(args, now), work)
}

const XAUTOCLAIM: Command = Command::new("xautoclaim", -6, xautoclaim)
    .flags(WRITE | FAST)
    .keys_for(Access::Delete, Keys::First)
    .usage("key group consumer min-idle-time start [COUNT count] [JUSTID]")
    .summary("Gives a consumer the next pending entries that have been idle long enough.");

fn xautoclaim(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let min_idle = number(args, 4, "min-idle-time", "XAUTOCLAIM")?;
    let (first, mut count) = (ids::start(args.get(5))?, DEFAULT_COUNT);
    let (mut options, mut terms) = (args.options(6), Terms { min_idle, ..Terms::default() });
    while let Some(option) = options.word() {
        match &*option {
            b"count" => count = args.int_in(options.index()?, 1..1 << 59, BAD_COUNT)? as usize,
            b"justid" => terms.just_id = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    reader(args).take_turn(cx, |_| Ok(()), |turn, ()| sweep(turn, first, count, &terms))
}

fn sweep(turn: &mut Turn<'_>, first: Id, count: usize, terms: &Terms) {
    let pending_from = |group: &Group, id| group.pending().from(id).next().map(|(id, _)| id);
    let (start, mut claimed, mut dropped) = (turn.reply.mark(), 0, Vec::new());
    let mut next = pending_from(turn.group, first);
    for _ in 0..count * LOOKS_PER_CLAIM {
        let Some(id) = next.filter(|_| claimed + dropped.len() < count) else { break };
        match claim(turn, id, terms) {
            Outcome::Claimed => claimed += 1,
            Outcome::Dropped => dropped.push(id),
            Outcome::Left => {}
        }
        next = id.next().and_then(|id| pending_from(turn.group, id));
    }
    turn.reply.insert_at(start, |reply| {
        reply.array(3);
        reply.bulk(next.unwrap_or(Id::ZERO).text());
        reply.array(claimed);
    });
    turn.reply.bulks(dropped.into_iter().map(Id::text));
}
