use std::time::SystemTime;

use crate::blocking::{await_blocked, waiter};
use crate::harness::{Client, Server, check, each_setup, eventually};

const OLD_ID: &str =
    "-ERR The ID specified in XADD is equal or smaller than the target stream top item";
const NO_GROUP: &str =
    "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option";

/// Adds entries with the IDs from 1 to `count`.
fn fill(client: &mut Client, key: &str, count: usize) {
    let add = |id: usize| Client::encode(&["xadd", key, &id.to_string(), "n", "v"]);
    client.write(&(1..=count).flat_map(add).collect::<Vec<_>>());
    (1..=count).for_each(|id| assert_eq!(client.reply(), format!("\"{id}-0\"")));
}

/// The reply for entries that `fill` has added.
fn entries(ids: impl IntoIterator<Item = usize>) -> String {
    let entries: Vec<_> = ids.into_iter().map(|id| format!(r#"["{id}-0", ["n", "v"]]"#)).collect();
    format!("[{}]", entries.join(", "))
}

fn from_s(ids: impl IntoIterator<Item = usize>) -> String {
    format!(r#"[["s", {}]]"#, entries(ids))
}

#[test]
fn ids_only_rise_and_a_refused_entry_makes_no_key() {
    let last = u64::MAX;
    check(&[
        ("xadd s 0-0 a b", "-ERR The ID specified in XADD must be greater than 0-0"),
        ("xadd s nomkstream * a b", "nil"),
        ("xadd s keepref * a b", "-ERR Invalid stream ID specified as stream command argument"),
        ("exists s", "0"),
        ("xadd s 0-* a b", r#""0-1""#),
        ("xadd s 5 a b", r#""5-0""#),
        ("xadd s 5-* a b", r#""5-1""#),
        ("xdel s 5-1", "1"),
        ("xadd s 5-1 a b", OLD_ID),
        (&format!("xsetid s 9000000000000-{last}"), "OK"),
        ("xadd s 9000000000000-* a b", OLD_ID),
        ("xadd s * a b", r#""9000000000001-0""#),
        (&format!("xadd s maxlen 0 {last}-{last} a b"), &format!("\"{last}-{last}\"")),
        (
            "xadd s * a b",
            "-ERR The stream has exhausted the last possible ID, unable to add more items",
        ),
        ("xlen s", "0"),
        ("type s", "stream"),
    ]);
}

#[test]
fn a_generated_id_is_the_present_time() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let (before, server) = (now(), Server::start(&[]));
    let id = server.connect().run("xadd s * a b");
    let millis = id[1..].strip_suffix("-0\"").unwrap().parse().unwrap();
    assert!((before..=now()).contains(&millis), "{id}");
}

#[test]
fn ranges_cross_blocks_and_approximate_trims_stop_at_them() {
    let server = Server::start(&["--stream-node-max-entries", "10"]);
    let mut client = server.connect();
    fill(&mut client, "s", 2000);
    client.check(&[
        ("xrange s (8 12", &entries(9..=12)),
        ("xrevrange s 12 - count 4", &entries((9..=12).rev())),
        ("xtrim s maxlen ~ 15", "1000"),
        ("xtrim s minid ~ 1500 limit 25", "20"),
        ("xtrim s maxlen ~ 15 limit 0", "960"),
        ("xtrim s minid 1999", "18"),
        ("xrange s - +", &entries(1999..=2000)),
    ]);
}

#[test]
fn a_blocked_read_keeps_the_end_that_it_first_saw() {
    each_setup(|server| {
        let mut producer = server.connect();
        fill(&mut producer, "s", 2);
        let mut from_end =
            waiter(server, &mut producer, &["xread block 0 streams t s $ $", "ping"]);
        let mut from_later = waiter(server, &mut producer, &["xread block 0 streams s 4"]);
        producer.check(&[("set s text", "OK"), ("del s", "1"), ("xadd s 2 n v", r#""2-0""#)]);
        await_blocked(&mut producer, 2);
        producer.run("xadd s 3 n v");
        assert_eq!([from_end.reply(), from_end.reply()], [from_s([3]), "PONG".into()]);
        producer.run("xadd s 5 n v");
        assert_eq!(from_later.reply(), from_s([5]));
        producer.check(&[
            ("xread block 1 streams s $", "nil"),
            ("xread streams s +", &from_s([5])),
            ("command getkeys xreadgroup group streams streams streams a b 0 0", r#"["a", "b"]"#),
        ]);
        producer.run("hello 3");
        producer.check(&[("xread streams s 3", &format!(r#"{{"s": {}}}"#, entries([5])))]);
    });
}

#[test]
fn each_entry_goes_to_one_waiting_consumer_of_each_group() {
    each_setup(|server| {
        let mut producer = server.connect();
        producer.check(&[("xgroup create s g $ mkstream", "OK"), ("xgroup create s h $", "OK")]);
        let [mut first, mut second, mut other] = ["g a", "g b", "h a"].map(|reader| {
            let read = format!("xreadgroup group {reader} block 0 streams s >");
            waiter(server, &mut producer, &[&read])
        });
        fill(&mut producer, "s", 2);
        let replies = [first.reply(), second.reply(), other.reply()];
        assert_eq!(replies, [from_s([1]), from_s([2]), from_s([1])]);
        producer.check(&[("xpending s g", r#"[2, "1-0", "2-0", [["a", "1"], ["b", "1"]]]"#)]);
    });
}

#[test]
fn a_waiting_consumer_is_told_when_its_group_is_gone() {
    let wrong_type = "-WRONGTYPE Operation against a key holding the wrong kind of value";
    each_setup(|server| {
        let mut other = server.connect();
        for (change, error) in [
            ("xgroup destroy s g", NO_GROUP),
            ("del s", NO_GROUP),
            ("pexpire s 1", NO_GROUP),
            ("flushall", NO_GROUP),
            ("swapdb 0 1", NO_GROUP),
            ("set s text", wrong_type),
        ] {
            other.check(&[("xgroup create s g $ mkstream", "OK")]);
            let mut reader =
                waiter(server, &mut other, &["xreadgroup group g c block 0 streams s >"]);
            assert_eq!(other.statistic("total_blocking_keys_on_nokey"), 1);
            other.run(change);
            assert_eq!(reader.reply(), error, "after {change}");
        }
    });
}

#[test]
fn entries_stay_pending_until_acknowledged_or_claimed() {
    each_setup(|server| {
        let mut client = server.connect();
        fill(&mut client, "s", 5);
        client.check(&[
            ("xgroup create s g 0", "OK"),
            ("xreadgroup group g a streams s none > >", &NO_GROUP.replace("'s'", "'none'")),
            ("xreadgroup group g a count 4 streams s >", &from_s(1..=4)),
            ("xack s g 1 x", "-ERR Invalid stream ID specified as stream command argument"),
            ("xack s g 1 1 9", "1"),
            ("xdel s 2", "1"),
            ("xreadgroup group g a count 1 streams s 0", r#"[["s", [["2-0", nil]]]]"#),
            ("xclaim s g b 3600000 3", "[]"),
            ("xclaim s g a 0 3 idle 7200000 justid", r#"["3-0"]"#),
            ("xautoclaim s g b 3600000 0", &format!(r#"["0-0", {}, ["2-0"]]"#, entries([3]))),
            ("xpending s g", r#"[2, "3-0", "4-0", [["a", "1"], ["b", "1"]]]"#),
            ("copy s t", "1"),
            ("xgroup delconsumer s g a", "1"),
            ("xpending s g", r#"[1, "3-0", "3-0", [["b", "1"]]]"#),
            (
                "xinfo groups t",
                r#"[["name", "g", "consumers", 2, "pending", 2, "last-delivered-id", "4-0", "entries-read", 4, "lag", 1]]"#,
            ),
        ]);
    });
}

#[test]
fn changes_are_announced_and_only_those_to_entries_break_a_watch() {
    let server = Server::start(&["--notify-keyspace-events", "Kt"]);
    let [mut client, mut watcher, mut listener] = [(); 3].map(|()| server.connect());
    listener.run("subscribe __keyspace@0__:s");
    for (command, events, breaks) in [
        ("xgroup create s g 0 mkstream", "xgroup-create", true),
        ("xadd s 1 n v", "xadd", true),
        ("xadd s maxlen 1 2 n v", "xadd xtrim", true),
        ("xtrim s maxlen 1", "", false),
        ("xreadgroup group g c streams s >", "xgroup-createconsumer", false),
        ("xack s g 2", "", false),
        ("xgroup setid s g 0", "xgroup-setid", false),
        ("xgroup delconsumer s g c", "xgroup-delconsumer", false),
        ("xgroup destroy s g", "xgroup-destroy", false),
        ("xsetid s 7", "xsetid", false),
        ("xdel s 2", "xdel", true),
    ] {
        watcher.check(&[("watch s", "OK"), ("multi", "OK")]);
        client.run(command);
        assert_eq!(watcher.run("exec") == "nil", breaks, "{command}");
        for event in events.split_whitespace() {
            assert_eq!(listener.reply(), format!(r#"["message", "__keyspace@0__:s", "{event}"]"#));
        }
    }
}

#[test]
fn what_is_big_is_freed_in_the_background() {
    let server = Server::start(&["--stream-node-max-entries", "1"]);
    let mut client = server.connect();
    fill(&mut client, "s", 1000);
    for group in ["g", "h"] {
        client.run(&format!("xgroup create s {group} 0"));
        client.run(&format!("xreadgroup group {group} c streams s >"));
    }
    client.check(&[("copy s t", "1")]);
    let usage = |client: &mut Client| client.run("memory usage s").parse::<usize>().unwrap();
    let changes = ["xgroup destroy s g", "xgroup delconsumer s h c", "xtrim s maxlen 1"];
    for (done, change) in changes.into_iter().enumerate() {
        let before = usage(&mut client);
        client.run(change);
        assert!(usage(&mut client) + 30_000 < before, "{change}");
        eventually(|| client.statistic("lazyfreed_objects") == done + 1);
    }
    client.check(&[("xlen t", "1000"), ("del t", "1")]);
    eventually(|| client.statistic("lazyfreed_objects") == 4);
}
