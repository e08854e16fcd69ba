use super::{MIB, configure, fill, for_each};
use crate::harness::{Client, Server, eventually};

fn resident(client: &mut Client) -> usize {
    client.statistic("used_memory_rss")
}

#[test]
fn a_big_value_is_freed_in_the_background_however_it_goes() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-lru"]);
    let client = &mut server.connect();
    let endings = [
        "del big",
        "unlink big",
        "set big text",
        "rename small big",
        "sunionstore big absent",
        "pexpire big 1",
        "flushall",
        "config set maxmemory 1",
    ];
    for ending in endings {
        client.run("del big");
        eventually(|| client.statistic("lazyfree_pending_objects") == 0);
        for_each(client, 0..200, |n| format!("sadd big member{n}"));
        client.check(&[("set small v", "OK"), ("config resetstat", "OK")]);
        assert_eq!(client.statistic("lazyfreed_objects"), 0);
        println!("after {ending}");
        client.run(ending);
        eventually(|| client.statistic("lazyfreed_objects") > 0);
    }
}

#[test]
fn a_few_huge_elements_are_freed_in_the_background_too() {
    let server = Server::start(&[]);
    let (client, huge) = (&mut server.connect(), vec![b'x'; 5 * MIB]);
    let writes = ["set k", "hset k f", "rpush k", "sadd k", "zadd k 1", "xadd k * f"];
    for (freed, write) in (1..).zip(writes) {
        let words: Vec<_> = write.split(' ').map(str::as_bytes).chain([&*huge]).collect();
        client.write(&Client::encode(&words));
        client.reply();
        client.check(&[("del k", "1")]);
        eventually(|| client.statistic("lazyfreed_objects") == freed);
    }
}

#[test]
fn memory_returns_to_the_system_once_everything_is_deleted() {
    // Values from the slab and from jemalloc, freed by the reaper and by the worker.
    let cases = [(3000, true), (3000, false), (50_000, true), (50_000, false)];
    std::thread::scope(|scope| {
        for (size, at_once) in cases {
            scope.spawn(move || {
                let server = Server::start(&[]);
                let client = &mut server.connect();
                let (empty, count) = (resident(client), 64 * MIB / size);
                fill(client, "first", 1, size, "");
                for_each(client, 0..count, |n| format!("copy first:0 key:{n}"));
                for_each(client, 0..count, |n| format!("setrange key:{n} 0 w"));
                assert!(resident(client) > empty + 60 * MIB);
                if at_once {
                    client.run("flushall");
                } else {
                    for_each(client, 0..count, |n| format!("del key:{n}"));
                }
                eventually(|| resident(client) < empty + 16 * MIB);
            });
        }
    });
}

#[test]
fn defragmentation_closes_the_holes_in_every_type_and_changes_no_data() {
    const COUNT: usize = 6000;
    // How to add element `@`, how to remove it, and how to read all of them.
    let kinds = [
        ("set key:@ # ex 100000", "del key:@", "mget key:0 key:5 key:5995"),
        ("hset hash #@ @", "hdel hash #@", "hgetall hash"),
        ("sadd set #@", "srem set #@", "smembers set"),
        ("zadd zset 7 #@", "zrem zset #@", "zrange zset 0 -1 withscores"),
        ("rpush list@ # #", "del list@", "lrange list5995 0 -1"),
    ];
    let text = "t".repeat(700);
    let command =
        |pattern: &str, n: usize| pattern.replace('#', &text).replace('@', &n.to_string());
    let check = |(add, remove, read): (&str, &str, &str)| {
        let server = Server::start(&["--activedefrag", "no"]);
        let client = &mut server.connect();
        client.run("select 2");
        configure(client, "list-max-listpack-size", 1);
        for_each(client, 0..COUNT, |n| command(add, n));
        for_each(client, 0..COUNT, |n| if n % 5 == 0 { "ping".into() } else { command(remove, n) });
        let (holes, contents) = (client.statistic("allocator_frag_bytes"), client.run(read));
        assert!(holes > 2 * MIB, "{add}");

        client.run("config set active-defrag-ignore-bytes 1mb activedefrag yes");
        eventually(|| client.statistic("allocator_frag_bytes") < holes / 5);
        assert!(client.statistic("active_defrag_hits") > 0);
        assert!(client.run(read) == contents, "{add}");
        // Removing them finds each by its name, and in a sorted set by its order too.
        for_each(client, 0..COUNT / 5, |n| command(remove, n * 5));
        client.check(&[("dbsize", "0")]);
    };
    std::thread::scope(|scope| kinds.map(|kind| scope.spawn(move || check(kind))).map(drop));
}

#[test]
fn defragmentation_packs_values_that_are_too_big_for_the_slab() {
    const COUNT: usize = 12_000;
    let server = Server::start(&[]);
    let client = &mut server.connect();
    let (empty, value) = (resident(client), "v".repeat(5000));
    for_each(client, 0..COUNT, |n| format!("set key:{n} {value}{n}"));
    // Four share a run of pages, so hardly any run becomes empty.
    for_each(client, 0..COUNT / 4, |n| {
        format!("del key:{} key:{} key:{}", 4 * n, 4 * n + 1, 4 * n + 2)
    });
    eventually(|| resident(client) < empty + 32 * MIB);
    for n in (3..COUNT).step_by(400) {
        assert!(client.run(&format!("get key:{n}")) == format!("\"{value}{n}\""));
    }
}

#[test]
fn defragmentation_leaves_data_right_while_it_changes() {
    let server = Server::start(&["--active-defrag-ignore-bytes", "100kb"]);
    let client = &mut server.connect();
    configure(client, "active-defrag-threshold-lower", 0);
    let member = |n: usize| format!("{}{n:06}", "m".repeat(200));
    for_each(client, 0..10_000, |n| format!("zadd zset {} {}", n / 100, member(n)));
    for_each(client, 0..8000, |n| format!("zrem zset {}", member(n + n / 4 + 1)));
    let mut rng = fastrand::Rng::with_seed(1);
    eventually(|| {
        let n = rng.usize(..2000) * 5;
        client.check(&[
            (&format!("zrank zset {}", member(n)), &(n / 5).to_string()),
            (&format!("zrem zset {}", member(n)), "1"),
            (&format!("zadd zset {} {}", n / 100, member(n)), "1"),
        ]);
        client.statistic("active_defrag_hits") > 0 && client.statistic("active_defrag_running") == 0
    });
    let expected: Vec<_> = (0..2000).map(|n| format!("\"{}\"", member(n * 5))).collect();
    assert!(client.run("zrange zset 0 -1") == format!("[{}]", expected.join(", ")));
}
