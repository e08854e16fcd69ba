//! Feeds each input to the RDB reader and to RESTORE. Neither may panic, and whatever they accept
//! must be written and read again. From the project's root:
//!
//! ```sh
//! mkdir -p fuzz/corpus/rdb
//! cargo fuzz run --sanitizer none rdb fuzz/corpus/rdb tests/fixtures/rdb -- -max_total_time=60
//! ```

#![no_main]

use libfuzzer_sys::fuzz_target;
use ringkv::config::Config;
use ringkv::persist::rdb::{self, ReadOptions, Snapshot};

/// Zero stands for no checksum, which lets changed input through.
const NO_CHECKSUM: [u8; 8] = [0; 8];

fuzz_target!(|input: &[u8]| {
    let config = Config::default();
    read_file(&[&input[..input.len().saturating_sub(8)], &NO_CHECKSUM].concat(), &config);
    for version in [14_u16, 80] {
        restore(&[input, &version.to_le_bytes(), &NO_CHECKSUM].concat(), &config);
    }
});

fn read_file(mut file: &[u8], config: &Config) {
    let options = ReadOptions { config, expired_before: None, size: Some(file.len() as u64) };
    let loaded = match rdb::read(&mut file, &options) {
        Ok(loaded) => loaded,
        Err(error) => return assert!(error.to_string().contains("offset")),
    };
    let mut copy = Vec::new();
    let snapshot = Snapshot {
        databases: &loaded.databases,
        libraries: loaded.libraries.sources(),
        aux: &[],
        compress: true,
        valkey: false,
    };
    rdb::write(&mut copy, &snapshot).unwrap();
    assert_eq!(rdb::read(&mut &copy[..], &options).unwrap().keys, loaded.keys);
}

fn restore(payload: &[u8], config: &Config) {
    if let Ok(entry) = rdb::restore(b"key", payload, config) {
        let again = rdb::restore(b"key", &rdb::dump(&entry, true), config).unwrap();
        assert_eq!(again.kind(), entry.kind());
    }
}
