//! How changes to streams appear in the stream of writes: with no clock, no choice of ID and no
//! approximation left in them, in forms that Redis 7 and Valkey take.

use crate::engine::Feed;
use crate::resp::{Argv, Writer};
use crate::types::stream::{Delivery, Id, Progress};

/// The most IDs in one command, far below what any server limits a request to.
const IDS_AT_ONCE: usize = 1000;

/// Starts a command that has `more` arguments after these.
fn begin(out: &mut Writer, words: &[&[u8]], more: usize) {
    out.array(words.len() + more);
    words.iter().for_each(|word| out.bulk(word));
}

/// `trimmed_to` is the length, if records were trimmed.
pub fn add(feed: &mut Feed, key: &[u8], trimmed_to: Option<usize>, id: &[u8], fields: Argv<'_>) {
    feed.instead_with(|out| {
        begin(out, &[b"XADD", key], trimmed_to.map_or(0, |_| 2) + 1 + fields.len());
        if let Some(len) = trimmed_to {
            out.bulk("MAXLEN");
            out.digits(len);
        }
        out.bulk(id);
        (0..fields.len()).for_each(|index| out.blob(fields.blob(index)));
    });
}

pub fn trim(feed: &mut Feed, key: &[u8], len: usize) {
    feed.instead_with(|out| {
        begin(out, &[b"XTRIM", key, b"MAXLEN"], 1);
        out.digits(len);
    });
}

/// Under its usual name, whatever the client had to call it.
pub fn set_id(feed: &mut Feed, arguments: Argv<'_>) {
    feed.instead_with(|out| {
        begin(out, &[b"XSETID"], arguments.len());
        arguments.tail(0).for_each(|argument| out.bulk(argument));
    });
}

/// Three arguments. The count is never logged as sent: Valkey would not hold it to what was added.
fn write_progress(out: &mut Writer, progress: Progress) {
    out.bulk(progress.last_id.text());
    out.bulk("ENTRIESREAD");
    out.digits(progress.read.map_or(-1, |read| read.min(i64::MAX as u64) as i64));
}

pub fn new_group(feed: &mut Feed, key: &[u8], group: &[u8], progress: Progress) {
    feed.instead_with(|out| {
        begin(out, &[b"XGROUP", b"CREATE", key, group], 4);
        write_progress(out, progress);
        out.bulk("MKSTREAM");
    });
}

#[inline]
pub fn progress(feed: &mut Feed, key: &[u8], group: &[u8], progress: Progress) {
    feed.instead_with(|out| {
        begin(out, &[b"XGROUP", b"SETID", key, group], 3);
        write_progress(out, progress);
    });
}

/// Records what one consumer's command does to its group.
pub struct GroupFeed<'a> {
    pub feed: &'a mut Feed,
    pub key: &'a [u8],
    pub group: &'a [u8],
    pub consumer: &'a [u8],
}

impl GroupFeed<'_> {
    pub fn new_consumer(&mut self) {
        self.feed.instead(&[b"XGROUP", b"CREATECONSUMER", self.key, self.group, self.consumer]);
    }

    #[inline]
    pub fn progress(&mut self, reached: Progress) {
        progress(self.feed, self.key, self.group, reached);
    }

    /// The records exist, and `delivery` is now the last of each.
    #[inline]
    pub fn deliveries(&mut self, ids: &[Id], delivery: Delivery) {
        for ids in ids.chunks(IDS_AT_ONCE) {
            self.feed.instead_with(|out| {
                begin(out, &[b"XCLAIM", self.key, self.group, self.consumer, b"0"], ids.len() + 6);
                ids.iter().for_each(|id| out.bulk(id.text()));
                out.bulk("TIME");
                out.digits(delivery.time.0);
                out.bulk("RETRYCOUNT");
                out.digits(delivery.count);
                out.bulk("FORCE");
                out.bulk("JUSTID");
            });
        }
    }

    pub fn acknowledged(&mut self, id: Id) {
        self.feed.instead(&[b"XACK", self.key, self.group, &id.text()]);
    }
}
