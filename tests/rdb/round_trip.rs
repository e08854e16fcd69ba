use std::io::{BufReader, ErrorKind, Read};

use fastrand::Rng;
use ringkv::config::Config;
use ringkv::persist::rdb::{self, ReadOptions, Snapshot, Version};
use ringkv::sys::clock::UnixMillis;
use ringkv::types::Dictionary;

use crate::model::{Data, Plain, data_of, databases_of, random_data};
use crate::{load, load_at, save};

fn sample(seed: u64, keys: usize, most_elements: usize) -> (Data, Vec<Dictionary>) {
    let data = random_data(&mut Rng::with_seed(seed), keys, most_elements);
    let databases = databases_of(&data, &Config::default());
    (data, databases)
}

#[test]
fn random_data_reads_back() {
    for (seed, keys, most_elements) in [(1, 300, 20), (2, 300, 20), (3, 60, 1000), (4, 20, 9000)] {
        let (data, databases) = sample(seed, keys, most_elements);
        let loaded = load(&save(&databases, seed != 1)).unwrap();
        assert!(data_of(&loaded.databases) == data, "seed {seed}");
        assert_eq!((loaded.keys, loaded.expired_keys), (data.len() as u64, 0));
    }
}

#[test]
fn a_dumped_value_is_restored_in_the_form_that_the_readers_limits_call_for() {
    let limits = |entries, length| Config {
        hash_max_listpack_entries: entries,
        hash_max_listpack_value: length,
        set_max_intset_entries: entries,
        set_max_listpack_entries: entries,
        set_max_listpack_value: length,
        zset_max_listpack_entries: entries,
        zset_max_listpack_value: length,
        ..Config::default()
    };
    let configs = [Config::default(), limits(0, 0), limits(3, 10), limits(100_000, 100_000)];
    let mut rng = Rng::with_seed(5);
    for round in 0..400 {
        let (writer, reader) = (&configs[round % 4], &configs[round / 4 % 4]);
        let value = Plain::random(&mut rng, 300);
        let payload = rdb::dump(&value.to_entry(b"from", writer), rng.bool());
        let restored = rdb::restore(b"to", &payload, reader).unwrap();
        assert!(Plain::of(&restored) == value, "round {round}");
        assert_eq!(restored.encoding(), value.to_entry(b"to", reader).encoding(), "round {round}");
    }
}

#[test]
fn values_bigger_than_a_buffer_or_a_batch_read_back() {
    let mut rng = Rng::with_seed(6);
    let names = (0..10_000).map(|number| format!("m{number}").into_bytes());
    let field = |(index, name)| (name, (vec![], (index % 3 == 1).then_some(UnixMillis(index))));
    for value in [
        Plain::String((0..1_100_000).map(|_| rng.u8(..)).collect()),
        Plain::String(vec![0; 3 << 20]),
        Plain::Set(names.clone().collect()),
        Plain::Hash((0..).zip(names).map(field).collect()),
    ] {
        let payload = rdb::dump(&value.to_entry(b"key", &Config::default()), true);
        assert!(Plain::of(&rdb::restore(b"key", &payload, &Config::default()).unwrap()) == value);
    }
}

#[test]
fn reading_stops_at_the_last_byte_however_the_input_arrives() {
    let (data, databases) = sample(7, 40, 20);
    let file = [&save(&databases, true)[..], b"what follows"].concat();
    let options = ReadOptions { config: &Config::default(), expired_before: None, size: None };
    for capacity in [1, 2, 7, 4096, 1 << 20] {
        let mut input = BufReader::with_capacity(capacity, &file[..]);
        assert!(data_of(&rdb::read(&mut input, &options).unwrap().databases) == data);
        let mut rest = Vec::new();
        input.read_to_end(&mut rest).unwrap();
        assert_eq!(rest, b"what follows");
    }
}

#[test]
fn keys_and_fields_that_are_due_are_dropped_on_request() {
    let (mut data, databases) = sample(8, 500, 10);
    let (now, written) = (UnixMillis(1 << 47), data.len());
    let lives = |deadline: &Option<UnixMillis>| deadline.is_none_or(|deadline| deadline >= now);
    data.retain(|_, (value, deadline)| {
        let Plain::Hash(fields) = value else { return lives(deadline) };
        fields.retain(|_, (_, deadline)| lives(deadline));
        lives(deadline) && !fields.is_empty()
    });
    let loaded = load_at(&save(&databases, true), Some(now)).unwrap();
    assert!(data_of(&loaded.databases) == data);
    assert_eq!(loaded.expired_keys as usize, written - data.len());
}

#[test]
fn only_a_field_with_a_deadline_needs_version_12() {
    let soon = Some(UnixMillis(5));
    for (field_deadline, version) in [(None, 11), (soon, 12)] {
        let hash = Plain::Hash([(b"name".to_vec(), (b"value".to_vec(), field_deadline))].into());
        let data = [((3, b"key".to_vec()), (hash.clone(), soon))].into();
        let loaded = load(&save(&databases_of(&data, &Config::default()), true)).unwrap();
        assert_eq!(loaded.version, Version::Redis(version));
        assert_eq!(loaded.databases[3].earliest_deadline(), UnixMillis(5));

        let payload = rdb::dump(&hash.to_entry(b"key", &Config::default()), true);
        assert_eq!(payload[payload.len() - 10..][..2], version.to_le_bytes());
    }
}

#[test]
fn the_callers_facts_follow_the_standard_ones() {
    let (mut file, aux) = (Vec::new(), [("aof-base", b"1".to_vec())]);
    rdb::write(
        &mut file,
        &Snapshot { databases: &[], libraries: &[], aux: &aux, compress: true, valkey: false },
    )
    .unwrap();
    let facts = load(&file).unwrap().aux;
    let names: Vec<_> = facts.iter().map(|(name, _)| str::from_utf8(name).unwrap()).collect();
    assert_eq!(names, ["redis-ver", "redis-bits", "ctime", "ringkv-ver", "aof-base"]);
    assert_eq!(facts[4].1, b"1");
}

#[test]
fn a_write_that_fails_is_reported() {
    let (_, databases) = sample(9, 30, 3000);
    let len = save(&databases, false).len();
    for room in [0, len / 2, len - 1] {
        let snapshot = Snapshot {
            databases: &databases,
            libraries: &[],
            aux: &[],
            compress: false,
            valkey: false,
        };
        let error = rdb::write(&mut &mut vec![0; room][..], &snapshot).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WriteZero);
    }
}
