use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;

use fastrand::Rng;

use super::algebra::Operation;
use super::*;

type Model = BTreeSet<Vec<u8>>;

const LIMITS: SetLimits = SetLimits { integers: 24, strings: 16, string_length: 12 };

/// The higher `variety` is, the more forms the members force.
fn random_member(rng: &mut Rng, variety: u8) -> Vec<u8> {
    let number = rng.i64(-20..20);
    let text = match rng.u8(..=variety) {
        0 => number.to_string(),
        1 => (number << 14).to_string(),
        2 => ["", "-0", "01", "+1", "a", "bb"][rng.usize(..6)].to_owned(),
        3 => format!("m{number}"),
        4 => (number << 30).to_string(),
        5 => [i64::MIN, i64::MAX][rng.usize(..2)].to_string(),
        _ => "x".repeat(rng.usize(..300)),
    };
    text.into_bytes()
}

fn sorted_members(set: &Set) -> Vec<Vec<u8>> {
    let mut members: Vec<_> = set.iter().map(|member| member.to_vec()).collect();
    members.sort();
    members
}

#[test]
fn changes_match_a_plain_set_through_every_change_of_form() {
    let mut rng = Rng::with_seed(1);
    let mut changes = HashSet::new();
    for round in 0..252 {
        let (mut set, mut model) = (Set::empty(b"key"), Model::new());
        for step in 0..150 {
            let member = random_member(&mut rng, (round % 7).min(step / 3));
            let (key, before) = (Key::new(&member), set.0.encoding());
            assert_eq!(set.contains(key), model.contains(&member));
            match rng.u8(..10) {
                0 => set.pop(&mut rng, |popped| assert!(model.remove(popped))),
                1..4 => assert_eq!(set.remove(key), model.remove(&member)),
                _ => assert_eq!(set.insert(key, LIMITS), model.insert(member.clone())),
            }
            changes.insert((before, set.0.encoding()));
            assert_eq!(set.len(), model.len());
            assert!(sorted_members(&set).iter().eq(&model));
        }
        assert!(sorted_members(&Set(set.0.duplicate(b"copy"))).iter().eq(&model));
    }
    assert_eq!(changes.iter().filter(|(before, after)| before != after).count(), 3);
}

#[test]
fn integers_stay_in_order_as_they_widen() {
    let mut set = Set::empty(b"key");
    let mut numbers = [5, -32_768, 32_767, 32_768, -1, -(1 << 31) - 1, i64::MAX, 0, i64::MIN];
    for number in numbers {
        assert!(set.insert(Key::new(&SetMember::from(number)), LIMITS));
    }
    numbers.sort();
    assert!(set.iter().map(|digits| parse_int(&digits).unwrap()).eq(numbers));
}

#[test]
fn algebra_matches_plain_sets_in_any_mix_of_forms() {
    let mut rng = Rng::with_seed(2);
    let pool: Vec<(Set, Model)> = (0..63)
        .map(|index| {
            let len = [2, 12, 150][index % 3];
            let model: Model = (0..len).map(|_| random_member(&mut rng, index as u8 % 7)).collect();
            let mut set = Set::empty(b"key");
            model.iter().for_each(|member| _ = set.insert(Key::new(member), LIMITS));
            (set, model)
        })
        .collect();
    for round in 0..1500 {
        let count = rng.usize(1..[4, 30][round % 2]);
        let picks: Vec<_> = (0..count).map(|_| pool.get(rng.usize(..pool.len() + 2))).collect();
        let operands = || picks.iter().map(|pick| pick.map(|(set, _)| set)).collect();
        let models = picks.iter().map(|pick| pick.map_or(Model::new(), |(_, model)| model.clone()));
        let (operation, expected) = match round % 3 {
            0 => (Operation::Intersection, models.reduce(|a, b| &a & &b)),
            1 => (Operation::Union, models.reduce(|a, b| &a | &b)),
            _ => (Operation::Difference, models.reduce(|a, b| &a - &b)),
        };
        let (expected, mut visited) = (Vec::from_iter(expected.unwrap()), Vec::new());
        operation.visit(operands(), LIMITS, |member| {
            visited.push(member.bytes.to_vec());
            ControlFlow::Continue(())
        });
        visited.sort();
        assert_eq!(visited, expected);
        assert_eq!(sorted_members(&operation.collect(operands(), b"result", LIMITS)), expected);
    }
}

#[test]
fn a_big_set_takes_at_most_thirty_bytes_for_an_eleven_byte_member() {
    let mut set = Set::empty(b"key");
    for number in 0..50_000 {
        set.insert(Key::new(format!("m{number:010}").as_bytes()), LIMITS);
    }
    assert!((20..=30).contains(&(set.0.footprint() / set.len())));
}
