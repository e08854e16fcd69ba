//! A replay, a rewritten log and a snapshot each give exactly the data that was there.

use std::path::Path;

use ringkv::engine::{Registry, flags};

use super::{LOGGED, rewrite};
use crate::harness::{
    Data, Server, WRITES, assert_holds, commands, eventually, files_under, noise, resp, run_all,
    state,
};

#[test]
fn writes_txt_has_every_command_that_writes() {
    let used: Vec<_> = commands(WRITES).map(|command| command.to_lowercase() + " ").collect();
    let registry = Registry::new(ringkv::commands::FAMILIES);
    let writes = registry.all().iter().filter(|command| command.spec.has(flags::WRITE));
    let mut missing: Vec<_> =
        writes.map(|command| command.full_name.replace('|', " ") + " ").collect();
    missing.retain(|name| !used.iter().any(|command| command.starts_with(name)));
    assert_eq!(missing, [""; 0]);
}

#[test]
fn every_write_comes_back_exactly() {
    let data = Data::new();
    let server = data.start(LOGGED);
    let mut client = server.connect();
    let second = Server::start(&[]);
    run_all(&mut client, &WRITES.replace("PORT", &second.port.to_string()));
    client.store(b"long", &noise(300_000));
    let expected = state(&server);
    drop(server);

    let server = data.start(&[LOGGED, &["--enable-debug-command", "yes"]].concat());
    assert_holds(&server, &expected);
    server.connect().check(&[("debug reload", "OK")]);
    assert_holds(&server, &expected);
    rewrite(&mut server.connect());
    drop(server);
    assert_holds(&data.start(LOGGED), &expected);
    assert_holds(&data.start(&[]), &expected);
}

#[test]
fn a_replay_sees_keys_and_fields_as_they_were_at_the_time() {
    let data = Data::new();
    let server = data.start(&[LOGGED, &["--enable-debug-command", "yes"]].concat());
    let mut client = server.connect();
    let script = "debug set-active-expire 0
        multi ; set kept 1 px 20 ; incr kept ; persist kept ; set gone 1 px 20 ; incr gone ; exec
        set anew 1 px 20 ; hset fields old 1 other 1 ; hpexpire fields 20 fields 1 old
        debug sleep 0.03 ; incr anew ; hincrby fields old 1";
    run_all(&mut client, script);
    drop(server);
    let script = [
        ("mget kept gone anew", "[\"2\", nil, \"1\"]"),
        ("hget fields old", "\"1\""),
        ("ttl anew", "-1"),
    ];
    data.check(LOGGED, &script);
}

#[test]
fn a_key_that_is_due_in_the_base_can_be_saved_by_an_increment() {
    let data = Data::new();
    let server = data.start(&[LOGGED, &["--enable-debug-command", "yes"]].concat());
    run_all(&mut server.connect(), "debug set-active-expire 0 ; set k v px 1 ; debug sleep 0.01");
    rewrite(&mut server.connect());
    drop(server);
    // As if the base had been written, and this had run, just before the deadline.
    data.write("appendonlydir/appendonly.aof.2.incr.aof", &resp(&["PERSIST k"]));
    data.check(LOGGED, &[("get k", "\"v\"")]);
}

#[test]
fn evicted_keys_stay_evicted() {
    let data = Data::new();
    let server = data.start(&[LOGGED, &["--maxmemory-policy", "allkeys-random"]].concat());
    let mut client = server.connect();
    (0..100).for_each(|key| client.store(format!("{key}").as_bytes(), &noise(50_000)));
    let limit = client.statistic("used_memory") - 2_500_000;
    assert_eq!(client.run(&format!("config set maxmemory {limit}")), "OK");
    eventually(|| client.statistic("evicted_keys") > 0);
    client.check(&[("config set maxmemory 0", "OK"), ("set fence 1", "OK")]);
    let expected = client.run("dbsize");
    drop(server);
    data.check(LOGGED, &[("dbsize", &expected)]);
}

/// tests/fixtures/data/README.md says how these were made.
#[test]
fn the_files_of_every_earlier_version_open() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/data");
    let entries = fixtures.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let versions: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!versions.is_empty());
    for version in versions {
        let data = Data::new();
        files_under(&version).iter().for_each(|(name, bytes)| data.write(name, bytes));
        let fresh = data.start(&["--dbfilename", "none"]);
        for name in ["base.txt", "increment.txt"] {
            run_all(&mut fresh.connect(), &String::from_utf8(data.read(name)).unwrap());
        }
        let expected = state(&fresh);
        assert_holds(&data.start(&[]), &expected);
        assert_holds(&data.start(LOGGED), &expected);
    }
}

#[test]
fn a_log_replays_whatever_its_commands_are_renamed_to() {
    let data = Data::new();
    let renames = ["--rename-command", "incr", "up", "--rename-command", "del", ""];
    let flags = [LOGGED, &renames].concat();
    data.check(&flags, &[("up n", "1"), ("set k v", "OK"), ("pexpireat k 1", "1")]);
    data.check(&flags, &[("keys *", "[\"n\"]"), ("up n", "2")]);
    data.check(LOGGED, &[("get n", "\"2\"")]);
}
