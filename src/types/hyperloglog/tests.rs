use super::*;
use crate::types::Value;

fn counter() -> Str {
    let mut string = Str::empty(b"key");
    start(&mut string);
    string
}

fn registers(string: &Str) -> Registers {
    Registers::of(Counter::new(string.bytes()).unwrap()).unwrap()
}

#[test]
fn both_forms_match_an_array_of_registers() {
    let mut rng = fastrand::Rng::with_seed(1);
    // Narrow spans of registers and ranks make runs meet, split and join.
    for (span, ranks, limit) in
        [(40, 3, 3000), (300, 32, 3000), (REGISTERS, 4, 500), (REGISTERS, 9, 9000), (99, 51, 3000)]
    {
        let (mut string, mut model) = (counter(), [0; REGISTERS]);
        for _ in 0..span.min(4000) * 2 {
            let index = (REGISTERS - 20 + rng.usize(..span)) % REGISTERS;
            let rank = rng.u8(1..=ranks);
            let changed = add(&mut string, Observation { index, rank }, limit);
            assert_eq!(changed, Ok(rank > model[index]));
            model[index] = model[index].max(rank);
        }
        let all = registers(&string);
        assert_eq!(all.in_order(), model);
        let view = Counter::new(string.bytes()).unwrap();
        assert_eq!((view.check(), view.estimate()), (Ok(()), Ok(all.estimate())));
        assert!(view.is_dense() || string.bytes().len() <= limit);

        for limit in [Some(usize::MAX), None] {
            let mut copy = counter();
            store(&mut copy, &all, limit);
            assert_eq!(registers(&copy).in_order(), model);
        }
    }
}

#[test]
fn damaged_counters_are_refused_or_stay_whole() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..300 {
        let mut string = counter();
        for _ in 0..rng.usize(..60) {
            add(&mut string, Observation::of(&rng.u64(..).to_le_bytes()), 3000).unwrap();
        }
        let len = string.bytes().len();
        let at = rng.usize(HEADER_LEN..=len);
        string.splice(at..rng.usize(at..=len.min(at + 2)), &[rng.u8(..); 2][..rng.usize(..3)]);

        let view = Counter::new(string.bytes()).unwrap();
        let verdict = view.check();
        assert_eq!(view.estimate().map(drop), verdict);
        assert_eq!(Registers::of(view).map(drop), verdict);
        let added = add(&mut string, Observation::of(&rng.u64(..).to_le_bytes()), 100);
        assert!(added.is_ok() || verdict.is_err());
        assert_eq!(Counter::new(string.bytes()).unwrap().check(), verdict);
        refused += usize::from(verdict.is_err());
    }
    assert!(refused > 100);
}

#[test]
fn registers_that_no_element_can_reach_give_the_greatest_count() {
    let mut string = counter();
    make_dense(&mut string).unwrap();
    string.edit(0, |bytes| bytes[HEADER_LEN..].fill(0xff));
    assert_eq!(registers(&string).estimate(), i64::MAX);
}
