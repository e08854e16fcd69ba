use super::{MIB, fill};
use crate::harness::{Server, eventually};

#[test]
fn usage_and_stats_agree_with_used_memory() {
    let server = Server::start(&[]);
    let client = &mut server.connect();
    // Buffers grow to their working size.
    fill(client, "warm", 1000, 1000, "");
    let before = client.statistic("used_memory");
    fill(client, "key", 4000, 1000, "");
    let grown = client.statistic("used_memory") - before;
    let each: usize = client.run("memory usage key:1000").parse().unwrap();
    assert!(each > 1000 && (each * 4000).abs_diff(grown) < MIB / 2, "{each} each, {grown} in all");

    client.run("hello 3");
    let stats = client.run("memory stats");
    assert!(stats.contains(r#""keys.count": 5000"#), "{stats}");
    assert!(stats.contains(r#""db.0": {"overhead.hashtable.main": "#), "{stats}");
    client.check(&[("memory usage absent", "nil"), ("memory purge", "OK")]);
    assert!(client.run("memory malloc-stats").contains(" 1024 "));
    assert!(client.run("memory help").contains("MALLOC-STATS"));
}

#[test]
fn the_doctor_names_a_client_that_hoards() {
    let server = Server::start(&[]);
    let (client, hoarder) = (&mut server.connect(), &mut server.connect());
    hoarder.write(b"*1\r\n$100000000\r\n");
    assert!(!client.run("memory doctor").contains("clients"));
    hoarder.write(&vec![b'v'; 40 * MIB]);
    eventually(|| client.run("memory doctor").contains("held by clients"));
}

#[test]
fn maxmemory_clients_takes_a_size_or_a_share() {
    let server = Server::start(&[]);
    let client = &mut server.connect();
    for (given, shown) in [("1mb", "1048576"), ("7%", "7%"), ("0%", "0")] {
        client.check(&[(&format!("config set maxmemory-clients {given}"), "OK")]);
        assert!(client.run("config get maxmemory-clients").ends_with(&format!("\"{shown}\"]")));
    }
    for (given, reason) in [("101%", "less or equal to 100"), ("-1%", "value"), ("x", "value")] {
        assert!(client.run(&format!("config set maxmemory-clients {given}")).ends_with(reason));
    }
}
