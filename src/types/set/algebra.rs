//! Intersection, union and difference.
//!
//! Each walks one set and probes the others, so a result can go straight to where it is wanted. A
//! member is hashed once for all of its probes, and they are prefetched.

use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::ptr;

use super::integers::Integers;
use super::{Big, Form, Set, SetLimits, SetMember};
use crate::types::table::Item;
use crate::types::{Entry, Key, Kind, Lookahead, Member, Value};

/// Few members get past this many probes, so prefetching for more would mostly be wasted.
const PREFETCHED_SETS: usize = 3;
/// Adding a member to a scratch set costs about as much as this many probes.
const INSERT_COST: usize = 3;

#[derive(Clone, Copy)]
pub enum Operation {
    Intersection,
    Union,
    /// The first set less all the others.
    Difference,
}

/// The sets that an operation works on, where `None` stands for an empty one.
pub type Operands<'a> = Vec<Option<&'a Set>>;

impl Operation {
    /// Shows `visit` each member of the result once, until it breaks. The result of packed
    /// integers alone comes in ascending order, as long as it would be packed itself.
    pub fn visit(
        self,
        operands: Operands<'_>,
        limits: SetLimits,
        mut visit: impl FnMut(Key<'_>) -> ControlFlow<()>,
    ) {
        _ = match self {
            Self::Intersection => intersection(operands, &mut visit),
            Self::Union => union(operands, limits, &mut visit),
            Self::Difference => difference(&operands, limits, &mut visit),
        };
    }

    /// The result as a new set under `key`.
    pub fn collect(self, operands: Operands<'_>, key: &[u8], limits: SetLimits) -> Set {
        if let Self::Union = self {
            return merge(&largest_first(&operands), key, limits);
        }
        let mut result = Set::empty(key);
        self.visit(operands, limits, |member| {
            result.insert(member, limits);
            ControlFlow::Continue(())
        });
        result
    }
}

/// The size of the intersection, or `most` if that is less.
pub fn count_common(operands: Operands<'_>, most: usize) -> usize {
    let sets = smallest_first(&operands);
    let Some((smallest, others)) = sets.split_first() else { return 0 };
    if let Form::Integers(integers) = smallest.form() {
        return filter_integers(integers, others, Keep::InAll).take(most).count();
    }
    let mut count = 0;
    _ = filter(smallest, others, Keep::InAll, &mut |_| {
        count += 1;
        if count == most { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    count
}

/// The sets to intersect: none at all if one is empty.
fn smallest_first<'a>(operands: &[Option<&'a Set>]) -> Vec<&'a Set> {
    let mut sets =
        if operands.iter().all(Option::is_some) { largest_first(operands) } else { Vec::new() };
    sets.reverse();
    sets
}

/// The sets that exist, each once.
fn largest_first<'a>(operands: &[Option<&'a Set>]) -> Vec<&'a Set> {
    let mut sets: Vec<_> = operands.iter().flatten().copied().collect();
    sets.sort_unstable_by_key(|&set| (Reverse(set.len()), ptr::from_ref(set)));
    sets.dedup_by_key(|set| ptr::from_ref(*set));
    sets
}

fn total_len(sets: &[&Set]) -> usize {
    sets.iter().map(|set| set.len()).sum()
}

fn intersection(
    operands: Operands<'_>,
    visit: &mut impl FnMut(Key<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let sets = smallest_first(&operands);
    let Some((smallest, others)) = sets.split_first() else { return ControlFlow::Continue(()) };
    filter(smallest, others, Keep::InAll, visit)
}

fn union(
    operands: Operands<'_>,
    limits: SetLimits,
    visit: &mut impl FnMut(Key<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let sets = largest_first(&operands);
    let probes: usize = sets.iter().enumerate().map(|(earlier, set)| earlier * set.len()).sum();
    let needs_sorting = sets.iter().all(|set| matches!(set.form(), Form::Integers(_)));
    if needs_sorting || probes > total_len(&sets) * INSERT_COST {
        return filter(&merge(&sets, b"", limits), &[], Keep::InNone, visit);
    }
    (0..sets.len()).try_for_each(|index| filter(sets[index], &sets[..index], Keep::InNone, visit))
}

fn difference(
    operands: &[Option<&Set>],
    limits: SetLimits,
    visit: &mut impl FnMut(Key<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let [Some(first), others @ ..] = operands else { return ControlFlow::Continue(()) };
    let others = largest_first(others);
    if others.iter().any(|other| ptr::eq(*other, *first)) {
        return ControlFlow::Continue(());
    }
    // Taking many small sets from a big one must not cost their number times its size.
    let further_probes = first.len().saturating_mul(others.len().saturating_sub(1));
    if further_probes > total_len(&others) * INSERT_COST {
        return filter(first, &[&merge(&others, b"", limits)], Keep::InNone, visit);
    }
    filter(first, &others, Keep::InNone, visit)
}

/// The union of `sets`, which come largest first.
fn merge(mut sets: &[&Set], key: &[u8], limits: SetLimits) -> Set {
    let mut merged = Set::empty(key);
    if let [largest, rest @ ..] = sets
        && let Some(table) = largest.table().filter(|table| !limits.may_pack(table.len()))
    {
        // The rest may add nothing, so the room made for them is bounded.
        let capacity = table.len() + total_len(rest).min(table.len() / 2);
        merged = Set(Entry::boxed(key, Kind::Set, Big::copy_of(table, capacity), None));
        sets = rest;
    }
    for set in sets {
        let Some(table) = set.table() else {
            set.iter().for_each(|member| _ = merged.insert(Key::new(&member), limits));
            continue;
        };
        let mut members = Lookahead::new(table.iter().map(Member::key));
        while let Some(member) = members.next(|hash, step| merged.prefetch(hash, step)) {
            merged.insert(member, limits);
        }
    }
    merged
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    InAll,
    InNone,
}

/// Visits the members of `source` that are in all of `others`, or in none of them.
fn filter(
    source: &Set,
    others: &[&Set],
    keep: Keep,
    visit: &mut impl FnMut(Key<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    match source.form() {
        Form::Integers(integers) => {
            let mut kept = filter_integers(integers, others, keep).map(SetMember::from);
            kept.try_for_each(|digits| visit(Key::new(&digits)))
        }
        Form::Strings(strings) => filter_strings(strings, others, keep, visit),
        Form::Big(table) => filter_strings(table.iter().map(Member::key), others, keep, visit),
    }
}

fn filter_integers(source: Integers<'_>, others: &[&Set], keep: Keep) -> impl Iterator<Item = i64> {
    let mut others: Vec<_> = others.iter().map(|&set| (set, 0)).collect();
    source.iter().filter(move |&number| {
        others.iter_mut().all(|(set, passed)| holds(set, passed, number) == (keep == Keep::InAll))
    })
}

/// Numbers are asked for in ascending order, so packed integers are walked once, with no printing
/// or hashing. `passed` counts those that were lower than the last.
#[inline]
fn holds(set: &Set, passed: &mut usize, number: i64) -> bool {
    let Form::Integers(integers) = set.form() else {
        return set.contains(Key::new(&SetMember::from(number)));
    };
    while *passed < integers.len() && integers.get(*passed) < number {
        *passed += 1;
    }
    *passed < integers.len() && integers.get(*passed) == number
}

fn filter_strings<'a>(
    source: impl Iterator<Item = &'a [u8]>,
    others: &[&Set],
    keep: Keep,
    visit: &mut impl FnMut(Key<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let tables: arrayvec::ArrayVec<_, PREFETCHED_SETS> =
        others.iter().take(PREFETCHED_SETS).filter_map(|set| set.table()).collect();
    let prefetch = |hash, step| tables.iter().for_each(|table| table.prefetch(hash, step));
    let mut members = Lookahead::new(source);
    while let Some(member) = members.next(prefetch) {
        if others.iter().all(|set| set.contains(member) == (keep == Keep::InAll)) {
            visit(member)?;
        }
    }
    ControlFlow::Continue(())
}
