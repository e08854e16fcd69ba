//! What XREADGROUP, XCLAIM and XAUTOCLAIM share: a consumer shows up, and is given records.

use super::logged::GroupFeed;
use super::no_key_or_group;
use crate::commands::prelude::*;
use crate::resp::Writer;
use crate::sys::clock::UnixMillis;
use crate::types::stream::{ConsumerId, Group, Log};
use crate::types::{Key, Stream};

/// Who takes a turn, and at which stream.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub key: Key<'a>,
    pub group: &'a [u8],
    pub consumer: &'a [u8],
    /// How the error for a missing stream or group ends.
    pub error_end: &'static str,
}

/// One consumer's work on one stream.
pub struct Turn<'a> {
    pub group: &'a mut Group,
    pub log: &'a Log,
    pub owner: ConsumerId,
    pub now: UnixMillis,
    pub feed: GroupFeed<'a>,
    pub reply: &'a mut Writer,
    changes: Option<usize>,
}

impl Turn<'_> {
    /// Notes that the group has changed, and by how much that brings the next snapshot nearer.
    #[inline]
    pub fn changed_by(&mut self, changes: usize) {
        *self.changes.get_or_insert(0) += changes;
    }
}

impl Reader<'_> {
    pub fn not_found(self) -> Error {
        no_key_or_group(self.key.bytes, self.group, self.error_end)
    }

    /// Finds the group, adds the consumer if it is new, and does `work`. A missing group is the
    /// first error, so only then does `parse` read the request. Nothing changes if it refuses.
    #[inline]
    pub fn take_turn<T>(
        self,
        cx: &mut Call<'_>,
        parse: impl FnOnce(UnixMillis) -> Result<T>,
        work: impl FnOnce(&mut Turn<'_>, T),
    ) -> Result<()> {
        let (consumer, now) = (self.consumer, cx.db.wall_clock());
        let mut stream = cx.db.read_mut::<Stream>(self.key)?.ok_or_else(|| self.not_found())?;
        let (group, log) = stream.group_mut(self.group).ok_or_else(|| self.not_found())?;
        let request = parse(now)?;

        let (feed, key) = (&mut cx.server.feed, self.key.bytes);
        let mut feed = GroupFeed { feed, key, group: self.group, consumer };
        let known = group.find(consumer);
        let owner = known.unwrap_or_else(|| {
            feed.new_consumer();
            group.add_consumer(consumer, now)
        });
        group[owner].seen = now;

        let mut turn = Turn { group, log, owner, now, feed, reply: cx.reply, changes: None };
        work(&mut turn, request);
        let changes = turn.changes;
        if known.is_none() {
            stream.changed(Event::XgroupCreateConsumer);
        }
        if let Some(changes) = changes {
            stream.changed_quietly(changes);
        }
        Ok(())
    }
}
