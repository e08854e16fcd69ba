use super::{MIB, configure, fill, for_each, left};
use crate::harness::{Client, Server, each_setup, eventually};

const OOM: &str = "-OOM command not allowed when used memory > 'maxmemory'.";
/// What one write, and the buffers for a few hundred, may add after the check.
const OVERSHOOT: usize = MIB / 2;

fn server_with(policy: &str) -> Server {
    Server::start(&["--maxmemory-policy", policy])
}

/// Lowers the limit by `bytes` below what is in use, and waits until memory is down there.
fn squeeze(client: &mut Client, bytes: usize) {
    let limit = client.statistic("used_memory") - bytes;
    configure(client, "maxmemory", limit);
    eventually(|| client.statistic("used_memory") <= limit + 64 * 1024);
}

#[test]
fn every_policy_holds_the_limit_under_a_stream_of_writes() {
    let all_keys = ["allkeys-lru", "allkeys-lfu", "allkeys-random"];
    let volatile = ["volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"];
    for policy in all_keys.into_iter().chain(volatile) {
        let server = server_with(policy);
        let client = &mut server.connect();
        fill(client, "lasting", 300, 1000, "");
        let limit = client.statistic("used_memory") + 2 * MIB;
        configure(client, "maxmemory", limit);
        fill(client, "passing", 6000, 1000, "ex 1000");

        assert!(client.statistic("used_memory_peak") < limit + OVERSHOOT, "{policy}");
        // Long replies take memory too.
        configure(client, "maxmemory", 0);
        let (lasting, passing) = (left(client, "lasting"), left(client, "passing"));
        assert!(lasting + passing > 1200, "{policy} evicted too much");
        assert_eq!(client.statistic("evicted_keys"), 6300 - lasting - passing, "{policy}");
        assert_eq!(lasting == 300, volatile.contains(&policy), "{policy} left {lasting}");
    }
}

#[test]
fn lru_keeps_what_was_read_lately_and_lfu_what_is_read_often() {
    for policy in ["allkeys-lru", "volatile-lru", "allkeys-lfu", "volatile-lfu"] {
        let server = server_with(policy);
        let client = &mut server.connect();
        fill(client, "hot", 1000, 1000, "ex 1000");
        fill(client, "cold", 3000, 1000, "ex 1000");
        if policy.ends_with("lru") {
            eventually(|| client.run("object idletime cold:2999") != "0");
        }
        for_each(client, 0..3000, |n| format!("touch hot:{}", n % 1000));
        squeeze(client, 3 * MIB / 2);
        let (hot, cold) = (left(client, "hot"), left(client, "cold"));
        assert!(hot > 950 && cold < 1800, "{policy} left {hot} hot and {cold} cold keys");
    }
}

#[test]
fn volatile_ttl_takes_the_keys_that_expire_first_from_any_database() {
    let server = server_with("volatile-ttl");
    let client = &mut server.connect();
    fill(client, "late", 1000, 1000, "ex 100000");
    client.run("select 9");
    fill(client, "soon", 3000, 1000, "ex 1000");
    squeeze(client, MIB);
    assert!(left(client, "soon") < 2200);
    client.run("select 0");
    assert!(left(client, "late") > 900);
}

#[test]
fn with_nothing_to_evict_only_what_may_grow_is_refused() {
    each_setup(|server| {
        for policy in ["noeviction", "volatile-lru"] {
            let client = &mut server.connect();
            client.check(&[("mset a 1 b 2", "OK"), ("rpush list x", "1")]);
            configure(client, "maxmemory-policy", policy);
            configure(client, "maxmemory", 1);
            client.check(&[
                ("set a 2", OOM),
                ("incr a", OOM),
                ("rpush list y", OOM),
                ("copy a c", OOM),
                ("get a", r#""1""#),
                ("lpop list", r#""x""#),
                ("del b", "1"),
                ("multi", "OK"),
                ("get a", OOM),
                ("exec", "-EXECABORT Transaction discarded because of previous errors."),
                ("config set maxmemory 0", "OK"),
                ("set a 2", "OK"),
            ]);
        }
    });
}

#[test]
fn exec_is_refused_if_memory_has_run_out_since_a_write_was_queued() {
    let server = Server::start(&[]);
    let (writer, reader) = (&mut server.connect(), &mut server.connect());
    writer.check(&[("multi", "OK"), ("set a 1", "QUEUED")]);
    reader.check(&[("multi", "OK"), ("get a", "QUEUED")]);
    configure(&mut server.connect(), "maxmemory", 1);
    let refusal = format!("-EXECABORT Transaction discarded because of: {}", &OOM[1..]);
    writer.check(&[("exec", &refusal)]);
    reader.check(&[("exec", "[nil]")]);
}

#[test]
fn a_lowered_limit_drains_unasked_and_is_announced() {
    each_setup(|server| {
        let (client, subscriber) = (&mut server.connect(), &mut server.connect());
        client.run("config set maxmemory-policy allkeys-random notify-keyspace-events Ee");
        subscriber.run("subscribe __keyevent@0__:evicted");
        fill(client, "key", 2000, 1000, "");
        client.run("watch key:0");
        configure(client, "maxmemory", 1);
        for _ in 0..2000 {
            assert!(subscriber.reply().contains("key:"));
        }
        client.check(&[("dbsize", "0"), ("multi", "OK"), ("exec", "nil")]);
    });
}

#[test]
fn a_big_victim_that_is_still_being_freed_takes_no_others_with_it() {
    let server = server_with("volatile-ttl");
    let client = &mut server.connect();
    fill(client, "small", 4, 10, "ex 100000");
    let member = "m".repeat(1000);
    for_each(client, 0..8000, |n| format!("sadd big {member}{n}"));
    client.run("expire big 1000");
    squeeze(client, 2 * MIB);
    assert_eq!((client.run("exists big"), left(client, "small")), ("0".into(), 4));
}

#[test]
fn a_growing_table_never_makes_one_write_evict_many_keys() {
    let server = server_with("allkeys-lru");
    let client = &mut server.connect();
    fill(client, "big", 1000, 1000, "");
    let limit = client.statistic("used_memory");
    configure(client, "maxmemory", limit);
    // Small keys take the place of big ones, so the table doubles several times at the limit.
    let mut fewest = 1000;
    for round in 0..30 {
        fill(client, &format!("small{round}"), 500, 1, "");
        fewest = fewest.min(client.run("dbsize").parse().unwrap());
        assert!(client.statistic("used_memory") > limit - MIB / 4);
    }
    assert!(fewest > 900, "{fewest}");
}
