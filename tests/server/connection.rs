//! Greeting, authentication and CLIENT.

use std::io::Read;

use crate::harness::{Client, check, each_setup, each_setup_with, eventually};

const NO_AUTH: &str = "-NOAUTH Authentication required.";
const WRONG_PASSWORD: &str = "-WRONGPASS invalid username-password pair or user is disabled.";

/// All that the server sends before it closes the connection.
fn last_words(client: &mut Client) -> String {
    let mut rest = String::new();
    client.stream.read_to_string(&mut rest).unwrap();
    rest
}

fn own_field(client: &mut Client, name: &str) -> String {
    let line = client.run("CLIENT INFO");
    let mut fields = line.split(' ').filter_map(|field| field.split_once('='));
    fields.find(|(field, _)| *field == name).unwrap().1.to_owned()
}

#[test]
fn a_resp2_subscriber_gets_its_pong_as_a_message() {
    check(&[
        ("PING", "PONG"),
        ("PING hi", r#""hi""#),
        ("SUBSCRIBE news", r#"["subscribe", "news", 1]"#),
        ("PING", r#"["pong", ""]"#),
        ("PING hi", r#"["pong", "hi"]"#),
    ]);
}

#[test]
fn only_the_exact_password_authenticates() {
    each_setup_with(&["--requirepass", "secret"], |server| {
        server.connect().check(&[
            ("AUTH secre", WRONG_PASSWORD),
            ("AUTH secrets", WRONG_PASSWORD),
            ("AUTH secreT", WRONG_PASSWORD),
            ("AUTH ''", WRONG_PASSWORD),
            ("AUTH other secret", WRONG_PASSWORD),
            ("PING", NO_AUTH),
            ("AUTH secret", "OK"),
            ("AUTH wrong", WRONG_PASSWORD),
            ("PING", "PONG"),
            ("RESET", "RESET"),
            ("PING", NO_AUTH),
        ]);
    });
}

#[test]
fn hello_does_all_that_it_is_asked_or_nothing() {
    each_setup_with(&["--requirepass", "secret"], |server| {
        let mut client = server.connect();
        assert!(client.run("HELLO 3").starts_with("-NOAUTH HELLO"));
        assert!(client.run("HELLO 3 AUTH default secret SETNAME 'a b'").starts_with("-ERR Client"));
        client.check(&[("HELLO 3 SETNAME a AUTH default no", WRONG_PASSWORD), ("PING", NO_AUTH)]);
        let greeting = client.run("HELLO 3 AUTH default secret SETNAME b");
        assert!(greeting.starts_with(r#"{"server": "redis", "version": "7.4.0", "proto": 3"#));
        client.check(&[("CLIENT GETNAME", r#""b""#)]);
    });
}

#[test]
fn reset_leaves_every_mode() {
    each_setup(|server| {
        let mut client = server.connect();
        for command in ["HELLO 3 SETNAME a", "SELECT 1", "WATCH k", "SUBSCRIBE news", "MULTI"] {
            client.run(command);
        }
        client.check(&[("RESET", "RESET"), ("PUBLISH news hi", "0")]);
        let state = ["name", "db", "watch", "multi", "resp", "flags"];
        assert_eq!(state.map(|name| own_field(&mut client, name)), ["", "0", "0", "-1", "2", "N"]);
    });
}

#[test]
fn nothing_runs_after_quit() {
    each_setup(|server| {
        let mut client = server.connect();
        client.write(b"QUIT\r\nSET k v\r\n");
        assert_eq!(last_words(&mut client), "+OK\r\n");
        server.connect().check(&[("GET k", "nil")]);
    });
}

#[test]
fn replies_can_be_skipped_or_turned_off() {
    each_setup(|server| {
        let mut client = server.connect();
        client.write(b"CLIENT REPLY SKIP\nECHO a\nECHO b\nCLIENT REPLY OFF\nCLIENT REPLY SKIP\n");
        client.write(b"ECHO c\nECHO d\nCLIENT REPLY ON\nQUIT\n");
        assert_eq!(last_words(&mut client), "$1\r\nb\r\n+OK\r\n+OK\r\n");
    });
}

#[test]
fn kill_closes_what_matches_every_filter() {
    each_setup(|server| {
        let [mut admin, mut subscriber, mut plain] = [(); 3].map(|()| server.connect());
        subscriber.run("SUBSCRIBE news");
        let (id, address) = (plain.run("CLIENT ID"), own_field(&mut plain, "addr"));
        assert_eq!(admin.run("CLIENT LIST").matches("laddr=").count(), 3);
        assert_eq!(admin.run("CLIENT LIST TYPE pubsub").matches("laddr=").count(), 1);
        admin.check(&[
            (&format!("CLIENT KILL ID {id} TYPE pubsub"), "0"),
            ("CLIENT KILL MAXAGE 1000", "0"),
            ("CLIENT KILL TYPE pubsub", "1"),
            (&format!("CLIENT KILL {address}"), "OK"),
            (&format!("CLIENT KILL {address}"), "-ERR No such client"),
            ("CLIENT KILL USER default", "0"),
            ("CLIENT KILL USER default SKIPME no", "1"),
        ]);
        for mut client in [admin, subscriber, plain] {
            assert_eq!(last_words(&mut client), "");
        }
    });
}

#[test]
fn unblock_ends_a_wait_with_nil_or_an_error() {
    each_setup(|server| {
        let (mut admin, mut waiter) = (server.connect(), server.connect());
        let id = waiter.run("CLIENT ID");
        let error = "-UNBLOCKED client unblocked via CLIENT UNBLOCK";
        for (reason, reply) in [("TIMEOUT", "nil"), ("ERROR", error)] {
            waiter.send("BLPOP queue 0");
            eventually(|| admin.run(&format!("CLIENT UNBLOCK {id} {reason}")) == "1");
            assert_eq!(waiter.reply(), reply);
        }
        admin.check(&[(&format!("CLIENT UNBLOCK {id}"), "0")]);
    });
}

#[test]
fn an_http_request_is_cut_off_before_its_body() {
    each_setup_with(&["--requirepass", "secret"], |server| {
        for prelude in [&[][..], &["AUTH secret"], &["AUTH secret", "MULTI"]] {
            for line in ["POST / HTTP/1.1", "host: localhost"] {
                let mut client = server.connect();
                prelude.iter().for_each(|command| client.check(&[(command, "OK")]));
                client.write(format!("{line}\r\n\r\nAUTH secret\r\nSET k v\r\n").as_bytes());
                assert_eq!(last_words(&mut client), "");
            }
        }
        server.connect().check(&[("AUTH secret", "OK"), ("GET k", "nil")]);
        assert_eq!(server.log().matches("SECURITY ATTACK").count(), 1);
    });
}

#[test]
fn a_star_does_not_match_the_empty_channel() {
    each_setup(|server| {
        let mut subscriber = server.connect();
        subscriber.run("PSUBSCRIBE *");
        subscriber.run("SUBSCRIBE ''");
        server.connect().check(&[
            ("PUBLISH '' hi", "1"),
            ("PUBSUB CHANNELS *", "[]"),
            ("PUBSUB CHANNELS", r#"[""]"#),
        ]);
    });
}
