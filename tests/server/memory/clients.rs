use super::{MIB, configure, fill, for_each};
use crate::harness::{Client, Server, each_setup, each_setup_with, eventually};

/// Sends `size` bytes of an argument that never ends.
fn hoard(client: &mut Client, size: usize) {
    client.write(format!("*3\r\n$3\r\nset\r\n$1\r\nk\r\n${}\r\n", size + 1).as_bytes());
    client.write(&vec![b'v'; size]);
}

#[test]
fn used_memory_counts_what_clients_hold_until_they_leave() {
    each_setup(|server| {
        let client = &mut server.connect();
        fill(client, "key", 1, 4000, "");
        let before = client.statistic("used_memory");
        let (mut writer, mut reader) = (server.connect(), server.connect().reset_on_drop());
        hoard(&mut writer, 16 * MIB);
        eventually(|| client.statistic("used_memory") > before + 16 * MIB);
        let before_replies = client.statistic("used_memory");
        reader.write("get key:0\r\n".repeat(10_000).as_bytes());
        eventually(|| client.statistic("used_memory") > before_replies + 24 * MIB);
        drop((writer, reader));
        eventually(|| client.statistic("used_memory") < before + 10 * MIB);
    });
}

#[test]
fn the_biggest_clients_are_dropped_until_the_rest_fit() {
    each_setup(|server| {
        let client = &mut server.connect();
        let mut hoarders = [1, 8, 2, 16].map(|size| (server.connect(), size * MIB));
        hoarders[3].0.check(&[("client no-evict on", "OK")]);
        hoarders.iter_mut().for_each(|(hoarder, size)| hoard(hoarder, *size));
        configure(client, "maxmemory-clients", "1gb");
        eventually(|| client.statistic("mem_clients_normal") >= 27 * MIB);

        client.run("config set maxmemory 100mb maxmemory-clients 22%");
        assert_eq!(hoarders[1].0.drain(), 0);
        for spared in [0, 2, 3] {
            hoarders[spared].0.write(b"v\r\n");
            assert_eq!(hoarders[spared].0.reply(), "OK");
        }
        assert_eq!(client.statistic("evicted_clients"), 1);
    });
}

#[test]
fn unread_messages_cost_a_subscriber_its_connection() {
    each_setup_with(&["--maxmemory-clients", "2mb"], |server| {
        let (client, subscriber) = (&mut server.connect(), &mut server.connect());
        configure(client, "client-output-buffer-limit", "'pubsub 0 0 0'");
        subscriber.run("subscribe news");
        let publish = format!("publish news {}", "m".repeat(100_000));
        eventually(|| client.run(&publish) == "0");
        assert_eq!(client.statistic("evicted_clients"), 1);
    });
}

#[test]
fn watches_subscriptions_and_queued_commands_count() {
    let server = Server::start(&[]);
    let client = &mut server.connect();
    let name = "n".repeat(1000);
    let hoarders =
        [("ping", "watch"), ("ping", "subscribe"), ("multi", "get")].map(|(first, each)| {
            let mut hoarder = server.connect();
            hoarder.run(first);
            for_each(&mut hoarder, 0..500, |n| format!("{each} {name}{n}"));
            hoarder
        });
    configure(client, "maxmemory-clients", "400kb");
    for mut hoarder in hoarders {
        hoarder.drain();
    }
    assert_eq!(client.statistic("evicted_clients"), 3);
}

#[test]
fn no_touch_leaves_keys_unused_until_touch_or_reset() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-lfu"]);
    let client = &mut server.connect();
    client.check(&[
        ("config set lfu-log-factor 0 lfu-decay-time 0", "OK"),
        ("set key v", "OK"),
        ("client no-touch on", "OK"),
        ("client no-evict ON", "OK"),
        ("client no-touch maybe", "-ERR syntax error"),
        ("get key", r#""v""#),
        ("append key w", "2"),
        ("object freq key", "5"),
        ("touch key", "1"),
        ("object freq key", "6"),
    ]);
    assert!(client.run("client info").contains(" flags=eT "));
    client.check(&[("reset", "RESET"), ("strlen key", "2"), ("object freq key", "7")]);
    assert!(client.run("client info").contains(" flags=N "));
}
