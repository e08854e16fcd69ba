//! Places: the members of a sorted set whose scores are positions.

mod members;
mod query;
mod search;

use super::prelude::*;
use crate::resp::Writer;
use crate::types::geo::Point;

pub const FAMILY: Family = Family {
    name: "geo",
    categories: Categories::GEO,
    commands: &[members::COMMANDS, search::COMMANDS],
};

const UNKNOWN_UNIT: Error = Error::fixed("ERR unsupported unit provided. please use M, KM, FT, MI");

/// Reads a longitude and the latitude after it.
fn parse_point(args: Args<'_>, index: usize) -> Result<Point> {
    let (longitude, latitude) = (args.float(index)?, args.float(index + 1)?);
    Some(Point { longitude, latitude }).filter(|point| point.is_on_map()).ok_or_else(|| {
        Error::new(format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}"))
    })
}

/// How many metres a unit is.
fn parse_unit(args: Args<'_>, index: usize) -> Result<f64> {
    match &*args.word(index) {
        b"m" => Ok(1.0),
        b"km" => Ok(1000.0),
        b"ft" => Ok(0.3048),
        b"mi" => Ok(1609.34),
        _ => Err(UNKNOWN_UNIT),
    }
}

fn write_point(reply: &mut Writer, point: Point) {
    reply.array(2);
    reply.double(point.longitude);
    reply.double(point.latitude);
}

/// Writes a distance with four decimals.
fn write_distance(reply: &mut Writer, distance: f64) {
    const SCALE: u64 = 10_000;
    let scaled = (distance * SCALE as f64).round_ties_even() as u64;
    let mut text = arrayvec::ArrayString::<24>::new();
    text.push_str(itoa::Buffer::new().format(scaled / SCALE));
    text.push('.');
    text.push_str(&itoa::Buffer::new().format(SCALE + scaled % SCALE)[1..]);
    reply.bulk(text.as_bytes());
}
