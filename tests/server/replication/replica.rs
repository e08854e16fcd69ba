//! How a replica treats its clients and its primary.

use std::io::BufRead;
use std::net::{Ipv4Addr, TcpListener};

use ringkv::link::Requests;

use super::{assert_same, catch_up, follow, pair, syncs};
use crate::harness::{Authority, Client, Server, eventually, free_port, resp, run_all};

const READ_ONLY: &str = "-READONLY You can't write against a read only replica.";

#[test]
fn it_refuses_writes_unless_told_otherwise() {
    let ([primary, replica], [mut writer, mut reader]) = pair(&[], &[]);
    reader
        .check(&[("set k v", READ_ONLY), ("eval \"return redis.pcall('del', 'k')\" 0", READ_ONLY)]);
    assert!(
        reader
            .run("role")
            .starts_with(&format!("[\"slave\", \"127.0.0.1\", {}, \"connected\"", primary.port))
    );
    run_all(&mut reader, "config set replica-read-only no ; set list mine");
    run_all(&mut writer, "rpush list a ; set k v");
    catch_up(&primary, &replica);
    reader.check(&[("mget list k", "[\"mine\", \"v\"]")]);
}

#[test]
fn it_tells_its_role_and_is_not_counted_as_a_client() {
    let (_servers, [mut writer, mut reader]) = pair(&[], &[]);
    assert!(writer.run("hello").contains(r#""role", "master""#));
    assert!(reader.run("hello").contains(r#""role", "replica""#));
    eventually(|| writer.statistic("connected_clients") == 1);
}

#[test]
fn it_gets_a_renamed_xsetid_under_the_usual_name() {
    let ([primary, replica], [mut writer, _]) = pair(&["--rename-command", "xsetid", "own"], &[]);
    run_all(&mut writer, "xadd log 1-1 name value ; own log 5-5 entriesadded 3");
    assert_same(&primary, &replica);
    assert_eq!(syncs(&primary), [1, 0]);
}

#[test]
fn it_hides_what_is_due_and_leaves_its_removal_to_the_primary() {
    let (_servers, [mut writer, mut reader]) = pair(&["--enable-debug-command", "yes"], &[]);
    let script =
        "debug set-active-expire 0 ; set k v px 20 ; hset h a 1 b 2 ; hpexpire h 20 fields 1 a";
    run_all(&mut writer, &format!("{script} ; wait 1 0 ; debug sleep 0.2"));
    reader.check(&[("get k", "nil"), ("hkeys h", "[\"b\"]"), ("dbsize", "2")]);
    run_all(&mut writer, "get k ; set fence 1 ; wait 1 0");
    reader.check(&[("dbsize", "2"), ("exists h fence", "2")]);
    assert_eq!(reader.statistic("expired_keys"), 0);
}

#[test]
fn its_subscribers_and_blocked_readers_hear_of_the_primary() {
    let ([_primary, replica], [mut writer, mut subscriber]) = pair(&[], &[]);
    subscriber.run("subscribe news");
    let mut reader = replica.connect();
    reader.send("xread block 0 streams s 0");
    run_all(&mut writer, "publish news hello ; xadd s 1-1 f v");
    assert_eq!(subscriber.reply(), "[\"message\", \"news\", \"hello\"]");
    assert!(reader.reply().contains("1-1"));
}

#[test]
fn without_a_link_it_can_refuse_reads() {
    let replica = Server::start(&["--replicaof", "127.0.0.1", &free_port().to_string()]);
    let mut client = replica.connect();
    assert!(client.run("sync").starts_with("-NOMASTERLINK"));
    client.check(&[("get k", "nil"), ("config set replica-serve-stale-data no", "OK")]);
    assert!(client.run("get k").starts_with("-MASTERDOWN"));
    client.check(&[("replicaof no one", "OK"), ("set k v", "OK")]);
}

#[test]
fn becoming_one_ends_blocked_pops() {
    let (primary, server) = (Server::start(&[]), Server::start(&[]));
    let mut popper = server.connect();
    popper.send("blpop list 0");
    eventually(|| server.connect().statistic("blocked_clients") == 1);
    follow(&server, primary.port);
    assert!(popper.reply().starts_with("-UNBLOCKED"));
}

#[test]
fn it_logs_in_over_tls_and_never_shows_the_password() {
    let authority = Authority::new();
    let start = || {
        Server::start_with(|command| authority.equip(command.args(["--tls-replication", "yes"])))
    };
    let (primary, replica) = (start(), start());
    let (mut writer, mut reader) = (primary.connect(), replica.connect());
    run_all(&mut writer, "acl setuser copier on >right +psync +replconf ; set k v");
    run_all(&mut reader, "config set masteruser copier masterauth hunter2");
    follow(&replica, primary.tls_port());
    eventually(|| reader.info("master_link_error").contains("WRONGPASS"));
    run_all(&mut reader, "config set masterauth right");
    assert_same(&primary, &replica);
    assert!(writer.run("role").contains(&format!("\"{}\"", replica.tls_port())));
    assert!(!replica.log().contains("hunter2"));
}

#[test]
fn killing_the_link_makes_it_resume() {
    let ([primary, replica], [_, mut reader]) = pair(&[], &[]);
    assert!(reader.run("client list type master").contains("flags=M"));
    reader.check(&[("client kill type normal", "0"), ("client kill type master", "1")]);
    catch_up(&primary, &replica);
    assert_eq!(syncs(&primary), [1, 1]);
}

/// Plays a primary that sends an empty snapshot by length, and then `stream`.
fn play_primary(replica: &Server, stream: &[&str]) -> Client {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    follow(replica, listener.local_addr().unwrap().port());
    let mut link = Client::new(listener.accept().unwrap().0.into());
    while !link.reply().starts_with("[\"PSYNC\"") {
        link.write(b"+OK\r\n");
    }
    let snapshot = b"$18\r\nREDIS0011\xff\0\0\0\0\0\0\0\0";
    let greeting = format!("\n+FULLRESYNC {} 100\r\n\n", "a".repeat(40));
    link.write(&[greeting.as_bytes(), snapshot, &resp(stream)].concat());
    link
}

#[test]
fn it_stops_at_a_command_that_it_lacks_and_says_why() {
    let replica = Server::start(&[]);
    let stream = ["SET a 1", "MULTI", "SET b 2", "ARSET c secret", "EXEC", "SET d 4"];
    let (mut link, mut client) = (play_primary(&replica, &stream), replica.connect());
    link.drain();
    assert!(client.info("master_link_error").contains("ARSET"));
    assert!(replica.log().contains("ARSET") && !replica.log().contains("secret"));
    assert_eq!(client.info("master_link_status"), "down");
    client.check(&[("keys *", "[\"a\"]")]);
}

#[test]
fn it_gives_up_on_a_silent_primary() {
    let replica = Server::start(&["--repl-timeout", "1"]);
    let mut link = play_primary(&replica, &["PING", "REPLCONF GETACK *"]);
    let acknowledgements: Vec<_> = (&mut link.stream).lines().map_while(Result::ok).collect();
    assert!(acknowledgements.contains(&(100 + 14 + 37).to_string()));
    eventually(|| replica.log().contains("silent for longer than repl-timeout"));
}

#[test]
fn even_a_writable_one_stops_at_an_option_that_it_lacks_and_shows_no_data() {
    let replica = Server::start(&["--replica-read-only", "no"]);
    let stream = ["SET a secret", "MULTI", "GETSET a 1", "SET b 2 NOVEL", "EXEC", "SET d 4"];
    play_primary(&replica, &stream).drain();
    let mut client = replica.connect();
    assert!(client.info("master_link_error").contains("syntax error"));
    assert!(!replica.log().contains("secret"));
    client.check(&[("exists d", "0")]);
}

#[test]
fn while_paused_it_goes_on_acknowledging() {
    let more_than_it_queues = vec!["PING"; 40 * Requests::MAX_REQUESTS];
    for stream in [&["SET a 1", "REPLCONF GETACK *"][..], &more_than_it_queues] {
        let replica = Server::start(&[]);
        let mut client = replica.connect();
        client.check(&[("client pause 900000 write", "OK")]);
        let mut link = play_primary(&replica, stream);
        let at = |offset| format!(r#"["REPLCONF", "ACK", "{offset}", "FACK", "0"]"#);
        // The first five come in haste, perhaps before the stream does.
        for _ in 0..6 {
            assert_eq!(link.reply(), at(100));
        }
        client.check(&[("client unpause", "OK")]);
        eventually(|| link.reply() == at(100 + resp(stream).len()));
    }
}
