//! The parser, the hash table and the rings, each alone: `cargo bench --bench micro`.

use std::hint::black_box;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ringkv::link::{Bell, Receiver, Sender, pipe};
use ringkv::resp::{ArgBuffer, Limits, Parser};
use ringkv::types::table::Table;
use ringkv::types::{Key, Lookahead, Member};

/// Requests or messages in a batch.
const BATCH: usize = 64;
/// Enough that a lookup misses the processor's caches.
const TABLE_SIZE: usize = 2_000_000;
const NAME_LEN: usize = 14;

fn parser(criterion: &mut Criterion) {
    let limits = Limits { bulk: usize::MAX, request: usize::MAX };
    let set = |len: usize| {
        format!("*3\r\n$3\r\nSET\r\n$14\r\nkey:0000000001\r\n${len}\r\n{}\r\n", "v".repeat(len))
    };
    let cases = [
        ("get", "*2\r\n$3\r\nGET\r\n$14\r\nkey:0000000001\r\n".to_owned(), usize::MAX),
        ("set 32 B", set(32), usize::MAX),
        ("set 32 B, in reads of 50 B", set(32), 50),
        ("set 16 KiB", set(16 * 1024), usize::MAX),
        ("inline get", "GET key:0000000001\r\n".to_owned(), usize::MAX),
    ];
    let mut group = criterion.benchmark_group("parser");
    group.throughput(Throughput::Elements(BATCH as u64));
    for (name, request, read_size) in cases {
        let input = request.repeat(BATCH).into_bytes();
        let (mut parser, mut args) = (Parser::default(), ArgBuffer::default());
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                for mut read in input.chunks(read_size) {
                    while let Some(request) = parser.next(&mut read, &mut args, limits).unwrap() {
                        black_box(request);
                    }
                }
                args.recycle(usize::MAX);
            });
        });
    }
}

/// `TABLE_SIZE` names, end to end, so that reading them costs no cache misses of its own.
fn names(prefix: &str, seed: u64) -> Vec<u8> {
    let mut numbers: Vec<_> = (0..TABLE_SIZE).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut numbers);
    numbers.iter().flat_map(|number| format!("{prefix}:{number:010}").into_bytes()).collect()
}

/// Calls `visit` with each of `names`, hashed, and prefetched if asked.
fn for_each_key(
    table: &mut Table<Member>,
    names: &[u8],
    prefetching: bool,
    visit: impl Fn(&mut Table<Member>, Key<'_>),
) {
    let names = names.chunks(NAME_LEN);
    if !prefetching {
        return names.for_each(|name| visit(table, Key::new(name)));
    }
    let mut keys = Lookahead::new(names);
    while let Some(key) = keys.next(|hash, step| table.prefetch(hash, step)) {
        visit(table, key);
    }
}

fn insert(table: &mut Table<Member>, key: Key<'_>) {
    if table.get(key).is_none() {
        table.insert_new(key.hash, Member::new(key.bytes, []));
    }
}

fn table(criterion: &mut Criterion) {
    let (stored, present, absent) = (names("key", 1), names("key", 2), names("not", 3));
    let mut table = Table::default();
    for_each_key(&mut table, &stored, true, insert);

    let mut group = criterion.benchmark_group("table");
    group.throughput(Throughput::Elements(TABLE_SIZE as u64)).sample_size(10);
    for (manner, prefetching) in [("plain", false), ("prefetched", true)] {
        for (outcome, names) in [("hit", &present), ("miss", &absent)] {
            let find = |table: &mut Table<Member>, key: Key<'_>| _ = black_box(table.get(key));
            group.bench_function(format!("{outcome}, {manner}"), |bencher| {
                bencher.iter(|| for_each_key(&mut table, names, prefetching, find));
            });
        }
        group.bench_function(format!("insert, {manner}"), |bencher| {
            let fill = |table: &mut _| for_each_key(table, &stored, prefetching, insert);
            bencher.iter_batched_ref(Table::default, fill, BatchSize::PerIteration);
        });
    }
}

fn send(sender: &mut Sender<Vec<u64>>, count: usize) {
    sender.batch.extend(0..count as u64);
    assert!(sender.flush());
}

/// Waits for a batch, sleeping on `bell` if there is one, and returns its length.
fn receive(receiver: &mut Receiver<Vec<u64>>, bell: Option<&Bell>) -> usize {
    loop {
        if let Some(batch) = receiver.receive() {
            let count = batch.len();
            receiver.give_back(batch);
            return count;
        }
        match bell {
            Some(bell) if bell.may_sleep(|| !receiver.is_empty()) => {
                bell.wait(Duration::MAX);
                bell.awake();
            }
            _ => std::hint::spin_loop(),
        }
    }
}

fn rings(criterion: &mut Criterion) {
    let [here, there] = [(); 2].map(|()| Arc::new(Bell::new().unwrap()));
    let mut group = criterion.benchmark_group("rings");
    group.throughput(Throughput::Elements(BATCH as u64));

    let (mut sender, mut receiver) = pipe(&here, &here);
    group.bench_function("one thread", |bencher| {
        bencher.iter(|| {
            send(&mut sender, BATCH);
            receive(&mut receiver, None)
        });
    });

    for (name, sleeping) in [("round trip, spinning", false), ("round trip, sleeping", true)] {
        let (mut requests, mut inbox) = pipe(&here, &there);
        let (mut outbox, mut replies) = pipe(&there, &here);
        thread::scope(|scope| {
            // A batch that is not full ends the echo.
            scope.spawn(|| {
                while receive(&mut inbox, sleeping.then_some(&there)) == BATCH {
                    send(&mut outbox, BATCH);
                }
            });
            group.bench_function(name, |bencher| {
                bencher.iter(|| {
                    send(&mut requests, BATCH);
                    receive(&mut replies, sleeping.then_some(&here))
                });
            });
            send(&mut requests, 1);
        });
    }
}

criterion_group!(benches, parser, table, rings);
criterion_main!(benches);
