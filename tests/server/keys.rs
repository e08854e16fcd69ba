use std::collections::HashSet;
use std::ops::Range;

use crate::harness::{Client, check, each_setup, eventually};

#[test]
fn a_key_named_twice_exists_twice_but_is_deleted_once() {
    check(&[
        ("mset a 1 b 2", "OK"),
        ("exists a a missing", "2"),
        ("touch b missing", "1"),
        ("type a", "string"),
        ("del a a missing", "1"),
        ("type a", "none"),
        ("randomkey", r#""b""#),
        ("scan -0", r#"["0", ["b"]]"#),
        ("scan -1", "-ERR invalid cursor"),
        ("unlink b", "1"),
        ("randomkey", "nil"),
    ]);
}

#[test]
fn a_value_keeps_its_deadline_wherever_it_goes() {
    check(&[
        ("set a v pxat 9000000000000", "OK"),
        ("set b old pxat 8000000000000", "OK"),
        ("renamenx a b", "0"),
        ("rename a b", "OK"),
        ("rename a b", "-ERR no such key"),
        ("copy b c db 1", "1"),
        ("copy b c db 1", "0"),
        ("move b 1", "1"),
        ("dbsize", "0"),
        ("swapdb 1 2", "OK"),
        ("select 2", "OK"),
        ("pexpiretime b", "9000000000000"),
        ("pexpiretime c", "9000000000000"),
        ("move b 2", "-ERR source and destination objects are the same"),
        ("move b 16", "-ERR DB index is out of range"),
    ]);
}

#[test]
fn expire_honours_its_conditions() {
    check(&[
        ("set k v", "OK"),
        ("expireat k 9000000000 xx", "0"),
        ("expireat k 9000000000 gt", "0"),
        ("expireat k 9000000000 xx lt", "0"),
        ("expireat k 9000000000 lt", "1"),
        ("expireat k 9000000001 nx", "0"),
        ("expireat k 9000000001 xx gt", "1"),
        ("expiretime k", "9000000001"),
        ("expire k 1 gt lt", "-ERR GT and LT options at the same time are not compatible"),
        ("expire k 9223372036854775807", "-ERR invalid expire time in 'expire' command"),
        (r#"expire k 1 "a\x00b""#, "-ERR Unsupported option a"),
        ("persist k", "1"),
        ("ttl k", "-1"),
        ("expire k -1", "1"),
        ("ttl k", "-2"),
    ]);
}

#[test]
fn flushdb_empties_one_database_and_flushall_every_one() {
    check(&[
        ("set k v", "OK"),
        ("copy k k db 1", "1"),
        ("flushdb now", "-ERR syntax error"),
        ("flushdb async", "OK"),
        ("select 1", "OK"),
        ("keys *", r#"["k"]"#),
        ("select 0", "OK"),
        ("flushall", "OK"),
        ("select 1", "OK"),
        ("dbsize", "0"),
    ]);
}

#[test]
fn object_names_the_form_of_a_string() {
    check(&[
        ("set k 12", "OK"),
        ("object encoding k", r#""int""#),
        ("append k 3", "3"),
        ("object encoding k", r#""raw""#),
        ("object refcount k", "1"),
        ("object idletime missing", "nil"),
    ]);
}

/// The keys `prefix:n`, each followed by `suffix`.
fn names(prefix: &str, numbers: Range<usize>, suffix: &str) -> String {
    numbers.map(|number| format!(" {prefix}:{number} {suffix}")).collect()
}

/// Returns the next cursor, and adds the page's keys to `seen`.
fn scan(client: &mut Client, cursor: &str, seen: &mut HashSet<String>) -> String {
    let reply = client.run(&format!("scan {cursor} count 20 match kept:*"));
    let mut strings = reply.split('"').skip(1).step_by(2).map(str::to_owned);
    let cursor = strings.next().unwrap();
    seen.extend(strings);
    cursor
}

#[test]
fn scan_returns_every_lasting_key_while_the_table_grows_and_shrinks() {
    each_setup(|server| {
        let mut client = server.connect();
        assert_eq!(client.run(&format!("mset {}", names("kept", 0..1000, "v"))), "OK");
        let (mut cursor, mut seen, mut pages) = ("0".to_owned(), HashSet::new(), 0);
        while pages == 0 || cursor != "0" {
            cursor = scan(&mut client, &cursor, &mut seen);
            let batch = pages % 5 * 1000..(pages % 5 + 1) * 1000;
            match pages % 10 {
                _ if pages >= 40 => {}
                0..5 => client.check(&[(&format!("mset {}", names("churn", batch, "v")), "OK")]),
                _ => client.check(&[(&format!("del {}", names("churn", batch, "")), "1000")]),
            }
            pages += 1;
        }
        assert!(pages > 20, "the scan ended before the table had resized twice");
        assert_eq!(seen.len(), 1000);
    });
}

#[test]
fn searches_never_return_an_expired_key() {
    each_setup(|server| {
        let mut client = server.connect();
        client.check(&[
            ("set kept v", "OK"),
            (&format!("msetex 500 {} px 5", names("gone", 0..500, "v")), "1"),
        ]);
        eventually(|| client.run("exists gone:0") == "0");
        client.check(&[
            ("keys *", r#"["kept"]"#),
            ("scan 0 count 1000 type STRING", r#"["0", ["kept"]]"#),
            ("dbsize", "1"),
        ]);
    });
}
