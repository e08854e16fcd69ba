//! The memory limits, expiry, and giving memory back.

mod clients;
mod eviction;
mod expiry;
mod reclaim;
mod reports;

use std::ops::Range;

use crate::harness::Client;

const MIB: usize = 1 << 20;

/// Sends a command for each number, a few hundred at a time. None may fail.
fn for_each(client: &mut Client, numbers: Range<usize>, command: impl Fn(usize) -> String) {
    for start in numbers.clone().step_by(250) {
        let some = start..numbers.end.min(start + 250);
        client.write(some.clone().map(|n| command(n) + "\r\n").collect::<String>().as_bytes());
        for _ in some {
            let reply = client.reply();
            assert!(!reply.starts_with('-'), "{reply}");
        }
    }
}

/// Writes keys such as `prefix:7`, with values of `size` bytes and SET's `options`.
fn fill(client: &mut Client, prefix: &str, count: usize, size: usize, options: &str) {
    let value = "v".repeat(size);
    for_each(client, 0..count, |n| format!("set {prefix}:{n} {value} {options}"));
}

/// How many of the keys that [`fill`] wrote are left. Asking is not a use of them.
fn left(client: &mut Client, prefix: &str) -> usize {
    client.run(&format!("keys {prefix}:*")).matches(':').count()
}

fn configure(client: &mut Client, setting: &str, value: impl std::fmt::Display) {
    assert_eq!(client.run(&format!("config set {setting} {value}")), "OK");
}
