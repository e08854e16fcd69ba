//! XREADGROUP: new records for a consumer, or again those that are pending for it.

use super::groups::check_in;
use super::logged::GroupFeed;
use super::read::{Reading, STREAM_KEYS, write_key};
use super::{ids, no_key_or_group, write_array, write_record};
use crate::commands::prelude::*;
use crate::resp::Writer;
use crate::sys::clock::UnixMillis;
use crate::types::Stream;
use crate::types::stream::{ConsumerId, Delivery, Group, Id, Log};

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
    let (name, consumer) = reading.reader.ok_or(MISSING_GROUP)?;
    let missing =
        |index| no_key_or_group(args.get(index), name, "' in XREADGROUP with GROUP option");
    // No stream may change if a later one is at fault.
    if reading.keys.len() > 1 {
        for index in reading.keys.clone() {
            let stream = cx.db.read::<Stream>(args.key(index))?;
            stream.and_then(|one| one.group(name)).ok_or_else(|| missing(index))?;
            history_after(reading.id_of(args, index))?;
        }
    }

    let (start, now, mut served) = (cx.reply.mark(), cx.db.wall_clock(), 0);
    let ceiling = cx.reply_ceiling();
    for index in reading.keys.clone() {
        // An error would lose what has been delivered. The other streams stay unread.
        if cx.reply.rope.owned_len() > ceiling {
            break;
        }
        let mut stream =
            cx.db.read_mut::<Stream>(args.key(index))?.ok_or_else(|| missing(index))?;
        let (group, log) = stream.group_mut(name).ok_or_else(|| missing(index))?;
        let history = history_after(reading.id_of(args, index))?;
        let key = args.get(index);
        let mut feed = GroupFeed { feed: &mut cx.server.feed, key, group: name, consumer };
        let (owner, is_new) = check_in(group, &mut feed, now);
        let has_news = history.is_none() && log.records.last_id() > Some(group.progress.last_id);
        let mut has_repeated = false;
        if has_news || history.is_some() {
            served += 1;
            write_key(cx.reply, key);
            let mut turn = Turn { group, log, owner, now, feed, reply: cx.reply };
            match history {
                Some(after) => has_repeated = turn.repeat(after, reading.count),
                None => turn.deliver(reading.count, reading.no_ack),
            }
        }
        if is_new {
            stream.changed(Event::XgroupCreateConsumer);
        }
        if has_news || has_repeated {
            // As in Redis, a second delivery does not bring the next snapshot nearer.
            stream.changed_quietly(has_news.into());
        }
    }
    reading.finish(cx, args, start, served);
    Ok(())
}

/// One consumer's read of one stream.
struct Turn<'a> {
    group: &'a mut Group,
    log: &'a Log,
    owner: ConsumerId,
    now: UnixMillis,
    feed: GroupFeed<'a>,
    reply: &'a mut Writer,
}

impl Turn<'_> {
    #[inline]
    fn deliver(&mut self, count: usize, no_ack: bool) {
        let Self { group, log, owner, now, feed, reply } = self;
        let delivery = Delivery { owner: *owner, time: *now, count: 1 };
        let mut logged = Vec::new();
        write_array(
            reply,
            log.records.after(group.progress.last_id).take(count),
            |reply, record| {
                write_record(reply, record);
                log.advance(&mut group.progress, record.id);
                if !no_ack {
                    group.deliver(record.id, delivery);
                    logged.extend(feed.feed.is_active().then_some(record.id));
                }
            },
        );
        if !no_ack {
            group[*owner].active = Some(*now);
        }
        feed.deliveries(&logged, delivery);
        feed.progress(group.progress);
    }

    /// Returns whether any of the pending records still exists.
    fn repeat(&mut self, after: Id, count: usize) -> bool {
        let pending = self.group[self.owner].pending().from(after).map(|(id, ())| id);
        let ids: Vec<Id> = pending.filter(|&id| id != after).take(count).collect();
        self.reply.array(ids.len());
        let mut any_exists = false;
        for id in ids {
            let Some(record) = self.log.records.get(id) else {
                self.reply.array(2);
                self.reply.bulk(id.text());
                self.reply.nil_array();
                continue;
            };
            write_record(self.reply, record);
            let delivery = self.group.pending()[id].repeated(self.owner, self.now);
            self.group.deliver(id, delivery);
            self.feed.deliveries(&[id], delivery);
            any_exists = true;
        }
        any_exists
    }
}
