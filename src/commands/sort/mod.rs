//! SORT and SORT_RO, over lists, sets and sorted sets.
//!
//! The elements are copied out first, because looking up a pattern may expire keys, and STORE may
//! replace the source.

mod order;
mod pattern;
mod query;
mod texts;

use pattern::{Pattern, look_up};
use query::{Query, find_destination};
use texts::Texts;

use super::logged::log_elements;
use super::prelude::*;
use super::sampling::BULK_FRAMING;
use crate::engine::Feed;
use crate::keyspace::Keyspace;
use crate::text::Blob;
use crate::types::sorted_set::Direction;
use crate::types::{End, Entry, Kind, List, ListLimit, Set, SortedSet};

pub const FAMILY: Family = Family {
    name: "generic",
    categories: Categories::SET
        .union(Categories::SORTEDSET)
        .union(Categories::LIST)
        .union(Categories::DANGEROUS),
    commands: &[&[SORT, SORT_RO]],
};

/// BY and GET read keys whose names come from the data, so a request shows none of them.
const PATTERN_KEYS: Keys = Keys::Found(|_| Vec::new());

const SORT: Command =
    Command::new("sort", -2, |cx, args| sort(cx, args, Query::parse(cx, args, true)?))
        .flags(WRITE | DENY_OOM)
        .keys_for(Access::Read, Keys::First)
        .keys_for(Access::Read, PATTERN_KEYS)
        .keys_for(Access::Overwrite, Keys::Found(find_destination))
        .usage(
            "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA] \
             [STORE destination]",
        )
        .summary("Sorts the elements of a list, set or sorted set, and returns or stores them.");

const SORT_RO: Command =
    Command::new("sort_ro", -2, |cx, args| sort(cx, args, Query::parse(cx, args, false)?))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .keys(PATTERN_KEYS)
        .usage("key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA]")
        .summary("Sorts the elements of a list, set or sorted set, and returns them.");

fn sort(cx: &mut Call<'_>, args: Args<'_>, mut query: Query<'_>) -> Result<()> {
    let mut elements = Texts::default();
    if let Some(source) = cx.db.read_entry(args.key(1)) {
        // A set's own order differs from run to run, and what is stored or scripted must not.
        let must_repeat = query.store.is_some() || cx.client.script.is_some();
        if source.is(Kind::Set) && query.by.is_none() && must_repeat {
            (query.by, query.alpha) = (Some(Pattern::Element), true);
        }
        copy_elements(source, &query, |element| elements.push(&[element]))?;
    }
    let rows = match &query.by {
        Some(by) => order::sorted(cx.db, &elements, by, &query)?,
        None => elements.iter().collect(),
    };

    let config = &cx.server.config;
    let Some(destination) = query.store.map(|index| args.key(index)) else {
        cx.reply.array(rows.len().saturating_mul(query.gets.len().max(1)));
        let write = |value: Option<Blob<'_>>| cx.reply.blob_or_nil(value);
        return output(cx.db, &rows, &query.gets, config.proto_max_bulk_len, write);
    };
    let mut list = List::empty(destination.bytes);
    let limit = ListLimit::new(config.list_max_listpack_size.into());
    output(cx.db, &rows, &query.gets, config.proto_max_bulk_len, |value| {
        list.push(End::Back, value.unwrap_or(Blob::Borrowed(b"")), limit);
    })?;
    cx.reply.count(list.len());
    log_result(&mut cx.server.feed, destination.bytes, &list);
    cx.db.slot(destination).store(list, Event::SortStore);
    Ok(())
}

/// Sorting again could give another result: patterns pass over hash fields that are due, and other
/// servers break ties in their own way.
fn log_result(feed: &mut Feed, key: &[u8], list: &List) {
    feed.instead(&[b"DEL", key]);
    let mut elements = list.range(0..list.len());
    log_elements(feed, ("RPUSH", key), list.len(), 1, |out| {
        out.blob(elements.next().expect("as many as its length"));
    });
}

/// Shows `copy` all elements if they are to be sorted, and otherwise only those that the query
/// returns, in that order.
fn copy_elements(source: &Entry, query: &Query<'_>, mut copy: impl FnMut(&[u8])) -> Result<()> {
    let wanted = |len, direction| match query.by {
        Some(_) => 0..len,
        None => query.window(len, direction),
    };
    if let Some(list) = source.view::<List>() {
        let elements = list.range(wanted(list.len(), query.direction));
        match query.direction {
            Direction::Ascending => elements.for_each(|element| copy(&element)),
            Direction::Descending => elements.rev().for_each(|element| copy(&element)),
        }
    } else if let Some(set) = source.view::<SortedSet>() {
        let members = set.range(wanted(set.len(), query.direction), query.direction);
        members.for_each(|member| copy(member.name));
    } else {
        let set = source.view::<Set>().ok_or(Error::WRONG_TYPE)?;
        let places = wanted(set.len(), Direction::Ascending);
        set.iter().take(places.end).skip(places.start).for_each(|member| copy(&member));
    }
    Ok(())
}

/// Shows `emit` each value of the result. Only GET can make that bigger than the collection, so
/// only then is it held to `limit` bytes.
fn output(
    db: &mut Keyspace,
    rows: &[&[u8]],
    gets: &[Pattern<'_>],
    limit: usize,
    mut emit: impl FnMut(Option<Blob<'_>>),
) -> Result<()> {
    if gets.is_empty() {
        rows.iter().for_each(|element| emit(Some(Blob::Borrowed(element))));
        return Ok(());
    }
    let framing = rows.len().saturating_mul(gets.len() * BULK_FRAMING);
    let mut room = limit.checked_sub(framing).ok_or(Error::REPLY_TOO_BIG)?;
    let requests = rows.iter().flat_map(|&element| gets.iter().map(move |get| (get, element)));
    look_up(db, requests, |value| {
        let len = value.map_or(0, |value| value.len());
        room = room.checked_sub(len).ok_or(Error::REPLY_TOO_BIG)?;
        emit(value);
        Ok(())
    })
}
