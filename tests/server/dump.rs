use crate::harness::{Server, check};

/// The string "v" in version 11, with the checksum that means none.
const PAYLOAD: &str = r#""\x00\x01v\x0b\x00\x00\x00\x00\x00\x00\x00\x00\x00""#;

#[test]
fn a_dumped_value_is_restored_without_its_deadline() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.check(&[("rpush from a b", "2"), ("expire from 100", "1"), ("dump missing", "nil")]);
    let payload = client.run("dump from");
    client.check(&[
        (&format!("restore to 0 {payload}"), "OK"),
        ("lrange to 0 -1", r#"["a", "b"]"#),
        ("ttl to", "-1"),
    ]);
}

#[test]
fn restore_follows_its_options() {
    check(&[
        (&format!("restore key 4102444800000 {PAYLOAD} absttl freq 5"), "OK"),
        ("pexpiretime key", "4102444800000"),
        (&format!("restore key 0 {PAYLOAD}"), "-BUSYKEY Target key name already exists."),
        ("multi", "OK"),
        (&format!("restore key 5000 {PAYLOAD} replace idletime 1000"), "QUEUED"),
        ("object idletime key", "QUEUED"),
        ("pttl key", "QUEUED"),
        ("exec", "[OK, 1000, 5000]"),
        (&format!("restore key 1 {PAYLOAD} replace absttl"), "OK"),
        ("dbsize", "0"),
    ]);
}

#[test]
fn a_refused_restore_leaves_the_old_value() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.check(&[("set key old", "OK")]);
    let changed = |from, to| format!("0 {}", PAYLOAD.replacen(from, to, 1));
    for (rest, error) in [
        (format!("-1 {PAYLOAD}"), "Invalid TTL value, must be >= 0"),
        (format!("{} {PAYLOAD}", i64::MAX), "invalid expire time in 'restore' command"),
        (format!("0 {PAYLOAD} idletime -1"), "Invalid IDLETIME value, must be >= 0"),
        (format!("0 {PAYLOAD} freq 256"), "Invalid FREQ value, must be >= 0 and <= 255"),
        (format!("0 {PAYLOAD} freq 1 idletime 1"), "syntax error"),
        ("0 short".to_owned(), "DUMP payload version or checksum are wrong"),
        (changed(r"\x0b", r"\x0f"), "DUMP payload version or checksum are wrong"),
        (changed(r#"\x00""#, r#"\x01""#), "DUMP payload version or checksum are wrong"),
        (changed("v", ""), "Bad data format"),
        (changed("v", "vw"), "Bad data format"),
        (changed(r"\x00\x01v", r"\x02\x00"), "Bad data format"),
        (changed(r"\x00", r"\x07"), "Bad data format: ringkv cannot load a module's type"),
    ] {
        client.check(&[(&format!("restore key {rest} replace"), &format!("-ERR {error}"))]);
    }
    client.check(&[("get key", r#""old""#)]);
}
