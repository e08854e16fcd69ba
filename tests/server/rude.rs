//! Clients that ask for too much, send nonsense, or come in crowds.
//!
//! Cut and malformed requests are in `protocol.rs`; resets and running out of descriptors or
//! kernel buffers are in `sockets.rs`.

use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use rustix::process::Signal;

use crate::harness::{Client, Server, bulk, each_setup, each_setup_with, eventually, noise};
use crate::sockets::crowd;

const MB: usize = 1 << 20;
const TOO_BIG: &str = "-ERR reply would exceed the maximum allowed size (proto-max-bulk-len)";

/// A size from the process's status, in bytes.
fn memory(server: &Server, field: &str) -> usize {
    server.thread_status(field)[0].trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
}

#[test]
fn a_line_is_refused_at_64_kilobytes_without_waiting_for_its_end() {
    const LIMIT: usize = 64 * 1024;
    each_setup(|server| {
        let text = "x".repeat(LIMIT - "echo \r\n".len());
        let mut client = server.connect();
        client.write(format!("echo {text}\r\n").as_bytes());
        client.expect_bytes(&bulk(text.as_bytes()));
        for (start, error) in
            [("", "inline request"), ("*", "mbulk count string"), ("*1\r\n$", "bulk count string")]
        {
            let mut client = server.connect();
            client.write(start.as_bytes());
            [b'1'; LIMIT + 1].chunks(1000).for_each(|piece| client.write(piece));
            client.expect_bytes(format!("-ERR Protocol error: too big {error}\r\n").as_bytes());
            client.expect_end();
        }
    });
}

#[test]
fn enormous_replies_and_offsets_are_refused_before_any_allocation() {
    let too_long = "-ERR string exceeds maximum allowed size (proto-max-bulk-len)";
    let too_far = "-ERR bit offset is not an integer or out of range";
    each_setup(|server| {
        let mut client = server.connect();
        client.check(&[("sadd s a", "1"), ("hset h a b", "1"), ("zadd z 1 a", "1")]);
        let before = memory(server, "VmHWM");
        client.check(&[
            ("srandmember s -1000000000000", TOO_BIG),
            ("srandmember s -9223372036854775807", TOO_BIG),
            ("hrandfield h -1000000000000 withvalues", TOO_BIG),
            ("zrandmember z -1000000000000 withscores", TOO_BIG),
            ("setrange k 536870912 x", too_long),
            ("setrange k 9223372036854775807 x", too_long),
            ("setbit k 4294967296 1", too_far),
            ("bitfield k set u8 4294967296 1", too_far),
            ("bitfield k set u8 4294967288 1 incrby i64 #67108864 1", too_far),
            ("exists k", "0"),
            // A count is no reason to reserve room.
            ("spop s 1000000000000", r#"["a"]"#),
            ("zpopmin z 1000000000000", r#"["a", "1"]"#),
            ("hscan h 0 count 1000000000000", r#"["0", ["a", "b"]]"#),
            ("scan 0 count 1000000000000", r#"["0", ["h"]]"#),
        ]);
        assert!(memory(server, "VmHWM") < before + 16 * MB);
    });
}

#[test]
fn naming_a_big_entry_again_and_again_stops_at_half_a_gigabyte() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.write(&Client::encode(&[&b"xadd"[..], b"s", b"1-1", b"f", &noise(8 * MB)]));
    client.reply();
    let streams = format!("streams {}{}", "s ".repeat(300), "0 ".repeat(300));
    client.check(&[("xgroup create s g 0", "OK"), (&format!("xread {streams}"), TOO_BIG)]);
    for command in [
        "xreadgroup group g c streams s >".to_owned(),
        format!("xreadgroup group g c {streams}"),
        format!("xclaim s g c 0 {}", "1-1 ".repeat(300)),
    ] {
        client.send("client reply skip");
        client.send(&command);
    }
    // One delivery, and 64 repeats by each of the other two commands.
    assert!(client.run("xpending s g - + 1").ends_with(", 129]]"));
}

#[test]
fn repeating_an_argument_cannot_make_an_enormous_reply() {
    const TIMES: usize = 140_000;
    let server = Server::start(&[]);
    let (mut client, value) = (server.connect(), "x".repeat(4000));
    client.check(&[
        (&format!("set k {value}"), "OK"),
        (&format!("hset h f {value}"), "1"),
        (&format!("client setname {value}"), "OK"),
    ]);
    let id = client.run("client id");
    let before = memory(&server, "VmHWM");
    for (command, name) in [
        ("mget", "k"),
        ("hmget h", "f"),
        (&format!("hgetex h ex 100 fields {TIMES}"), "f"),
        ("client list id", &id),
    ] {
        let reply = client.run(&format!("{command}{}", format!(" {name}").repeat(TIMES)));
        assert!(reply == TOO_BIG, "{command}");
    }
    // A packed value outlives the setting that allowed it.
    client.check(&[
        ("config set hash-max-listpack-value 65000", "OK"),
        (&format!("hset packed f {}", "x".repeat(60_000)), "1"),
        ("config set hash-max-listpack-value 64", "OK"),
    ]);
    assert!(client.run(&format!("hmget packed{}", " f".repeat(TIMES / 10))) == TOO_BIG);
    assert!(client.run(&format!("command info{}", " client".repeat(2 * TIMES))) == TOO_BIG);
    assert!(memory(&server, "VmHWM") < before + 128 * MB);
    client.check(&[("httl h fields 1 f", "[-1]")]);
}

#[test]
fn sorting_copies_a_weight_once_however_often_its_element_occurs() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    client.store(b"weight:a", &[b'x'; 4000]);
    client.check(&[(&format!("rpush l{} b", " a".repeat(50_000)), "50001")]);
    let before = memory(&server, "VmHWM");
    client.check(&[("sort l by weight:* alpha limit 0 2", r#"["b", "a"]"#)]);
    assert!(memory(&server, "VmHWM") < before + 64 * MB);
}

#[test]
fn a_long_consumer_name_cannot_make_an_enormous_reply() {
    let server = Server::start(&[]);
    let mut client = server.connect();
    (0..100).for_each(|_| _ = client.run("xadd s * f v"));
    client.check(&[("xgroup create s g 0", "OK")]);
    client.run(&format!("xreadgroup group g {} streams s >", "x".repeat(8 * MB)));
    client.check(&[("xpending s g - + 100", TOO_BIG), ("xinfo stream s full count 0", TOO_BIG)]);
}

#[test]
fn distinct_values_are_served_past_half_a_gigabyte() {
    const KEYS: usize = 135_000;
    let server = Server::start(&[]);
    let mut client = server.connect();
    let fill = format!("for key = 1, {KEYS} do redis.call('setrange', key, 3999, 'x') end");
    client.check(&[(&format!("eval \"{fill}\" 0"), "nil")]);
    let keys: String = (1..=KEYS).map(|key| format!(" {key}")).collect();
    client.send(&format!("mget{keys} 1"));
    client.expect_bytes(format!("*{}\r\n", KEYS + 1).as_bytes());
}

/// Its reply is two megabytes, all of them copied.
const COSTLY: &str = "srandmember s -1000\r\n";

fn prepare_costly_request(server: &Server) -> Client {
    let mut client = server.connect();
    client.check(&[(&format!("sadd s {}", "x".repeat(2000)), "1")]);
    client
}

#[test]
fn the_output_limit_stops_a_pipeline_or_a_transaction_before_all_its_replies_are_made() {
    let pipeline = COSTLY.repeat(500);
    let transaction = format!("multi\r\n{pipeline}set done 1\r\nexec\r\n");
    each_setup_with(&["--client-output-buffer-limit", "normal 16mb 0 0"], |server| {
        let mut observer = prepare_costly_request(server);
        for (dropped, requests) in [(1, &pipeline), (2, &transaction)] {
            let mut greedy = server.connect();
            greedy.write(requests.as_bytes());
            let counter = "client_output_buffer_limit_disconnections";
            eventually(|| observer.statistic(counter) == dropped);
            assert!(memory(server, "VmHWM") < 500 * MB);
        }
        observer.check(&[("get done", r#""1""#)]);
    });
}

#[test]
fn the_output_limit_also_stops_a_transaction_of_subcommands() {
    let server = Server::start(&["--client-output-buffer-limit", "normal 16mb 0 0"]);
    let (mut observer, mut greedy) = (server.connect(), server.connect());
    greedy.check(&[(&format!("client setname {}", "x".repeat(2 * MB)), "OK")]);
    let reads = "client getname\r\n".repeat(500) + "object encoding done\r\n";
    greedy.write(format!("multi\r\n{reads}select 1\r\nset done 1\r\nexec\r\n").as_bytes());
    eventually(|| observer.statistic("client_output_buffer_limit_disconnections") == 1);
    assert!(memory(&server, "VmHWM") < 500 * MB);
    assert!(!observer.run("info commandstats").contains("object|encoding"));
    observer.check(&[("select 1", "OK"), ("get done", r#""1""#)]);
}

#[test]
fn past_a_transactions_ceiling_only_writes_keep_long_replies() {
    let server = Server::start(&[]);
    let (mut client, value) = (server.connect(), "x".repeat(3000));
    client.check(&[(&format!("xadd s 1-1 f {value}"), r#""1-1""#), ("xgroup create s g 0", "OK")]);
    let delivery = client.run("xreadgroup group g c streams s >");
    client.check(&[
        ("config set client-output-buffer-limit 'normal 2kb 0 0'", "OK"),
        ("multi", "OK"),
    ]);
    for queued in [
        &*format!("echo {value}"),
        "xreadgroup group g c streams s 0",
        "command info set",
        // So that the client is not dropped before it sees the replies.
        "config set client-output-buffer-limit 'normal 0 0 0'",
    ] {
        client.check(&[(queued, "QUEUED")]);
    }
    assert_eq!(client.run("exec"), format!(r#"["{value}", {delivery}, {TOO_BIG}, OK]"#));
}

#[test]
fn a_pipeline_of_big_replies_gives_way_to_others_and_keeps_its_order() {
    const DEPTH: usize = 30;
    let reply = [&b"*1000\r\n"[..], &bulk(&[b'x'; 2000]).repeat(1000)].concat();
    each_setup(|server| {
        // The first and the third share a network core, so the scheduler has no say in the order.
        let mut greedy = prepare_costly_request(server);
        let [_other_core, mut modest] = [(); 2].map(|()| server.connect());
        modest.check(&[("ping", "PONG")]);
        server.while_stopped(|| {
            greedy.write(format!("{COSTLY}incr n\r\n").repeat(DEPTH).as_bytes());
            greedy.stream.get_ref().shutdown(Shutdown::Write).unwrap();
            modest.send("incrby n 0");
        });
        assert!(modest.reply().parse::<usize>().unwrap() < DEPTH);
        for count in 1..=DEPTH {
            greedy.expect_bytes(&reply);
            assert_eq!(greedy.reply(), count.to_string());
        }
        greedy.expect_end();
    });
}

#[test]
fn ten_thousand_idle_clients_take_under_two_kilobytes_each_and_the_next_is_refused() {
    const COUNT: usize = 10_000;
    each_setup(|server| {
        let mut observer = server.connect();
        let (used, resident) = (observer.statistic("used_memory"), memory(server, "VmRSS"));
        let _clients = crowd(server, COUNT - 1);
        let used = (observer.statistic("used_memory") - used) / COUNT;
        let resident = (memory(server, "VmRSS") - resident) / COUNT;
        assert!(used < 2048 && resident < 2048, "{used} bytes each, {resident} resident");

        let mut refused = server.connect();
        refused.check(&[("ping", "-ERR max number of clients reached")]);
        refused.expect_end();
        eventually(|| server.is_asleep());
    });
}

#[test]
fn rounds_of_vanishing_clients_leave_no_memory_behind() {
    const CLIENTS: usize = 500;
    let padding = "x".repeat(4000);
    let requests = |number: usize| match number % 5 {
        0 => format!("blpop {padding}{number} 0\r\necho {padding}\r\n"),
        1 => format!("psubscribe {padding}{number}*\r\n"),
        2 => format!("watch {padding}{number}\r\nmulti\r\nset k {padding}\r\n"),
        3 => format!("client setname {padding}\r\n*2\r\n$3\r\nget\r\n$9000\r\n{padding}"),
        _ => format!("echo {padding}"),
    };
    each_setup(|server| {
        let mut observer = server.connect();
        observer.check(&[("ping", "PONG")]);
        let descriptors = server.proc_entries("fd").len();
        let mut round = |first: usize| {
            for number in first..first + CLIENTS {
                let mut client = server.connect().reset_on_drop();
                // The reply shows that the server has read what came with the PING.
                client.write(format!("ping\r\n{}", requests(number)).as_bytes());
                client.expect_bytes(b"+PONG\r\n");
            }
            eventually(|| server.proc_entries("fd").len() == descriptors);
            eventually(|| observer.statistic("connected_clients") == 1);
            observer.statistic("used_memory")
        };
        // The first round fills the pools. A leak of any one kind would then add 400 kB.
        let (first, second) = (round(0), round(CLIENTS));
        assert!(second < first + 200_000, "{first} bytes, then {second}");
    });
}

#[test]
fn damaged_requests_get_the_same_answer_however_they_are_cut() {
    let sound =
        b"*2\r\n$4\r\necho\r\n$11\r\nhallo\r\n*1\r\n\r\necho \"a\\x41\" \r\n*1\r\n$4\r\nping\r\n";
    each_setup(|server| {
        let (mut random, mut observer) = (fastrand::Rng::with_seed(1), server.connect());
        let mut answer = |input: &[u8], piece_len: usize| {
            let mut client = server.connect().reset_on_drop();
            client.stream.get_ref().set_tcp_nodelay(true).unwrap();
            for piece in input.chunks(piece_len) {
                // After a protocol error the server may have closed already.
                let _ = client.stream.get_ref().send_with_flags(piece, libc::MSG_NOSIGNAL);
                observer.check(&[("ping", "PONG")]);
            }
            let _ = client.stream.get_ref().shutdown(Shutdown::Write);
            let mut replies = Vec::new();
            let _ = io::Read::read_to_end(&mut client.stream, &mut replies);
            replies.escape_ascii().to_string()
        };
        assert!(answer(sound, sound.len()).ends_with("aA\\r\\n+PONG\\r\\n"));
        for _ in 0..60 {
            let mut input = sound.to_vec();
            let (place, byte) = (random.usize(..input.len()), random.choice(*b"*$\r\n-09\"\0\xff"));
            input.splice(place..place + random.usize(..2), byte.filter(|_| random.bool()));
            let whole = answer(&input, input.len());
            assert_eq!(answer(&input, random.usize(2..20)), whole, "{}", input.escape_ascii());
        }
    });
}

#[test]
fn a_storm_of_signals_loses_no_byte_of_a_transfer() {
    let value = noise(4 * MB);
    each_setup(|server| {
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                for _ in (0..500).take_while(|_| !done.load(Ordering::Relaxed)) {
                    server.while_stopped(|| {});
                    for signal in [Signal::HUP, Signal::PIPE, Signal::CHILD, Signal::WINCH] {
                        server.send_signal(signal);
                    }
                    thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            let mut client = server.connect();
            for _ in 0..10 {
                client.store(b"k", &value);
                client.send("get k");
                client.expect_bytes(&bulk(&value));
            }
            done.store(true, Ordering::Relaxed);
        });
    });
}
