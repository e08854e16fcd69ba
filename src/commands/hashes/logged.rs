//! How changes to fields appear in the stream of writes: as HSET, HDEL, HPEXPIREAT and HPERSIST,
//! which need no clock and which every server with field deadlines knows.

use super::access::Fields;
use crate::engine::Feed;
use crate::sys::clock::UnixMillis;
use crate::types::{Hash, Key};

/// Logs the named fields as they now are in `hash`, with their values and deadlines.
pub fn log_values(feed: &mut Feed, fields: Fields<'_>, hash: &Hash) {
    let key = fields.args.get(1);
    for name in fields.names() {
        let Some(field) = hash.get(Key::new(name)) else {
            feed.instead(&[b"HDEL", key, name]);
            continue;
        };
        feed.instead(&[b"HSET", key, name, &field.value]);
        if field.deadline.is_some() {
            log_deadline(feed, key, field.deadline, [name].into_iter());
        }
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
