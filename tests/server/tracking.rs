use crate::harness::{Client, Server, check, each_setup, each_setup_with, eventually};

const FLUSHED: &str = r#">["invalidate", nil]"#;

fn tracker(server: &Server, options: &str) -> Client {
    let mut client = server.connect();
    client.run("hello 3");
    client.check(&[(&format!("client tracking on {options}"), "OK")]);
    client
}

/// The pushes that have been sent so far.
fn pushes(client: &mut Client) -> Vec<String> {
    client.send("ping");
    std::iter::repeat_with(|| client.reply()).take_while(|reply| reply != "PONG").collect()
}

/// Each of `messages` is the keys of one, with spaces in between.
#[track_caller]
fn expect(client: &mut Client, messages: &[&str]) {
    let push = |keys: &&str| format!(r#">["invalidate", ["{}"]]"#, keys.replace(' ', r#"", ""#));
    assert_eq!(pushes(client), messages.iter().map(push).collect::<Vec<_>>());
}

#[test]
fn a_reader_hears_once_of_each_key_it_has_read() {
    each_setup(|server| {
        let (mut reader, mut writer) = (tracker(server, ""), server.connect());
        reader.run("mget a b");
        reader.run("set written 1");
        reader.run(r#"eval_ro "return redis.call('get', 'scripted')" 1 declared"#);
        writer.run("mset a 1 written 2 declared 1 scripted 1");
        writer.check(&[("incr a", "2"), ("del b", "0")]);
        expect(&mut reader, &["a", "scripted"]);
        assert_eq!(writer.statistic("tracking_total_keys"), 1);
    });
}

#[test]
fn its_own_write_is_reported_after_the_reply_unless_noloop() {
    each_setup(|server| {
        for (options, heard) in [("", &["k"][..]), ("noloop", &[])] {
            let mut client = tracker(server, options);
            client.check(&[("multi", "OK"), ("exists k", "QUEUED"), ("set k v", "QUEUED")]);
            assert!(client.run("exec").ends_with(", OK]"));
            expect(&mut client, heard);
        }
    });
}

#[test]
fn expiry_and_eviction_are_reported_in_spite_of_noloop() {
    each_setup_with(&["--maxmemory-policy", "allkeys-random"], |server| {
        let mut client = tracker(server, "noloop");
        client.run("hset h f v g w");
        for (key, command) in [("k", "set k v px 1"), ("h", "hpexpire h 1 fields 1 f")] {
            let read = format!("exists {key}");
            ["multi", command, &read, "exec"].iter().for_each(|command| _ = client.run(command));
            assert_eq!(client.reply(), format!(r#">["invalidate", ["{key}"]]"#));
        }
        client.check(&[("hlen h", "1"), ("config set maxmemory 1", "OK")]);
        assert_eq!(client.reply(), r#">["invalidate", ["h"]]"#);
    });
}

#[test]
fn caching_makes_an_exception_of_one_command_or_transaction() {
    each_setup(|server| {
        let mut writer = server.connect();
        for (mode, word, heard) in
            [("optin", "yes", &["b", "d", "e"]), ("optout", "no", &["a", "c", "f"])]
        {
            let (mut client, caching) = (tracker(server, mode), format!("client caching {word}"));
            let single = ["get a", &caching, "get b", "get c"];
            let transaction = [&caching, "multi", "get d", "get e", "exec"];
            for command in [&single[..], &transaction, &[&caching, "nosuch", "get f"]].concat() {
                client.run(command);
            }
            writer.run("mset a 1 b 1 c 1 d 1 e 1 f 1");
            expect(&mut client, heard);
        }
    });
}

#[test]
fn broadcast_gathers_the_changes_under_each_prefix() {
    each_setup(|server| {
        let mut some = tracker(server, "bcast prefix a: prefix bb: noloop");
        let (mut all, mut writer) = (tracker(server, "bcast"), server.connect());
        writer.run("mset a:2 x a:1 x a:2 y b x bb:1 x");
        expect(&mut some, &["a:1 a:2", "bb:1"]);
        expect(&mut all, &["a:1 a:2 b bb:1"]);
        some.run("del a:1");
        expect(&mut some, &[]);
        expect(&mut all, &["a:1"]);
        all.run("reset");
        drop(some);
        eventually(|| writer.statistic("tracking_total_prefixes") == 0);
        assert_eq!(writer.statistic("tracking_clients"), 0);
    });
}

#[test]
fn a_redirect_reaches_a_resp2_subscriber_until_it_leaves() {
    each_setup(|server| {
        let (mut listener, mut writer) = (server.connect(), server.connect());
        let id = listener.run("client id");
        listener.run("subscribe __redis__:invalidate");
        let mut reader = tracker(server, &format!("redirect {id}"));
        reader.check(&[("client getredir", &id), ("mget a b", "[nil, nil]")]);
        writer.run("set a 1");
        assert_eq!(listener.reply(), r#"["message", "__redis__:invalidate", ["a"]]"#);
        drop(listener);
        eventually(|| writer.statistic("connected_clients") == 2);
        writer.run("set b 1");
        assert_eq!(pushes(&mut reader), [format!(r#">["tracking-redir-broken", {id}]"#)]);
        assert!(reader.run("client trackinginfo").contains(r#"~["on", "broken_redirect"]"#));
    });
}

#[test]
fn a_resp2_client_gets_no_push_among_its_replies() {
    check(&[("client tracking on", "OK"), ("get k", "nil"), ("set k v", "OK"), ("ping", "PONG")]);
}

#[test]
fn replacing_a_database_invalidates_everything_once() {
    each_setup_with(&["--enable-debug-command", "yes"], |server| {
        let (mut reader, mut writer) = (tracker(server, ""), server.connect());
        for command in ["flushall", "flushdb", "swapdb 0 1", "debug reload"] {
            reader.run("get k");
            writer.check(&[(command, "OK")]);
            assert_eq!(pushes(&mut reader), [FLUSHED]);
            assert_eq!(writer.statistic("tracking_total_items"), 0);
        }
    });
}

#[test]
fn a_replica_reports_its_primary_s_data_and_writes() {
    let (primary, replica) =
        (Server::start(&["--repl-diskless-sync-delay", "0"]), Server::start(&[]));
    let (mut writer, mut admin) = (primary.connect(), replica.connect());
    let mut reader = tracker(&replica, "noloop");
    admin.check(&[(&format!("replicaof 127.0.0.1 {}", primary.port), "OK")]);
    assert_eq!(reader.reply(), FLUSHED);
    eventually(|| admin.run("info replication").contains("master_link_status:up"));
    reader.check(&[("get k", "nil")]);
    writer.run("set k v");
    assert_eq!(reader.reply(), r#">["invalidate", ["k"]]"#);
}

#[test]
fn a_key_that_leaves_a_full_table_is_invalidated() {
    each_setup_with(&["--tracking-table-max-keys", "100"], |server| {
        let (mut reader, mut admin) = (tracker(server, ""), server.connect());
        reader.run(&(0..300).fold("exists".to_owned(), |command, key| format!("{command} {key}")));
        assert_eq!(pushes(&mut reader).len(), 200);
        admin.run("config set tracking-table-max-keys 1");
        eventually(|| admin.statistic("tracking_total_keys") == 1);
        assert_eq!(pushes(&mut reader).len(), 99);
    });
}

#[test]
fn readers_that_have_left_do_not_pile_up() {
    let server = Server::start(&[]);
    let (mut admin, lasting) = (server.connect(), tracker(&server, ""));
    for _ in 0..50 {
        tracker(&server, "").check(&[("get k", "nil"), ("client tracking off", "OK")]);
    }
    assert_eq!(admin.statistic("tracking_total_items"), 1);
    drop(lasting);
    eventually(|| admin.statistic("tracking_total_keys") == 0);
}

#[test]
fn a_client_s_prefixes_may_not_overlap() {
    let overlap = |first, kind, second| {
        format!(
            "-ERR Prefix '{first}' overlaps with {kind} prefix '{second}'. Prefixes for a single \
             client must not overlap."
        )
    };
    check(&[
        ("client tracking on bcast prefix ab prefix a", &overlap("ab", "another provided", "a")),
        ("client tracking on bcast prefix ab prefix b", "OK"),
        ("client tracking on bcast prefix a", &overlap("a", "an existing", "ab")),
        ("client tracking on bcast prefix c prefix bc", &overlap("bc", "an existing", "b")),
        (
            "client trackinginfo",
            r#"["flags", ["on", "bcast"], "redirect", 0, "prefixes", ["ab", "b"]]"#,
        ),
    ]);
}
