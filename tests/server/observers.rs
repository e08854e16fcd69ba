//! MONITOR and SLOWLOG.

use crate::harness::{Client, Server, each_setup, each_setup_with, eventually};

const LOG_ALL: [&str; 2] = ["--slowlog-log-slower-than", "0"];

/// Requests with a secret, each as it may be shown. No key exists, so MIGRATE connects nowhere.
const SECRETS: [(&str, &str); 6] = [
    ("auth hush", "auth (redacted)"),
    ("auth hush hush hush", "auth (redacted) (redacted) (redacted)"),
    ("hello 2 AUTH hush hush setname a", "hello 2 AUTH (redacted) (redacted) setname a"),
    ("hello 2 auth hush", "hello 2 auth (redacted)"),
    ("migrate 127.0.0.1 0 k 0 1 auth hush copy", "migrate 127.0.0.1 0 k 0 1 auth (redacted) copy"),
    (
        "migrate 127.0.0.1 0 k 0 1 AUTH2 hush hush",
        "migrate 127.0.0.1 0 k 0 1 AUTH2 (redacted) (redacted)",
    ),
];

fn monitor(server: &Server) -> Client {
    let mut client = server.connect();
    client.check(&[("monitor", "OK")]);
    client
}

/// The next line's source and command.
fn next_line(monitor: &mut Client) -> (String, String) {
    let line = monitor.reply();
    let (time, rest) = line.split_once(" [").unwrap();
    assert_eq!(time.split_once('.').unwrap().1.len(), 6);
    let (source, command) = rest.split_once("] ").unwrap();
    (source.to_owned(), command.to_owned())
}

/// The words of the slow log's newest entry.
fn newest(client: &mut Client) -> String {
    let entry = client.run("slowlog get 1");
    let words = entry.split_once(r#"[""#).unwrap().1.rsplit_once(r#""], "#).unwrap().0;
    words.replace(r#"", ""#, " ")
}

#[test]
fn a_monitor_sees_commands_in_the_order_they_ran() {
    each_setup(|server| {
        let (mut monitor, mut client) = (monitor(server), server.connect());
        let script = r#"eval "redis.call('del','k')" 0"#;
        let binary = r#"set k "\r\n\a\xff\"'""#;
        for command in ["select 3", "config get hz", "nosuch", "multi", binary, "exec", script] {
            client.run(command);
        }
        let address = client.stream.get_ref().local_addr().unwrap().as_socket().unwrap();
        let source = format!("3 {address}");
        for (source, command) in [
            (&*source, r#""select" "3""#),
            (&source, r#""multi""#),
            (&source, r#""set" "k" "\r\n\a\xff\"'""#),
            (&source, r#""exec""#),
            (&source, r#""eval" "redis.call('del','k')" "0""#),
            ("3 lua", r#""del" "k""#),
        ] {
            assert_eq!(next_line(&mut monitor), (source.to_owned(), command.to_owned()));
        }
        monitor.check(&[("get k", "-ERR Replica can't interact with the keyspace")]);
        monitor.check(&[("reset", "RESET"), ("get k", "nil"), ("ping", "PONG")]);
    });
}

#[test]
fn a_blocked_command_is_shown_once_and_logged_once() {
    each_setup_with(&LOG_ALL, |server| {
        let (mut monitor, mut waiter, mut client) =
            (monitor(server), server.connect(), server.connect());
        waiter.send("blpop q 0");
        assert_eq!(next_line(&mut monitor).1, r#""blpop" "q" "0""#);
        client.check(&[("rpush q a", "1"), ("ping", "PONG")]);
        assert_eq!(next_line(&mut monitor).1, r#""rpush" "q" "a""#);
        assert_eq!(next_line(&mut monitor).1, r#""ping""#);
        assert_eq!(client.run("slowlog get").matches("blpop").count(), 1);
        drop(monitor);
        eventually(|| !client.run("client list").contains("flags=O"));
    });
}

#[test]
fn secrets_are_shown_nowhere() {
    let server = Server::start(&LOG_ALL);
    let (mut monitor, mut client) = (monitor(&server), server.connect());
    for (command, shown) in SECRETS {
        client.run(command);
        assert_eq!(next_line(&mut monitor).1.replace('"', ""), shown);
        assert_eq!(newest(&mut client), shown);
    }
    for (command, shown) in [
        ("acl setuser ann >hush", "acl setuser (redacted) (redacted)"),
        ("config set hz 10 RequirePass hush", "config set hz 10 RequirePass (redacted)"),
        ("config set tls-key-file-pass hush", "config set tls-key-file-pass (redacted)"),
        ("config set masterauth hush", "config set masterauth (redacted)"),
        ("config set requirpass hush", "config set requirpass (redacted)"),
        ("config set hz requirepass hush", "config set hz (redacted) (redacted)"),
    ] {
        client.run(command);
        assert_eq!(newest(&mut client), shown);
    }
    client.run("ping");
    assert_eq!(next_line(&mut monitor).1, r#""ping""#);
}

#[test]
fn the_slow_log_is_bounded_in_every_way() {
    let server = Server::start(&LOG_ALL);
    let mut client = server.connect();
    client.run(&format!("echo {}", "x".repeat(130)));
    assert_eq!(newest(&mut client), format!("echo {}... (2 more bytes)", "x".repeat(128)));
    client.run(&format!("del{}", " k".repeat(32)));
    assert_eq!(newest(&mut client), format!("del{} ... (2 more arguments)", " k".repeat(30)));
    client.check(&[("config set slowlog-max-len 2", "OK"), ("slowlog len", "2")]);
    client.check(&[("config set slowlog-log-slower-than -1", "OK"), ("slowlog reset", "OK")]);
    client.check(&[("slowlog len", "0")]);
}

#[test]
fn a_slow_command_is_logged_with_its_time_and_client() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let mut client = server.connect();
    client.run("client setname sleeper");
    client.run("debug sleep 0.05");
    let entry = client.run("slowlog get 1");
    assert!(entry.ends_with(r#""sleeper"]]"#), "{entry}");
    assert!(entry.contains(r#"["debug", "sleep", "0.05"], "127.0.0.1:"#), "{entry}");
    assert!(entry.split(", ").nth(2).unwrap().parse::<u64>().unwrap() > 45_000, "{entry}");
}
