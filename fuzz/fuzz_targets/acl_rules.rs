//! Reads the first line of each input as a request's arguments, and the others as ACL rules.
//! Nothing may panic, and a user that is accepted must survive being saved. From the project's root:
//!
//! ```sh
//! cargo fuzz run --sanitizer none acl_rules -- -max_total_time=60
//! ```

#![no_main]

#[path = "../../tests/server/acl/round_trip.rs"]
mod round_trip;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|&byte| byte == b'\n');
    let request = lines.next().unwrap_or_default();
    let arguments: Vec<_> = request.split(|&byte| byte == b' ').collect();
    round_trip::check(&lines.collect::<Vec<_>>(), &arguments);
});
