use std::collections::{HashMap, HashSet};

use super::*;
use crate::types::Member;

fn name(number: u32) -> Vec<u8> {
    format!("member:{number}").into_bytes()
}

fn add(table: &mut Table<Member>, number: u32) -> bool {
    let name = name(number);
    let key = Key::new(&name);
    let absent = table.get(key).is_none();
    if absent {
        table.insert_new(key.hash, Member::new(&name, []));
    }
    absent
}

fn remove(table: &mut Table<Member>, number: u32) -> bool {
    table.remove(Key::new(&name(number))).is_some_and(|item| item.key() == name(number))
}

#[test]
fn behaves_like_a_set_while_growing_and_shrinking() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut table, mut model) = (Table::default(), HashSet::new());
    for add_percent in [90, 2, 60, 0] {
        for _ in 0..60_000 {
            let number = rng.u32(..15_000);
            if rng.u32(..100) < add_percent {
                assert_eq!(add(&mut table, number), model.insert(name(number)));
            } else {
                assert_eq!(remove(&mut table, number), model.remove(&name(number)));
            }
        }
        assert_eq!(table.len(), model.len());
        assert_eq!(table.iter().count(), model.len());
        assert!(table.iter().all(|item| model.contains(item.key())));
        assert!(table.buckets() <= table.len() / MIN_LOAD + 1);
    }
}

#[test]
fn a_scan_sees_every_lasting_item_across_resizes() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut table = Table::default();
        let lasting = rng.u32(1..300);
        let mut end = lasting;
        (0..end).for_each(|number| _ = add(&mut table, number));

        let (mut seen, mut cursor) = (HashSet::new(), 0);
        loop {
            let target = lasting + rng.u32(..600) * rng.u32(..3);
            (end..target).for_each(|number| _ = add(&mut table, number));
            (target..end).for_each(|number| _ = remove(&mut table, number));
            end = target;
            cursor = table.scan(cursor, 5, |item| _ = seen.insert(item.key().to_vec()));
            if cursor == 0 {
                break;
            }
        }
        assert!((0..lasting).all(|number| seen.contains(&name(number))), "seed {seed}");
    }
}

#[test]
fn a_scan_of_a_still_table_sees_each_item_once() {
    for len in [0, 1, 7, 13, 100, 777] {
        let mut table = Table::default();
        (0..len).for_each(|number| _ = add(&mut table, number));
        let mut visits = 0;
        assert_eq!(table.scan(0, usize::MAX, |_| visits += 1), 0);
        assert_eq!(visits, len);
    }
}

#[test]
fn sampling_is_fair() {
    let mut table = Table::default();
    (0..150).for_each(|number| _ = add(&mut table, number));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut picks = HashMap::new();
    for _ in 0..150_000 {
        *picks.entry(table.at(table.random(&mut rng).unwrap()).key()).or_insert(0) += 1;
    }
    assert_eq!(picks.len(), 150);
    assert!(picks.values().all(|count| (800..1200).contains(count)));
}
