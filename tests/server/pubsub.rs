//! Publish and subscribe. Connections take network cores in turn, so two that are made one after
//! the other are on different cores.

use std::thread;

use crate::harness::{Client, Server, bulk, each_setup, each_setup_with, eventually, noise};

const MB: usize = 1 << 20;

fn subscriber(server: &Server) -> Client {
    let mut client = server.connect();
    client.check(&[("subscribe news", r#"["subscribe", "news", 1]"#)]);
    client
}

fn publish(client: &mut Client, message: &[u8]) -> usize {
    client.write(&Client::encode(&[b"publish", &b"news"[..], message]));
    client.reply().parse().unwrap()
}

fn expect_message(client: &mut Client, message: &[u8]) {
    client.expect_bytes(&[b"*3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n", &bulk(message)[..]].concat());
}

#[test]
fn channels_patterns_and_shard_channels_each_deliver_in_their_own_form() {
    each_setup(|server| {
        let (mut listener, mut publisher) = (subscriber(server), server.connect());
        listener.check(&[
            ("psubscribe n*", r#"["psubscribe", "n*", 2]"#),
            ("ssubscribe news", r#"["ssubscribe", "news", 1]"#),
        ]);
        publisher.check(&[
            ("publish news a", "2"),
            ("spublish news b", "1"),
            ("publish other c", "0"),
            ("pubsub channels", r#"["news"]"#),
            ("pubsub numsub news other", r#"["news", 1, "other", 0]"#),
            ("pubsub numpat", "1"),
        ]);
        assert_eq!(listener.reply(), r#"["message", "news", "a"]"#);
        assert_eq!(listener.reply(), r#"["pmessage", "n*", "news", "a"]"#);
        assert_eq!(listener.reply(), r#"["smessage", "news", "b"]"#);
        listener.check(&[("reset", "RESET"), ("get k", "nil")]);
        publisher.check(&[("publish news a", "0"), ("spublish news b", "0")]);
    });
}

#[test]
fn subscribers_on_all_cores_see_one_order_that_keeps_each_publishers_own() {
    const COUNT: usize = 1500;
    each_setup(|server| {
        let subscribers = [subscriber(server), subscriber(server)];
        let mut publishers = [("a", server.connect()), ("b", server.connect())];
        for number in 0..COUNT {
            for (name, publisher) in &mut publishers {
                publisher.send(&format!("publish news {name}{number}"));
            }
        }
        let [first, second] = subscribers
            .map(|mut client| (0..2 * COUNT).map(|_| client.reply()).collect::<Vec<_>>());
        assert_eq!(first, second);
        for (name, _) in publishers {
            let start = format!(r#"["message", "news", "{name}"#);
            let own = first.iter().filter_map(|message| message.strip_prefix(&start));
            assert!(own.eq((0..COUNT).map(|number| format!("{number}\"]"))));
        }
    });
}

#[test]
fn no_message_comes_before_the_subscribe_reply_or_after_the_unsubscribe_reply() {
    each_setup(|server| {
        let (mut listener, mut publisher) = (server.connect(), server.connect());
        let listening = thread::spawn(move || {
            for _ in 0..30 {
                listener.check(&[("subscribe news", r#"["subscribe", "news", 1]"#)]);
                expect_message(&mut listener, b"hello");
                let mut reply = listener.run("unsubscribe");
                while reply.starts_with(r#"["message""#) {
                    reply = listener.reply();
                }
                assert_eq!(reply, r#"["unsubscribe", "news", 0]"#);
                listener.check(&[("ping", "PONG")]);
            }
        });
        eventually(|| {
            publisher.write(&b"publish news hello\r\n".repeat(200));
            (0..200).for_each(|_| _ = publisher.reply());
            listening.is_finished()
        });
        listening.join().unwrap();
    });
}

#[test]
fn a_resp3_subscriber_runs_any_command_and_pushes_never_split_a_reply() {
    each_setup(|server| {
        let mut client = server.connect();
        client.run("hello 3");
        client.check(&[
            ("subscribe news", r#">["subscribe", "news", 1]"#),
            ("ping", "PONG"),
            ("multi", "OK"),
            ("publish news own", "QUEUED"),
            ("get k", "QUEUED"),
            ("exec", "[1, nil]"),
        ]);
        assert_eq!(client.reply(), r#">["message", "news", "own"]"#);
        server.connect().check(&[("publish news other", "1")]);
        assert_eq!(client.reply(), r#">["message", "news", "other"]"#);
    });
}

#[test]
fn a_big_message_is_shared_among_its_subscribers_and_then_freed() {
    // Too big for the sockets' buffers, so the server must hold it for every subscriber.
    let message = noise(12 * MB);
    each_setup_with(&["--client-output-buffer-limit", "pubsub 0 0 0"], |server| {
        let mut subscribers: Vec<_> = (0..8).map(|_| subscriber(server)).collect();
        let mut publisher = server.connect();
        let before = publisher.statistic("used_memory");
        assert_eq!(publish(&mut publisher, &message), 8);
        let held = publisher.statistic("used_memory") - before;
        assert!((message.len() / 2..2 * message.len()).contains(&held), "{held} bytes are held");
        subscribers[..2].iter_mut().for_each(|client| expect_message(client, &message));
        subscribers.truncate(2);
        eventually(|| publisher.statistic("used_memory") < before + 2 * MB);
    });
}

#[test]
fn a_subscriber_that_stops_reading_is_dropped_at_the_hard_limit() {
    each_setup_with(&["--client-output-buffer-limit", "pubsub 1mb 0 0"], |server| {
        // Short messages are copied and long ones shared; both count.
        for message in [noise(4000), noise(400_000)] {
            let (mut stuck, mut reading) = (subscriber(server), subscriber(server));
            let mut publisher = server.connect();
            let burst = 400_000 / message.len();
            eventually(|| {
                let request = Client::encode(&[b"publish", &b"news"[..], &message]);
                publisher.write(&request.repeat(burst));
                (0..burst).for_each(|_| expect_message(&mut reading, &message));
                (0..burst).filter(|_| publisher.reply() == "1").count() > 0
            });
            stuck.drain();
            reading.check(&[("unsubscribe", r#"["unsubscribe", "news", 0]"#)]);
        }
        assert_eq!(server.log().matches("client-output-buffer-limit").count(), 2);
    });
}

#[test]
fn the_soft_limit_drops_a_subscriber_only_once_its_time_is_up() {
    let message = noise(12 * MB);
    each_setup_with(&["--client-output-buffer-limit", "pubsub 0 1mb 600"], |server| {
        let (mut slow, mut publisher) = (subscriber(server), server.connect());
        assert_eq!(publish(&mut publisher, &message), 1);
        expect_message(&mut slow, &message);

        // Nothing happens on the connection after this message, so only the clock can end it.
        publisher.check(&[("config set client-output-buffer-limit 'pubsub 0 1mb 1'", "OK")]);
        assert_eq!(publish(&mut publisher, &message), 1);
        eventually(|| publisher.run("pubsub numsub news") == r#"["news", 0]"#);
        assert!(slow.drain() < message.len());
    });
}

#[test]
fn keyspace_notifications_tell_of_changes_and_of_active_expiry() {
    each_setup_with(&["--notify-keyspace-events", "KEA"], |server| {
        let (mut listener, mut writer) = (server.connect(), server.connect());
        listener.check(&[("psubscribe __key*", r#"["psubscribe", "__key*", 1]"#)]);
        writer.check(&[
            ("select 3", "OK"),
            ("del k", "0"),
            ("set k v xx", "nil"),
            ("set k v px 20", "OK"),
        ]);
        for event in ["set", "expire", "expired"] {
            let by_key = format!(r#"["pmessage", "__key*", "__keyspace@3__:k", "{event}"]"#);
            let by_event = format!(r#"["pmessage", "__key*", "__keyevent@3__:{event}", "k"]"#);
            assert_eq!([listener.reply(), listener.reply()], [by_key, by_event]);
        }
        writer.check(&[
            ("config set notify-keyspace-events Eg", "OK"),
            ("set k v", "OK"),
            ("del k", "1"),
        ]);
        assert_eq!(listener.reply(), r#"["pmessage", "__key*", "__keyevent@3__:del", "k"]"#);
        listener.check(&[("ping", r#"["pong", ""]"#)]);
    });
}

#[test]
fn new_keys_and_key_misses_are_announced_in_order() {
    each_setup_with(&["--notify-keyspace-events", "KAnm"], |server| {
        let (mut listener, mut writer) = (server.connect(), server.connect());
        listener.check(&[("psubscribe *:b", r#"["psubscribe", "*:b", 1]"#)]);
        for (request, events) in [
            ("object encoding b", &[][..]),
            ("set a 1", &[]),
            ("sdiff a b", &[]),
            ("sdiff b a", &["0__:b keymiss"]),
            ("msetex 1 b 2 ex 100", &["0__:b new", "0__:b set", "0__:b expire"]),
            ("copy a b replace", &["0__:b new", "0__:b copy_to"]),
            ("rename a b", &["0__:b new", "0__:b rename_to"]),
            ("move b 1", &["1__:b new", "0__:b move_from", "1__:b move_to"]),
        ] {
            writer.run(request);
            for (channel, event) in events.iter().filter_map(|each| each.split_once(' ')) {
                let message = format!(r#"["pmessage", "*:b", "__keyspace@{channel}", "{event}"]"#);
                assert_eq!(listener.reply(), message, "{request}");
            }
            listener.check(&[("ping", r#"["pong", ""]"#)]);
        }
    });
}
