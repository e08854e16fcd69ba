//! Files that real servers wrote. tests/fixtures/rdb/README.md says how.

use std::path::Path;

use ringkv::persist::rdb::Version;
use ringkv::sys::clock::UnixMillis;

use crate::model::{Data, Plain, data_of};
use crate::{load, refusal, save};

pub fn fixture(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/rdb");
    std::fs::read(folder.join(name)).unwrap()
}

/// What the commands behind the fixtures store.
fn expected() -> Data {
    let (mut data, mut db) = (Data::new(), 0);
    for line in String::from_utf8(fixture("commands.txt")).unwrap().lines() {
        let words: Vec<_> = line.split(' ').collect();
        let (place, args) = ((db, words[1].into()), &words[2..]);
        let (all, pairs) = (args.iter().map(|&arg| arg.into()), args.as_chunks().0.iter());
        let deadline = || Some(UnixMillis(args[0].parse().unwrap()));
        let value = match words[0] {
            "SET" => Plain::String(args[0].into()),
            "RPUSH" => Plain::List(all.collect()),
            "SADD" => Plain::Set(all.collect()),
            "ZADD" => Plain::SortedSet(
                pairs.map(|&[score, name]| (name.into(), score.parse().unwrap())).collect(),
            ),
            "HSET" => Plain::Hash(
                pairs.map(|&[name, value]| (name.into(), (value.into(), None))).collect(),
            ),
            command => {
                match (command, data.get_mut(&place)) {
                    ("PEXPIREAT", Some((_, due))) => *due = deadline(),
                    ("HPEXPIREAT", Some((Plain::Hash(fields), _))) => {
                        fields.get_mut(args[3].as_bytes()).unwrap().1 = deadline();
                    }
                    ("SELECT", _) => db = words[1].parse().unwrap(),
                    _ => assert_eq!(command, "CONFIG"),
                }
                continue;
            }
        };
        data.insert(place, (value, None));
    }
    data
}

#[test]
fn files_of_redis_valkey_and_earlier_ringkv_load() {
    for (name, version) in [
        ("redis-7.4.rdb", Version::Redis(12)),
        ("redis-8.8.rdb", Version::Redis(14)),
        ("valkey-9.1.rdb", Version::Valkey(80)),
        ("ringkv-0.1.rdb", Version::Redis(12)),
    ] {
        let loaded = load(&fixture(name)).unwrap();
        assert_eq!(loaded.version, version);
        assert_eq!(data_of(&loaded.databases), expected(), "{name}");
    }
}

#[test]
fn the_same_data_takes_no_more_room_than_in_redis() {
    let theirs = fixture("redis-8.8.rdb");
    assert!(save(&load(&theirs).unwrap().databases, true).len() <= theirs.len());
}

#[test]
fn a_type_that_ringkv_lacks_is_refused_by_key_and_type() {
    let array = refusal(&fixture("redis-8.8-array.rdb"));
    assert!(array.starts_with(r#"ringkv cannot load an array, in key "cells""#), "{array}");
}
