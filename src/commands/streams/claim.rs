//! Taking over pending records from other consumers.

use super::groups::check_in;
use super::logged::GroupFeed;
use super::{ids, no_key_or_group, write_record};
use crate::commands::prelude::*;
use crate::resp::{Aggregate, Writer};
use crate::sys::clock::UnixMillis;
use crate::types::Stream;
use crate::types::stream::{ConsumerId, Delivery, Group, Id, Log};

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

/// One consumer's claims.
struct Claimant<'a> {
    group: &'a mut Group,
    log: &'a Log,
    owner: ConsumerId,
    now: UnixMillis,
    feed: GroupFeed<'a>,
    reply: &'a mut Writer,
    changes: usize,
}

impl Claimant<'_> {
    /// Replies with the record if it is claimed.
    fn claim(&mut self, id: Id, terms: &Terms) -> Outcome {
        let Some(record) = self.log.records.get(id) else {
            if !self.group.acknowledge(id) {
                return Outcome::Left;
            }
            self.feed.acknowledged(id);
            self.changes += 1;
            return Outcome::Dropped;
        };
        let last = match self.group.pending().get(id) {
            Some(last) if self.now.millis_since(last.time) >= terms.min_idle => *last,
            None if terms.force => Delivery { owner: self.owner, time: self.now, count: 1 },
            _ => return Outcome::Left,
        };
        let mut delivery = last.repeated(self.owner, terms.time.unwrap_or(self.now));
        delivery.count =
            terms.count.unwrap_or(if terms.just_id { last.count } else { delivery.count });
        self.group.deliver(id, delivery);
        self.group[self.owner].active = Some(self.now);
        self.feed.deliveries(&[id], delivery);
        self.changes += 1;
        if terms.just_id {
            self.reply.bulk(id.text());
        } else {
            write_record(self.reply, record);
        }
        Outcome::Claimed
    }
}

/// Finds the group that a request names, and lets its consumer claim. `parse` may still refuse.
fn with_claimant<T>(
    cx: &mut Call<'_>,
    args: Args<'_>,
    parse: impl FnOnce(UnixMillis) -> Result<T>,
    work: impl FnOnce(&mut Claimant<'_>, T),
) -> Result<()> {
    let (key, name, consumer, now) = (args.get(1), args.get(2), args.get(3), cx.db.wall_clock());
    let missing = || no_key_or_group(key, name, "'");
    let mut stream = cx.db.read_mut::<Stream>(args.key(1))?.ok_or_else(missing)?;
    let (group, log) = stream.group_mut(name).ok_or_else(missing)?;
    let request = parse(now)?;
    let mut feed = GroupFeed { feed: &mut cx.server.feed, key, group: name, consumer };
    let (owner, is_new) = check_in(group, &mut feed, now);
    let mut claimant = Claimant { group, log, owner, now, feed, reply: cx.reply, changes: 0 };
    work(&mut claimant, request);
    let changes = claimant.changes;
    if is_new {
        stream.changed(Event::XgroupCreateConsumer);
    }
    if changes > 0 {
        stream.changed_quietly(changes);
    }
    Ok(())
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
    let work = |claimant: &mut Claimant<'_>, Named { ids, terms, last_id }| {
        if last_id > claimant.group.progress.last_id {
            claimant.group.progress.last_id = last_id;
            claimant.feed.progress(claimant.group.progress);
            claimant.changes += 1;
        }
        let start = claimant.reply.mark();
        let claimed = ids.iter().filter(|&&id| {
            claimant.reply.rope.owned_len() <= ceiling
                && claimant.claim(id, &terms) == Outcome::Claimed
        });
        let len = claimed.count();
        claimant.reply.enclose(start, Aggregate::Array, len);
    };
    with_claimant(cx, args, |now| Named::parse(args, now), work)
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
    with_claimant(cx, args, |_| Ok(()), |claimant, ()| sweep(claimant, first, count, &terms))
}

fn sweep(claimant: &mut Claimant<'_>, first: Id, count: usize, terms: &Terms) {
    let pending_from = |group: &Group, id| group.pending().from(id).next().map(|(id, _)| id);
    let (start, mut claimed, mut dropped) = (claimant.reply.mark(), 0, Vec::new());
    let mut next = pending_from(claimant.group, first);
    for _ in 0..count * LOOKS_PER_CLAIM {
        let Some(id) = next.filter(|_| claimed + dropped.len() < count) else { break };
        match claimant.claim(id, terms) {
            Outcome::Claimed => claimed += 1,
            Outcome::Dropped => dropped.push(id),
            Outcome::Left => {}
        }
        next = id.next().and_then(|id| pending_from(claimant.group, id));
    }
    claimant.reply.insert_at(start, |reply| {
        reply.array(3);
        reply.bulk(next.unwrap_or(Id::ZERO).text());
        reply.array(claimed);
    });
    claimant.reply.bulks(dropped.into_iter().map(Id::text));
}
