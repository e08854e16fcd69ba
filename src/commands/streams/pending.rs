//! Records that were delivered and await acknowledgement: XACK and XPENDING.

use super::{ids, no_key_or_group, write_array};
use crate::commands::prelude::*;
use crate::commands::repeats;
use crate::resp::Writer;
use crate::sys::clock::UnixMillis;
use crate::types::Stream;
use crate::types::stream::{Delivery, Group, Id};

pub const COMMANDS: &[Command] = &[XACK, XPENDING];

const XACK: Command = Command::new("xack", -4, xack)
    .flags(WRITE | FAST)
    .keys_for(Access::Update, Keys::First)
    .usage("key group id [id ...]")
    .summary("Acknowledges entries, so that they are no longer pending in a group.");

fn xack(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let mut acknowledged = 0;
    if let Some(mut stream) = cx.db.read_mut::<Stream>(args.key(1))?
        && let Some((group, _)) = stream.group_mut(args.get(2))
    {
        acknowledged = ids::all(args, 3)?.filter(|&id| group.acknowledge(id)).count();
        if acknowledged > 0 {
            stream.changed_quietly(acknowledged);
        }
    }
    cx.reply.count(acknowledged);
    Ok(())
}

const XPENDING: Command = Command::new("xpending", -3, xpending)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key group [[IDLE min-idle-time] start end count [consumer]]")
    .summary("Sums up or lists the entries that are pending in a group.");

fn xpending(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let query = match args.len() {
        3 => None,
        6..=9 => Some(Query::parse(args)?),
        _ => return Err(Error::SYNTAX),
    };
    let (now, room) = (cx.db.wall_clock(), repeats::room(cx));
    let group = cx.db.read::<Stream>(args.key(1))?.and_then(|stream| stream.group(args.get(2)));
    let group = group.ok_or_else(|| no_key_or_group(args.get(1), args.get(2), "'"))?;
    let Some(query) = query else {
        write_summary(cx.reply, group);
        return Ok(());
    };
    match query.consumer.map(|name| group.find(name)) {
        None => query.list(cx.reply, group, group.pending().from(query.start), now, room),
        Some(None) => {
            cx.reply.array(0);
            Ok(())
        }
        Some(Some(owner)) => {
            let own = group[owner].pending().from(query.start);
            let own = own.map(|(id, ())| (id, &group.pending()[id]));
            query.list(cx.reply, group, own, now, room)
        }
    }
}

fn write_summary(reply: &mut Writer, group: &Group) {
    let pending = group.pending();
    reply.array(4);
    reply.count(pending.len());
    for end in [pending.ids().next(), pending.ids().next_back()] {
        reply.bulk_or_nil(end.map(Id::text).as_deref());
    }
    if pending.is_empty() {
        return reply.nil_array();
    }
    let owners = group.consumers().filter(|consumer| !consumer.pending().is_empty());
    write_array(reply, owners, |reply, consumer| {
        reply.array(2);
        reply.bulk(consumer.name());
        reply.digits(consumer.pending().len());
    });
}

struct Query<'a> {
    min_idle: i64,
    start: Id,
    end: Id,
    count: usize,
    consumer: Option<&'a [u8]>,
}

impl<'a> Query<'a> {
    fn parse(args: Args<'a>) -> Result<Self> {
        let (min_idle, at) = if &*args.word(3) == b"idle" { (args.int(4)?, 5) } else { (0, 3) };
        let count = args.options(at + 2).int()?.max(0) as usize;
        let (start, end) = (ids::start(args.get(at))?, ids::end(args.get(at + 1))?);
        Ok(Self { min_idle, start, end, count, consumer: args.try_get(at + 3) })
    }

    /// `pending` begins at the start of the range. Each record repeats its owner's name, and
    /// together those may take `room` bytes.
    fn list<'g>(
        &self,
        reply: &mut Writer,
        group: &Group,
        pending: impl Iterator<Item = (Id, &'g Delivery)>,
        now: UnixMillis,
        room: usize,
    ) -> Result<()> {
        let in_range = pending.take_while(|(id, _)| *id <= self.end);
        let idle =
            in_range.filter(|(_, delivery)| now.millis_since(delivery.time) >= self.min_idle);
        let mut names = 0;
        let fitting = idle.take(self.count).take_while(|(_, delivery)| {
            names += group[delivery.owner].name().len();
            names <= room
        });
        write_array(reply, fitting, |reply, (id, delivery)| {
            reply.array(4);
            reply.bulk(id.text());
            reply.bulk(group[delivery.owner].name());
            reply.integer(now.millis_since(delivery.time));
            reply.integer(delivery.count);
        });
        if names > room { Err(Error::REPLY_TOO_BIG) } else { Ok(()) }
    }
}
