//! Commands whose entries in the stream of writes could be far bigger than their requests.

use crate::harness::{Data, Server, eventually};

const LOGGED: &[&str] = &["--appendonly", "yes"];

#[test]
fn results_of_any_size_reach_the_log_and_a_replica() {
    const SMALL_REQUESTS: &[&str] = &["--client-query-buffer-limit", "1mb"];
    let data = Data::new();
    let (primary, replica) = (data.start(LOGGED), Server::start(SMALL_REQUESTS));
    let (mut client, mut follower) = (primary.connect(), replica.connect());
    follower.check(&[(&format!("replicaof 127.0.0.1 {}", primary.port), "OK")]);
    eventually(|| follower.info("master_link_status") == "up");

    // Each result takes two commands.
    let members: String = (0..70_000).map(|member| format!(" {member}")).collect();
    client.check(&[
        (&format!("sadd set{members}"), "70000"),
        ("sort set store list", "70000"),
        ("zunionstore sorted 1 set aggregate count", "70000"),
    ]);
    client.run("spop set 69999");
    let last = client.run("smembers set");
    client.check(&[("set done 1", "OK")]);
    let expected = [
        ("smembers set", &*last),
        ("llen list", "70000"),
        ("lrange list 65535 65536", r#"["65535", "65536"]"#),
        ("zcount sorted 1 1", "70000"),
    ];
    eventually(|| follower.run("exists done") == "1");
    follower.check(&expected);
    drop(primary);
    data.check(&[LOGGED, SMALL_REQUESTS].concat(), &expected);
}

#[test]
fn hsetex_logs_little_more_than_it_was_sent() {
    let (data, long) = (Data::new(), "x".repeat(2000));
    let server = data.start(LOGGED);
    let mut client = server.connect();
    let repeated = " f 1".repeat(500);
    let request = format!("hsetex {long} pxat 9000000000001 fields 502 g 1{repeated} f {long}");
    client.check(&[
        (&request, "1"),
        (&format!("hpexpireat {long} 9000000000002 fields 1 g"), "[1]"),
        (&format!("hsetex {long} keepttl fields 4 g 2 new 3 f 4 gone 5"), "1"),
        (&format!("hsetex {long} pxat 1 fields 1 gone 6"), "1"),
    ]);
    assert!(client.statistic("aof_current_size") < 50_000);
    drop(server);
    let deadlines = "[9000000000001, 9000000000002, -1, -2]";
    let expected = [
        (&*format!("hmget {long} f g new gone"), r#"["4", "2", "3", nil]"#),
        (&format!("hpexpiretime {long} fields 4 f g new gone"), deadlines),
    ];
    data.check(LOGGED, &expected);
}
