use fastrand::Rng;
use ringkv::persist::rdb::Cause;

use crate::encodings::ziplist;
use crate::fixtures::fixture;
use crate::model::data_of;
use crate::{file_of, listpack, load, refusal, save, string};

#[test]
fn a_file_cut_anywhere_is_refused_at_the_cut() {
    let file = fixture("redis-8.8.rdb");
    for len in 0..file.len() {
        let error = load(&file[..len]).err().unwrap();
        assert!(matches!(error.cause, Cause::Truncated), "{error}");
        assert_eq!(error.offset, len as u64);
    }
}

#[test]
fn a_change_to_any_byte_is_refused() {
    let (file, mut rng) = (fixture("valkey-9.1.rdb"), Rng::with_seed(1));
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= rng.u8(1..);
        assert!(load(&damaged).is_err(), "byte {at}");
    }
}

#[test]
fn damage_that_no_checksum_catches_is_refused_or_leaves_sound_values() {
    let old: [&[u8]; 5] = [
        b"\x0d\x01h",
        &ziplist(&[b"\x01a", b"\xf2", b"\xc0\x01\x02", b"\x40\x02hi"]),
        b"\x09\x01m",
        &string(b"\x01\x01a\x02\x01hi?\xff"),
        b"\x03\x01z\x02\x01a\x031.5\x01b\xfe",
    ];
    let files = [
        fixture("redis-8.8.rdb"),
        fixture("valkey-9.1.rdb"),
        fixture("redis-8.8-streams.rdb"),
        file_of("REDIS0006", &old),
    ];
    let (mut rng, mut accepted) = (Rng::with_seed(2), 0);
    for round in 0..6000 {
        let mut file = files[round % files.len()].clone();
        let checksum = file.len() - 8;
        file[checksum..].fill(0);
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(9..checksum);
            let choices = [rng.u8(..), file[at].wrapping_add(1), 0, 0x80, 0x81, 0xc3, 0xff];
            file[at] = rng.choice(choices).unwrap();
        }
        if let Ok(loaded) = load(&file) {
            let again = load(&save(&loaded.databases, true)).unwrap();
            assert_eq!(data_of(&again.databases).len(), data_of(&loaded.databases).len());
            accepted += 1;
        }
    }
    assert!((300..3000).contains(&accepted), "{accepted}");
}

#[test]
fn an_announced_length_is_not_allocated() {
    let vast = b"\x81\x3f\xff\xff\xff\xff\xff\xff\xff";
    for layout in [0, 1, 2, 3, 4, 5, 14, 15, 16, 18, 21, 22, 27] {
        assert!(load(&file_of("REDIS0012", &[&[layout], b"\x01k", vast])).is_err());
    }
    let compressed = refusal(&file_of("REDIS0012", &[b"\0\x01k\xc3\x02\x80\xff\xff\xff\xff\0a"]));
    assert!(compressed.contains("an invalid compressed string"), "{compressed}");

    let sizes = [&b"\xfb"[..], vast, vast].concat().repeat(1000);
    let loaded = load(&file_of("REDIS0012", &[&sizes, b"\0\x01k\x01v"])).unwrap();
    assert_eq!((loaded.keys, loaded.databases[0].buckets()), (1, 1));
}

#[test]
fn values_that_break_their_types_rules_are_refused() {
    let repeat_after_many = |per_item: &[u8]| {
        let item = |number: u8| [&[2, b'm', number % 200], per_item].concat();
        [vec![0x40, 201], (0..=200).flat_map(item).collect()].concat()
    };
    let timed = |fields| [&[0; 8][..], &listpack(fields)].concat();
    let cases = [
        (2, b"\x02\x01a\x01a".to_vec(), "a member appears twice"),
        (2, b"\x02\x011\xc0\x01".to_vec(), "a member appears twice"),
        (2, repeat_after_many(b""), "a member appears twice"),
        (11, string(b"\x02\0\0\0\x02\0\0\0\x01\0\x01\0"), "a member appears twice"),
        (11, string(b"\x02\0\0\0\x02\0\0\0\x02\0\x01\0"), "an intset is out of order"),
        (11, string(b"\x03\0\0\0\x01\0\0\0\x01\0\0"), "an invalid intset"),
        (17, listpack(&["a", "1", "a", "2"]), "a member appears twice"),
        (5, repeat_after_many(&[0; 8]), "a member appears twice"),
        (17, listpack(&["a", "1", "b"]), "a member has no score"),
        (17, listpack(&["a", "nan"]), "a score is not a number"),
        (3, b"\x01\x01a\xfd".to_vec(), "a score is not a number"),
        (5, [&b"\x01\x01a"[..], &f64::NAN.to_le_bytes()].concat(), "a score is not a number"),
        (16, listpack(&["a", "1", "a", "2"]), "a field appears twice"),
        (4, repeat_after_many(&string(&[0; 100])), "a field appears twice"),
        (25, timed(&["a", "1", "5", "a", "2", "0"]), "a field appears twice"),
        (16, listpack(&["a"]), "a field is incomplete"),
        (25, timed(&["a", "1", "-5"]), "a field's deadline is invalid"),
        (24, [&i64::MAX.to_le_bytes()[..], b"\x01\x09\x01a\x01b"].concat(), "deadline is invalid"),
        (20, string(b"\x09\0\0\0\x02\0\x05\x01\xff"), "an invalid listpack"),
        (20, string(b"\x09\0\0\0\x01\0\x05\x02\xff"), "an invalid listpack"),
        (18, b"\x01\x03\x01a".to_vec(), "an unknown kind of list node"),
    ];
    for (layout, value, fault) in cases {
        let error = refusal(&file_of("REDIS0012", &[&[layout], b"\x01k", &value]));
        assert!(error.contains(&format!(r#"{fault}, in key "k" of type "#)), "{layout}: {error}");
    }
}

#[test]
fn a_refusal_says_what_and_where() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("*1\r\n$4\r\nP", b"", "not an RDB file, at offset 9"),
        ("REDIS0015", b"", "format REDIS0015 is not one that this version of ringkv reads"),
        ("VALKEY081", b"", "format VALKEY081 is not"),
        ("REDIS0011", b"\xfe\x10", "database 16 is out of range, as `databases` is 16"),
        (
            "REDIS0011",
            b"\0\x03\xc3\xa9\n\0\0\x03\xc3\xa9\n\0\0\x01b\0",
            r#"damaged data: a key appears twice, in key "é\n" of type string, at offset 21"#,
        ),
        ("REDIS0011", b"\x07\x01k", r#"ringkv cannot load a module's type, in key "k""#),
        ("VALKEY080", b"\x18\x01k", r#"unknown value type 24, in key "k""#),
        ("REDIS0011", b"\xf6", "ringkv cannot load functions from a prerelease of Redis 7"),
        ("REDIS0011", b"\xf7", "ringkv cannot load a module's data"),
        ("REDIS0014", b"\xf3", "ringkv cannot load a module's data about a key"),
        ("VALKEY080", b"\xf3", "ringkv cannot load an unfinished migration of cluster slots"),
    ];
    for (header, records, expected) in cases {
        let error = refusal(&file_of(header, &[records]));
        assert!(error.starts_with(expected), "{error}");
    }
}
