//! How changes to fields appear in the stream of writes: as HSET, HDEL, HPEXPIREAT and HPERSIST,
//! which need no clock and which every server with field deadlines knows.

use super::access::Fields;
use crate::engine::Feed;
use crate::sys::clock::UnixMillis;
use crate::text::Blob;
use crate::types::{Hash, Key};

/// Logs that the named fields of `hash` were set, each to the `value` for the index of its name.
/// HSET clears their deadlines, so those follow.
pub fn log_values<'a>(
    feed: &mut Feed,
    fields: Fields<'a>,
    hash: &Hash,
    value: impl Fn(usize) -> Blob<'a>,
) {
    let key = fields.args.get(1);
    feed.instead_with(|out| {
        out.array(2 + 2 * fields.count);
        out.bulk("HSET");
        out.bulk(key);
        for index in fields.indexes() {
            out.bulk(fields.args.get(index));
            out.blob(value(index));
        }
    });
    let with_deadline = |name| Some((hash.get(Key::new(name))?.deadline?, name));
    let mut timed: Vec<_> = fields.names().filter_map(with_deadline).collect();
    timed.sort_by_key(|&(deadline, _)| deadline);
    for alike in timed.chunk_by(|left, right| left.0 == right.0) {
        log_deadline(feed, key, Some(alike[0].0), alike.iter().map(|&(_, name)| name));
    }
}

/// Logs that these fields have this deadline, or none.
pub fn log_deadline<'a>(
    feed: &mut Feed,
    key: &[u8],
    deadline: Option<UnixMillis>,
    names: impl Iterator<Item = &'a [u8]> + Clone,
) {
    feed.instead_with(|out| {
        let count = names.clone().count();
        out.array(4 + usize::from(deadline.is_some()) + count);
        out.bulk(if deadline.is_some() { "HPEXPIREAT" } else { "HPERSIST" });
        out.bulk(key);
        deadline.iter().for_each(|deadline| out.digits(deadline.0));
        out.bulk("FIELDS");
        out.digits(count);
        names.for_each(|name| out.bulk(name));
    });
}

/// Logs the deletion of the named fields that `hash` no longer has. There must be one.
pub fn log_deleted(feed: &mut Feed, fields: Fields<'_>, hash: &Hash) {
    feed.instead_with(|out| {
        let names = fields.names().filter(|name| hash.get(Key::new(name)).is_none());
        out.array(2 + names.clone().count());
        out.bulk("HDEL");
        out.bulk(fields.args.get(1));
        names.for_each(|name| out.bulk(name));
    });
}
