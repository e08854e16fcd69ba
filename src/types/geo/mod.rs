//! Places on a sphere, as the scores of a sorted set.
//!
//! The map is a grid of 2^26 columns and rows. A score is a column and a row with their bits
//! interleaved, so each square of the grid at any coarser level is one range of scores. The
//! arithmetic gives Redis's scores, positions and distances to the last bit.

mod area;
mod cover;
mod polygon;
#[cfg(test)]
mod tests;

pub use area::{Area, Place, Shape};
pub use polygon::Polygon;

const GRID_BITS: u32 = 26;
const GRID_SIZE: f64 = (1 << GRID_BITS) as f64;
/// In metres.
const EARTH_RADIUS: f64 = 6_372_797.560_856;

/// One axis of the map, which runs from minus this many degrees to plus as many.
#[derive(Clone, Copy)]
struct Axis(f64);

const LONGITUDE: Axis = Axis(180.0);
/// As far as the Web Mercator projection goes.
const LATITUDE: Axis = Axis(85.051_128_78);
const GEOHASH_LATITUDE: Axis = Axis(90.0);

impl Axis {
    /// The very end of the axis lies in a line of its own, one past the grid.
    #[inline]
    fn line(self, degrees: f64) -> i64 {
        ((degrees + self.0) / (2.0 * self.0) * GRID_SIZE).floor() as i64
    }

    #[inline]
    fn middle(self, line: u32) -> f64 {
        let edge = |line: f64| line / GRID_SIZE * (2.0 * self.0) - self.0;
        ((edge(line.into()) + edge(f64::from(line) + 1.0)) / 2.0).min(self.0)
    }
}

/// In degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn is_on_map(self) -> bool {
        self.longitude.abs() <= LONGITUDE.0 && self.latitude.abs() <= LATITUDE.0
    }

    /// The middle of the square that a score stands for. Any score gives some point on the map.
    #[inline]
    pub fn from_score(score: f64) -> Self {
        let bits = score as i64 as u64;
        Self {
            longitude: LONGITUDE.middle(gather(bits >> 1)),
            latitude: LATITUDE.middle(gather(bits)),
        }
    }

    pub fn score(self) -> f64 {
        self.bits(LATITUDE) as f64
    }

    fn bits(self, latitude: Axis) -> u64 {
        interleave(LONGITUDE.line(self.longitude) as u32, latitude.line(self.latitude) as u32)
    }

    /// The standard geohash. A score has too few bits for the last character, which is always 0.
    pub fn geohash(self) -> [u8; 11] {
        const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let bits = self.bits(GEOHASH_LATITUDE);
        std::array::from_fn(|index| {
            let shift = (2 * GRID_BITS as usize).checked_sub(5 * (index + 1));
            ALPHABET[shift.map_or(0, |shift| (bits >> shift) as usize % 32)]
        })
    }

    /// In metres, by the haversine formula.
    #[inline]
    pub fn distance(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        if across == 0.0 {
            return self.north_south_distance(other);
        }
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        let along = ((to - from) / 2.0).sin();
        let haversine = along * along + from.cos() * to.cos() * across * across;
        2.0 * EARTH_RADIUS * haversine.min(1.0).sqrt().asin()
    }

    fn north_south_distance(self, other: Self) -> f64 {
        EARTH_RADIUS * (other.latitude.to_radians() - self.latitude.to_radians()).abs()
    }
}

/// Mask `n` has runs of 2^n ones, as far apart.
const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

#[inline]
fn interleave(column: u32, row: u32) -> u64 {
    let spread = |line: u32| {
        (0..5).rfold(u64::from(line), |bits, step| (bits | bits << (1 << step)) & MASKS[step])
    };
    spread(column) << 1 | spread(row)
}

/// Every other bit, from the lowest.
#[inline]
fn gather(bits: u64) -> u32 {
    (0..5).fold(bits & MASKS[0], |bits, step| (bits | bits >> (1 << step)) & MASKS[step + 1]) as u32
}
