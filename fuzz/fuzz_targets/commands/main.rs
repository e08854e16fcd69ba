//! Runs each input as commands on a few small keys, while a made-up clock advances. Nothing may
//! panic, each request must get exactly one reply, the log must replay to the same data, and
//! RESTORE must accept what DUMP gives. From the project's root:
//!
//! ```sh
//! cargo fuzz run --sanitizer none commands -- -max_len=400 -len_control=0 -max_total_time=600
//! ```
//!
//! With `SHOW` set in the environment, it prints the requests and their replies.

#![no_main]

mod requests;

use std::cell::RefCell;
use std::sync::LazyLock;

use requests::{Source, Words};
use ringkv::config::Config;
use ringkv::engine::{DryRun, Registry};
use ringkv::persist::aof::Reader;
use ringkv::persist::load::{Commands, Piece};
use ringkv::resp::ArgBuffer;
use ringkv::sys::clock::UnixMillis;
use ringkv::text::Blob;

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::new(ringkv::commands::FAMILIES));
static SHOW: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SHOW").is_some());

const START: i64 = 4_000_000_000_000;
/// One or two more elements take a collection out of its packed form.
const SETTINGS: [(&[u8], &[u8]); 6] = [
    (b"hash-max-listpack-entries", b"4"),
    (b"set-max-listpack-entries", b"4"),
    (b"set-max-intset-entries", b"4"),
    (b"zset-max-listpack-entries", b"4"),
    (b"list-max-listpack-size", b"3"),
    (b"stream-node-max-entries", b"2"),
];
const SETUP: &str = "flushall;set string 10;rpush list a b 1 c a;sadd set a b c 1;\
    sadd integers 1 2 3;zadd zset 1 a 2 b 2 c inf d;geoadd geo 15 37 a 15.1 37 b 180 85 c;\
    hset hash a 1 b 2 c x;pfadd hll a;xadd stream 1 a 1;xadd stream 2 a 2;xadd stream 3-1 b 3;\
    xgroup create stream a 0;xreadgroup group a a count 2 streams stream >";

thread_local! {
    static SERVERS: RefCell<[Server; 2]> = RefCell::new([Server::new(), Server::new()]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    SERVERS.with_borrow_mut(|[original, copy]| check(Source::new(input), original, copy));
});

fn check(mut source: Source, original: &mut Server, copy: &mut Server) {
    original.now = START;
    for line in SETUP.split(';') {
        assert!(!original.ask(line, &[]).starts_with(b"-"), "{line}");
    }
    while !source.bytes.is_empty() {
        original.now += [0, 0, 1, 1000][source.below(4)];
        let mut request = source.request();
        // Given one key it caches its count in the value, and that is not logged.
        if request[0] == b"pfcount" && request.len() == 2 {
            request.push(request[1].clone());
        }
        let reply = original.call(&request);
        if request[0] == b"dump" {
            source.payload = strings(&reply).concat();
        }
    }
    for line in ["discard", "unwatch", "hello 2"] {
        original.ask(line, &[]);
    }
    // The first look removes hashes whose fields are all due, which KEYS still lists.
    original.contents();
    let expected = original.contents();
    copy.replay(&std::mem::take(&mut original.log));
    copy.now = original.now;
    assert_eq!(copy.contents(), expected);
    copy.log.clear();
}

struct Server {
    run: DryRun,
    now: i64,
    log: Vec<u8>,
}

impl Server {
    fn new() -> Self {
        let config = Config::default().with_changes(&SETTINGS, true).unwrap();
        let config = Config { databases: 2, proto_max_bulk_len: 20_000, ..config };
        Self { run: DryRun::new(&config, &REGISTRY).unwrap(), now: START, log: Vec::new() }
    }

    fn call(&mut self, request: &Words) -> Vec<u8> {
        let mut args = ArgBuffer::default();
        request.iter().for_each(|word| args.push(Blob::Borrowed(word)));
        show(&request.join(&b' '));
        self.run.keyspace.set_now(UnixMillis(self.now));
        let reply = self.run.answer(&args, &mut self.log);
        show(&reply);
        strings(&reply);
        reply
    }

    /// Each `@` in `line` stands for `key`.
    fn ask(&mut self, line: &str, key: &[u8]) -> Vec<u8> {
        let word = |word: &str| if word == "@" { key.to_vec() } else { word.into() };
        self.call(&line.split(' ').map(word).collect())
    }

    fn replay(&mut self, log: &[u8]) {
        show(log);
        let mut reader = Reader::new(log, 0..log.len() as u64);
        let (mut args, mut list) = (ArgBuffer::default(), Vec::new());
        while let Some(command) = reader.next(&mut args).ok().expect("the log is sound") {
            list.push((command, 0));
        }
        let file = std::path::Path::new("log").into();
        self.run.apply(Piece::Commands(Commands { file, args, list })).unwrap();
    }

    /// A line for each thing that can be asked about each key. It ends in database 0.
    fn contents(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for select in ["select 1", "select 0"] {
            self.ask(select, &[]);
            for key in strings(&self.ask("keys *", &[])) {
                let name = format!("{select}, {}", key.escape_ascii());
                lines.extend(self.describe(&key).iter().map(|line| format!("{name}: {line}")));
            }
        }
        lines.sort();
        lines
    }

    fn describe(&mut self, key: &[u8]) -> Vec<String> {
        let questions: &[&str] = match self.ask("type @", key).trim_ascii_end() {
            // A HyperLogLog caches its count in its value, and that is not logged.
            b"+string" => &["pfcount @", "get @"],
            b"+list" => &["lrange @ 0 -1"],
            b"+set" => &["sort @ alpha"],
            b"+zset" => &["zrange @ 0 -1 withscores"],
            b"+hash" => &["hgetall @", "hpexpiretime @ fields 6 a b c d 1 2"],
            b"+stream" => &["xrange @ - +", "xinfo groups @", "xpending @ a"],
            _ => return Vec::new(),
        };
        let mut lines = Vec::new();
        for &question in questions.iter().chain(&["pexpiretime @"]) {
            let mut words = strings(&self.ask(question, key));
            if question == "hgetall @" {
                words = words.chunks(2).map(|pair| pair.join(&b'=')).collect();
                words.sort();
            }
            lines.push(format!("{question} {}", words.join(&b' ').escape_ascii()));
        }
        let payload = strings(&self.ask("dump @", key)).concat();
        if !payload.is_empty() {
            ringkv::persist::rdb::restore(key, &payload, &Config::default()).unwrap();
        }
        lines
    }
}

/// The strings and numbers in `reply`, which must be exactly one RESP value.
fn strings(mut reply: &[u8]) -> Words {
    let (mut found, mut missing) = (Vec::new(), 1);
    while missing > 0 {
        let end = reply.iter().position(|&byte| byte == b'\n').expect("the reply is whole");
        let line = reply.split_off(..=end).unwrap().strip_suffix(b"\r\n").unwrap();
        let length = || str::from_utf8(&line[1..]).unwrap().parse::<usize>().unwrap();
        match line {
            b"$-1" | b"*-1" | b"_" => {}
            [b'*' | b'~', ..] => missing += length(),
            [b'%', ..] => missing += 2 * length(),
            [b'$' | b'=', ..] => {
                let blob = reply.split_off(..length() + 2).unwrap();
                found.push(blob.strip_suffix(b"\r\n").unwrap().to_vec());
            }
            [b'+' | b'-' | b':' | b',' | b'#', text @ ..] => found.push(text.to_vec()),
            _ => panic!("not RESP: {}", line.escape_ascii()),
        }
        missing -= 1;
    }
    assert!(reply.is_empty(), "more than one reply");
    found
}

fn show(text: &[u8]) {
    if *SHOW {
        eprintln!("{}", text.escape_ascii());
    }
}
