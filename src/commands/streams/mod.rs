//! Streams.
//!
//! Delivery times and new IDs come from the wall clock, which runs on during a replay.

mod add;
mod claim;
mod groups;
mod ids;
mod info;
mod logged;
mod pending;
mod range;
mod read;
mod read_group;
mod trim;
mod turn;

use super::prelude::*;
use crate::engine::clip;
use crate::resp::{Aggregate, Writer};
use crate::types::stream::Record;

pub const FAMILY: Family = Family {
    name: "stream",
    categories: Categories::STREAM,
    commands: &[
        add::COMMANDS,
        trim::COMMANDS,
        range::COMMANDS,
        read::COMMANDS,
        read_group::COMMANDS,
        groups::COMMANDS,
        pending::COMMANDS,
        claim::COMMANDS,
        info::COMMANDS,
    ],
};

/// An error that repeats two of the client's arguments, between three pieces of text.
fn quoting_two([lead, middle, end]: [&str; 3], first: &[u8], second: &[u8]) -> Error {
    let [first, second] = [first, second].map(|name| clip(name, usize::MAX));
    Error::new([lead.as_bytes(), first, middle.as_bytes(), second, end.as_bytes()].concat())
}

/// `end` starts with the closing quote.
fn no_key_or_group(key: &[u8], group: &[u8], end: &str) -> Error {
    quoting_two(["NOGROUP No such key '", "' or consumer group '", end], key, group)
}

fn no_group(key: &[u8], group: &[u8]) -> Error {
    quoting_two(["NOGROUP No such consumer group '", "' for key name '", "'"], group, key)
}

#[inline]
fn write_record(reply: &mut Writer, record: Record<'_>) {
    reply.array(2);
    reply.bulk(record.id.text());
    reply.array(2 * record.width);
    for (name, value) in record.fields() {
        reply.bulk(name);
        reply.bulk(value);
    }
}

/// Writes an array of one element for each item, and returns its length.
#[inline]
fn write_array<T>(
    reply: &mut Writer,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Writer, T),
) -> usize {
    let (start, mut len) = (reply.mark(), 0);
    for item in items {
        write(reply, item);
        len += 1;
    }
    reply.enclose(start, Aggregate::Array, len);
    len
}
