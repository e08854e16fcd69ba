//! Adding places, and reading them by name.

use super::{parse_point, parse_unit, write_distance, write_point};
use crate::commands::prelude::*;
use crate::resp::Writer;
use crate::types::SortedSet;
use crate::types::geo::Point;
use crate::types::sorted_set::Limits;

pub const COMMANDS: &[Command] = &[GEOADD, GEOPOS, GEOHASH, GEODIST];

const GEOADD: Command = Command::new("geoadd", -5, geoadd)
    .flags(WRITE | DENY_OOM)
    .keys_for(Access::Update, Keys::First)
    .member(4)
    .usage("key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]")
    .summary("Adds places to a sorted set, or moves them.");

fn geoadd(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (mut only_new, mut only_existing, mut count_moves) = (false, false, false);
    let mut first = 2;
    while first < args.len() {
        match &*args.word(first) {
            b"nx" => only_new = true,
            b"xx" => only_existing = true,
            b"ch" => count_moves = true,
            _ => break,
        }
        first += 1;
    }
    let remaining = args.len() - first;
    if remaining == 0 || !remaining.is_multiple_of(3) || only_new && only_existing {
        return Err(Error::SYNTAX);
    }
    let places = (first..args.len()).step_by(3);
    let scores = places.clone().map(|index| parse_point(args, index).map(Point::score));
    let scores: Vec<_> = scores.collect::<Result<_>>()?;

    let limits = Limits::of(&cx.server.config);
    let mut set = cx.db.write_or_create::<SortedSet>(args.key(1))?;
    let (mut added, mut moved) = (0, 0);
    for (index, score) in places.zip(scores) {
        set.update(args.key(index + 2), limits, |old| {
            match old {
                None if !only_existing => added += 1,
                Some(old) if !only_new && old != score => moved += 1,
                _ => return None,
            }
            Some(score)
        });
    }
    if added + moved > 0 {
        set.changed_by(Event::Zadd, added + moved);
    }
    cx.reply.count(if count_moves { added + moved } else { added });
    Ok(())
}

const GEOPOS: Command = Command::new("geopos", -2, geopos)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .member(2)
    .usage("key [member ...]")
    .summary("Returns the longitudes and latitudes of places.");

fn geopos(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    write_each(cx, args, |reply, point| match point {
        Some(point) => write_point(reply, point),
        None => reply.nil_array(),
    })
}

const GEOHASH: Command = Command::new("geohash", -2, geohash)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .member(2)
    .usage("key [member ...]")
    .summary("Returns the geohashes of places.");

fn geohash(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    write_each(cx, args, |reply, point| match point {
        Some(point) => reply.bulk(point.geohash()),
        None => reply.nil(),
    })
}

fn write_each(
    cx: &mut Call<'_>,
    args: Args<'_>,
    write: impl Fn(&mut Writer, Option<Point>),
) -> Result<()> {
    let set = cx.db.read::<SortedSet>(args.key(1))?;
    cx.reply.array(args.len() - 2);
    (2..args.len()).for_each(|index| write(cx.reply, locate(set, args, index)));
    Ok(())
}

pub(super) fn locate(set: Option<&SortedSet>, args: Args<'_>, index: usize) -> Option<Point> {
    set?.score(args.key(index)).map(Point::from_score)
}

const GEODIST: Command = Command::new("geodist", -4, geodist)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .member(2)
    .usage("key member1 member2 [M | KM | FT | MI]")
    .summary("Returns the distance between two places.");

fn geodist(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let unit = match args.len() {
        4 => 1.0,
        5 => parse_unit(args, 4)?,
        _ => return Err(Error::SYNTAX),
    };
    let set = cx.db.read::<SortedSet>(args.key(1))?;
    match locate(set, args, 2).zip(locate(set, args, 3)) {
        Some((from, to)) => write_distance(cx.reply, from.distance(to) / unit),
        None => cx.reply.nil(),
    }
    Ok(())
}
