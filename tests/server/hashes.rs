use std::time::Duration;

use crate::harness::{Client, check, each_setup, each_setup_with, eventually};

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";

/// Runs `test` once with packed hashes and once with big ones.
fn in_both_forms(test: impl Fn(&mut Client)) {
    for limit in ["512", "0"] {
        let flags = ["--hash-max-listpack-entries", limit];
        each_setup_with(&flags, |server| test(&mut server.connect()));
    }
}

#[test]
fn a_hash_lives_from_its_first_field_to_its_last() {
    in_both_forms(|client| {
        client.check(&[
            ("hset h a 1 b 2 a 3", "2"),
            ("hsetnx h a 4", "0"),
            ("hmget h a missing b", r#"["3", nil, "2"]"#),
            ("hgetdel h fields 2 a a", r#"["3", nil]"#),
            ("hgetall h", r#"["b", "2"]"#),
            ("hscan h 0 novalues", r#"["0", ["b"]]"#),
            ("hrandfield h -2 withvalues", r#"["b", "2", "b", "2"]"#),
            ("hdel h b missing", "1"),
            ("exists h", "0"),
        ]);
    });
}

#[test]
fn a_refused_command_changes_nothing() {
    check(&[
        ("hset h a 1 b", "-ERR wrong number of arguments for 'hset' command"),
        ("hincrbyfloat h a inf", "-ERR value is NaN or Infinity"),
        ("hsetex h fxx fields 1 a 1", "0"),
        ("exists h", "0"),
        ("hset h a 9223372036854775807", "1"),
        ("hincrby h a 1", "-ERR increment or decrement would overflow"),
        ("hsetex h fnx fields 2 b 1 a 1", "0"),
        ("hexpire h 0 fields 2 a", "-ERR wrong number of arguments"),
        ("hexpire h 0 gt lt fields 1 a", "-ERR Multiple condition flags specified"),
        ("hexpire h 0 gt lt fields 1 a b", "-ERR unknown argument: b"),
        (r#"hgetex h "a\x00b" fields 1 a"#, "-ERR unknown argument: a"),
        ("hgetall h", r#"["a", "9223372036854775807"]"#),
        ("set s text", "OK"),
        ("hexpire s soon fields 1 a", WRONG_TYPE),
    ]);
}

#[test]
fn counters_keep_a_deadline_and_hset_clears_it() {
    in_both_forms(|client| {
        client.check(&[
            ("hsetex h pxat 9000000000001 fields 3 a 1 b 0.1 c 1", "1"),
            ("hincrby h a 99", "100"),
            ("hincrbyfloat h b 0.2", r#""0.3""#),
            ("hset h c 2", "0"),
            ("hexpiretime h fields 4 a b c d", "[9000000001, 9000000001, -1, -2]"),
            ("hexpire h 100 gt fields 2 a c", "[0, 0]"),
            ("hgetex h persist fields 1 a", r#"["100"]"#),
            ("hpersist h fields 2 a b", "[-1, 1]"),
            ("hexpire h 0 fields 3 a b c", "[2, 2, 2]"),
            ("exists h", "0"),
        ]);
    });
}

#[test]
fn the_encoding_follows_deadlines_and_size() {
    check(&[
        ("hset h a 1", "1"),
        ("object encoding h", r#""listpack""#),
        ("hexpireat h 9000000000 fields 1 a", "[1]"),
        ("object encoding h", r#""listpackex""#),
        (&format!("hset h b {}", "x".repeat(65)), "1"),
        ("object encoding h", r#""hashtable""#),
        ("hexpiretime h fields 2 a b", "[9000000000, -1]"),
    ]);
}

#[test]
fn fields_expire_unasked_and_take_their_key_with_them() {
    in_both_forms(|client| {
        client.check(&[
            ("hsetex h px 50 fields 2 a 1 b 2", "1"),
            ("hsetex g px 9 fields 1 a 1", "1"),
        ]);
        eventually(|| client.run("dbsize") == "0");
    });
}

#[test]
fn no_command_sees_a_field_of_a_mass_expiry() {
    let pairs: String = (0..20_000).map(|number| format!(" f{number} 1")).collect();
    each_setup(|server| {
        let mut client = server.connect();
        assert_eq!(client.run("hset part kept 1"), "1");
        for key in ["part", "all"] {
            assert_eq!(client.run(&format!("hsetex {key} px 1 fields 20000{pairs}")), "1");
        }
        std::thread::sleep(Duration::from_millis(2));
        client.check(&[
            ("hlen all", "0"),
            ("hrandfield all", "nil"),
            ("hget part f1", "nil"),
            ("hincrby part f2 5", "5"),
            ("hdel part f2 f3", "1"),
            ("hrandfield part 5", r#"["kept"]"#),
            ("hkeys part", r#"["kept"]"#),
            ("hscan part 0 count 100000", r#"["0", ["kept", "1"]]"#),
        ]);
        eventually(|| client.run("hlen part") == "1");
    });
}
