use crate::harness::{check, each_setup, each_setup_with, eventually};

/// Runs a script with sets packed, and again with each as a table and a tree.
fn check_both_forms(script: &[(&str, &str)]) {
    check(script);
    let never_packed = ["--zset-max-listpack-entries", "0"];
    each_setup_with(&never_packed, |server| server.connect().check(script));
}

#[test]
fn zadd_honours_its_conditions_and_a_refused_one_changes_nothing() {
    check_both_forms(&[
        ("zadd z xx 1 a", "0"),
        ("zadd z 1 a nan b", "-ERR value is not a valid float"),
        ("exists z", "0"),
        ("zadd z 1 a 2 b 3 a", "2"),
        ("zadd z gt ch 2 a 4 b 0 c", "2"),
        ("zadd z nx incr 1 a", "nil"),
        ("zincrby z inf a", r#""inf""#),
        ("zincrby z -inf a", "-ERR resulting score is not a number (NaN)"),
        ("zmscore z a b c d", r#"["inf", "4", "0", nil]"#),
        ("zrevrank z b withscore", r#"[1, "4"]"#),
    ]);
}

#[test]
fn negative_zero_is_zero() {
    check_both_forms(&[
        ("zadd z 0 a -0 b 0 c", "3"),
        ("zadd z ch -0 a", "0"),
        ("zrange z -0 -0 byscore withscores", r#"["a", "0", "b", "0", "c", "0"]"#),
        ("zincrby y -0 a", r#""0""#),
        ("zunion 1 y weights -1 withscores", r#"["a", "0"]"#),
    ]);
}

#[test]
fn ranks_scores_and_names_bound_a_range() {
    check_both_forms(&[
        ("zadd z 1 a 2 b 2 c 3 d", "4"),
        ("zrange z -9223372036854775808 9223372036854775807", r#"["a", "b", "c", "d"]"#),
        ("zrange z 1 -2 rev", r#"["c", "b"]"#),
        ("zrange z 0 -5", "[]"),
        ("zrevrangebyscore z (3 -inf limit 1 9223372036854775807", r#"["b", "a"]"#),
        ("zrangebyscore z 1 3 limit -1 1", "[]"),
        ("zcount z 3 1", "0"),
        ("zcount z (1 1e999", "3"),
        ("zrangestore z z 2 2 byscore", "2"),
        ("zrangebylex z (b +", r#"["c"]"#),
        ("zlexcount z b c", "-ERR min or max not valid string range item"),
        ("zremrangebylex z - [c", "2"),
        ("exists z", "0"),
    ]);
}

#[test]
fn aggregates_weigh_and_merge_scores() {
    check_both_forms(&[
        ("zadd x 1 a 2 b inf c", "3"),
        ("zadd y 5 b -inf c 7 d", "3"),
        ("zunion 2 x y withscores", r#"["c", "0", "a", "1", "b", "7", "d", "7"]"#),
        ("zinter 2 x y weights 3 1 aggregate max withscores", r#"["b", "6", "c", "inf"]"#),
        ("zintercard 2 x y limit 1", "1"),
        ("zdiffstore x 3 x y missing", "1"),
        ("zinterstore x 2 x y", "0"),
        ("exists x", "0"),
    ]);
}

#[test]
fn a_plain_set_is_an_input_whose_scores_are_one() {
    let script = [
        ("zadd z 5 1 6 2 7 a 8 b 9 c 9 d 9 e 9 f", "8"),
        ("sadd numbers 1 30", "2"),
        ("sadd word a", "1"),
        ("zinter 2 z numbers withscores", r#"["1", "6"]"#),
        ("zunion 2 numbers word weights 2 1 withscores", r#"["a", "1", "1", "2", "30", "2"]"#),
        ("zdiff 4 z word numbers missing", r#"["2", "b", "c", "d", "e", "f"]"#),
        ("zdiff 2 numbers z withscores", r#"["30", "1"]"#),
    ];
    check(&script);
    let never_packed = ["--set-max-intset-entries", "0", "--set-max-listpack-entries", "0"];
    each_setup_with(&never_packed, |server| server.connect().check(&script));
}

#[test]
fn resp3_nests_scores_except_in_a_lone_pop() {
    each_setup(|server| {
        let mut client = server.connect();
        client.run("hello 3");
        client.check(&[
            ("zadd z 1 a 2.5 b 3 c", "3"),
            ("zrange z 0 1 withscores", r#"[["a", ,1], ["b", ,2.5]]"#),
            ("zpopmin z", r#"["a", ,1]"#),
            ("zpopmax z 1", r#"[["c", ,3]]"#),
            ("zrandmember z -2 withscores", r#"[["b", ,2.5], ["b", ,2.5]]"#),
            ("zscan z 0", r#"["0", ["b", "2.5"]]"#),
        ]);
    });
}

#[test]
fn waiters_are_served_in_turn_when_members_arrive() {
    each_setup(|server| {
        let [mut first, mut second, mut producer] = [(); 3].map(|()| server.connect());
        first.send("bzpopmax other z 0");
        eventually(|| producer.run("info clients").contains("blocked_clients:1"));
        second.send("bzmpop 0 1 z min count 5");
        eventually(|| producer.run("info clients").contains("blocked_clients:2"));
        producer.check(&[("zadd z 1 a 2 b 3 c", "3"), ("exists z", "0")]);
        assert_eq!(first.reply(), r#"["z", "c", "3"]"#);
        assert_eq!(second.reply(), r#"["z", [["a", "1"], ["b", "2"]]]"#);
    });
}
