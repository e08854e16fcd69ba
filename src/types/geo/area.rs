//! Finding the members of a sorted set that lie in a circle, a box or a polygon.

use std::f64::consts::FRAC_PI_2;

use super::cover::{Bounds, cover};
use super::{EARTH_RADIUS, LATITUDE, Point, Polygon};
use crate::types::SortedSet;
use crate::types::sorted_set::{Cut, Direction, Scored, Side};

/// In degrees. It is far more than rounding can take away.
const MARGIN: f64 = 1e-7;

/// In metres.
#[derive(Clone, Debug)]
pub enum Shape {
    Circle {
        radius: f64,
    },
    /// The width is measured at each point's own latitude.
    Box {
        width: f64,
        height: f64,
    },
    Polygon(Polygon),
}

#[derive(Clone, Debug)]
pub struct Area {
    pub centre: Point,
    pub shape: Shape,
}

/// A member, and how many metres it is from the centre.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub member: Scored<'a>,
    pub distance: f64,
}

impl Area {
    /// At most `limit` of the places inside, starting with those in the centre's square.
    pub fn search<'a>(&self, set: &'a SortedSet, limit: usize) -> Vec<Place<'a>> {
        let bounds = self.bounds();
        let rank = |score: u64| set.count_before(Cut::Score(score as f64, Side::Before));
        let mut places = Vec::with_capacity(16);
        for scores in cover(&bounds, self.reach(&bounds)) {
            for member in set.range(rank(scores.start)..rank(scores.end), Direction::Ascending) {
                let point = Point::from_score(member.score);
                if bounds.contains(point)
                    && let Some(distance) = self.distance_if_inside(point)
                {
                    places.push(Place { member, distance });
                    if places.len() == limit {
                        return places;
                    }
                }
            }
        }
        places
    }

    #[inline]
    pub(super) fn distance_if_inside(&self, point: Point) -> Option<f64> {
        match self.shape {
            Shape::Circle { radius } => Some(self.centre.distance(point)).filter(|&d| d <= radius),
            Shape::Box { width, height } => {
                let abreast = Point { latitude: point.latitude, ..self.centre };
                let inside = point.north_south_distance(self.centre) <= height / 2.0
                    && point.distance(abreast) <= width / 2.0;
                inside.then(|| self.centre.distance(point))
            }
            Shape::Polygon(ref polygon) => {
                polygon.contains(point).then(|| self.centre.distance(point))
            }
        }
    }

    /// About how many metres the farthest point inside is from the centre.
    fn reach(&self, bounds: &Bounds) -> f64 {
        match self.shape {
            Shape::Circle { radius } => radius,
            Shape::Box { width, height } => width.hypot(height) / 2.0,
            Shape::Polygon(_) => bounds.across.hypot(bounds.along).to_radians() * EARTH_RADIUS,
        }
    }

    fn bounds(&self) -> Bounds {
        let latitude = self.centre.latitude.abs().to_radians();
        // The angle whose sine is sin(arc) / cos(latitude), unless the arc gets round the pole.
        let widen = |arc: f64, latitude: f64| {
            let clear_of_pole = arc + latitude < FRAC_PI_2 - 1e-6;
            if clear_of_pole { (arc.sin() / latitude.cos()).asin() } else { f64::INFINITY }
        };
        let (across, along) = match self.shape {
            Shape::Circle { radius } => {
                let arc = radius / EARTH_RADIUS;
                (widen(arc, latitude), arc)
            }
            Shape::Box { width, height } => {
                let along = height / 2.0 / EARTH_RADIUS;
                let poleward = (latitude + along).min(LATITUDE.0.to_radians());
                (2.0 * widen(width / 4.0 / EARTH_RADIUS, poleward), along)
            }
            Shape::Polygon(ref polygon) => return polygon.bounds(MARGIN),
        };
        let degrees = |angle: f64| (angle.to_degrees() + MARGIN).min(180.0);
        Bounds { centre: self.centre, across: degrees(across), along: degrees(along) }
    }
}
