use crate::harness::check;

const SICILY: (&str, &str) = (
    "geoadd k 13.361389 38.115556 Palermo 15.087269 37.502669 Catania 12.758489 38.788135 west",
    "3",
);

#[test]
fn places_have_the_scores_positions_and_distances_that_redis_gives_them() {
    check(&[
        SICILY,
        ("zscore k Palermo", r#""3479099956230698""#),
        ("geopos k Palermo nowhere", r#"[["13.361389338970184", "38.1155563954963"], nil]"#),
        ("geohash k Palermo nowhere", r#"["sqc8b49rny0", nil]"#),
        ("geodist k Palermo Catania MI", r#""103.3182""#),
        ("geodist k Palermo Palermo", r#""0.0000""#),
        ("geodist k Palermo nowhere", "nil"),
    ]);
}

#[test]
fn geoadd_follows_its_conditions_and_adds_nothing_if_a_place_is_off_the_map() {
    check(&[
        ("geoadd k 1 1 a 1 86 b", "-ERR invalid longitude,latitude pair 1.000000,86.000000"),
        ("geoadd k xx 1 1 a", "0"),
        ("exists k", "0"),
        ("geoadd k 1 1 a", "1"),
        ("geoadd k nx ch 2 2 a 2 2 b", "1"),
        ("geoadd k ch 2 2 a 2 2 b", "1"),
        ("geoadd k nx xx 1 1 a", "-ERR syntax error"),
    ]);
}

#[test]
fn every_form_of_search_finds_sorts_and_limits() {
    check(&[
        SICILY,
        ("geosearch k fromlonlat 15 37 byradius 200 km asc", r#"["Catania", "Palermo"]"#),
        (
            "geosearch k fromlonlat 15 37 bybox 400 400 km desc count 2 withdist",
            r#"[["west", "279.7405"], ["Palermo", "190.4424"]]"#,
        ),
        ("georadius_ro k 15 37 500 km count 1", r#"["Catania"]"#),
        ("georadiusbymember k Palermo 0 m withhash", r#"[["Palermo", 3479099956230698]]"#),
        ("georadiusbymember_ro k nowhere 1 m", "-ERR could not decode requested zset member"),
        ("geosearch missing frommember nowhere byradius 1 m", "[]"),
    ]);
}

#[test]
fn a_search_stores_positions_or_distances_and_an_empty_one_deletes() {
    check(&[
        SICILY,
        ("geosearchstore near k fromlonlat 15 37 byradius 200 km storedist", "2"),
        ("zscore near Catania", r#""56.4412578701582""#),
        ("georadius k 15 37 inf km count 2 any store k", "2"),
        ("georadiusbymember missing a 1 m store near", "0"),
        ("exists near", "0"),
        ("georadius_ro k 15 37 1 m store near", "-ERR syntax error"),
        ("command getkeys georadiusbymember k store 1 m store storedist", r#"["k", "storedist"]"#),
    ]);
}

#[test]
fn searches_cross_the_date_line_and_the_pole_and_reach_the_edges_of_the_map() {
    check(&[
        ("geoadd k 179.999 0 east -179.999 0 west 180 0 edge 0 85.05112878 top 180 85 far", "5"),
        ("georadiusbymember k west 1 km asc", r#"["west", "edge", "east"]"#),
        ("georadius k 0 85 1200 km asc", r#"["top", "far"]"#),
        ("zadd k -1 below inf above", "2"),
        ("geodist k below below", r#""0.0000""#),
        ("geosearch k frommember above bybox 0 0 m", "[]"),
    ]);
}

#[test]
fn a_polygon_is_searched_with_the_distances_and_errors_that_valkey_gives() {
    let too_few = "-ERR GEOSEARCH BYPOLYGON must have at least 3 vertices";
    let triangle = "bypolygon 3 0 0 8 0 0 5";
    check(&[
        ("geoadd k 1 1 a 2 2 b 3 1 c 7 4 beyond 179 1 far", "5"),
        (
            &format!("geosearch k {triangle} withdist asc count 2"),
            r#"[["b", "82858.5793"], ["c", "83139.4034"]]"#,
        ),
        (&format!("geosearchstore out k {triangle} storedist"), "3"),
        ("zscore out b", r#""8.285857931090263e+4""#),
        (&format!("geosearch none {triangle}"), "[]"),
        ("geosearch k bypolygon 2 0 0 8 0 asc", too_few),
        ("geosearch k bypolygon 4 0 0 8 0 0 5", too_few),
        ("geosearch k bypolygon 99999999999 0 0 8 0 0 5", "-ERR invalid number of vertices"),
        (&format!("geosearch k frommember a {triangle}"), "-ERR syntax error"),
        (&format!("geosearch k {triangle} fromlonlat 1 1"), "-ERR syntax error"),
        (&format!("geosearch k {triangle} byradius 1 m"), "-ERR syntax error"),
    ]);
}
