//! Saving on request, at save points and at shutdown; failed saves; loading.

use std::fs;
use std::io::Write;

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Signal, kill_process};

use super::{SAVED, await_info, limit_files, stalled_child};
use crate::harness::{Data, SETUPS, Server, eventually, noise, run_all};

#[test]
fn bgsave_holds_the_data_as_it_was_at_the_fork() {
    for setup in SETUPS {
        let data = Data::new();
        let server = data.start(&setup);
        let mut client = server.connect();
        client.check(&[
            ("set k before", "OK"),
            ("bgsave", "Background saving started"),
            ("set k after", "OK"),
        ]);
        await_info(&mut client, "rdb_saves:1");
        assert_eq!(client.statistic("rdb_changes_since_last_save"), 1);
        assert!(client.statistic("rdb_last_cow_size") > 0);
        assert_eq!(client.run("lastsave"), client.statistic("rdb_last_save_time").to_string());
        assert_eq!(data.names(), ["dump.rdb"]);
        drop(server);
        data.check(&setup, &[("get k", "\"before\"")]);
    }
}

#[test]
fn unsaved_changes_are_counted_in_elements() {
    let server = Server::start(&[]);
    let (mut client, mut total) = (server.connect(), 0);
    for (command, changes) in [
        ("rpush list a b c d e f", 6),
        ("lmove list other left left", 1),
        ("ltrim list 0 2", 2),
        ("lpop list 9", 3),
        ("sadd set a b c a", 3),
        ("spop set 9", 3),
        ("hset hash a 1 b 2 c 3", 3),
        ("hexpire hash 100 fields 3 a b missing", 2),
        ("hdel hash a b c", 3),
        ("zadd scores 1 a 2 b 3 c", 3),
        ("zpopmin scores 9", 3),
        ("xadd stream maxlen 0 * name value", 1),
        ("rename other another", 1),
        ("set brief value px 1", 1),
    ] {
        run_all(&mut client, command);
        total += changes;
        assert_eq!(client.statistic("rdb_changes_since_last_save"), total, "after {command}");
    }
    eventually(|| client.statistic("expired_keys") == 1);
    assert_eq!(client.statistic("rdb_changes_since_last_save"), total);
}

#[test]
fn bgsave_in_a_transaction_saves_all_of_it() {
    let data = Data::new();
    let server = data.start(&[]);
    let mut client = server.connect();
    client.check(&[
        ("multi", "OK"),
        ("incr n", "QUEUED"),
        ("bgsave", "QUEUED"),
        ("incr n", "QUEUED"),
        ("exec", "[1, Background saving scheduled, 2]"),
    ]);
    await_info(&mut client, "rdb_saves:1");
    data.check(&[], &[("get n", "\"2\"")]);
}

#[test]
fn a_save_point_needs_both_its_time_and_its_changes() {
    let data = Data::new();
    let server = data.start(&["--save", "3600 1 1 3"]);
    let mut client = server.connect();
    client.check(&[("incr n", "1"), ("incr n", "2")]);
    eventually(|| client.statistic("uptime_in_seconds") >= 2);
    assert_eq!(client.statistic("total_forks"), 0);
    assert_eq!(client.run("incr n"), "3");
    await_info(&mut client, "rdb_saves:1");
    data.check(&[], &[("get n", "\"3\"")]);
}

#[test]
fn the_default_save_points_are_those_of_redis() {
    let points = ringkv::config::Config::default().save;
    let pairs: Vec<_> = points.iter().map(|point| (point.seconds, point.changes)).collect();
    assert_eq!(pairs, [(3600, 1), (300, 100), (60, 10_000)]);
}

#[test]
fn stopping_saves_if_there_are_save_points_or_if_told_to() {
    let ways: [(_, fn(&Server), _); 6] = [
        (SAVED, |server| server.send_signal(Signal::TERM), "1"),
        (SAVED, |server| server.send_signal(Signal::INT), "1"),
        (SAVED, |server| server.connect().send("shutdown"), "1"),
        (SAVED, |server| server.connect().send("shutdown nosave"), "0"),
        (&[], |server| server.connect().send("shutdown"), "0"),
        (&[], |server| server.connect().send("shutdown save"), "1"),
    ];
    for (flags, stop, kept) in ways {
        let data = Data::new();
        let mut server = data.start(flags);
        server.connect().check(&[("set k v", "OK")]);
        stop(&server);
        assert_eq!(server.wait_for_exit(), Some(0));
        data.check(&[], &[("exists k", kept)]);
    }
}

#[test]
fn a_shutdown_replaces_a_running_save() {
    let data = Data::new();
    let mut server = data.start(SAVED);
    stalled_child(&server, "bgsave");
    server.connect().check(&[("set k v", "OK")]);
    server.send_signal(Signal::TERM);
    assert_eq!(server.wait_for_exit(), Some(0));
    assert_eq!(data.names(), ["dump.rdb"]);
    data.check(&[], &[("keys *", "[\"k\"]")]);
}

#[test]
fn a_shutdown_that_cannot_save_does_not_exit() {
    let data = Data::new();
    let mut server = data.start(SAVED);
    let mut client = server.connect();
    client.store(b"k", &noise(100_000));
    limit_files(&server, Some(5000));
    client.check(&[("shutdown", "-ERR Errors trying to SHUTDOWN. Check logs.")]);
    server.send_signal(Signal::TERM);
    eventually(|| server.log().matches("Not shutting down").count() == 2);
    client.check(&[("strlen k", "100000")]);
    assert_eq!(data.names(), [""; 0]);

    limit_files(&server, None);
    client.send("shutdown");
    assert_eq!(server.wait_for_exit(), Some(0));
    data.check(&[], &[("strlen k", "100000")]);
}

#[test]
fn a_failed_save_keeps_the_old_file_and_refuses_writes_until_one_succeeds() {
    let data = Data::new();
    let server = data.start(SAVED);
    let mut client = server.connect();
    client.check(&[("set old v", "OK"), ("save", "OK")]);
    let files = data.files();
    client.store(b"new", &noise(100_000));
    limit_files(&server, Some(5000));
    client.check(&[("bgsave", "Background saving started")]);
    await_info(&mut client, "rdb_last_bgsave_status:err");
    eventually(|| data.files() == files);
    assert!(client.run("set k v").starts_with("-MISCONF "));
    client.check(&[
        ("get old", "\"v\""),
        ("config set stop-writes-on-bgsave-error no", "OK"),
        ("set k v", "OK"),
        ("config set stop-writes-on-bgsave-error yes", "OK"),
    ]);

    limit_files(&server, None);
    await_info(&mut client, "rdb_last_bgsave_status:ok");
    client.check(&[("set k v", "OK")]);
    data.check(&[], &[("strlen new", "100000")]);
}

#[test]
fn a_killed_child_leaves_the_old_file() {
    let data = Data::new();
    let server = data.start(&[]);
    let mut client = server.connect();
    client.check(&[("set k v", "OK"), ("save", "OK")]);
    let files = data.files();
    let child = stalled_child(&server, "bgsave");
    let busy = "-ERR Background save already in progress";
    client.check(&[("bgsave", busy), ("save", busy)]);
    kill_process(child, Signal::KILL).unwrap();
    await_info(&mut client, "rdb_last_bgsave_status:err");
    assert!(server.log().contains("the child was killed by signal 9"));
    eventually(|| data.files() == files);
}

#[test]
fn reads_under_a_child_leave_the_records_of_use_alone() {
    let data = Data::new();
    let server = data.start(&["--maxmemory-policy", "allkeys-lfu", "--lfu-decay-time", "0"]);
    let mut client = server.connect();
    client.check(&[("set k v", "OK")]);
    let child = stalled_child(&server, "bgsave");
    client.check(&[("strlen k", "1"), ("object freq k", "5")]);
    kill_process(child, Signal::KILL).unwrap();
    await_info(&mut client, "rdb_bgsave_in_progress:0");
    client.check(&[("strlen k", "1"), ("object freq k", "6")]);
}

#[test]
fn a_child_dies_with_its_server_and_the_next_start_removes_its_file() {
    let data = Data::new();
    let server = data.start(SAVED);
    let child = stalled_child(&server, "bgsave");
    let status = format!("/proc/{}/status", child.as_raw_pid());
    // It may have been stopped before it made its file.
    kill_process(child, Signal::CONT).unwrap();
    eventually(|| data.names().len() == 1);
    drop(server);
    eventually(|| fs::read_to_string(&status).map_or(true, |status| status.contains("zombie")));
    assert!(data.names()[0].starts_with(".dump.rdb.tmp-"));
    data.check(SAVED, &[("dbsize", "0")]);
    assert_eq!(data.names(), [""; 0]);
}

#[test]
fn flushall_empties_the_snapshot_too() {
    let data = Data::new();
    let server = data.start(SAVED);
    let mut client = server.connect();
    client.check(&[("set k v", "OK"), ("save", "OK"), ("flushall", "OK")]);
    await_info(&mut client, "rdb_saves:2");
    data.check(&[], &[("dbsize", "0")]);
}

#[test]
fn while_loading_clients_are_told_so_and_a_shutdown_saves_nothing() {
    let data = Data::new();
    data.check(&[], &[("set k v", "OK"), ("save", "OK")]);
    let (snapshot, path) = (data.read("dump.rdb"), data.path("dump.rdb"));
    // A pipe in the file's place lets the test set the pace.
    fs::remove_file(&path).unwrap();
    mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    for finishes in [false, true] {
        let mut pipe = fs::File::options().read(true).write(true).open(&path).unwrap();
        pipe.write_all(&snapshot[..20]).unwrap();
        let mut server = data.spawn(SAVED);
        eventually(|| server.log().contains("Using "));
        let mut client = server.connect();
        assert!(client.run("get k").starts_with("-LOADING "));
        assert!(client.run("save").starts_with("-LOADING "));
        await_info(&mut client, "loading:1");
        await_info(&mut client, "loading_loaded_bytes:20");
        if finishes {
            eventually(|| server.log().contains("Loading: "));
            pipe.write_all(&snapshot[20..]).unwrap();
            await_info(&mut client, "loading:0");
            client.check(&[("get k", "\"v\"")]);
        } else {
            client.send("shutdown save");
            assert_eq!(server.wait_for_exit(), Some(0));
            assert!(!path.is_file());
        }
    }
}

#[test]
fn a_second_server_may_read_the_snapshot_but_not_write_it() {
    let data = Data::new();
    let first = data.start(SAVED);
    first.connect().check(&[("set k v", "OK"), ("save", "OK")]);
    data.refuses(SAVED, &["another running ringkv is using", "dump.rdb"]);
    let second = data.start(&[]);
    let mut client = second.connect();
    assert_eq!(client.run("get k"), "\"v\"");
    for command in ["save", "bgsave"] {
        assert!(client.run(command).starts_with("-ERR another running ringkv is using"));
    }
    data.check(&["--save", "3600 1", "--dbfilename", "other.rdb"], &[("save", "OK")]);
}
