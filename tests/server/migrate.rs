//! MIGRATE.

use std::net::{Ipv4Addr, TcpListener};

use crate::harness::{Authority, Server, eventually};

fn migrate(port: u16, rest: &str) -> String {
    format!("migrate 127.0.0.1 {port} {rest}")
}

#[test]
fn keys_move_with_their_deadlines_over_one_connection() {
    let (source, target) = (Server::start(&[]), Server::start(&[]));
    let (mut here, mut there) = (source.connect(), target.connect());
    here.check(&[("set a 1 ex 1000", "OK"), ("rpush b x y", "2"), ("set c 3", "OK")]);
    here.check(&[
        (&migrate(target.port, "missing 2 30000"), "NOKEY"),
        (&migrate(target.port, "'' 2 30000 keys a missing b"), "OK"),
        (&migrate(target.port, "c 3 30000 copy"), "OK"),
        ("keys *", r#"["c"]"#),
    ]);
    there.check(&[("select 2", "OK"), ("lrange b 0 -1", r#"["x", "y"]"#), ("ttl b", "-1")]);
    assert!((900..=1000).contains(&there.run("ttl a").parse().unwrap()));
    there.check(&[("select 3", "OK"), ("get c", r#""3""#)]);
    assert_eq!(there.statistic("total_connections_received"), 2);

    there.check(&[("client kill skipme yes", "1")]);
    here.check(&[(&migrate(target.port, "c 4 30000"), "OK"), ("dbsize", "0")]);
}

#[test]
fn only_the_keys_that_arrived_are_deleted_and_logged() {
    let (source, target) = (Server::start(&["--appendonly", "yes"]), Server::start(&[]));
    let (mut here, mut there) = (source.connect(), target.connect());
    here.run("mset a new b new");
    there.run("set a old");
    let busy = "-ERR Target instance replied with error: BUSYKEY Target key name already exists.";
    here.check(&[(&migrate(target.port, "'' 0 30000 keys a b"), busy), ("keys *", r#"["a"]"#)]);
    there.check(&[("mget a b", r#"["old", "new"]"#)]);
    let log = source.dir.path().join("appendonlydir/appendonly.aof.1.incr.aof");
    eventually(|| std::fs::read(&log).unwrap().ends_with(b"DEL\r\n$1\r\nb\r\n"));
    here.check(&[(&migrate(target.port, "a 0 30000 replace"), "OK")]);
    there.check(&[("get a", r#""new""#)]);
}

#[test]
fn nothing_is_sent_without_the_right_password_and_database() {
    let (source, target) = (Server::start(&[]), Server::start(&["--requirepass", "hush"]));
    let (mut here, mut there) = (source.connect(), target.connect());
    here.run("set k v");
    here.check(&[(&migrate(target.port, "k 1 30000 copy auth2 default hush"), "OK")]);
    for (rest, reason) in [
        ("k 0 30000", "NOAUTH"),
        ("k 0 30000 auth guess", "WRONGPASS"),
        ("k 99 30000 auth hush", "DB index is out of range"),
    ] {
        assert!(here.run(&migrate(target.port, rest)).contains(reason), "{rest}");
    }
    here.check(&[("exists k", "1")]);
    there.check(&[("auth hush", "OK"), ("exists k", "0")]);
}

#[test]
fn a_key_stays_if_the_other_side_is_silent() {
    let (server, silent) =
        (Server::start(&[]), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let port = silent.local_addr().unwrap().port();
    let in_script =
        format!("eval 'return redis.pcall(unpack(ARGV))' 0 {}", migrate(port, "k 0 200"));
    server.connect().check(&[
        ("set k v", "OK"),
        (&migrate(port, "k 0 200"), "-IOERR error or timeout reading to target instance"),
        (&in_script, "-IOERR error or timeout reading to target instance"),
        (&migrate(port, "k 0 200 auth"), "-ERR syntax error"),
        ("migrate 127.0.0.1 70000 k 0 200", "-IOERR error or timeout connecting to the client"),
        ("command getkeys migrate h 1 '' 0 1 auth keys keys a b", r#"["a", "b"]"#),
        ("get k", r#""v""#),
    ]);
}

#[test]
fn keys_move_over_tls_but_only_to_a_trusted_server() {
    let start = |authority: &Authority| {
        Server::start_with(|command| authority.equip(command.args(["--tls-replication", "yes"])))
    };
    let (authority, other) = (Authority::new(), Authority::new());
    let [source, target, stranger] = [&authority, &authority, &other].map(start);
    let refused = "-IOERR error or timeout connecting to the client";
    source.connect().check(&[
        ("mset a 1 b 2", "OK"),
        (&migrate(stranger.tls_port(), "a 0 30000"), refused),
        (&migrate(target.tls_port(), "a 0 30000"), "OK"),
        (&migrate(target.tls_port(), "b 0 30000"), "OK"),
        ("dbsize", "0"),
    ]);
    target.connect().check(&[("mget a b", r#"["1", "2"]"#)]);
    stranger.connect().check(&[("dbsize", "0")]);
}
