//! MULTI, EXEC, DISCARD and WATCH.

use std::thread;
use std::time::Duration;

use crate::harness::{Client, check, each_setup, each_setup_with, eventually};

const ABORTED: &str = "-EXECABORT Transaction discarded because of previous errors.";

/// Runs a transaction, and returns whether the client's watches let it through.
fn commits(client: &mut Client) -> bool {
    client.check(&[("multi", "OK"), ("ping", "QUEUED")]);
    let reply = client.run("exec");
    assert!(reply == "[PONG]" || reply == "nil", "{reply}");
    reply != "nil"
}

#[test]
fn a_queueing_error_discards_everything() {
    each_setup(|server| {
        let mut client = server.connect();
        for bad in ["nosuchcommand", "get", "config nosuchsubcommand"] {
            client.check(&[("multi", "OK"), ("set a 1", "QUEUED")]);
            assert!(client.run(bad).starts_with("-ERR"));
            client.check(&[("set b 1", "QUEUED"), ("exec", ABORTED), ("exists a b", "0")]);
        }
        assert!(commits(&mut client));
    });
}

#[test]
fn a_run_time_error_rolls_nothing_back() {
    check(&[
        ("multi", "OK"),
        ("set a text", "QUEUED"),
        ("incr a", "QUEUED"),
        ("incr b", "QUEUED"),
        ("exec", "[OK, -ERR value is not an integer or out of range, 1]"),
        ("mget a b", r#"["text", "1"]"#),
    ]);
}

#[test]
fn discard_drops_the_queue() {
    check(&[
        ("exec", "-ERR EXEC without MULTI"),
        ("discard", "-ERR DISCARD without MULTI"),
        ("multi", "OK"),
        ("set a 1", "QUEUED"),
        ("discard", "OK"),
        ("multi", "OK"),
        ("exec", "[]"),
        ("get a", "nil"),
    ]);
}

#[test]
fn no_other_client_sees_a_transaction_half_done() {
    each_setup(|server| {
        let (mut writer, mut reader) = (server.connect(), server.connect());
        // Each is longer than a batch, and than a connection's turn.
        let transaction = format!("multi\r\n{}exec\r\n", "incr n\r\n".repeat(2000));
        writer.write(transaction.repeat(5).as_bytes());
        eventually(|| {
            let seen: usize = reader.run("incrby n 0").parse().unwrap();
            assert_eq!(seen % 2000, 0);
            seen == 10_000
        });
    });
}

#[test]
fn a_change_breaks_a_watch_and_a_write_that_changes_nothing_does_not() {
    let breaking = [
        "set k 1",
        "incr k",
        "del k",
        "expire k 100",
        "rename k other",
        "move k 1",
        "set absent 1",
        "flushdb",
        "flushall",
        "swapdb 0 1",
    ];
    let harmless = [
        "get k",
        "set k 2 nx",
        "set absent 2 xx",
        "del absent",
        "persist k",
        "expire k 100 xx",
        "incrby k nonsense",
        "set other 1",
        "copy k k db 1",
        "swapdb 1 2",
    ];
    each_setup(|server| {
        let (mut watcher, mut writer) = (server.connect(), server.connect());
        for command in breaking.iter().chain(&harmless) {
            watcher.check(&[("flushall", "OK"), ("set k 1", "OK"), ("watch k absent", "OK")]);
            writer.run(command);
            assert_eq!(commits(&mut watcher), harmless.contains(command), "after {command}");
        }
    });
}

#[test]
fn expiry_breaks_a_watch_whether_or_not_the_key_has_been_removed() {
    each_setup_with(&["--enable-debug-command", "local"], |server| {
        let (mut watcher, mut other) = (server.connect(), server.connect());
        let watch_until_expiry = |watcher: &mut Client| {
            // On a busy machine the key can expire before it is watched.
            eventually(|| {
                watcher.check(&[("unwatch", "OK"), ("set k v px 50", "OK"), ("watch k", "OK")]);
                watcher.run("exists k") == "1"
            });
            thread::sleep(Duration::from_millis(60));
        };
        watch_until_expiry(&mut watcher);
        eventually(|| other.run("dbsize") == "0");
        assert!(!commits(&mut watcher));

        other.check(&[("debug set-active-expire 0", "OK")]);
        watch_until_expiry(&mut watcher);
        other.check(&[("dbsize", "1")]);
        assert!(!commits(&mut watcher));

        // A key that had expired before it was watched has not changed since.
        watcher.check(&[("watch k", "OK"), ("get k", "nil")]);
        assert!(commits(&mut watcher));
    });
}

#[test]
fn exec_discard_unwatch_and_reset_end_all_watches() {
    let endings: [&[&str]; 4] =
        [&["multi", "exec"], &["multi", "discard"], &["unwatch"], &["reset"]];
    each_setup(|server| {
        let mut client = server.connect();
        for ending in endings {
            client.check(&[("watch k", "OK"), ("set k 1", "OK")]);
            ending.iter().for_each(|command| _ = client.run(command));
            client.check(&[("set k 2", "OK")]);
            assert!(commits(&mut client), "after {ending:?}");
        }
    });
}

#[test]
fn check_and_set_from_several_clients_loses_no_update() {
    each_setup(|server| {
        let increment = |client: &mut Client| {
            client.check(&[("watch n", "OK")]);
            let seen: usize = client.run("get n").trim_matches('"').parse().unwrap_or(0);
            client.check(&[("multi", "OK"), (&format!("set n {}", seen + 1), "QUEUED")]);
            client.run("exec") == "[OK]"
        };
        thread::scope(|scope| {
            for mut client in [(); 3].map(|()| server.connect()) {
                scope.spawn(move || (0..20).for_each(|_| eventually(|| increment(&mut client))));
            }
        });
        server.connect().check(&[("get n", r#""60""#)]);
    });
}
