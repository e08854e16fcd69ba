//! The append-only file in good health: its layout, rewrites, and turning it on and off.

use rustix::process::{Signal, kill_process};

use super::{FIRST_BASE, FIRST_INCREMENT, LOGGED, MANIFEST, await_info, rewrite, stalled_child};
use crate::harness::{Data, SETUPS, eventually, noise, resp};

#[test]
fn a_write_is_in_the_file_before_it_is_acknowledged_in_every_mode() {
    for setup in SETUPS {
        let data = Data::new();
        let server = data.start(&[LOGGED, &setup].concat());
        let (mut client, mut expected) = (server.connect(), resp(&["SELECT 0"]));
        for mode in ["always", "everysec", "no"] {
            assert_eq!(client.run(&format!("config set appendfsync {mode}")), "OK");
            for _ in 0..20 {
                client.run("incr n");
                expected.extend(resp(&["incr n"]));
                assert_eq!(data.read(FIRST_INCREMENT), expected);
            }
        }
        client.check(&[("get n", "\"60\""), ("del missing", "0"), ("setnx n 1", "0")]);
        assert!(client.run("lpush n a").starts_with("-WRONGTYPE"));
        assert_eq!(data.read(FIRST_INCREMENT), expected);
    }
}

#[test]
fn a_rewrite_leaves_one_base_and_one_increment() {
    let data = Data::new();
    let server = data.start(LOGGED);
    assert_eq!(data.names(), [FIRST_BASE, FIRST_INCREMENT, MANIFEST]);
    let mut client = server.connect();
    client.check(&[("select 3", "OK"), ("incr n", "1")]);
    rewrite(&mut client);
    client.check(&[("incr n", "2")]);

    let manifest = "file appendonly.aof.2.base.rdb seq 2 type b\n\
                    file appendonly.aof.2.incr.aof seq 2 type i\n";
    assert_eq!(data.read(MANIFEST), manifest.as_bytes());
    let files: Vec<_> = data.files().into_values().collect();
    assert_eq!((files.len(), &files[1]), (3, &resp(&["SELECT 3", "incr n"])));
    assert_eq!(client.statistic("aof_current_size"), files[0].len() + files[1].len());
    assert!(client.statistic("aof_last_cow_size") > 0);
    drop(server);
    data.check(LOGGED, &[("select 3", "OK"), ("get n", "\"2\"")]);
}

#[test]
fn an_automatic_rewrite_needs_both_the_size_and_the_growth() {
    let data = Data::new();
    let server = data.start(&[LOGGED, &["--auto-aof-rewrite-min-size", "6000"]].concat());
    let mut client = server.connect();
    for (key, size, rewrites) in [("a", 4000, 1), ("b", 4001, 2), ("c", 5000, 2), ("d", 5001, 3)] {
        client.store(key.as_bytes(), &noise(size));
        // A setting that changes has the server look at once.
        client.check(&[("config set appendfsync no", "OK"), ("ping", "PONG")]);
        await_info(&mut client, &format!("aof_rewrites:{rewrites}"));
        assert_eq!(client.statistic("total_forks"), rewrites - 1);
    }
}

#[test]
fn a_killed_rewrite_loses_nothing_and_a_save_waits_its_turn() {
    let data = Data::new();
    let server = data.start(LOGGED);
    let mut client = server.connect();
    client.check(&[("incr n", "1")]);
    let child = stalled_child(&server, "bgrewriteaof");
    assert!(client.run("bgsave").starts_with("-ERR Another child process is active"));
    client.check(&[
        ("incr n", "2"),
        ("bgrewriteaof", "-ERR Background append only file rewriting already in progress"),
        ("bgsave schedule", "Background saving scheduled"),
    ]);
    kill_process(child, Signal::KILL).unwrap();
    await_info(&mut client, "aof_last_bgrewrite_status:err");
    await_info(&mut client, "rdb_saves:1");
    client.check(&[("incr n", "3")]);
    drop(server);
    data.check(LOGGED, &[("get n", "\"3\""), ("dbsize", "1")]);
}

#[test]
fn the_log_can_be_turned_on_and_off_with_live_data() {
    let data = Data::new();
    let server = data.start(&[]);
    let mut client = server.connect();
    for round in 1..=2 {
        client.check(&[("config set appendonly no", "OK")]);
        client.run("incr n");
        client.check(&[("config set appendonly yes", "OK")]);
        client.run("incr n");
        await_info(&mut client, &format!("aof_rewrites:{round}"));
        client.run("incr n");
        assert_eq!(data.names().len(), 3);
    }
    client.check(&[("config set appendonly no", "OK"), ("incr n", "7")]);
    drop(server);
    data.check(LOGGED, &[("get n", "\"6\"")]);
    assert!(data.start(&[]).log().contains("Not loading the append-only file"));
}

#[test]
fn a_shutdown_completes_a_log_that_was_just_turned_on() {
    let data = Data::new();
    let mut server = data.start(&[]);
    server.connect().check(&[("incr n", "1")]);
    stalled_child(&server, "config set appendonly yes");
    server.connect().check(&[("incr n", "2")]);
    server.send_signal(Signal::TERM);
    assert_eq!(server.wait_for_exit(), Some(0));
    data.check(LOGGED, &[("get n", "\"2\"")]);
}

#[test]
fn a_kill_before_a_new_log_has_its_base_falls_back_to_the_snapshot() {
    let data = Data::new();
    let server = data.start(&[]);
    server.connect().check(&[("incr n", "1"), ("save", "OK")]);
    let child = stalled_child(&server, "config set appendonly yes");
    server.connect().check(&[("incr n", "2")]);
    server.while_stopped(|| {
        kill_process(child, Signal::KILL).unwrap();
        server.send_signal(Signal::KILL);
    });
    drop(server);
    data.check(LOGGED, &[("get n", "\"1\""), ("incr n", "2")]);
    data.check(LOGGED, &[("get n", "\"2\"")]);
}

#[test]
fn bgrewriteaof_without_appendonly_writes_a_log_once() {
    let data = Data::new();
    let server = data.start(&[]);
    let mut client = server.connect();
    client.check(&[("incr n", "1")]);
    rewrite(&mut client);
    client.check(&[("incr n", "2")]);
    data.check(LOGGED, &[("get n", "\"1\"")]);
}

#[test]
fn with_only_a_snapshot_the_log_is_built_from_it() {
    let data = Data::new();
    data.check(&[], &[("incr n", "1"), ("save", "OK")]);
    data.check(LOGGED, &[("incr n", "2")]);
    std::fs::remove_file(data.path("dump.rdb")).unwrap();
    data.check(LOGGED, &[("get n", "\"2\"")]);
}

#[test]
fn a_single_file_from_before_redis_7_loads_with_or_without_a_preamble() {
    let saved = Data::new();
    saved.check(&[], &[("set n 10", "OK"), ("save", "OK")]);
    for start in [resp(&["SET n 10"]), saved.read("dump.rdb")] {
        let (data, file) = (Data::new(), [start, resp(&["SELECT 0", "INCR n"])].concat());
        data.write("appendonly.aof", &file);
        data.check(LOGGED, &[("incr n", "12")]);
        data.check(LOGGED, &[("get n", "\"12\"")]);
        assert_eq!(data.read("appendonly.aof"), file);
    }
}

#[test]
fn files_that_a_crash_left_obsolete_are_removed_at_start() {
    let data = Data::with_log(&resp(&["INCR n"]));
    data.write("appendonlydir/old", b"");
    data.write(MANIFEST, &[b"file old seq 1 type h\n", &data.read(MANIFEST)[..]].concat());
    data.check(LOGGED, &[("get n", "\"1\"")]);
    assert_eq!(data.files(), Data::with_log(&resp(&["INCR n"])).files());
}

#[test]
fn a_second_server_may_not_use_the_log() {
    let data = Data::new();
    let _first = data.start(LOGGED);
    data.refuses(LOGGED, &["another running ringkv is using", "appendonly.aof"]);
    let second = data.start(&[]);
    for command in ["config set appendonly yes", "bgrewriteaof"] {
        assert!(second.connect().run(command).contains("another running ringkv is using"));
    }
}

#[test]
fn a_served_waiter_is_logged_after_the_write_that_woke_it() {
    let data = Data::new();
    let server = data.start(LOGGED);
    let (mut waiter, mut client) = (server.connect(), server.connect());
    waiter.send("blmove from to left right 0");
    eventually(|| client.statistic("blocked_clients") == 1);
    client.check(&[("rpush from a b", "2")]);
    assert_eq!(waiter.reply(), "\"a\"");
    drop(server);
    data.check(LOGGED, &[("lrange from 0 -1", "[\"b\"]"), ("lrange to 0 -1", "[\"a\"]")]);
}
