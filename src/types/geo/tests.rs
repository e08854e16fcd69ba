use super::*;
use crate::config::Config;
use crate::types::SortedSet;
use crate::types::sorted_set::{Limits, Scored};

/// A point within `spread` degrees of `centre`, which may stop at an edge of the map or wrap round.
fn near(centre: Point, spread: f64, rng: &mut fastrand::Rng) -> Point {
    let mut offset = || (rng.f64() * 2.0 - 1.0) * spread;
    let longitude = centre.longitude + offset();
    let wrapped = (longitude + 180.0).rem_euclid(360.0) - 180.0;
    Point {
        longitude: if offset() > spread / 2.0 { longitude.clamp(-180.0, 180.0) } else { wrapped },
        latitude: (centre.latitude + offset()).clamp(-LATITUDE.0, LATITUDE.0),
    }
}

#[test]
fn a_score_gives_back_its_point_to_within_a_square() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let point = near(Point { longitude: 0.0, latitude: 0.0 }, 181.0, &mut rng);
        let stored = Point::from_score(point.score());
        assert!(stored.is_on_map() && stored.distance(point) < 0.4, "{point:?}");
    }
}

#[test]
fn a_search_finds_what_a_look_at_every_member_finds() {
    let mut rng = fastrand::Rng::with_seed(2);
    let names: Vec<_> = (0..60_u8).map(|name| [name]).collect();
    let mut found_in_all = 0;
    for _ in 0..1500 {
        let longitude = [-180.0, 180.0, 0.0, rng.f64() * 360.0 - 180.0][rng.usize(..4)];
        let latitude = [-85.0, 85.0, 0.0, rng.f64() * 170.0 - 85.0][rng.usize(..4)];
        let spread = 180.0 * 0.5_f64.powf(rng.f64().powi(2) * 26.0);
        let mut point = || near(Point { longitude, latitude }, spread, &mut rng);
        let centre = point();
        let polygon = Polygon { vertices: (0..5).map(|_| point()).collect() };
        let mut members: Vec<_> =
            names.iter().map(|name| Scored { score: point().score(), name }).collect();
        members.sort_by(Scored::compare);
        let set = SortedSet::from_sorted(b"key", &members, Limits::of(&Config::default()));

        let [first, second] = [(); 2].map(|()| rng.f64().powi(2) * spread * 250_000.0);
        for shape in [
            Shape::Circle { radius: first },
            Shape::Box { width: first, height: second },
            Shape::Polygon(polygon),
        ] {
            let area = Area { centre, shape };
            let mut found: Vec<_> =
                area.search(&set, usize::MAX).iter().map(|place| place.member).collect();
            found.sort_by(Scored::compare);
            let mut inside = members.clone();
            inside.retain(|each| area.distance_if_inside(Point::from_score(each.score)).is_some());
            assert_eq!(found, inside, "{area:?}");
            found_in_all += found.len();
        }
    }
    assert!(found_in_all > 10_000);
}
