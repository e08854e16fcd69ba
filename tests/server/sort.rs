use crate::harness::{Server, check, eventually};

#[test]
fn elements_sort_as_numbers_unless_alpha_is_given() {
    check(&[
        ("rpush l 10 9 -0 0 1e1 -inf", "6"),
        ("sort l", r#"["-inf", "-0", "0", "9", "10", "1e1"]"#),
        ("sort l desc limit 1 2", r#"["10", "9"]"#),
        ("sort_ro l alpha limit 3 -1", r#"["10", "1e1", "9"]"#),
        ("sort l limit 9223372036854775807 9223372036854775807", "[]"),
        ("sort l limit 1", "-ERR syntax error"),
        ("rpush l x", "7"),
        ("sort l store l", "-ERR One or more scores can't be converted into double"),
        ("llen l", "7"),
    ]);
}

#[test]
fn patterns_reach_strings_and_hash_fields() {
    check(&[
        ("sadd s a b c", "3"),
        ("mset w_a 2 w_b -1 w_c-> arrow", "OK"),
        ("hset h_a f z", "1"),
        ("hset h_c f y", "1"),
        ("sort s by w_* get # get h_*->f", r#"["b", nil, "c", "y", "a", "z"]"#),
        ("sort s by h_*->f alpha desc", r#"["a", "c", "b"]"#),
        ("sort s alpha get w_*->", r#"[nil, nil, "arrow"]"#),
        ("sort s alpha limit 0 1 get h_* get w_a", "[nil, nil]"),
    ]);
}

#[test]
fn an_expired_field_is_missing() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.check(&[
        ("rpush l 1", "1"),
        ("hset h_1 f x g y", "2"),
        ("hpexpire h_1 1 fields 1 f", "[1]"),
    ]);
    eventually(|| client.run("sort l get h_*->f get h_*->g") == r#"[nil, "y"]"#);
}

#[test]
fn a_pattern_without_a_star_keeps_the_collections_order() {
    check(&[
        ("rpush l c a d b", "4"),
        ("zadd z 1 c 2 a 3 b", "3"),
        ("sadd s c a b", "3"),
        ("sort l by nosort desc limit 1 2", r#"["d", "a"]"#),
        ("sort z by nosort limit 0 2", r#"["c", "a"]"#),
        ("sort s by nosort store out", "3"),
        ("lrange out 0 -1", r#"["a", "b", "c"]"#),
    ]);
}

#[test]
fn store_makes_a_list_and_an_empty_result_deletes_it() {
    check(&[
        ("rpush l 2 1", "2"),
        ("set w_2 two", "OK"),
        ("sort l get w_* store out", "2"),
        ("lrange out 0 -1", r#"["", "two"]"#),
        ("sort_ro l store out", "-ERR syntax error"),
        ("sort missing store out", "0"),
        ("exists out", "0"),
    ]);
}

#[test]
fn gets_cannot_make_an_enormous_reply() {
    Server::start(&["--proto-max-bulk-len", "1mb"]).connect().check(&[
        (&format!("rpush l{}", " 1".repeat(200)), "200"),
        (&format!("set v_1 {}", "x".repeat(10_000)), "OK"),
        ("sort l get v_*", "-ERR reply would exceed the maximum allowed size (proto-max-bulk-len)"),
    ]);
}
