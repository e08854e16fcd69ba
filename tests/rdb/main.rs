//! Tests of the RDB reader and writer, against a plain model of the data.

mod damage;
mod encodings;
mod fixtures;
mod model;
mod round_trip;
mod streams;

use ringkv::config::Config;
use ringkv::persist::rdb::{self, Loaded, ReadError, ReadOptions, Snapshot};
use ringkv::sys::clock::UnixMillis;
use ringkv::types::Dictionary;

fn save(databases: &[Dictionary], compress: bool) -> Vec<u8> {
    let mut file = Vec::new();
    rdb::write(
        &mut file,
        &Snapshot { databases, libraries: &[], aux: &[], compress, valkey: false },
    )
    .unwrap();
    file
}

fn load(file: &[u8]) -> Result<Loaded, ReadError> {
    load_at(file, None)
}

fn load_at(mut file: &[u8], expired_before: Option<UnixMillis>) -> Result<Loaded, ReadError> {
    let size = Some(file.len() as u64);
    rdb::read(&mut file, &ReadOptions { config: &Config::default(), expired_before, size })
}

#[track_caller]
fn refusal(file: &[u8]) -> String {
    load(file).err().expect("a refusal").to_string()
}

/// A file of these records, with no checksum.
fn file_of(header: &str, records: &[&[u8]]) -> Vec<u8> {
    [header.as_bytes(), &records.concat(), &[0xff], &[0; 8]].concat()
}

/// `bytes` after their length.
fn string(bytes: &[u8]) -> Vec<u8> {
    [&[0x80][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// A listpack of strings shorter than 64 bytes, as a string.
fn listpack(elements: &[&str]) -> Vec<u8> {
    let element = |text: &&str| {
        let len = text.len() as u8;
        [&[0x80 | len], text.as_bytes(), &[len + 1]].concat()
    };
    let body: Vec<_> = elements.iter().flat_map(element).collect();
    let (size, count) = (body.len() as u32 + 7, elements.len() as u16);
    string(&[&size.to_le_bytes()[..], &count.to_le_bytes(), &body, &[0xff]].concat())
}
