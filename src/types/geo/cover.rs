//! The ranges of scores that a search has to look at.

use std::f64::consts::PI;
use std::ops::{Range, RangeInclusive};

use arrayvec::ArrayVec;

use super::{EARTH_RADIUS, GRID_BITS, LATITUDE, LONGITUDE, Point, interleave};

/// A square and its neighbours, as steps east and north. Unsorted results come in this order.
const BLOCK: [(i64, i64); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

const COARSEST: u32 = GRID_BITS - 1;
const LAST_LINE: i64 = (1 << GRID_BITS) - 1;
/// The scores of points on the map's very eastern or northern edge.
const BEYOND_GRID: Range<u64> = 1 << (2 * GRID_BITS)..1 << (2 * GRID_BITS + 2);

/// Everything within so many degrees of longitude and of latitude from the centre.
pub struct Bounds {
    pub centre: Point,
    pub across: f64,
    pub along: f64,
}

impl Bounds {
    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        let across = (point.longitude - self.centre.longitude).abs();
        (point.latitude - self.centre.latitude).abs() <= self.along
            && across.min(360.0 - across) <= self.across
    }
}

/// The lines of the grid that bounds reach on one axis. Columns go on past either side of the map.
#[derive(Clone, Copy)]
struct Span {
    first: i64,
    centre: i64,
    last: i64,
}

impl Span {
    /// The steps from the centre's square that it reaches, where squares are 2^`shift` lines wide.
    fn steps(self, shift: u32) -> RangeInclusive<i64> {
        let centre = self.centre >> shift;
        (self.first >> shift) - centre..=(self.last >> shift) - centre
    }

    /// The first and last lines that it reaches in the square at `step`, as lines of the map.
    fn within(self, step: i64, shift: u32) -> [u32; 2] {
        let start = ((self.centre >> shift) + step) << shift;
        let end = start + (1 << shift) - 1;
        // With two squares each way, one may be reached from both sides, so it is taken whole.
        let whole = shift == COARSEST;
        let lines = if whole { [start, end] } else { [start.max(self.first), end.min(self.last)] };
        lines.map(|line| (line & LAST_LINE) as u32)
    }

    fn fits_block(self, shift: u32) -> bool {
        let steps = self.steps(shift);
        *steps.start() >= -1 && *steps.end() <= 1
    }
}

/// Ranges that do not overlap, and hold every score within `bounds`. `reach` is in metres.
pub fn cover(bounds: &Bounds, reach: f64) -> ArrayVec<Range<u64>, 10> {
    let Point { longitude, latitude } = bounds.centre;
    let column = |offset: f64| LONGITUDE.line(longitude + offset);
    let row = |offset: f64| LATITUDE.line(latitude + offset).clamp(0, LAST_LINE);
    let columns =
        Span { first: column(-bounds.across), centre: column(0.0), last: column(bounds.across) };
    let rows = Span { first: row(-bounds.along), centre: row(0.0), last: row(bounds.along) };

    // Squares start as wide at the equator as the area, and grow until nine cover it.
    let lines = reach / (PI * EARTH_RADIUS) * (LAST_LINE + 1) as f64;
    let finest = (lines as u64).checked_ilog2().map_or(0, |log| log.saturating_add(1));
    let fits = |&shift: &u32| columns.fits_block(shift) && rows.fits_block(shift);
    let shift = (finest..COARSEST).find(fits).unwrap_or(COARSEST);

    let mut ranges = ArrayVec::new();
    for (east, north) in BLOCK {
        if columns.steps(shift).contains(&east) && rows.steps(shift).contains(&north) {
            let ([west, east], [south, north]) =
                (columns.within(east, shift), rows.within(north, shift));
            // Of all points in a rectangle, these two corners have the least and greatest scores.
            let scores = interleave(west, south)..interleave(east, north) + 1;
            if !ranges.contains(&scores) {
                ranges.push(scores);
            }
        }
    }
    if columns.first <= 0 || columns.last >= LAST_LINE || rows.last == LAST_LINE {
        ranges.push(BEYOND_GRID);
    }
    ranges
}
