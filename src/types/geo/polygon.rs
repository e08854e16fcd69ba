//! Polygons whose edges are straight on a flat map of longitude and latitude.

use std::f64::consts::PI;

use super::Point;
use super::cover::Bounds;

#[derive(Clone, Debug)]
pub struct Polygon {
    /// At least one. The last is joined to the first.
    pub vertices: Vec<Point>,
}

impl Polygon {
    /// The point on the sphere above the mean of the vertices in space.
    pub fn centre(&self) -> Point {
        let [mut x, mut y, mut z] = [0.0_f64; 3];
        for vertex in &self.vertices {
            let (east, north) = (vertex.longitude.to_radians(), vertex.latitude.to_radians());
            x += north.cos() * east.cos();
            y += north.cos() * east.sin();
            z += north.sin();
        }
        // `to_degrees` and `hypot` round differently, and stored distances must equal Valkey's.
        let degrees = |angle: f64| angle / (PI / 180.0);
        Point { longitude: degrees(y.atan2(x)), latitude: degrees(z.atan2((x * x + y * y).sqrt())) }
    }

    /// Whether an odd number of edges pass to the east of the point.
    pub(super) fn contains(&self, point: Point) -> bool {
        let previous = self.vertices.last().into_iter().chain(&self.vertices);
        let passes_east = |(from, to): &(&Point, &Point)| {
            let (run, rise) = (to.longitude - from.longitude, to.latitude - from.latitude);
            (from.latitude > point.latitude) != (to.latitude > point.latitude)
                && point.longitude < run * (point.latitude - from.latitude) / rise + from.longitude
        };
        self.vertices.iter().zip(previous).filter(passes_east).count() % 2 == 1
    }

    /// The smallest that hold every vertex, widened by `margin` degrees.
    pub(super) fn bounds(&self, margin: f64) -> Bounds {
        let middle_and_half = |axis: fn(&Point) -> f64| {
            let values = || self.vertices.iter().map(axis);
            let (low, high) = (values().fold(180.0, f64::min), values().fold(-180.0, f64::max));
            ((low + high) / 2.0, ((high - low) / 2.0 + margin).min(180.0))
        };
        let (longitude, across) = middle_and_half(|vertex| vertex.longitude);
        let (latitude, along) = middle_and_half(|vertex| vertex.latitude);
        Bounds { centre: Point { longitude, latitude }, across, along }
    }
}
