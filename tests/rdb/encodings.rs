//! Encodings and opcodes that no fixture holds, in bytes put together here.

use ringkv::config::Config;
use ringkv::keyspace::Usage;
use ringkv::sys::clock::UnixMillis;
use ringkv::types::Key;

use crate::model::{Plain, data_of};
use crate::{file_of, listpack, load, string};

/// The value of a file's one key.
#[track_caller]
fn value(layout: u8, parts: &[&[u8]]) -> Plain {
    let file = file_of("REDIS0012", &[&[layout], b"\x01k", &parts.concat()]);
    Plain::of(load(&file).unwrap().databases[0].get(Key::new(b"k")).unwrap())
}

/// A ziplist of elements that are already encoded, as a string.
pub fn ziplist(elements: &[&[u8]]) -> Vec<u8> {
    let (mut body, mut last) = (Vec::new(), 0);
    for element in elements {
        let previous = (body.len() - last) as u32;
        last = body.len();
        match previous {
            ..254 => body.push(previous as u8),
            _ => body.extend([&[0xfe][..], &previous.to_le_bytes()].concat()),
        }
        body.extend(*element);
    }
    let words = [body.len() + 11, last + 10].map(|word| (word as u32).to_le_bytes());
    string(&[words.as_flattened(), &[elements.len() as u8, 0], &body, &[0xff]].concat())
}

fn list(items: &[&str]) -> Plain {
    Plain::List(items.iter().map(|&item| item.into()).collect())
}

fn hash(fields: &[(&str, &str, Option<i64>)]) -> Plain {
    let field = |&(name, value, deadline): &(&str, &str, Option<i64>)| {
        (name.into(), (value.into(), deadline.map(UnixMillis)))
    };
    Plain::Hash(fields.iter().map(field).collect())
}

fn scores(members: &[(&str, f64)]) -> Plain {
    Plain::SortedSet(members.iter().map(|&(name, score)| (name.into(), score)).collect())
}

#[test]
fn ziplists_hold_strings_and_integers_of_every_width() {
    let long = "x".repeat(300);
    let packed = ziplist(&[
        b"\x02hi",
        &[b"\x41\x2c", long.as_bytes()].concat(),
        b"\x80\0\0\0\x01w",
        b"\xf1",
        b"\xfd",
        b"\xfe\x80",
        b"\xc0\x00\x80",
        b"\xf0\xff\xff\x7f",
        b"\xd0\xfe\xff\xff\xff",
        b"\xe0\0\0\0\0\x01\0\0\0",
    ]);
    let expected = ["hi", &long, "w", "0", "12", "-128", "-32768", "8388607", "-2", "4294967296"];
    assert_eq!(value(10, &[&packed]), list(&expected));
}

#[test]
fn old_lists_load() {
    assert_eq!(value(1, &[b"\x02\x01a\xc0\x07"]), list(&["a", "7"]));
    let nodes = [ziplist(&[b"\x01a", b"\x01b"]), ziplist(&[]), ziplist(&[b"\xf3"])].concat();
    assert_eq!(value(14, &[b"\x03", &nodes]), list(&["a", "b", "2"]));
}

#[test]
fn old_hashes_load() {
    let long = "x".repeat(300);
    let zipmap = [b"\x02\x01a\x02\x03hi???\x01b\xfe\x2c\x01\0\0\0", long.as_bytes(), b"\xff"];
    assert_eq!(
        value(9, &[&string(&zipmap.concat())]),
        hash(&[("a", "hi", None), ("b", &long, None)])
    );
    assert_eq!(value(13, &[&ziplist(&[b"\x01a", b"\xf2"])]), hash(&[("a", "1", None)]));
}

#[test]
fn old_sorted_sets_load() {
    let expected = scores(&[("a", 1.5), ("b", f64::INFINITY), ("c", f64::NEG_INFINITY)]);
    assert_eq!(value(3, &[b"\x03\x01a\x031.5\x01b\xfe\x01c\xff"]), expected);
    let packed = ziplist(&[b"\x01a", b"\x130.10000000000000001", b"\x01b", b"\xf3"]);
    assert_eq!(value(12, &[&packed]), scores(&[("a", 0.1), ("b", 2.0)]));
}

#[test]
fn type_22_means_what_the_header_says() {
    let expected = hash(&[("a", "x", Some(9)), ("b", "y", None)]);
    assert_eq!(value(22, &[b"\x02\x09\x01a\x01x\x00\x01b\x01y"]), expected);
    assert_eq!(value(23, &[&listpack(&["a", "x", "9", "b", "y", "0"])]), expected);

    let fields: [&[u8]; 4] =
        [b"\x16\x01k\x02\x01a\x01x", &9_i64.to_le_bytes(), b"\x01b\x01y", &[0xff; 8]];
    let data = data_of(&load(&file_of("VALKEY080", &fields)).unwrap().databases);
    assert_eq!(data[&(0, b"k".to_vec())].0, expected);
}

#[test]
fn an_element_whose_size_is_all_ones_may_have_either_trailer() {
    let element = "x".repeat(16_383 - 5);
    for trailer in [&b"\x7f\xff"[..], b"\x00\xff\xff"] {
        let size = (7 + 16_383 + trailer.len() as u32).to_le_bytes();
        let packed = [&size[..], b"\x01\0\xf0\xfa\x3f\0\0", element.as_bytes(), trailer, b"\xff"];
        assert_eq!(value(18, &[b"\x01\x02", &string(&packed.concat())]), list(&[&element]));
    }
}

#[test]
fn opcodes_apply_to_the_next_key_only() {
    let records: [&[u8]; 5] = [
        b"\xfe\x02\xf4\x05\x02\x00",
        b"\xfd\x10\0\0\0\xf8\x43\xe8",
        b"\x00\x01a\x01x",
        b"\xf9\x07",
        b"\x00\x01b\x81\0\0\0\0\0\0\0\x01y",
    ];
    let loaded = load(&file_of("REDIS0012", &records)).unwrap();
    let [first, second] = [b"a", b"b"].map(|key| loaded.databases[2].get(Key::new(key)).unwrap());
    assert_eq!((first.deadline(), second.deadline()), (Some(UnixMillis(16_000)), None));

    let usage = Usage::new(&Config::default(), UnixMillis::now());
    let [first, second] = [first, second].map(|entry| usage.idle_seconds(entry.access()).unwrap());
    assert!(second < 600 && first == second + 1000, "{first} {second}");
}

#[test]
fn files_before_version_5_have_no_checksum() {
    assert_eq!(load(b"REDIS0004\x00\x01a\x01x\xff").unwrap().keys, 1);
}

#[test]
fn an_empty_collection_makes_no_key() {
    let records: [&[u8]; 4] = [b"\x01\x01a\0", b"\x02\x01b\0", b"\x04\x01c\0", b"\x05\x01d\0"];
    let loaded = load(&file_of("REDIS0009", &records)).unwrap();
    assert_eq!((loaded.keys, loaded.expired_keys), (0, 0));
}
