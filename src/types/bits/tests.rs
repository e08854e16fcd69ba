//! Every operation against a model that works on one `bool` at a time.

use fastrand::Rng;

use super::*;

fn unpack(bytes: &[u8]) -> Vec<bool> {
    bytes.iter().flat_map(|byte| (0..8).rev().map(move |shift| byte >> shift & 1 == 1)).collect()
}

/// Noise, or one filler with a few other bytes, so that searches have far to go.
fn random_bytes(rng: &mut Rng, max_len: usize) -> Vec<u8> {
    let mut bytes =
        vec![if rng.bool() { 0 } else { u8::MAX }; rng.usize(..=max_len) >> rng.u8(..4)];
    if rng.bool() {
        rng.fill(&mut bytes);
    }
    for _ in 0..rng.usize(..3).min(bytes.len()) {
        let index = rng.usize(..bytes.len());
        bytes[index] = rng.u8(..);
    }
    bytes
}

#[test]
fn counts_and_searches_match_the_model_in_any_range() {
    let mut rng = Rng::with_seed(1);
    for round in 0..2000 {
        let bytes = random_bytes(&mut rng, if round % 2 == 0 { 4 } else { 1500 });
        let model = unpack(&bytes);
        let start = rng.usize(..=model.len());
        let range = start..rng.usize(start..=model.len());
        let ones = model[range.clone()].iter().filter(|&&bit| bit).count();
        assert_eq!(count(&bytes, range.clone()), ones);
        for bit in [false, true] {
            let expected = range.clone().find(|&offset| model[offset] == bit);
            assert_eq!(find(&bytes, range.clone(), bit), expected);
        }
    }
}

#[test]
fn combinations_match_the_model_for_sources_of_unequal_length() {
    let mut rng = Rng::with_seed(2);
    for round in 0..60 {
        let operation = [Operation::And, Operation::Or, Operation::Xor, Operation::Not][round % 4];
        let count = if matches!(operation, Operation::Not) { 1 } else { rng.usize(1..5) };
        let sources: Vec<_> = (0..count).map(|_| random_bytes(&mut rng, 20_000)).collect();
        let models: Vec<_> = sources.iter().map(|source| unpack(source)).collect();
        let expected = (0..models.iter().map(Vec::len).max().unwrap()).map(|offset| {
            let ones = models.iter().filter(|model| model.get(offset) == Some(&true)).count();
            match operation {
                Operation::And => ones == count,
                Operation::Or => ones > 0,
                Operation::Xor => ones % 2 == 1,
                Operation::Not => ones == 0,
            }
        });
        let sources: Vec<_> = sources.iter().map(Vec::as_slice).collect();
        assert!(unpack(&combine(operation, &sources)).into_iter().eq(expected), "round {round}");
    }
}

#[test]
fn a_field_changes_its_own_bits_and_no_others() {
    let mut rng = Rng::with_seed(3);
    let (mut bytes, mut model) = ([0; 24], [0; 24]);
    for _ in 0..5000 {
        let signed = rng.bool();
        let width = Width::new(rng.i64(1..=63 + i64::from(signed)), signed).unwrap();
        let field = Field { width, offset: rng.usize(..128) };
        let value = width.fit(rng.i64(..).into(), Overflow::Wrap).unwrap();
        field.set(&mut bytes, value);
        for (offset, shift) in (field.offset..).zip((0..width.bits()).rev()) {
            set(&mut model, offset, value >> shift & 1 == 1);
        }
        assert_eq!((field.get(&bytes), bytes), (value, model));
    }
}

#[test]
fn a_value_out_of_range_wraps_saturates_or_fails() {
    let outcomes = |bits, signed, value| {
        let width = Width::new(bits, signed).unwrap();
        [Overflow::Wrap, Overflow::Saturate, Overflow::Fail].map(|mode| width.fit(value, mode))
    };
    assert_eq!(outcomes(8, false, 255), [Some(255); 3]);
    assert_eq!(outcomes(8, false, -1), [Some(255), Some(0), None]);
    assert_eq!(outcomes(8, true, 128), [Some(-128), Some(127), None]);
    assert_eq!(outcomes(1, true, -2), [Some(0), Some(-1), None]);
    assert_eq!(outcomes(64, true, 1 << 63), [Some(i64::MIN), Some(i64::MAX), None]);
}
