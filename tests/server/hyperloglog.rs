use crate::harness::{check, each_setup};

const CORRUPT: &str = "-INVALIDOBJ Corrupted HLL object detected";
const NOT_A_COUNTER: &str = "-WRONGTYPE Key is not a valid HyperLogLog string value.";

fn add_numbers(key: &str, numbers: std::ops::RangeInclusive<u32>) -> String {
    numbers.fold(format!("pfadd {key}"), |command, number| format!("{command} {number}"))
}

#[test]
fn a_counter_has_the_bytes_that_redis_gives_it() {
    let bytes =
        |cache: &str| format!(r#""HYLL\x01\x00\x00\x00{cache}`\xf3\x80P\xb1\x84K\xfb\x80BZ""#);
    check(&[
        ("pfadd k a b c", "1"),
        ("get k", &bytes(r"\x00\x00\x00\x00\x00\x00\x00\x80")),
        ("pfcount k", "3"),
        ("pfadd k a", "0"),
        ("get k", &bytes(r"\x03\x00\x00\x00\x00\x00\x00\x00")),
        ("pfdebug decode k", r#""Z:8436 v:1,1 Z:4274 v:2,1 Z:3068 v:1,1 Z:603""#),
        ("pfadd k d", "1"),
        ("pfcount k", "4"),
    ]);
}

#[test]
fn counts_are_those_of_redis_in_both_forms() {
    check(&[
        (&add_numbers("few", 1..=1000), "1"),
        ("strlen few", "1922"),
        ("pfcount few", "1001"),
        (&add_numbers("many", 1001..=20_000), "1"),
        ("pfdebug encoding many", "dense"),
        ("pfcount few missing many", "19891"),
        ("pfmerge copy few", "OK"),
        ("strlen copy", "1922"),
        ("expire few 1000", "1"),
        ("pfmerge few many", "OK"),
        ("strlen few", "12304"),
        ("pfcount few", "19891"),
        ("persist few", "1"),
        ("pfselftest", "OK"),
    ]);
}

#[test]
fn the_sparse_limit_decides_when_a_counter_becomes_dense() {
    check(&[
        ("config set hll-sparse-max-bytes 24", "OK"),
        ("pfadd k a b", "1"),
        ("pfadd other c", "1"),
        ("pfmerge both k other", "OK"),
        ("pfdebug encoding both", "dense"),
        ("pfdebug encoding k", "sparse"),
        ("pfadd k c", "1"),
        ("pfdebug encoding k", "dense"),
        ("pfcount k", "3"),
    ]);
}

#[test]
fn damaged_counters_are_refused_and_left_alone() {
    check(&[
        ("set text HYLL", "OK"),
        ("pfadd text", NOT_A_COUNTER),
        ("pfadd k a b c", "1"),
        ("append k hello", "32"),
        ("pfcount k", CORRUPT),
        ("pfcount missing k", CORRUPT),
        ("pfadd k d e", CORRUPT),
        ("pfdebug todense k", CORRUPT),
        ("pfmerge new k", CORRUPT),
        ("exists new", "0"),
        ("strlen k", "32"),
        (r#"setrange k 4 "\x00""#, "32"),
        ("pfcount k", NOT_A_COUNTER),
    ]);
}

#[test]
fn only_a_change_to_the_registers_disturbs_a_watcher() {
    each_setup(|server| {
        let (mut watcher, mut other) = (server.connect(), server.connect());
        other.check(&[("pfadd k a", "1")]);
        watcher.check(&[("watch k", "OK")]);
        other.check(&[("pfadd k a", "0"), ("pfcount k", "1")]);
        watcher.check(&[("multi", "OK"), ("exec", "[]"), ("watch k", "OK")]);
        other.check(&[("pfadd k b", "1")]);
        watcher.check(&[("multi", "OK"), ("exec", "nil")]);
    });
}
