//! How a primary treats its replicas, and the writers that care about them.

use std::io::{BufRead, Read};

use ringkv::config::Config;
use ringkv::persist::rdb::{self, ReadOptions};

use super::{assert_same, catch_up, follow, pair, replica_of, syncs};
use crate::harness::{Client, Server, each_setup_with, eventually, noise, resp, run_all};

/// The next line that is not empty.
fn line(link: &mut Client) -> String {
    (&mut link.stream).lines().map(Result::unwrap).find(|line| !line.is_empty()).unwrap()
}

/// The number of keys in the snapshot that comes next.
fn snapshot_keys(input: &mut impl BufRead) -> u64 {
    let options = ReadOptions { config: &Config::default(), expired_before: None, size: None };
    rdb::read(input, &options).unwrap().keys
}

/// Connects with SYNC, and returns the link at the start of the stream.
fn stream_of(server: &Server) -> Client {
    let mut link = server.connect();
    link.send("sync");
    let length = line(&mut link)[1..].parse().unwrap();
    snapshot_keys(&mut (&mut link.stream).take(length));
    link
}

#[test]
fn sync_gets_a_snapshot_by_length_and_then_the_writes() {
    each_setup_with(&["--repl-ping-replica-period", "900"], |server| {
        let (mut writer, mut link) = (server.connect(), server.connect());
        writer.store(b"k", &noise(100_000));
        link.send("sync");
        let length = line(&mut link)[1..].parse().unwrap();
        let mut snapshot = (&mut link.stream).take(length);
        assert_eq!((snapshot_keys(&mut snapshot), snapshot.limit()), (1, 0));
        run_all(
            &mut writer,
            "get k ; multi ; incr a ; publish c m ; select 1 ; incr b ; exec ; del none",
        );
        link.expect_bytes(&resp(&[
            "SELECT 0",
            "MULTI",
            "incr a",
            "SELECT 1",
            "incr b",
            "EXEC",
            "publish c m",
        ]));
    });
}

#[test]
fn a_client_that_wants_only_a_snapshot_is_closed_after_its_mark() {
    let server = Server::start(&[]);
    let mut link = server.connect();
    run_all(&mut link, "set k v ; replconf capa eof rdb-only 1");
    link.send("sync");
    let header = line(&mut link);
    assert_eq!(snapshot_keys(&mut link.stream), 1);
    link.expect_bytes(header.strip_prefix("$EOF:").unwrap().as_bytes());
    link.expect_end();
}

#[test]
fn replicas_that_wait_together_share_a_fork() {
    let primary = Server::start(&[
        "--repl-diskless-sync-delay",
        "900",
        "--repl-diskless-sync-max-replicas",
        "2",
    ]);
    primary.connect().store(b"k", b"v");
    let replicas = [(); 2].map(|()| Server::start(&[]));
    replicas.iter().for_each(|replica| follow(replica, primary.port));
    replicas.iter().for_each(|replica| assert_same(&primary, replica));
    assert_eq!(primary.connect().statistic("total_forks"), 1);
}

#[test]
fn a_replica_that_stops_reading_is_dropped_at_its_limit_and_others_go_on() {
    let flags = ["--client-output-buffer-limit", "replica 4mb 0 0", "--repl-backlog-size", "1mb"];
    for introduction in ["ping", "replconf capa eof"] {
        let ([primary, replica], [mut writer, _]) = pair(&flags, &[]);
        let mut stalled = primary.connect();
        stalled.run(introduction);
        stalled.send("psync ? -1");
        line(&mut stalled);
        let value = noise(500_000);
        eventually(|| {
            writer.store(b"k", &value);
            writer.run("wait 1 0");
            writer.statistic("connected_slaves") == 1
        });
        assert_same(&primary, &replica);
        assert_eq!(writer.statistic("sync_full"), 2);
    }
}

#[test]
fn a_replica_that_stalls_a_full_sync_is_dropped_with_the_child() {
    let primary = Server::start(&["--repl-timeout", "1", "--rdbcompression", "no"]);
    let (mut writer, mut stalled) = (primary.connect(), primary.connect());
    writer.store(b"k", &noise(40_000_000));
    stalled.send("psync ? -1");
    eventually(|| primary.log().contains("no replica is left"));
    writer.check(&[("flushall", "OK"), ("bgsave", "Background saving started")]);
}

#[test]
fn wait_counts_the_replicas_that_have_the_write() {
    let ([primary, replica], [mut writer, mut reader]) = pair(&[], &[]);
    writer.check(&[("set k 1", "OK"), ("wait 1 0", "1"), ("wait 2 20", "1")]);
    reader.check(&[("get k", "\"1\"")]);
    replica.while_stopped(|| {
        writer.check(&[
            ("set k 2", "OK"),
            ("wait 1 20", "0"),
            ("multi", "OK"),
            ("wait 1 0", "QUEUED"),
            ("exec", "[0]"),
        ]);
        let (id, mut admin) = (writer.run("client id"), primary.connect());
        writer.send("wait 1 0");
        eventually(|| admin.run(&format!("client unblock {id}")) == "1");
        assert_eq!(writer.reply(), "0");
        writer.send("wait 1 0");
        writer.send("ping");
    });
    assert_eq!([writer.reply(), writer.reply()], ["1", "PONG"]);
    assert!(reader.run("wait 1 0").starts_with("-ERR WAIT cannot be used with replica"));
}

#[test]
fn waitaof_counts_only_logs_that_are_synced() {
    let ([primary, _replica], [mut writer, _]) = pair(&["--appendonly", "yes"], &[]);
    writer.check(&[("set k 1", "OK"), ("waitaof 1 0 0", "[1, 0]"), ("waitaof 1 1 100", "[1, 0]")]);
    let _logging = replica_of(&primary, &["--appendonly", "yes"]);
    writer.check(&[("set k 2", "OK"), ("waitaof 1 1 0", "[1, 1]")]);
}

#[test]
fn writes_can_be_made_to_need_a_replica() {
    let refusal = "-NOREPLICAS Not enough good replicas to write.";
    let primary = Server::start(&["--min-replicas-to-write", "1"]);
    let mut writer = primary.connect();
    writer.check(&[("set k v", refusal), ("get k", "nil")]);
    let replica = replica_of(&primary, &[]);
    eventually(|| writer.run("set k v") == "OK");
    drop(replica);
    eventually(|| writer.run("set k v") == refusal);
}

#[test]
fn the_backlog_is_freed_once_no_replica_has_needed_it_for_a_while() {
    let ([primary, replica], [mut writer, mut reader]) = pair(&["--repl-backlog-ttl", "1"], &[]);
    run_all(&mut reader, "replicaof no one");
    eventually(|| writer.statistic("repl_backlog_active") == 0);
    run_all(&mut writer, "set uncounted 1");
    follow(&replica, primary.port);
    catch_up(&primary, &replica);
    reader.check(&[("exists uncounted", "1")]);
}

#[test]
fn a_search_that_redis_could_not_repeat_is_passed_on_as_its_result() {
    let server = Server::start(&["--repl-ping-replica-period", "900"]);
    let mut writer = server.connect();
    run_all(&mut writer, "geoadd g 1 1 a");
    let mut link = stream_of(&server);
    let zadd = format!("ZADD out {} a", writer.run("zscore g a").trim_matches('"'));
    run_all(&mut writer, "geosearchstore out g bypolygon 3 0 0 8 0 0 5");
    link.expect_bytes(&resp(&["SELECT 0", "MULTI", "DEL out", &zadd, "EXEC"]));
    run_all(&mut writer, "georadius g 1 1 5 km count 1 any store out");
    link.expect_bytes(&resp(&["MULTI", "DEL out", &zadd, "EXEC"]));
}

#[test]
fn a_replica_may_take_longer_than_the_timeout_to_load_its_snapshot() {
    let primary = Server::start(&["--repl-timeout", "1"]);
    let (mut loading, mut silent) = (primary.connect(), primary.connect());
    for link in [&mut loading, &mut silent] {
        link.run("replconf capa eof");
        link.send("psync ? -1");
        assert!(line(link).starts_with("+FULLRESYNC"));
        let header = line(link);
        snapshot_keys(&mut link.stream);
        link.expect_bytes(header.strip_prefix("$EOF:").unwrap().as_bytes());
    }
    silent.send("replconf ack 0");
    silent.drain();
    assert_eq!(primary.connect().statistic("connected_slaves"), 1);
}

#[test]
fn a_replica_that_lacks_more_than_its_limit_gets_a_full_sync() {
    let flags = ["--client-output-buffer-limit", "replica 1mb 0 0", "--repl-backlog-size", "1mb"];
    let ([primary, replica], [mut writer, _]) = pair(&flags, &[]);
    // Short writes of one request are one piece of the backlog, which keeps it whole.
    let script = "for i = 1, 2000 do redis.call('set', 'k', string.rep('x', 1000)) end";
    writer.check(&[(&format!("eval \"{script}\" 0"), "nil")]);
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [2, 0]);
}

#[test]
fn waitaof_ends_when_the_log_is_turned_off() {
    let server = Server::start(&["--appendonly", "yes"]);
    let (mut waiter, mut admin) = (server.connect(), server.connect());
    waiter.send("waitaof 1 1 0");
    eventually(|| admin.statistic("blocked_clients") == 1);
    admin.check(&[("config set appendonly no", "OK")]);
    assert!(waiter.reply().ends_with("appendonly is disabled."));
}

#[test]
fn wait_covers_a_transaction_that_turns_the_log_on() {
    let ([_primary, replica], [mut writer, _]) = pair(&[], &[]);
    replica.while_stopped(|| {
        run_all(&mut writer, "multi ; set k v ; config set appendonly yes ; exec");
        writer.check(&[("wait 1 20", "0")]);
    });
}

#[test]
fn while_paused_it_goes_on_pinging() {
    let server = Server::start(&["--repl-ping-replica-period", "1"]);
    server.connect().check(&[("client pause 900000 write", "OK")]);
    stream_of(&server).expect_bytes(&resp(&["PING"]));
}
