use std::net::Shutdown;
use std::time::{Duration, Instant};

use crate::harness::{Client, Server, check, each_setup, eventually};

fn blocked_count(observer: &mut Client) -> usize {
    let info = observer.run("info clients");
    let (_, rest) = info.split_once(r"\nblocked_clients:").unwrap();
    rest.split_once('\\').unwrap().0.parse().unwrap()
}

pub fn await_blocked(observer: &mut Client, count: usize) {
    eventually(|| blocked_count(observer) == count);
}

/// Sends `commands` in one write, and returns once the client has blocked.
fn block(client: &mut Client, observer: &mut Client, commands: &[&str]) {
    let before = blocked_count(observer);
    let encode = |command: &&str| Client::encode(&command.split(' ').collect::<Vec<_>>());
    client.write(&commands.iter().flat_map(encode).collect::<Vec<_>>());
    await_blocked(observer, before + 1);
}

/// A new client that has blocked in one of `commands`.
pub fn waiter(server: &Server, observer: &mut Client, commands: &[&str]) -> Client {
    let mut client = server.connect();
    block(&mut client, observer, commands);
    client
}

#[test]
fn waiters_are_served_in_the_order_they_blocked() {
    each_setup(|server| {
        let mut producer = server.connect();
        // Connections are dealt to the network cores in one order, and block in another.
        let mut clients: Vec<_> = (0..8).map(|_| server.connect()).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut clients);
        clients.iter_mut().for_each(|client| block(client, &mut producer, &["blpop other q 0"]));
        producer.check(&[("rpush q 0 1 2", "3"), ("rpush q 3 4 5 6 7 8", "6")]);
        for (turn, client) in clients.iter_mut().enumerate() {
            assert_eq!(client.reply(), format!(r#"["q", "{turn}"]"#));
        }
        producer.check(&[
            ("lrange q 0 -1", r#"["8"]"#),
            ("rpush other x", "1"),
            ("llen other", "1"),
        ]);
    });
}

#[test]
fn a_waiter_is_served_before_the_producers_next_command() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut client = waiter(server, &mut producer, &["blmpop 0 1 q right count 2"]);
        producer.write(b"rpush q a b c\r\nlpop q 3\r\n");
        assert_eq!([producer.reply(), producer.reply()], ["3", r#"["a"]"#]);
        assert_eq!(client.reply(), r#"["q", ["c", "b"]]"#);
    });
}

#[test]
fn a_waiter_sees_only_what_a_transaction_leaves() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut client = waiter(server, &mut producer, &["blpop q 0"]);
        producer.check(&[("multi", "OK"), ("rpush q a", "QUEUED"), ("del q", "QUEUED")]);
        producer.check(&[("exec", "[1, 1]")]);
        assert_eq!(blocked_count(&mut producer), 1);
        producer.check(&[("multi", "OK"), ("lpush q b", "QUEUED"), ("lpush q c", "QUEUED")]);
        producer.check(&[("exec", "[1, 2]")]);
        assert_eq!(client.reply(), r#"["q", "c"]"#);
    });
}

#[test]
fn nothing_blocks_inside_a_transaction() {
    check(&[
        ("multi", "OK"),
        ("brpop q 0", "QUEUED"),
        ("blmove q r left left 0", "QUEUED"),
        ("blmpop 0 1 q left", "QUEUED"),
        ("exec", "[nil, nil, nil]"),
    ]);
}

#[test]
fn a_fractional_timeout_ends_the_wait_and_never_early() {
    each_setup(|server| {
        let mut client = server.connect();
        for command in ["blpop q 0.03", "brpoplpush q r 0.03", "blmpop 0.03 1 q left"] {
            let start = Instant::now();
            assert_eq!(client.run(command), "nil");
            assert!(start.elapsed() >= Duration::from_millis(30));
        }
        client.check(&[
            ("blpop q 0.0001", "nil"),
            ("blpop q -1", "-ERR timeout is negative"),
            ("rpush q a", "1"),
            ("llen q", "1"),
        ]);
    });
}

#[test]
fn earlier_replies_go_out_before_the_wait_and_later_ones_follow_it() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut client = waiter(server, &mut producer, &["set k 1", "blpop q 0", "set k 2 get"]);
        assert_eq!(client.reply(), "OK");
        client.send("get k");
        producer.check(&[("get k", r#""1""#), ("rpush q a", "1")]);
        for expected in [r#"["q", "a"]"#, r#""1""#, r#""2""#] {
            assert_eq!(client.reply(), expected);
        }
    });
}

#[test]
fn a_moved_element_wakes_the_next_waiter() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut last = waiter(server, &mut producer, &["brpop c 0"]);
        let mut second = waiter(server, &mut producer, &["brpoplpush b c 0"]);
        let mut first = waiter(server, &mut producer, &["blmove a b left right 0"]);
        producer.check(&[("rpush a x", "1"), ("exists a b c", "0")]);
        assert_eq!([first.reply(), second.reply()], [r#""x""#; 2]);
        assert_eq!(last.reply(), r#"["c", "x"]"#);
    });
}

#[test]
fn a_move_to_the_wrong_type_leaves_the_element_to_the_next_waiter() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut mover = waiter(server, &mut producer, &["brpoplpush q text 0"]);
        let mut popper = waiter(server, &mut producer, &["blpop q 0"]);
        producer.check(&[("set text v", "OK"), ("rpush q a", "1")]);
        assert!(mover.reply().starts_with("-WRONGTYPE"));
        assert_eq!(popper.reply(), r#"["q", "a"]"#);
    });
}

#[test]
fn a_client_that_leaves_swallows_nothing() {
    let ways_to_leave: [fn(Client) -> Option<Client>; 3] = [
        |_closed| None,
        |reset| {
            reset.stream.get_ref().set_linger(Some(Duration::ZERO)).unwrap();
            None
        },
        |half_closed| {
            half_closed.stream.get_ref().shutdown(Shutdown::Write).unwrap();
            Some(half_closed)
        },
    ];
    each_setup(|server| {
        let mut producer = server.connect();
        for leave in ways_to_leave {
            let _kept = leave(waiter(server, &mut producer, &["blpop q 0", "lpop q"]));
            await_blocked(&mut producer, 0);
            producer.check(&[("rpush q a", "1"), ("lpop q", r#""a""#)]);
        }
    });
}

#[test]
fn client_unblock_ends_a_wait_as_a_timeout_or_an_error() {
    each_setup(|server| {
        let (mut admin, mut client) = (server.connect(), server.connect());
        let id = client.run("client id");
        let unblocked = "-UNBLOCKED client unblocked via CLIENT UNBLOCK";
        for (how, expected) in [("", "nil"), ("timeout", "nil"), ("error", unblocked)] {
            block(&mut client, &mut admin, &["blpop q 0", "ping"]);
            assert_eq!(admin.run(&format!("client unblock {id} {how}")), "1");
            assert_eq!([client.reply(), client.reply()], [expected, "PONG"]);
        }
        admin.check(&[(&format!("client unblock {id}"), "0"), ("rpush q a", "1"), ("llen q", "1")]);
    });
}

#[test]
fn a_list_wakes_its_waiter_however_it_arrives() {
    let arrivals: [&[(&str, &str)]; 4] = [
        &[("rpush new a", "1"), ("rename new q", "OK")],
        &[("select 1", "OK"), ("rpush q a", "1"), ("swapdb 0 1", "OK")],
        &[("select 1", "OK"), ("rpush q a", "1"), ("move q 0", "1")],
        &[("rpush new a", "1"), ("copy new q", "1")],
    ];
    each_setup(|server| {
        for arrival in arrivals {
            let mut producer = server.connect();
            let mut client = waiter(server, &mut producer, &["blpop q 0"]);
            producer.check(arrival);
            assert_eq!(client.reply(), r#"["q", "a"]"#);
        }
    });
}

#[test]
fn a_key_of_another_type_leaves_a_waiter_waiting() {
    each_setup(|server| {
        let mut producer = server.connect();
        let mut for_list = waiter(server, &mut producer, &["blpop q 0"]);
        let mut for_sorted_set = waiter(server, &mut producer, &["bzpopmin q 0"]);
        producer.check(&[("set q v", "OK")]);
        assert!(producer.run("blpop q 0").starts_with("-WRONGTYPE"));
        producer.check(&[("flushall", "OK"), ("zadd q 1 m", "1"), ("rpush q a", "1")]);
        assert_eq!(for_sorted_set.reply(), r#"["q", "m", "1"]"#);
        assert_eq!(for_list.reply(), r#"["q", "a"]"#);
    });
}

#[test]
fn a_deep_pipeline_waits_behind_a_blocked_command_and_then_runs_in_order() {
    const DEPTH: usize = 50_000;
    each_setup(|server| {
        let mut producer = server.connect();
        let mut client = waiter(server, &mut producer, &["blpop q 0"]);
        let pushes = b"rpush log x\r\n".repeat(DEPTH / 2);
        client.write(&[&pushes, &b"blpop q 0\r\n"[..], &pushes].concat());
        for half in [0..DEPTH / 2, DEPTH / 2..DEPTH] {
            await_blocked(&mut producer, 1);
            producer.check(&[("llen log", &half.start.to_string()), ("rpush q a", "1")]);
            assert_eq!(client.reply(), r#"["q", "a"]"#);
            half.for_each(|len| assert_eq!(client.reply(), (len + 1).to_string()));
        }
    });
}
