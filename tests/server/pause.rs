use std::time::{Duration, Instant};

use crate::harness::{Client, Server, check, each_setup, each_setup_with, eventually};

/// A new client whose `command` is held.
fn held(server: &Server, observer: &mut Client, command: &str) -> Client {
    let (mut client, before) = (server.connect(), observer.statistic("blocked_clients"));
    client.send(command);
    eventually(|| observer.statistic("blocked_clients") == before + 1);
    client
}

/// Runs `commands` and pauses writes, with no moment in between.
fn pause_after(client: &mut Client, commands: &[&str]) {
    client.run("multi");
    commands.iter().for_each(|command| client.check(&[(command, "QUEUED")]));
    client.run("client pause 600000 write");
    assert!(client.run("exec").ends_with("OK]"));
}

#[test]
fn writes_wait_in_order_while_reads_go_on() {
    each_setup(|server| {
        let mut admin = server.connect();
        admin.check(&[("client pause 600000 write", "OK"), ("client pause 1 write", "OK")]);
        let mut writers: Vec<_> = (0..4).map(|_| held(server, &mut admin, "incr n")).collect();
        let mut publisher = held(server, &mut admin, "publish news x");
        admin.check(&[("get n", "nil"), ("multi", "OK"), ("get n", "QUEUED"), ("exec", "[nil]")]);
        admin.check(&[("client unpause", "OK")]);
        for (turn, writer) in writers.iter_mut().enumerate() {
            assert_eq!(writer.reply(), (turn + 1).to_string());
        }
        assert_eq!(publisher.reply(), "0");
        assert_eq!(admin.statistic("blocked_clients"), 0);
    });
}

#[test]
fn a_transaction_that_would_write_waits_at_exec() {
    each_setup(|server| {
        let (mut admin, mut writer) = (server.connect(), server.connect());
        writer.check(&[("multi", "OK"), ("set k v", "QUEUED")]);
        admin.run("client pause 600000 write");
        writer.send("exec");
        eventually(|| admin.statistic("blocked_clients") == 1);
        admin.check(&[("get k", "nil"), ("client unpause", "OK")]);
        assert_eq!(writer.reply(), "[OK]");
    });
}

#[test]
fn a_script_waits_unless_it_declares_that_it_does_not_write() {
    each_setup(|server| {
        let mut admin = server.connect();
        let reading = r##"eval "#!lua flags=no-writes\nreturn 1" 0"##;
        admin.run("client pause 600000 write");
        let mut writer = held(server, &mut admin, "eval 'return 2' 0");
        admin.check(&[(reading, "1"), ("multi", "OK"), (reading, "QUEUED"), ("exec", "[1]")]);
        admin.run("client unpause");
        assert_eq!(writer.reply(), "2");
    });
}

#[test]
fn a_pause_of_everything_ends_by_itself() {
    each_setup(|server| {
        let (mut client, start) = (server.connect(), Instant::now());
        client.check(&[("client pause 100", "OK"), ("ping", "PONG")]);
        assert!(start.elapsed() >= Duration::from_millis(100));
    });
}

#[test]
fn a_held_client_that_leaves_writes_nothing() {
    each_setup(|server| {
        let mut admin = server.connect();
        admin.run("client pause 600000 write");
        drop(held(server, &mut admin, "set k v"));
        eventually(|| admin.statistic("connected_clients") == 1);
        assert_eq!(admin.statistic("blocked_clients"), 0);
        admin.check(&[("client unpause", "OK"), ("get k", "nil")]);
    });
}

#[test]
fn what_is_due_is_hidden_but_stays() {
    // With the second limit the hashes are tables.
    for limit in ["128", "1"] {
        each_setup_with(&["--hash-max-listpack-entries", limit], |server| {
            let mut client = server.connect();
            client.check(&[("hset some a 1 b 2", "2"), ("hset all a 1 b 2", "2")]);
            let expiring =
                ["set k v px 1", "hpexpire some 1 fields 1 a", "hpexpire all 1 fields 2 a b"];
            pause_after(
                &mut client,
                &[&expiring[..], &["select 1", "set k v px 1", "select 0"]].concat(),
            );
            eventually(|| client.run("get k") == "nil");
            client.check(&[
                ("exists k", "0"),
                ("hget some a", "nil"),
                ("hmget some a b", r#"[nil, "2"]"#),
                ("httl some fields 2 a b", "[-2, -1]"),
                ("hgetall some", r#"["b", "2"]"#),
                ("hrandfield some -2", r#"["b", "b"]"#),
                ("hlen all", "0"),
                ("hrandfield all", "nil"),
                ("dbsize", "3"),
                ("select 1", "OK"),
                ("scan 0", r#"["0", []]"#),
                ("randomkey", "nil"),
                ("dbsize", "1"),
            ]);
            assert_eq!(client.statistic("expired_keys") + client.statistic("expired_subkeys"), 0);
            client.run("client unpause");
            eventually(|| client.statistic("expired_keys") == 2);
            eventually(|| client.statistic("expired_subkeys") == 3);
        });
    }
}

#[test]
fn nothing_is_evicted_during_a_pause() {
    each_setup_with(&["--maxmemory-policy", "allkeys-random"], |server| {
        let mut admin = server.connect();
        pause_after(&mut admin, &["set k v"]);
        admin.check(&[("config set maxmemory 1", "OK")]);
        let _writer = held(server, &mut admin, "set other v");
        admin.check(&[("dbsize", "1"), ("client unpause", "OK")]);
        eventually(|| admin.run("exists k") == "0");
    });
}

#[test]
fn bad_arguments_start_no_pause() {
    check(&[
        ("client pause -1", "-ERR timeout is negative"),
        ("client pause soon", "-ERR timeout is not an integer or out of range"),
        ("client pause 9223372036854775807", "-ERR timeout is out of range"),
        ("client pause 600000 read", "-ERR CLIENT PAUSE mode must be WRITE or ALL"),
        ("set k v", "OK"),
    ]);
}
