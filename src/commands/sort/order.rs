//! Putting elements in order. Text compares byte by byte, and ties go by the elements themselves,
//! so the result never depends on a locale or on how the collection is stored.

use std::cmp::Ordering;

use ahash::AHashMap;
use bytes::Bytes;

use super::pattern::{Pattern, look_up};
use super::query::Query;
use super::texts::Texts;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::text::{Blob, parse_float};
use crate::types::sorted_set::{Direction, canonical};

const NOT_A_NUMBER: Error = Error::fixed("ERR One or more scores can't be converted into double");

/// The elements that the query's LIMIT keeps, in order of the weights that `by` finds.
pub fn sorted<'a>(
    db: &mut Keyspace,
    elements: &'a Texts,
    by: &Pattern<'_>,
    query: &Query<'_>,
) -> Result<Vec<&'a [u8]>> {
    Ok(match (query.alpha, by) {
        (true, Pattern::Element) => {
            let rows = elements.iter().map(|element| ((), element)).collect();
            arrange(rows, query, Ord::cmp)
        }
        (true, _) => {
            let mut copies = Copies::default();
            let rows = weigh(db, elements, by, |element, weight| {
                Ok(weight.map(|weight| copies.keep(element, weight)))
            })?;
            arrange(rows, query, Ord::cmp)
        }
        (false, _) => {
            let rows = weigh(db, elements, by, |_, weight| number(weight))?;
            arrange(rows, query, f64::total_cmp)
        }
    })
}

/// The weights that are worth copying only once, by element. A list may hold one any number of
/// times.
#[derive(Default)]
struct Copies<'a>(AHashMap<&'a [u8], Bytes>);

impl<'a> Copies<'a> {
    const WORTH_SHARING: usize = 128;

    fn keep(&mut self, element: &'a [u8], weight: Blob<'_>) -> Bytes {
        if weight.len() < Self::WORTH_SHARING {
            return weight.to_shared();
        }
        self.0.entry(element).or_insert_with(|| weight.to_shared()).clone()
    }
}

/// A missing weight counts as zero.
fn number(weight: Option<Blob<'_>>) -> Result<f64> {
    weight.map_or(Some(0.0), |text| parse_float(&text)).map(canonical).ok_or(NOT_A_NUMBER)
}

fn weigh<'a, W>(
    db: &mut Keyspace,
    elements: &'a Texts,
    by: &Pattern<'_>,
    mut read: impl FnMut(&'a [u8], Option<Blob<'_>>) -> Result<W>,
) -> Result<Vec<(W, &'a [u8])>> {
    let mut weighed = elements.iter();
    let mut rows = Vec::with_capacity(weighed.len());
    look_up(db, elements.iter().map(|element| (by, element)), |weight| {
        let element = weighed.next().expect("one weight for each element");
        rows.push((read(element, weight)?, element));
        Ok(())
    })?;
    Ok(rows)
}

/// Sorts only the rows that LIMIT keeps, after parting them from the rest in linear time.
fn arrange<'a, W>(
    mut rows: Vec<(W, &'a [u8])>,
    query: &Query<'_>,
    compare_weights: impl Fn(&W, &W) -> Ordering,
) -> Vec<&'a [u8]> {
    let compare = |left: &(W, &[u8]), right: &(W, &[u8])| {
        compare_weights(&left.0, &right.0).then_with(|| left.1.cmp(right.1))
    };
    let window = query.window(rows.len(), query.direction);
    if window.end < rows.len() {
        rows.select_nth_unstable_by(window.end, compare);
    }
    if (1..window.end).contains(&window.start) {
        rows[..window.end].select_nth_unstable_by(window.start, compare);
    }
    let kept = &mut rows[window];
    kept.sort_unstable_by(compare);
    if query.direction == Direction::Descending {
        kept.reverse();
    }
    kept.iter().map(|&(_, element)| element).collect()
}
