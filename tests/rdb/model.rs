//! The data as standard collections, and the ways from those to entries and back.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ringkv::config::Config;
use ringkv::sys::clock::UnixMillis;
use ringkv::text::Blob;
use ringkv::types::table::Item;
use ringkv::types::{
    Dictionary, End, Entry, Hash, Key, Kind, List, ListLimit, Set, SetLimits, SortedSet, Str,
    Stream, Value, hash, sorted_set,
};

use crate::streams::PlainStream;

pub type Bytes = Vec<u8>;
pub type Deadline = Option<UnixMillis>;
/// Values and their deadlines, by database and key.
pub type Data = BTreeMap<(usize, Bytes), (Plain, Deadline)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Plain {
    String(Bytes),
    List(Vec<Bytes>),
    Set(BTreeSet<Bytes>),
    SortedSet(BTreeMap<Bytes, f64>),
    Hash(BTreeMap<Bytes, (Bytes, Deadline)>),
    Stream(PlainStream),
}

impl Plain {
    /// Also checks that every member can be looked up.
    pub fn of(entry: &Entry) -> Self {
        match entry.kind() {
            Kind::String => Self::String(entry.view::<Str>().unwrap().bytes().to_vec()),
            Kind::List => {
                Self::List(entry.view::<List>().unwrap().iter().map(|item| item.to_vec()).collect())
            }
            Kind::Set => {
                let set = entry.view::<Set>().unwrap();
                assert!(set.iter().all(|member| set.contains(Key::new(&member))));
                let members: BTreeSet<_> = set.iter().map(|member| member.to_vec()).collect();
                assert_eq!(members.len(), set.len());
                Self::Set(members)
            }
            Kind::SortedSet => {
                let set = entry.view::<SortedSet>().unwrap();
                assert!(set.iter().is_sorted_by(|low, high| low.compare(high).is_lt()));
                assert!(set.iter().all(|one| set.score(Key::new(one.name)) == Some(one.score)));
                Self::SortedSet(set.iter().map(|one| (one.name.to_vec(), one.score)).collect())
            }
            Kind::Stream => Self::Stream(PlainStream::of(entry.view::<Stream>().unwrap())),
            Kind::Hash => {
                let hash = entry.view::<Hash>().unwrap();
                let fields = hash.iter().map(|field| hash.get(Key::new(field.name)).unwrap());
                let fields: BTreeMap<_, _> = fields
                    .map(|field| (field.name.to_vec(), (field.value.to_vec(), field.deadline)))
                    .collect();
                assert_eq!(fields.len(), hash.len());
                Self::Hash(fields)
            }
        }
    }

    /// Built an element at a time, as commands would.
    pub fn to_entry(&self, key: &[u8], config: &Config) -> Entry {
        match self {
            Self::String(value) => Str::new(key, Blob::Borrowed(value), None).into_entry(),
            Self::List(items) => built(key, items, |list: &mut List, item| {
                let limit = ListLimit::new(config.list_max_listpack_size.into());
                list.push(End::Back, Blob::Borrowed(item), limit);
            }),
            Self::Set(members) => built(key, members, |set: &mut Set, member| {
                set.insert(Key::new(member), SetLimits::new(config));
            }),
            Self::SortedSet(members) => {
                built(key, members, |set: &mut SortedSet, (name, score)| {
                    set.update(Key::new(name), sorted_set::Limits::of(config), |_| Some(*score));
                })
            }
            Self::Stream(stream) => stream.to_stream(key, config).into_entry(),
            Self::Hash(fields) => built(key, fields, |hash: &mut Hash, (name, (value, due))| {
                hash.insert(Key::new(name), Blob::Borrowed(value), *due, hash::Limits::of(config));
            }),
        }
    }

    /// A value of up to `most` elements.
    pub fn random(rng: &mut Rng, most: usize) -> Self {
        let (count, style) = (1 + (rng.usize(..most) >> rng.u8(..12)), rng.u8(..6));
        let (timed, kind) = (rng.bool(), rng.u8(..6));
        let mut other = rng.fork();
        let elements = std::iter::repeat_with(|| element(rng, style)).take(count);
        let with_value = |name| (name, (element(&mut other, style), deadline(&mut other, timed)));
        match kind {
            0 => Self::String(elements.flatten().collect()),
            1 => Self::List(elements.collect()),
            2 => Self::Set(elements.collect()),
            3 => Self::Hash(elements.map(with_value).collect()),
            4 => Self::Stream(PlainStream::random(&mut other, elements)),
            _ => Self::SortedSet(elements.map(|name| (name, score(&mut other))).collect()),
        }
    }
}

fn built<T: Value, I: IntoIterator>(key: &[u8], items: I, add: impl Fn(&mut T, I::Item)) -> Entry {
    let mut value = T::empty(key);
    items.into_iter().for_each(|item| add(&mut value, item));
    value.into_entry()
}

/// Higher styles allow more kinds of element.
fn element(rng: &mut Rng, style: u8) -> Bytes {
    let len = match rng.u8(..=style) {
        0 => return (rng.i64(..) >> rng.u8(..64)).to_string().into_bytes(),
        1..=3 => rng.usize(..=64),
        4 => rng.usize(..300),
        _ => rng.usize(..20_000) >> rng.u8(..10),
    };
    let alphabet = rng.choice([1, 3, 255]).unwrap();
    std::iter::repeat_with(|| rng.u8(..alphabet).wrapping_add(b'0')).take(len).collect()
}

fn score(rng: &mut Rng) -> f64 {
    let any = Some(f64::from_bits(rng.u64(..))).filter(|score| !score.is_nan()).unwrap_or(0.0);
    let whole = (rng.i64(..) >> rng.u8(..64)) as f64;
    rng.choice([any, whole, 1.0, f64::INFINITY, f64::NEG_INFINITY]).unwrap()
}

fn deadline(rng: &mut Rng, allowed: bool) -> Deadline {
    (allowed && rng.bool()).then(|| UnixMillis(rng.i64(1..1 << 48)))
}

pub fn random_data(rng: &mut Rng, keys: usize, most_elements: usize) -> Data {
    let mut key = || {
        let place = (rng.usize(..16) >> rng.u8(..4), element(rng, 4));
        (place, (Plain::random(rng, most_elements), deadline(rng, true)))
    };
    (0..keys).map(|_| key()).collect()
}

pub fn databases_of(data: &Data, config: &Config) -> Vec<Dictionary> {
    let mut databases: Vec<_> = (0..config.databases).map(|_| Dictionary::default()).collect();
    for ((db, key), (value, deadline)) in data {
        let mut entry = value.to_entry(key, config);
        entry.set_deadline(*deadline);
        databases[*db].insert_new(Key::new(key).hash, entry);
    }
    databases
}

pub fn data_of(databases: &[Dictionary]) -> Data {
    let mut data = Data::new();
    for (db, keys) in databases.iter().enumerate() {
        for entry in keys.iter().map(|entry| keys.get(Key::new(entry.key())).unwrap()) {
            let old = data.insert((db, entry.key().to_vec()), (Plain::of(entry), entry.deadline()));
            assert_eq!(old, None);
        }
    }
    data
}
