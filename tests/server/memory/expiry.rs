use super::{configure, fill, for_each};
use crate::harness::{Server, each_setup, eventually};

#[test]
fn one_unread_key_among_many_lasting_ones_expires_and_is_announced() {
    each_setup(|server| {
        let (client, subscriber) = (&mut server.connect(), &mut server.connect());
        configure(client, "notify-keyspace-events", "Ex");
        subscriber.run("subscribe __keyevent@3__:expired");
        client.run("select 3");
        fill(client, "lasting", 5000, 1, "ex 100000");
        for name in ["first", "second", "third"] {
            client.run(&format!("set {name} v px 20"));
            assert!(subscriber.reply().ends_with(&format!("\"{name}\"]")));
        }
        client.check(&[("dbsize", "5000")]);
    });
}

#[test]
fn keys_that_are_due_together_all_go_and_no_others() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let client = &mut server.connect();
    client.run("debug set-active-expire 0");
    fill(client, "due", 10_000, 1, "px 1");
    fill(client, "lasting", 500, 1, "ex 100000");
    fill(client, "plain", 500, 1, "");
    client.run("debug set-active-expire 1");
    eventually(|| client.run("dbsize") == "1000");
    assert_eq!(client.statistic("expired_keys"), 10_000);
}

#[test]
fn randomkey_does_bounded_work_among_expired_keys() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let client = &mut server.connect();
    client.run("debug set-active-expire 0");
    fill(client, "due", 5000, 1, "px 1");
    client.run("set last v px 1");
    eventually(|| client.run("exists last") == "0");
    assert!(client.run("randomkey").starts_with("\"due:"));
    client.check(&[("dbsize", "4000")]);
    eventually(|| client.run("randomkey") == "nil");
}

#[test]
fn subexpiry_counts_the_hashes_whose_fields_have_deadlines() {
    let server = Server::start(&[]);
    let client = &mut server.connect();
    for_each(client, 0..600, |n| format!("hset big f{n} v"));
    let steps = [
        ("hset small a 1 b 2", 0),
        ("hexpire small 1000 fields 1 a", 1),
        ("hexpire small 1000 fields 1 b", 1),
        ("hexpire big 1000 fields 1 f1", 2),
        ("copy small twin", 3),
        ("rename twin small", 2),
        ("hpersist big fields 1 f1", 1),
        ("hexpire big 1000 fields 1 f1", 2),
        ("hset big f1 w", 1),
        ("hdel small a b", 0),
        ("hexpire big 1000 fields 1 f2", 1),
        ("set big text", 0),
        ("hset small a 1 b 2", 0),
        ("hpexpire small 1 fields 1 a", 0),
        ("hpexpire small 1 fields 1 b", 0),
    ];
    for (command, count) in steps {
        println!("after {command}");
        client.run(command);
        eventually(|| client.run("info keyspace").contains(&format!(",subexpiry={count}\\r")));
    }
}
