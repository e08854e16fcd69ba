//! XREADGROUP: new records for a consumer, or again those that are pending for it.

use super::read::{Reading, STREAM_KEYS, write_key};
use super::turn::{Reader, Turn};
use super::{ids, write_array, write_record};
use crate::commands::prelude::*;
use crate::types::Stream;
use crate::types::stream::{Delivery, Id};

pub const COMMANDS: &[Command] = &[XREADGROUP];

const MISSING_GROUP: Error = Error::fixed("ERR Missing GROUP option for XREADGROUP");

fn meaningless(symbol: char) -> Error {
    Error::new(format!(
        "ERR The {symbol} ID is meaningless in the context of XREADGROUP: you want to read the \
         history of this consumer by specifying a proper ID, or use the > ID to get new messages. \
         The {symbol} ID would just return an empty result set."
    ))
}

/// The ID after which to read what is pending, or none for new records.
#[inline]
fn history_after(text: &[u8]) -> Result<Option<Id>> {
    match text {
        b">" => Ok(None),
        [symbol @ (b'$' | b'+')] => Err(meaningless(char::from(*symbol))),
        _ => ids::exact(text).map(Some),
    }
}

const XREADGROUP: Command = Command::new("xreadgroup", -7, xreadgroup)
    .flags(WRITE | BLOCKING)
    .keys_for(Access::Read, STREAM_KEYS)
    .usage(
        "GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key [key ...] id \
         [id ...]",
    )
    .summary("Gives a consumer entries that are new to its group, or those pending for it.");

fn xreadgroup(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let reading = Reading::parse(cx, args, true)?;
    let (group, consumer) = reading.reader.ok_or(MISSING_GROUP)?;
    let error_end = "' in XREADGROUP with GROUP option";
    let reader_at = |index| Reader { key: args.key(index), group, consumer, error_end };
    // No stream may change if a later one is at fault.
    if reading.keys.len() > 1 {
        for index in reading.keys.clone() {
            let reader = reader_at(index);
            let stream = cx.db.read::<Stream>(reader.key)?;
            stream.and_then(|stream| stream.group(group)).ok_or_else(|| reader.not_found())?;
            history_after(reading.id_of(args, index))?;
        }
    }

    let (start, ceiling, mut served) = (cx.reply.mark(), cx.reply_ceiling(), 0);
    for index in reading.keys.clone() {
        // An error would lose what has been delivered. The other streams stay unread.
        if cx.reply.rope.owned_len() > ceiling {
            break;
        }
        let parse = |_| history_after(reading.id_of(args, index));
        reader_at(index).take_turn(cx, parse, |turn, history| {
            if history.is_none() && turn.log.records.last_id() <= Some(turn.group.progress.last_id)
            {
                return;
            }
            served += 1;
            write_key(turn.reply, args.get(index));
            match history {
                Some(after) => repeat(turn, after, reading.count),
                None => deliver(turn, reading.count, reading.no_ack),
            }
        })?;
    }
    reading.finish(cx, args, start, served);
    Ok(())
}

/// Replies with the records that are new to the group, of which there must be one.
#[inline]
fn deliver(turn: &mut Turn<'_>, count: usize, no_ack: bool) {
    let delivery = Delivery { owner: turn.owner, time: turn.now, count: 1 };
    let records = turn.log.records.after(turn.group.progress.last_id).take(count);
    let (is_logged, mut logged) = (turn.feed.feed.is_active(), Vec::new());
    write_array(turn.reply, records, |reply, record| {
        write_record(reply, record);
        turn.log.advance(&mut turn.group.progress, record.id);
        if !no_ack {
            turn.group.deliver(record.id, delivery);
            logged.extend(is_logged.then_some(record.id));
        }
    });
    if !no_ack {
        turn.group[turn.owner].active = Some(turn.now);
    }
    turn.feed.deliveries(&logged, delivery);
    turn.feed.progress(turn.group.progress);
    turn.changed_by(1);
}

/// Replies again with the records that are pending for the consumer.
fn repeat(turn: &mut Turn<'_>, after: Id, count: usize) {
    let pending = turn.group[turn.owner].pending().from(after).map(|(id, ())| id);
    let ids: Vec<Id> = pending.filter(|&id| id != after).take(count).collect();
    turn.reply.array(ids.len());
    for id in ids {
        let Some(record) = turn.log.records.get(id) else {
            turn.reply.array(2);
            turn.reply.bulk(id.text());
            turn.reply.nil_array();
            continue;
        };
        write_record(turn.reply, record);
        let delivery = turn.group.pending()[id].repeated(turn.owner, turn.now);
        turn.group.deliver(id, delivery);
        turn.feed.deliveries(&[id], delivery);
        // As in Redis, a second delivery does not bring the next snapshot nearer.
        turn.changed_by(0);
    }
}
