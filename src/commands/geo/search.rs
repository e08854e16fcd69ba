//! Searching for the places in an area, and returning or storing them.

use super::query::{Form, Query};
use super::{write_distance, write_point};
use crate::commands::prelude::*;
use crate::commands::sorted_sets::log_result;
use crate::resp::Writer;
use crate::types::SortedSet;
use crate::types::geo::{Place, Point};
use crate::types::sorted_set::{Direction, Limits, Scored};

pub const COMMANDS: &[Command] =
    &[GEOSEARCH, GEOSEARCHSTORE, GEORADIUS, GEORADIUS_RO, GEORADIUSBYMEMBER, GEORADIUSBYMEMBER_RO];

const GEOSEARCH: Command =
    Command::new("geosearch", -7, |cx, args| search(cx, args, Form::Search, None))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage(
            "key <<FROMMEMBER member | FROMLONLAT longitude latitude> \
             <BYRADIUS radius M|KM|FT|MI | BYBOX width height M|KM|FT|MI> | \
             BYPOLYGON count longitude latitude [longitude latitude ...]> [ASC | DESC] \
             [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
        )
        .summary("Returns the places in a circle, a box or a polygon.");

const GEOSEARCHSTORE: Command = Command::new("geosearchstore", -8, |cx, args| {
    search(cx, args, Form::SearchStore, Some(Event::GeoSearchStore))
})
.flags(WRITE | DENY_OOM)
.keys_for(Access::Overwrite, Keys::First)
.keys_for(Access::Read, Keys::At(2))
.usage(
    "destination source <<FROMMEMBER member | FROMLONLAT longitude latitude> \
     <BYRADIUS radius M|KM|FT|MI | BYBOX width height M|KM|FT|MI> | \
     BYPOLYGON count longitude latitude [longitude latitude ...]> [ASC | DESC] \
     [COUNT count [ANY]] [STOREDIST]",
)
.summary("Stores the places in a circle, a box or a polygon as a sorted set.");

const GEORADIUS: Command = Command::new("georadius", -6, |cx, args| {
    search(cx, args, Form::Radius, Some(Event::GeoRadiusStore))
})
.flags(WRITE | DENY_OOM)
.keys_for(Access::Read, Keys::First)
.keys_for(Access::Overwrite, Keys::Found(|argv| Form::Radius.find_destinations(argv, b"store")))
.keys_for(Access::Overwrite, Keys::Found(|argv| Form::Radius.find_destinations(argv, b"storedist")))
.usage(
    "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] \
     [COUNT count [ANY]] [ASC | DESC] [STORE destination | STOREDIST destination]",
)
.summary("Returns or stores the places within a distance of a point.");

const GEORADIUS_RO: Command =
    Command::new("georadius_ro", -6, |cx, args| search(cx, args, Form::Radius, None))
        .flags(READ_ONLY)
        .keys(Keys::First)
        .usage(
            "key longitude latitude radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count [ANY]] [ASC | DESC]",
        )
        .summary("Returns the places within a distance of a point.");

const GEORADIUSBYMEMBER: Command = Command::new("georadiusbymember", -5, |cx, args| {
    search(cx, args, Form::RadiusByMember, Some(Event::GeoRadiusStore))
})
.flags(WRITE | DENY_OOM)
.keys_for(Access::Read, Keys::First)
.keys_for(
    Access::Overwrite,
    Keys::Found(|argv| Form::RadiusByMember.find_destinations(argv, b"store")),
)
.keys_for(
    Access::Overwrite,
    Keys::Found(|argv| Form::RadiusByMember.find_destinations(argv, b"storedist")),
)
.member(2)
.usage(
    "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] \
     [ASC | DESC] [STORE destination | STOREDIST destination]",
)
.summary("Returns or stores the places within a distance of a member.");

const GEORADIUSBYMEMBER_RO: Command = Command::new("georadiusbymember_ro", -5, |cx, args| {
    search(cx, args, Form::RadiusByMember, None)
})
.flags(READ_ONLY)
.keys(Keys::First)
.member(2)
.usage(
    "key member radius M|KM|FT|MI [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] \
     [ASC | DESC]",
)
.summary("Returns the places within a distance of a member.");

/// `stored` is the event of storing the result, for a command that can.
fn search(cx: &mut Call<'_>, args: Args<'_>, form: Form, stored: Option<Event>) -> Result<()> {
    let set = cx.db.read::<SortedSet>(args.key(form.source()))?;
    let query = Query::parse(args, form, stored.is_some(), set)?;
    let places = find(set, &query);
    let Some((destination, event)) = query.destination.zip(stored) else {
        cx.reply.array(places.len());
        places.iter().for_each(|place| write_place(cx.reply, place, &query));
        return Ok(());
    };
    let rescore = |Place { member, distance }| {
        if query.store_distances {
            Scored { score: distance / query.unit, ..member }
        } else {
            member
        }
    };
    let mut members: Vec<_> = places.into_iter().map(rescore).collect();
    members.sort_unstable_by(Scored::compare);
    let key = args.key(destination);
    let result = SortedSet::from_sorted(key.bytes, &members, Limits::of(&cx.server.config));
    // Redis has no polygons, and with a count each server makes its own choice among equals.
    if query.is_polygon() || query.count.is_some() {
        log_result(&mut cx.server.feed, key.bytes, &members);
    }
    cx.reply.count(result.len());
    cx.db.slot(key).store(result, event);
    Ok(())
}

fn find<'a>(set: Option<&'a SortedSet>, query: &Query) -> Vec<Place<'a>> {
    let Some((set, area)) = set.zip(query.area()) else { return Vec::new() };
    let count = query.count.unwrap_or(usize::MAX);
    let mut places = area.search(set, if query.any { count } else { usize::MAX });
    if let Some(order) = query.order {
        let compare = |left: &Place<'_>, right: &Place<'_>| {
            let nearer = left.distance.total_cmp(&right.distance);
            let first = if order == Direction::Ascending { nearer } else { nearer.reverse() };
            first.then_with(|| left.member.compare(&right.member))
        };
        if count < places.len() {
            places.select_nth_unstable_by(count, compare);
            places.truncate(count);
        }
        places.sort_unstable_by(compare);
    }
    places
}

fn write_place(reply: &mut Writer, place: &Place<'_>, query: &Query) {
    if query.details() > 0 {
        reply.array(1 + query.details());
    }
    reply.bulk(place.member.name);
    if query.with_distance {
        write_distance(reply, place.distance / query.unit);
    }
    if query.with_score {
        reply.integer(place.member.score as i64);
    }
    if query.with_point {
        write_point(reply, Point::from_score(place.member.score));
    }
}
