//! The improved raw estimator of Otmar Ertl's "New cardinality estimation algorithms for
//! HyperLogLog sketches". Redis uses it too, so the same registers give the same count.

use std::f64::consts::LN_2;

use super::hash::MAX_RANK;
use super::{REGISTERS, dense};

/// How many registers have each value.
pub type Histogram = [u32; dense::MAX_VALUE as usize + 1];

pub const EMPTY_HISTOGRAM: Histogram = [0; _];

pub fn from_histogram(histogram: &Histogram) -> i64 {
    let registers = REGISTERS as f64;
    let share = |value: usize| f64::from(histogram[value]) / registers;
    let saturated = registers * tau(1.0 - share(MAX_RANK));
    let halve = |sum, &count| (sum + f64::from(count)) * 0.5;
    let sum = histogram[1..MAX_RANK].iter().rfold(saturated, halve) + registers * sigma(share(0));
    (0.5 / LN_2 * registers * registers / sum).round() as i64
}

/// The correction for registers that are still zero.
fn sigma(share: f64) -> f64 {
    if share == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (share, 0.5);
    sum_series(share, || {
        (power, weight) = (power * power, weight * 2.0);
        power * weight
    })
}

/// The correction for registers that can go no higher.
fn tau(share: f64) -> f64 {
    if share == 0.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (share, 1.0);
    let sum = sum_series(1.0 - share, || {
        (root, weight) = (root.sqrt(), weight * 0.5);
        -(1.0 - root).powi(2) * weight
    });
    sum / 3.0
}

/// Adds terms until one makes no difference.
fn sum_series(mut sum: f64, mut next_term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + next_term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
