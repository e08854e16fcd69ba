//! Streams: nodes of records, the log's counters, and the consumer groups.
//!
//! They are written in the layout of Redis 7.2, which is Valkey's too. Redis 8 adds two things. Its
//! tokens for idempotent producers are dropped. A pending record that it has released from its
//! consumer goes to a consumer with an empty name, and any other can claim it from there.

mod node;

use std::collections::BTreeMap;
use std::io;

use super::{Decoder, Encoder};
use crate::persist::rdb::error::{Cause, Result, ensure};
use crate::persist::rdb::format::Layout;
use crate::persist::rdb::input::Input;
use crate::persist::rdb::output::Output;
use crate::sys::clock::UnixMillis;
use crate::types::Stream;
use crate::types::stream::{ConsumerId, Contents, Delivery, Group, Id, Log, Progress};

const UNKNOWN_READ: u64 = u64::MAX;
const NEVER_ACTIVE: UnixMillis = UnixMillis(-1);

fn write_id(out: &mut Output<'_>, id: Id) {
    out.length(id.millis() as usize);
    out.length(id.sequence() as usize);
}

fn read_id(input: &mut Input<'_>) -> Result<Id> {
    Ok(Id::new(input.length()?, input.length()?))
}

pub fn write(encoder: &mut Encoder<'_>, stream: &Stream) -> io::Result<()> {
    let Contents { log, groups } = stream.contents();
    encoder.out.length(log.records.block_count());
    log.records.blocks().try_for_each(|block| node::write(encoder, block))?;

    let out = &mut encoder.out;
    out.length(log.records.len());
    [log.last_id, log.first_id(), log.max_deleted].into_iter().for_each(|id| write_id(out, id));
    out.length(log.added as usize);
    out.length(groups.len());
    for (name, group) in groups {
        out.string(name)?;
        write_id(out, group.progress.last_id);
        out.length(log.bounded(group.progress).read.unwrap_or(UNKNOWN_READ) as usize);
        write_members(out, group)?;
    }
    Ok(())
}

fn write_members(out: &mut Output<'_>, group: &Group) -> io::Result<()> {
    out.length(group.pending().len());
    for (id, delivery) in group.pending().iter() {
        out.make_room()?;
        out.raw(&id.to_be_bytes());
        out.millis(delivery.time);
        out.length(delivery.count as usize);
    }
    out.length(group.consumers().len());
    for consumer in group.consumers() {
        out.string(consumer.name())?;
        out.millis(consumer.seen);
        out.millis(consumer.active.unwrap_or(NEVER_ACTIVE));
        out.length(consumer.pending().len());
        for id in consumer.pending().ids() {
            out.make_room()?;
            out.raw(&id.to_be_bytes());
        }
    }
    Ok(())
}

pub fn read(decoder: &mut Decoder<'_>, layout: Layout, key: &[u8]) -> Result<Stream> {
    let mut contents = Contents { log: read_log(decoder, layout)?, ..Contents::default() };
    let Decoder { input, bytes, .. } = decoder;
    for _ in 0..input.length()? {
        input.string(bytes)?;
        let name = bytes.as_slice().into();
        let mut group = Group::new(read_progress(input, layout, &contents.log)?);
        read_members(input, bytes, layout, &mut group)?;
        ensure(contents.groups.insert(name, group.into()).is_none(), "a group appears twice")?;
    }
    if layout >= Layout::StreamWithProducers {
        skip_producers(input, bytes)?;
    }
    Ok(Stream::new(key, contents))
}

fn read_log(decoder: &mut Decoder<'_>, layout: Layout) -> Result<Log> {
    let mut log = Log::default();
    for _ in 0..decoder.input.length()? {
        node::read(decoder, &mut log.records)?;
    }
    let (input, len) = (&mut decoder.input, log.records.len() as u64);
    ensure(input.length()? == len, "a stream's length is wrong")?;
    (log.last_id, log.added) = (read_id(input)?, len);
    ensure(log.records.last_id() <= Some(log.last_id), "an entry is past its stream's last ID")?;
    if layout >= Layout::StreamWithCounters {
        // The first ID follows from the records.
        read_id(input)?;
        (log.max_deleted, log.added) = (read_id(input)?, input.length()?);
        ensure((len..=i64::MAX as u64).contains(&log.added), "a stream's count is invalid")?;
    }
    Ok(log)
}

fn read_progress(input: &mut Input<'_>, layout: Layout, log: &Log) -> Result<Progress> {
    let last_id = read_id(input)?;
    let read = if layout >= Layout::StreamWithCounters {
        Some(input.length()?).filter(|&read| read != UNKNOWN_READ)
    } else {
        log.added_up_to(last_id)
    };
    Ok(log.bounded(Progress { last_id, read }))
}

/// The time and the count of deliveries, for the pending records that have no owner yet.
type Unowned = BTreeMap<Id, (UnixMillis, i64)>;

fn read_members(
    input: &mut Input<'_>,
    name: &mut Vec<u8>,
    layout: Layout,
    group: &mut Group,
) -> Result<()> {
    let mut unowned = Unowned::new();
    for _ in 0..input.length()? {
        let (id, time) = (Id::from_be_bytes(input.array()?), input.millis()?);
        let count = input.length()?.try_into().unwrap_or(i64::MAX);
        ensure(unowned.insert(id, (time, count)).is_none(), "a pending entry appears twice")?;
    }
    for _ in 0..input.length()? {
        input.string(name)?;
        ensure(group.find(name).is_none(), "a consumer appears twice")?;
        let seen = input.millis()?;
        let active = if layout >= Layout::Stream { input.millis()? } else { seen };
        let owner = group.add_consumer(name, seen);
        group[owner].active = Some(active).filter(|&active| active != NEVER_ACTIVE);
        read_owned(input, &mut unowned, group, |_| owner)?;
    }
    if layout >= Layout::StreamWithReleases {
        read_owned(input, &mut unowned, group, |group| {
            group.find(b"").unwrap_or_else(|| group.add_consumer(b"", UnixMillis::default()))
        })?;
    }
    ensure(unowned.is_empty(), "a pending entry has no consumer")
}

/// Reads a list of pending IDs, and gives them to `owner`.
fn read_owned(
    input: &mut Input<'_>,
    unowned: &mut Unowned,
    group: &mut Group,
    owner: impl Fn(&mut Group) -> ConsumerId,
) -> Result<()> {
    for _ in 0..input.length()? {
        let id = Id::from_be_bytes(input.array()?);
        let fault = Cause::Damaged("a consumer has an entry that is not pending for it");
        let (time, count) = unowned.remove(&id).ok_or(fault)?;
        let owner = owner(group);
        group.deliver(id, Delivery { owner, time, count });
    }
    Ok(())
}

/// Two limits, each producer's name with its tokens and their IDs, and two statistics.
fn skip_producers(input: &mut Input<'_>, bytes: &mut Vec<u8>) -> Result<()> {
    let _limits = (input.length()?, input.length()?);
    for _ in 0..input.length()? {
        input.string(bytes)?;
        for _ in 0..input.length()? {
            input.string(bytes)?;
            read_id(input)?;
        }
    }
    let _statistics = (input.length()?, input.length()?);
    Ok(())
}
