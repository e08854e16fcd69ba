use std::collections::{BTreeMap, BTreeSet};

use super::*;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<UnixMillis>)>;

const DEFAULTS: Limits = Limits { fields: 512, length: 64 };

fn contents<'a>(fields: impl IntoIterator<Item = Field<'a>>) -> Model {
    let owned = |field: Field<'_>| (field.name.to_vec(), (field.value.to_vec(), field.deadline));
    fields.into_iter().map(owned).collect()
}

fn put(hash: &mut Hash, name: &[u8], value: &[u8], deadline: Option<UnixMillis>, limits: Limits) {
    assert!(hash.insert(Key::new(name), Blob::Borrowed(value), deadline, limits));
}

/// Makes one random change to both.
fn change(hash: &mut Hash, model: &mut Model, rng: &mut fastrand::Rng, now: UnixMillis) {
    let number = rng.usize(..60);
    let name = number.to_string().repeat(number).into_bytes();
    let key = Key::new(&name);
    let deadline = (now.0 > 30 && rng.bool()).then(|| UnixMillis(now.0 + rng.i64(0..80)));
    let is_due = |deadline: Option<UnixMillis>| deadline.is_some_and(|deadline| deadline < now);
    match rng.u8(..16) {
        0..8 => {
            let length = if rng.u16(..400) == 0 { Blob::LONG } else { rng.usize(..40) };
            let value = vec![rng.u8(..); length];
            let limits = Limits { fields: 32, length: 128 };
            let added = hash.insert(key, Blob::Borrowed(&value), deadline, limits);
            assert_eq!(added, model.insert(name.clone(), (value, deadline)).is_none());
        }
        8..11 => assert_eq!(hash.remove(key), model.remove(&name).is_some()),
        11..14 => {
            hash.set_deadline(key, deadline);
            model.entry(name.clone()).and_modify(|field| field.1 = deadline);
        }
        14 => {
            let due = model.get(&name).is_some_and(|field| is_due(field.1));
            assert_eq!(hash.expire_field(key, now), due);
            model.retain(|other, _| !due || *other != name);
        }
        _ => {
            let (before, mut removed) = (model.len(), 0);
            while hash.may_have_due(now) {
                hash.expire_some(now, &mut |_| removed += 1);
            }
            model.retain(|_, field| !is_due(field.1));
            assert_eq!(removed, before - model.len());
        }
    }
    assert!(!hash.is_all_due(now) || model.values().all(|field| is_due(field.1)));
    assert_eq!(contents(hash.get(key)).get(&name), model.get(&name));
}

#[test]
fn changes_match_a_plain_map_in_every_form() {
    let mut encodings = BTreeSet::new();
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut hash, mut model) = (Hash::empty(b"key"), Model::new());
        for now in (0..400).map(UnixMillis) {
            change(&mut hash, &mut model, &mut rng, now);
            assert_eq!(hash.len(), model.len());
            assert_eq!(contents(hash.iter()), model);
            assert!(model.keys().all(|name| hash.get(Key::new(name)).is_some()));
            encodings.insert(hash.0.encoding());
            if now.0 % 50 == 0 {
                hash = Hash(hash.0.duplicate(b"copy"));
            }
        }
        let (mut cursor, mut scanned) = (0, Vec::new());
        while {
            cursor = hash.scan(cursor, 5, |field| scanned.push(field));
            cursor != 0
        } {}
        assert_eq!(contents(scanned), model);
    }
    assert!(encodings.into_iter().eq(["hashtable", "listpack", "listpackex"]));
}

#[test]
fn a_hash_too_long_for_its_index_grows_whatever_the_limits() {
    let unlimited = Limits { fields: usize::MAX, length: usize::MAX };
    for length in 65_520..65_540 {
        let (mut hash, value) = (Hash::empty(b"key"), vec![7; length]);
        put(&mut hash, b"a", &value, None, unlimited);
        hash.set_deadline(Key::new(b"a"), Some(UnixMillis(5)));
        put(&mut hash, b"b", b"", None, unlimited);
        let expected = [(b"a", (value, Some(UnixMillis(5)))), (b"b", (Vec::new(), None))];
        assert_eq!(contents(hash.iter()), expected.map(|(name, rest)| (name.into(), rest)).into());
    }
}

#[test]
fn a_step_of_expiry_is_bounded_however_many_fields_are_due() {
    let mut hash = Hash::empty(b"key");
    for number in 0..20_000_u32 {
        put(&mut hash, &number.to_le_bytes(), b"", Some(UnixMillis(1)), DEFAULTS);
    }
    while hash.may_have_due(UnixMillis(2)) {
        let mut removed = 0;
        hash.expire_some(UnixMillis(2), &mut |_| removed += 1);
        assert!(removed < 1000);
    }
    assert!(hash.is_empty());
}

#[test]
fn a_small_record_takes_one_small_block() {
    let mut hash = Hash::empty(b"user:0123456789");
    for (name, value) in [("name", &[b'n'; 32][..]), ("age", b"33"), ("city", b"x")] {
        put(&mut hash, name.as_bytes(), value, None, DEFAULTS);
    }
    assert_eq!(hash.0.footprint(), 80);
}
