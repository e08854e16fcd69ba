//! SIGKILL at seeded moments, under concurrent writers. `KILL_ROUNDS` sets a longer run.

use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use super::LOGGED;
use crate::harness::{Client, Data, SETUPS, Server, eventually, resp};

const WRITERS: usize = 4;

/// The last transaction that a writer has sent, and the last that it has seen acknowledged.
#[derive(Default)]
struct Tally {
    sent: AtomicUsize,
    acknowledged: AtomicUsize,
}

/// Sends `request`, and returns whether that many lines of reply came before the server died.
fn exchange(client: &mut Client, request: &[u8], lines: usize) -> bool {
    let sent = client.stream.get_mut().write_all(request).is_ok();
    let whole_line = |_| {
        let mut line = String::new();
        let whole = client.stream.read_line(&mut line).is_ok() && line.ends_with('\n');
        assert!(!line.starts_with('-') || line.contains("already in progress"), "{line}");
        whole
    };
    sent && (0..lines).all(whole_line)
}

/// Each transaction adds its number to a list and one to a counter, with a value in between that
/// is now and then long enough to take a write of its own.
fn write_until_killed(mut client: Client, id: usize, tally: &Tally, mut rng: fastrand::Rng) {
    let mut alive = exchange(&mut client, &resp(&[&format!("select {id}")]), 1);
    while alive {
        let number = tally.sent.fetch_add(1, Ordering::Relaxed) + 1;
        let filler = "x".repeat(if rng.u8(..10) == 0 { 100_000 } else { 10 });
        let (push, set) = (format!("rpush list {number}"), format!("set filler {filler}"));
        alive = exchange(&mut client, &resp(&["multi", &push, &set, "incr count", "exec"]), 8);
        if alive {
            tally.acknowledged.store(number, Ordering::Relaxed);
        }
    }
}

fn verify(server: &Server, tallies: &[Tally]) {
    let mut client = server.connect();
    for (id, Tally { sent, acknowledged }) in tallies.iter().enumerate() {
        client.run(&format!("select {id}"));
        let count: usize = client.run("incrby count 0").parse().unwrap();
        let allowed =
            acknowledged.swap(count, Ordering::Relaxed)..=sent.swap(count, Ordering::Relaxed);
        assert!(allowed.contains(&count), "writer {id} has {count}, not {allowed:?}");
        let numbers: Vec<_> = (1..=count).map(|number| format!("\"{number}\"")).collect();
        assert_eq!(client.run("lrange list 0 -1"), format!("[{}]", numbers.join(", ")));
    }
}

/// With `rewrites`, one follows another, and the kill comes soon after one has begun or ended.
fn kill_loop(seed: u64, rewrites: bool) {
    let rounds = std::env::var("KILL_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let (data, mut rng) = (Data::new(), fastrand::Rng::with_seed(seed));
    let tallies: [Tally; WRITERS] = Default::default();
    let total = || -> usize {
        tallies.iter().map(|tally| tally.acknowledged.load(Ordering::Relaxed)).sum()
    };
    for round in 0..rounds {
        let mode = ["--appendfsync", ["always", "everysec", "no"][round % 3]];
        let server = data.start(&[LOGGED, &SETUPS[round % 4], &mode].concat());
        verify(&server, &tallies);
        let enough = rng.usize(1..60) + total();
        let sign = if rng.bool() { "file in child" } else { "file finished" };
        thread::scope(|scope| {
            // The writers end only with the server, so it must die even if the test fails.
            let server = server;
            for (id, tally) in tallies.iter().enumerate() {
                let (client, rng) = (server.connect(), rng.fork());
                scope.spawn(move || write_until_killed(client, id, tally, rng));
            }
            if rewrites {
                let mut client = server.connect();
                scope.spawn(move || {
                    while exchange(&mut client, &resp(&["bgrewriteaof"]), 1) {
                        thread::sleep(Duration::from_millis(1));
                    }
                });
            }
            eventually(|| enough <= total() && (!rewrites || server.log().contains(sign)));
            thread::sleep(Duration::from_micros(rng.u64(..20_000)));
            server.send_signal(Signal::KILL);
        });
    }
    verify(&data.start(LOGGED), &tallies);
}

#[test]
fn no_acknowledged_write_is_lost_and_transactions_stay_whole() {
    kill_loop(1, false);
}

#[test]
fn nor_is_one_lost_during_rewrites() {
    kill_loop(2, true);
}
