use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::sys::clock::UnixMillis;

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

fn plain(record: Record<'_>) -> (Id, Pairs) {
    let fields: Pairs = record.fields().map(|(name, value)| (name.into(), value.into())).collect();
    assert_eq!(fields.len(), record.width);
    (record.id, fields)
}

fn random_fields(rng: &mut Rng) -> Pairs {
    let names: &[&str] =
        rng.choice([&["a", "b"][..], &["a", "b"], &["a"], &["", "a", "a"]]).unwrap();
    let mut value = || {
        let longest = if rng.u8(..) == 0 { 70_000 } else { 200 >> rng.u8(..8) };
        vec![rng.u8(..); rng.usize(..longest)]
    };
    names.iter().map(|name| (name.as_bytes().into(), value())).collect()
}

fn id_after(rng: &mut Rng, last: Id) -> Id {
    match rng.u8(..8) {
        0 => Id::new(last.millis() + 1 + (rng.u64(..1 << 50) >> rng.u8(..50)), rng.u64(..)),
        1 => Id::new(last.millis() + 1, 0),
        _ => last.next().unwrap(),
    }
}

/// An ID at or beside one that has been used.
fn id_near(rng: &mut Rng, used: &[Id]) -> Id {
    let id = used[used.len() - 1 - (rng.usize(..used.len()) >> rng.u8(..4))];
    rng.choice([id.previous(), Some(id), Some(id), id.next()]).unwrap().unwrap_or(Id::MAX)
}

fn compare(records: &Records, model: &BTreeMap<Id, Pairs>, id: Id, most: usize) {
    let owned = |(id, fields): (&Id, &Pairs)| (*id, fields.clone());
    assert_eq!(records.len(), model.len());
    assert_eq!(records.first().map(plain), model.first_key_value().map(owned));
    assert_eq!(records.last_id(), model.keys().next_back().copied());
    assert_eq!(records.get(id).map(plain), model.get_key_value(&id).map(owned));
    assert!(records.from(id).take(most).map(plain).eq(model.range(id..).take(most).map(owned)));
    let earlier = model.range(..=id).rev().take(most).map(owned);
    assert!(records.back_from(id).take(most).map(plain).eq(earlier));
    let later = model.range(id..).map(|(id, _)| *id).find(|later| *later != id);
    assert_eq!(records.after(id).next().map(|record| record.id), later);
    assert_eq!(records.block_count(), records.blocks().count());
    assert!(records.footprint() >= records.blocks().map(Block::footprint).sum());
}

fn trim(rng: &mut Rng, records: &mut Records, model: &mut BTreeMap<Id, Pairs>, id: Id) {
    let len = model.len().saturating_sub(rng.usize(..200) >> rng.u8(..8));
    let (keep, excess) = if rng.u8(..4) > 0 {
        (Keep::Newest(len), model.len() - len)
    } else {
        (Keep::From(id), model.range(..id).count())
    };
    let (precision, expected) = if rng.bool() {
        (Precision::Exact, excess)
    } else {
        let most = rng.usize(..100);
        let ends = records.blocks().scan(0, |sum, block| {
            *sum += block.len();
            Some(*sum)
        });
        let whole = ends.take_while(|&end| end <= excess.min(most)).last();
        (Precision::Blocks { most }, whole.unwrap_or(0))
    };
    let mut spoil = Records::default();
    assert_eq!(records.trim(keep, precision, &mut spoil), expected, "{keep:?} {precision:?}");
    assert!(spoil.len() <= expected);
    (0..expected).for_each(|_| _ = model.pop_first());
}

#[test]
fn records_behave_like_an_ordered_map() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let limits = Limits {
            records: rng.choice([1, 3, 10, Limits::MOST.records]).unwrap(),
            bytes: rng.choice([1, 300, Limits::MOST.bytes, Limits::MOST.bytes]).unwrap(),
        };
        let (mut records, mut model) = (Records::default(), BTreeMap::new());
        let mut used = vec![Id::ZERO];
        for _ in 0..600 {
            let near = id_near(&mut rng, &used);
            match rng.u8(..100) {
                0 => records = records.clone(),
                1..3 => trim(&mut rng, &mut records, &mut model, near),
                3..30 => assert_eq!(records.remove(near), model.remove(&near).is_some()),
                _ => {
                    // XSETID lets the IDs of removed records be used again.
                    let last = model.keys().next_back().copied().unwrap_or(Id::ZERO);
                    let (id, fields) = (id_after(&mut rng, last), random_fields(&mut rng));
                    records.push(id, fields.iter().map(|(a, b)| (&a[..], &b[..])), limits);
                    model.insert(id, fields);
                    used.push(id);
                }
            }
            compare(&records, &model, near, 4);
        }
        compare(&records, &model, Id::ZERO, usize::MAX);
        compare(&records, &model, Id::MAX, usize::MAX);
    }
}

fn numbered(count: u64, limits: Limits) -> Log {
    let mut log = Log::default();
    for number in 1..=count {
        let fields = [(&b"temperature"[..], &b"21.5"[..]), (b"humidity", b"40")];
        log.append(Id::new(1_800_000_000_000 + number, 0), fields.into_iter(), limits);
    }
    log
}

#[test]
fn a_record_takes_little_more_than_its_values() {
    let log = numbered(10_000, Limits { records: 100, bytes: 4096 });
    assert!(log.records.footprint() < 10_000 * (6 + 9), "{}", log.records.footprint());
}

#[test]
fn a_big_trim_leaves_the_freeing_to_its_caller() {
    let (mut log, mut spoil) =
        (numbered(1000, Limits { records: 2, bytes: 4096 }), Records::default());
    assert_eq!(log.records.trim(Keep::Newest(1), Precision::Exact, &mut spoil), 999);
    assert!(spoil.len() > 990);
}

#[test]
fn a_lag_that_is_known_is_the_number_of_unread_records() {
    let limits = Limits { records: 4, bytes: 4096 };
    let mut known = 0;
    for seed in 0..200 {
        let (mut rng, mut log) = (Rng::with_seed(seed), numbered(5, limits));
        let mut progress = Progress::default();
        for _ in 0..60 {
            let unread = log.records.after(progress.last_id).next().map(|record| record.id);
            match rng.u8(..12) {
                0 => _ = log.delete(Id::new(log.last_id.millis() - rng.u64(..4), 0)),
                1 => {
                    let keep = Keep::Newest(rng.usize(1..6));
                    log.records.trim(keep, Precision::Exact, &mut Records::default());
                }
                2..7 => unread.into_iter().for_each(|id| log.advance(&mut progress, id)),
                _ => {
                    let id = Id::new(log.last_id.millis() + 1, 0);
                    log.append(id, [(&b"a"[..], &b"b"[..])].into_iter(), limits);
                }
            }
            if let Some(lag) = log.lag(progress) {
                assert_eq!(lag as usize, log.records.after(progress.last_id).count(), "{seed}");
                known += 1;
            }
        }
    }
    assert!(known > 6000, "{known}");
}

#[test]
fn a_group_behaves_like_a_map_from_ids_to_owners() {
    let (mut rng, mut group) = (Rng::with_seed(1), Group::default());
    let mut model = BTreeMap::<Id, (u8, i64)>::new();
    for count in 0..3000 {
        let (id, name) = (Id::new(rng.u64(..60), 0), rng.u8(..5) >> rng.u8(..4));
        match rng.u8(..20) {
            0 => {
                let before = model.len();
                model.retain(|_, (owner, _)| *owner != name);
                let removed = group.remove_consumer(&[name], &mut Group::default());
                assert_eq!(removed.unwrap_or(0), before - model.len());
            }
            1..7 => assert_eq!(group.acknowledge(id), model.remove(&id).is_some()),
            _ => {
                let time = UnixMillis(count);
                let owner =
                    group.find(&[name]).unwrap_or_else(|| group.add_consumer(&[name], time));
                group.deliver(id, Delivery { owner, time, count });
                model.insert(id, (name, count));
            }
        }
        let pending = group.pending().iter();
        assert!(
            pending
                .map(|(id, last)| (id, (group[last.owner].name()[0], last.count)))
                .eq(model.clone())
        );
        assert_eq!(group.pending().len(), model.len());
        let near = Id::new(rng.u64(..60), 0);
        assert_eq!(group.pending().get(near).is_some(), model.contains_key(&near));
        assert!(
            group.pending().from(near).map(|(id, _)| id).eq(model.range(near..).map(|(id, _)| *id))
        );
        for consumer in group.consumers() {
            let own = model.iter().filter(|(_, (owner, _))| consumer.name() == [*owner]);
            assert!(consumer.pending().ids().eq(own.map(|(id, _)| *id)));
        }
    }
}
