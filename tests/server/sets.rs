use std::collections::HashSet;

use crate::harness::{Client, Server, check};

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";
const TOO_BIG: &str = "-ERR reply would exceed the maximum allowed size (proto-max-bulk-len)";

fn add_range(client: &mut Client, key: &str, numbers: std::ops::Range<usize>) {
    let members: Vec<_> = numbers.map(|number| format!("m{number}")).collect();
    let added = client.run(&format!("sadd {key} {}", members.join(" ")));
    assert_eq!(added, members.len().to_string());
}

/// The bulk strings of a reply, in order.
fn strings(reply: &str) -> Vec<String> {
    reply.split('"').skip(1).step_by(2).map(str::to_owned).collect()
}

#[test]
fn sets_of_integers_come_in_ascending_order() {
    check(&[
        ("sadd a 70000 -3 5 5", "3"),
        ("sadd b 5 1", "2"),
        ("smembers a", r#"["-3", "5", "70000"]"#),
        ("sunion a b", r#"["-3", "1", "5", "70000"]"#),
        ("smismember a 5 05 +5", "[1, 0, 0]"),
        ("object encoding a", r#""intset""#),
        ("sadd a 05", "1"),
        ("object encoding a", r#""listpack""#),
        ("smismember a 5 05 +5", "[1, 1, 0]"),
    ]);
}

#[test]
fn a_refused_move_changes_nothing_and_the_last_move_deletes_the_source() {
    check(&[
        ("sadd from a", "1"),
        ("set text x", "OK"),
        ("smove missing text a", "0"),
        ("smove from text a", WRONG_TYPE),
        ("smove from from a", "1"),
        ("smove from to b", "0"),
        ("exists to", "0"),
        ("smove from to a", "1"),
        ("exists from", "0"),
        ("smembers to", r#"["a"]"#),
    ]);
}

#[test]
fn a_stored_result_replaces_its_destination_and_an_empty_one_deletes_it() {
    check(&[
        ("sadd a x y", "2"),
        ("sadd b y z", "2"),
        ("set text x ex 100", "OK"),
        ("sinter missing text", WRONG_TYPE),
        ("sinterstore text a b", "1"),
        ("ttl text", "-1"),
        ("sdiffstore a a b", "1"),
        ("smembers a", r#"["x"]"#),
        ("sinterstore a a b", "0"),
        ("exists a", "0"),
    ]);
}

#[test]
fn algebra_on_big_sets_counts_each_member_once() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    add_range(&mut client, "a", 0..3000);
    add_range(&mut client, "b", 2000..4000);
    client.check(&[
        ("sintercard 2 a b", "1000"),
        ("sintercard 2 a b limit 7", "7"),
        ("sintercard 3 a b", "-ERR Number of keys can't be greater than number of args"),
        ("sunionstore c a b a", "4000"),
        ("sdiffstore c a b", "2000"),
    ]);
    assert_eq!(strings(&client.run("sunion a b")).len(), 4000);
}

#[test]
fn picks_repeat_only_with_a_negative_count_and_pops_drain_the_set() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    for len in [40, 2000] {
        add_range(&mut client, "s", 0..len);
        for count in [0, 1, 30, len - 1, len + 1] {
            let picks = strings(&client.run(&format!("srandmember s {count}")));
            assert_eq!(picks.len(), count.min(len));
            assert_eq!(HashSet::<&String>::from_iter(&picks).len(), picks.len());
            assert_eq!(
                strings(&client.run(&format!("srandmember s -{}", count + 1))).len(),
                count + 1
            );
        }
        let pops = ["spop s", "spop s 30", "spop s 5000"].map(|pop| strings(&client.run(pop)));
        assert_eq!(pops.each_ref().map(Vec::len), [1, 30, len - 31]);
        assert_eq!(HashSet::<String>::from_iter(pops.concat()).len(), len);
        client.check(&[("exists s", "0"), ("spop s", "nil"), ("srandmember s 3", "[]")]);
    }
}

#[test]
fn an_enormous_sample_is_refused() {
    let long = format!("sadd long {}", "x".repeat(100_000));
    check(&[
        ("sadd short a", "1"),
        ("srandmember short -1000000000000", TOO_BIG),
        ("srandmember short 1000000000000", r#"["a"]"#),
        (&long, "1"),
        ("srandmember long -100000", TOO_BIG),
    ]);
}

#[test]
fn a_scan_finds_every_matching_member() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    add_range(&mut client, "s", 0..1000);
    let (mut cursor, mut found) = ("0".to_owned(), HashSet::new());
    loop {
        let mut page = strings(&client.run(&format!("sscan s {cursor} match *7 count 50")));
        cursor = page.remove(0);
        found.extend(page);
        if cursor == "0" {
            break;
        }
    }
    assert_eq!(found, (0..100).map(|tens| format!("m{}", tens * 10 + 7)).collect());
}
