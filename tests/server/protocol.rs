//! Requests and replies as bytes: however they are cut, however big, and however wrong.

use std::net::Shutdown;

use ringkv::text::Blob;

use crate::harness::{Client, bulk, each_setup, each_setup_with, eventually, noise};

const MB: usize = 1 << 20;

#[test]
fn a_request_may_be_cut_at_any_byte() {
    let requests = b"*3\r\n$3\r\nset\r\n$1\r\nk\r\n$12\r\nab\r\n$3\r\n*1\r\n\r\nget \"k\"\r\n";
    each_setup(|server| {
        let (mut client, mut observer) = (server.connect(), server.connect());
        client.stream.get_ref().set_tcp_nodelay(true).unwrap();
        for cut in 1..requests.len() {
            client.write(&requests[..cut]);
            // A round trip gives the server the time to read the first part alone.
            observer.check(&[("ping", "PONG")]);
            client.write(&requests[cut..]);
            client.expect_bytes(b"+OK\r\n$12\r\nab\r\n$3\r\n*1\r\n\r\n");
        }
        for byte in requests {
            client.write(&[*byte]);
            observer.check(&[("ping", "PONG")]);
        }
        client.expect_bytes(b"+OK\r\n$12\r\nab\r\n$3\r\n*1\r\n\r\n");
    });
}

#[test]
fn inline_commands_work_as_typed_into_nc() {
    each_setup(|server| {
        let mut client = server.connect();
        client.write(b"PING\n\n\r\n   \n  SeT  k\t\"a b\\x21\\n\"  \r\nget 'k'\n*0\r\necho \"\"\n");
        client.expect_bytes(b"+PONG\r\n+OK\r\n$5\r\na b!\n\r\n$0\r\n\r\n");
        client.write(b"quit\nping\n");
        client.expect_bytes(b"+OK\r\n");
        client.expect_end();
    });
}

#[test]
fn keys_may_hold_any_bytes() {
    let every_byte: Vec<u8> = (0..=255).collect();
    let keys: [&[u8]; 7] = [b"", b"\0", b"\0\0", b"a\r\nb", b"\xff", &every_byte, &noise(70_000)];
    each_setup(|server| {
        let mut client = server.connect();
        keys.iter().for_each(|key| client.store(key, key));
        for key in keys {
            client.write(&Client::encode(&[b"get", key]));
            client.expect_bytes(&bulk(key));
        }
    });
}

#[test]
fn a_line_end_in_a_command_name_cannot_forge_a_reply() {
    each_setup(|server| {
        let mut client = server.connect();
        assert!(client.run(r#""no\r\n+OK" "\r\n:1""#).starts_with("-ERR unknown command"));
        client.check(&[("ping", "PONG")]);
    });
}

#[test]
fn copied_and_shared_values_come_back_whole_and_in_order() {
    let lengths = [Blob::LONG - 1, Blob::LONG, 0, Blob::LONG + 1, 1, 32 * 1024, 128 * 1024];
    let values = lengths.map(noise);
    let set_and_get = |value: &Vec<u8>| {
        [Client::encode(&[b"set", &b"k"[..], value]), b"get k\r\n".to_vec()].concat()
    };
    each_setup(|server| {
        let mut client = server.connect();
        client.write(&values.each_ref().map(set_and_get).concat());
        for value in &values {
            client.expect_bytes(&[b"+OK\r\n", &bulk(value)[..]].concat());
        }
    });
}

#[test]
fn a_value_of_tens_of_megabytes_outlives_its_key_while_it_is_sent() {
    let value = noise(30 * MB);
    let reply = bulk(&value);
    each_setup(|server| {
        let mut client = server.connect();
        client.store(b"k", &value);
        client.write(b"get k\r\nsetrange k 31000000 changed\r\ndel k\r\n");
        client.expect_bytes(&reply);
        client.expect_bytes(format!(":{}\r\n:1\r\n", value.len()).as_bytes());
    });
}

#[test]
fn malformed_input_gets_an_error_after_the_earlier_replies_and_then_a_close() {
    let endless = |start: &str| start.to_owned() + &"1".repeat(200_000);
    let cases = [
        ("*x\r\n", "invalid multibulk length"),
        ("*\r\n", "invalid multibulk length"),
        ("*2147483648\r\n", "invalid multibulk length"),
        ("*99999999999999999999\r\n", "invalid multibulk length"),
        ("*1\r\n$x\r\n", "invalid bulk length"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n$9223372036854775807\r\n", "invalid bulk length"),
        ("*2\r\n$3\r\nget\r\n:1\r\n", "expected '$', got ':'"),
        ("*1\r\n\r\n", "expected '$', got ' '"),
        ("get \"k\r\n", "unbalanced quotes in request"),
        ("get 'k'x\r\n", "unbalanced quotes in request"),
        (&endless("*"), "too big mbulk count string"),
        (&endless("*1\r\n$"), "too big bulk count string"),
        (&endless("get "), "too big inline request"),
    ];
    each_setup(|server| {
        for (input, error) in cases {
            let mut client = server.connect();
            client.write(format!("ping\r\n{input}set after 1\r\n").as_bytes());
            client.expect_bytes(format!("+PONG\r\n-ERR Protocol error: {error}\r\n").as_bytes());
            client.expect_end();
        }
        server.connect().check(&[("get after", "nil")]);
    });
}

#[test]
fn unread_input_does_not_destroy_the_replies_before_a_close() {
    let value = noise(8 * MB);
    each_setup(|server| {
        let mut client = server.connect();
        client.store(b"k", &value);
        client.write(b"get k\r\n*x\r\n");
        client.write(&value);
        client.expect_bytes(&bulk(&value));
        client.expect_bytes(b"-ERR Protocol error: invalid multibulk length\r\n");
        client.expect_end();
    });
}

#[test]
fn an_announced_length_costs_no_memory() {
    each_setup(|server| {
        let mut observer = server.connect();
        let before = observer.statistic("used_memory");
        let mut clients: Vec<_> = (0..20).map(|_| server.connect()).collect();
        for client in &mut clients {
            // The reply shows that the server has read what came with the PING.
            client.write(b"ping\r\n*2000000000\r\n$3\r\nset\r\n$536870912\r\nabc");
            client.expect_bytes(b"+PONG\r\n");
        }
        assert!(observer.statistic("used_memory") < before + MB);
    });
}

#[test]
fn input_that_cannot_run_yet_is_limited() {
    let part = noise(300_000);
    let unfinished = [b"*9\r\n$4\r\nmset\r\n", &bulk(&part).repeat(7)[..]].concat();
    let set = Client::encode(&[b"set", &b"k"[..], &part]);
    let queued = [b"multi\r\n", &set.repeat(7)[..], b"exec\r\n"].concat();
    each_setup_with(&["--client-query-buffer-limit", "1mb"], |server| {
        for input in [&unfinished, &queued] {
            let mut client = server.connect();
            client.write(input);
            client.drain();
        }
        let mut client = server.connect();
        client.check(&[("dbsize", "0")]);
        client.write(&set.repeat(7));
        client.expect_bytes(&b"+OK\r\n".repeat(7));
    });
}

#[test]
fn a_changed_length_limit_reaches_connections_on_every_core() {
    each_setup(|server| {
        let mut clients = [server.connect(), server.connect()];
        clients[0].check(&[("config set proto-max-bulk-len 1mb", "OK")]);
        for client in &mut clients {
            client.check(&[("ping", "PONG")]);
            client.write(b"*1\r\n$1048577\r\n");
            client.expect_bytes(b"-ERR Protocol error: invalid bulk length\r\n");
        }
    });
}

#[test]
fn hello_switches_the_protocol_in_the_middle_of_a_pipeline() {
    each_setup(|server| {
        let mut client = server.connect();
        client.write(b"get k\r\nhello 3\r\nget k\r\nhello 4\r\nget k\r\nhello 2\r\nget k\r\n");
        client.expect_bytes(b"$-1\r\n");
        let greeting = client.reply();
        assert!(greeting.starts_with(r#"{"server": "redis""#), "{greeting}");
        assert!(greeting.contains(r#""proto": 3"#), "{greeting}");
        client.expect_bytes(b"_\r\n-NOPROTO unsupported protocol version\r\n_\r\n");
        assert!(client.reply().contains(r#""proto", 2"#));
        client.expect_bytes(b"$-1\r\n");
    });
}

#[test]
fn half_a_million_commands_may_be_written_before_any_reply_is_read() {
    const ROUNDS: usize = 500;
    let value = noise(32);
    let round = [&b"*2\r\n$3\r\nget\r\n$1\r\nk\r\n".repeat(999)[..], b"incr n\r\n"].concat();
    each_setup(|server| {
        let mut client = server.connect();
        client.store(b"k", &value);
        (0..ROUNDS).for_each(|_| client.write(&round));
        for count in 1..=ROUNDS {
            client.expect_bytes(&bulk(&value).repeat(999));
            assert_eq!(client.reply(), count.to_string());
        }
    });
}

#[test]
fn a_half_closed_client_gets_all_its_replies() {
    let value = noise(4000);
    each_setup(|server| {
        let (mut client, mut observer) = (server.connect(), server.connect());
        client.store(b"k", &value);
        client.write(&b"get k\r\n".repeat(5000));
        client.write(b"set done 1\r\n*2\r\n$3\r\ndel\r\n$4\r\ndo");
        client.stream.get_ref().shutdown(Shutdown::Write).unwrap();
        eventually(|| observer.run("exists done") == "1");
        eventually(|| server.is_asleep());
        client.expect_bytes(&bulk(&value).repeat(5000));
        client.expect_bytes(b"+OK\r\n");
        client.expect_end();
    });
}

#[test]
fn a_deep_pipeline_does_not_starve_another_client() {
    const DEPTH: usize = 8000;
    each_setup(|server| {
        // The first and the third share a network core, so the scheduler has no say in the order.
        let [mut greedy, _other_core, mut modest] = [(); 3].map(|()| server.connect());
        greedy.check(&[("ping", "PONG")]);
        modest.check(&[("ping", "PONG")]);
        server.while_stopped(|| {
            greedy.write(&b"incr n\n".repeat(DEPTH));
            modest.send("incrby n 0");
        });
        let ran_before: usize = modest.reply().parse().unwrap();
        assert!(ran_before < DEPTH / 2, "{ran_before} commands ran first");
        eventually(|| modest.run("incrby n 0") == DEPTH.to_string());
    });
}

#[test]
fn short_sends_resume_at_the_right_byte() {
    let (shared, copied) = (noise(Blob::LONG + 7), noise(1001));
    // More runs of bytes than one send takes, and more bytes than the socket's buffers hold.
    let request = format!("mget{}\r\n", " shared copied".repeat(300));
    let reply = [b"*600\r\n", &[bulk(&shared), bulk(&copied)].concat().repeat(300)[..]].concat();
    each_setup(|server| {
        let mut client = server.connect();
        client.store(b"shared", &shared);
        client.store(b"copied", &copied);
        client.write(request.repeat(6).as_bytes());
        for _ in 0..6 {
            // More output joins the queue while a send is under way.
            client.write(request.as_bytes());
            client.expect_bytes(&reply);
        }
        client.expect_bytes(&reply.repeat(6));
    });
}
