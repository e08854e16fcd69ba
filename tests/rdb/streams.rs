//! Streams: their plain model, the layouts of each version, and their rules.

use std::collections::BTreeMap;

use fastrand::Rng;
use ringkv::config::Config;
use ringkv::sys::clock::UnixMillis;
use ringkv::types::Stream;
use ringkv::types::stream::{Contents, Delivery, Group, Id, Limits, Progress};

use crate::fixtures::fixture;
use crate::model::{Bytes, Plain, data_of};
use crate::{file_of, listpack, load, refusal, string};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlainStream {
    records: BTreeMap<Id, Vec<(Bytes, Bytes)>>,
    last_id: Id,
    max_deleted: Id,
    added: u64,
    groups: BTreeMap<Bytes, PlainGroup>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct PlainGroup {
    progress: Progress,
    /// The owner, the time and the count.
    pending: BTreeMap<Id, (Bytes, i64, i64)>,
    /// When each was seen and active.
    consumers: BTreeMap<Bytes, (UnixMillis, Option<UnixMillis>)>,
}

impl PlainGroup {
    fn of(group: &Group) -> Self {
        let pending = group.pending().iter().map(|(id, last)| {
            assert!(group[last.owner].pending().get(id).is_some());
            (id, (group[last.owner].name().into(), last.time.0, last.count))
        });
        let consumers = group.consumers().map(|one| (one.name().into(), (one.seen, one.active)));
        Self {
            progress: group.progress,
            pending: pending.collect(),
            consumers: consumers.collect(),
        }
    }

    fn to_group(&self) -> Group {
        let mut group = Group::new(self.progress);
        for (name, &(seen, active)) in &self.consumers {
            let consumer = group.add_consumer(name, seen);
            group[consumer].active = active;
        }
        for (&id, &(ref owner, time, count)) in &self.pending {
            let owner = group.find(owner).unwrap();
            group.deliver(id, Delivery { owner, time: UnixMillis(time), count });
        }
        group
    }

    fn random(rng: &mut Rng, stream: &PlainStream) -> Self {
        let progress = Progress { last_id: any_id(rng), read: rng.bool().then_some(stream.added) };
        let mut group = Self { progress, ..Self::default() };
        for &id in stream.records.keys().step_by(rng.usize(1..9)) {
            let (owner, time) = (vec![b'c'; rng.usize(..4)], UnixMillis(rng.i64(0..1 << 48)));
            group.pending.insert(id, (owner.clone(), time.0, rng.i64(0..) >> rng.u8(..64)));
            group.consumers.insert(owner, (time, rng.bool().then_some(time)));
        }
        group
    }
}

fn any_id(rng: &mut Rng) -> Id {
    Id::new(rng.u64(..) >> rng.u8(..64), rng.u64(..) >> rng.u8(..64)).max(Id::new(0, 1))
}

impl PlainStream {
    pub fn of(stream: &Stream) -> Self {
        let Contents { log, groups } = stream.contents();
        let records = log.records.from(Id::ZERO).map(|record| {
            (record.id, record.fields().map(|(name, value)| (name.into(), value.into())).collect())
        });
        let groups = groups.iter().map(|(name, group)| (name.to_vec(), PlainGroup::of(group)));
        Self {
            records: records.collect(),
            last_id: log.last_id,
            max_deleted: log.max_deleted,
            added: log.added,
            groups: groups.collect(),
        }
    }

    pub fn to_stream(&self, key: &[u8], config: &Config) -> Stream {
        let mut contents = Contents::default();
        let Contents { log, groups } = &mut contents;
        for (&id, fields) in &self.records {
            let fields = fields.iter().map(|(name, value)| (&name[..], &value[..]));
            log.append(id, fields, Limits::of(config));
        }
        (log.last_id, log.max_deleted, log.added) = (self.last_id, self.max_deleted, self.added);
        for (name, group) in &self.groups {
            groups.insert(name.as_slice().into(), group.to_group().into());
        }
        Stream::new(key, contents)
    }

    pub fn random(rng: &mut Rng, values: impl Iterator<Item = Bytes>) -> Self {
        let mut stream = Self { last_id: Id::MAX, max_deleted: any_id(rng), ..Self::default() };
        for value in values.skip(1) {
            let name = if rng.u8(..5) == 0 { value.clone() } else { b"name".into() };
            stream.records.insert(any_id(rng), vec![(name, value); 1 + rng.usize(..9) / 8]);
        }
        stream.added = stream.records.len() as u64 + rng.u64(..3);
        for name in 0..rng.u8(..3) {
            stream.groups.insert(vec![name], PlainGroup::random(rng, &stream));
        }
        stream
    }
}

fn stream_in(file: &[u8], key: &str) -> PlainStream {
    match data_of(&load(file).unwrap().databases).remove(&(0, key.into())) {
        Some((Plain::Stream(stream), None)) => stream,
        other => panic!("{other:?}"),
    }
}

fn fields(text: &str) -> Vec<(Bytes, Bytes)> {
    let words: Vec<_> = text.split(' ').collect();
    words.as_chunks().0.iter().map(|&[name, value]| (name.into(), value.into())).collect()
}

#[test]
fn the_streams_of_redis_and_valkey_load() {
    for file in ["redis-8.8-streams.rdb", "valkey-9.1-streams.rdb"].map(fixture) {
        let (stream, top) = (stream_in(&file, "s"), Id::new(u64::MAX, 7));
        let records = [
            (Id::new(1, 2), fields("a 2 b two")),
            (Id::new(2, 0), fields("c -70000")),
            (Id::new(1_800_000_000_000, 5), fields("a 4 b four")),
            (top, fields("a 6 b six")),
        ];
        assert_eq!(stream.records, records.into());
        let counters = (stream.last_id, stream.max_deleted, stream.added);
        assert_eq!(counters, (top, Id::new(1_800_000_000_001, 0), 6));

        let [late, readers] = ["late", "readers"].map(|name| &stream.groups[name.as_bytes()]);
        assert_eq!(late.progress, Progress { last_id: top, read: None });
        assert_eq!(readers.progress, Progress { last_id: Id::new(2, 0), read: Some(3) });
        let pending = [
            (Id::new(1, 1), ("first".into(), 1000, 1)),
            (Id::new(1, 2), ("first".into(), 1000, 1)),
            (Id::new(2, 0), ("second".into(), 2000, 300)),
        ];
        assert_eq!(readers.pending, pending.into());
        let active = readers.consumers.values().map(|(_, active)| active.is_some());
        assert!(active.eq([true, false, true]));

        let empty = PlainStream { last_id: Id::new(9, 9), added: 1, ..PlainStream::default() };
        assert_eq!(stream_in(&file, "empty"), empty);
    }
}

#[test]
fn an_entry_that_redis_has_released_stays_pending_for_a_nameless_consumer() {
    let stream = stream_in(&fixture("redis-8.8-streams.rdb"), "new");
    let pending = [(stream.last_id, (Bytes::new(), 0, 1))];
    assert_eq!(stream.groups[&b"g"[..]].pending, pending.into());
}

const ID: [u8; 16] = [0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0];
const TIME: [u8; 8] = 77_i64.to_le_bytes();
/// One live record, with the ID 5-0 and the field `a b`.
const NODE: &str = "1 0 1 a 0 2 0 0 b 4";

fn nodes(listpacks: &[&str]) -> Bytes {
    let node = |text: &&str| [string(&ID), listpack(&text.split(' ').collect::<Vec<_>>())].concat();
    [vec![listpacks.len() as u8], listpacks.iter().flat_map(node).collect()].concat()
}

fn stream_file(layout: u8, parts: &[&[u8]]) -> Bytes {
    file_of("REDIS0013", &[&[layout], b"\x01k", &parts.concat()])
}

#[test]
fn older_layouts_get_the_counters_and_times_that_they_lack() {
    let pending = [&b"\x01"[..], &ID, &TIME, b"\x02\x01\x01c", &TIME].concat();
    let (node, owned) = (nodes(&[NODE]), [&b"\x01"[..], &ID].concat());
    let counted = b"\x01\x05\0\x05\0\0\0\x01\x01\x01g\x05\0\x01";
    let current = stream_in(&stream_file(21, &[&node, counted, &pending, &TIME, &owned]), "k");
    assert_eq!(current.groups[&b"g"[..]].pending[&Id::new(5, 0)], ("c".into(), 77, 2));
    for file in [
        stream_file(15, &[&node, b"\x01\x05\0\x01\x01g\x05\0", &pending, &owned]),
        stream_file(19, &[&node, counted, &pending, &owned]),
        stream_file(
            26,
            &[&node, counted, &pending, &TIME, &owned, b"\x09\x09\x01\x01p\x01\x01t\x05\0\x01\0"],
        ),
    ] {
        assert_eq!(stream_in(&file, "k"), current);
    }
}

#[test]
fn a_stream_that_breaks_the_rules_is_refused() {
    let refused = |parts: &[&[u8]], fault: &str| {
        let error = refusal(&stream_file(21, parts));
        assert!(error.contains(&format!(r#"{fault}, in key "k" of type stream"#)), "{error}");
    };
    for node in [
        "2 0 1 a 0 2 0 0 b 4",
        "0 1 1 a 0 2 0 0 b 4",
        "1 0 1 a 1 2 0 0 b 4",
        "1 0 1 a 0 2 0 0 b 5",
        "1 0 1 a 0 2 x 0 b 4",
        "1 0 0 0 2 0 0 3",
        "1 0 1 a 0 0 0 0 0 4",
        "1 0 1 a 0 0 0 0 9223372036854775807 a b 6",
        "1 0 1 a 0 2 0 0 b 4 more",
    ] {
        refused(&[&nodes(&[node])], "an invalid stream node");
    }
    refused(&[&nodes(&[NODE, NODE])], "a stream is out of order");
    refused(&[&nodes(&["1 0 1 a 0 2 -5 0 b 4"])], "a stream is out of order");
    refused(&[&nodes(&["99999 0 1 a 0"])], "so many entries of such long names");

    let node = nodes(&[NODE]);
    refused(&[&node, b"\x02"], "a stream's length is wrong");
    refused(&[&node, b"\x01\x04\0"], "an entry is past its stream's last ID");
    refused(&[&node, b"\x01\x05\0\x05\0\0\0\0"], "a stream's count is invalid");

    let log = [&node[..], b"\x01\x05\0\x05\0\0\0\x01"].concat();
    let (group, delivery) = (b"\x01g\0\0\0", [&ID[..], &TIME, b"\x01"].concat());
    let consumer = |name: &[u8]| [&string(name)[..], &TIME, &TIME].concat();
    let owner = |name| [&consumer(name)[..], b"\x01", &ID].concat();
    let with_members =
        |parts: &[&[u8]], fault| refused(&[&log, b"\x01", group, &parts.concat()], fault);
    refused(&[&log, b"\x02", group, b"\0\0", group, b"\0\0"], "a group appears twice");
    with_members(&[b"\x02", &delivery, &delivery], "a pending entry appears twice");
    with_members(&[b"\x01", &delivery, b"\0"], "a pending entry has no consumer");
    with_members(&[b"\0\x02", &consumer(b"c"), b"\0", &consumer(b"c")], "a consumer appears twice");
    with_members(&[b"\0\x01", &owner(b"c")], "not pending for it");
    with_members(&[b"\x01", &delivery, b"\x02", &owner(b"c"), &owner(b"d")], "not pending for it");
}
