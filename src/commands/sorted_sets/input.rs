//! The inputs of a union, an intersection or a difference, and the work of combining them.

use std::cell::OnceCell;
use std::collections::hash_map::Entry as Slot;
use std::ops::{ControlFlow, Deref};

use ahash::AHashMap;

use crate::commands::prelude::*;
use crate::types::sorted_set::Scored;
use crate::types::table::{Item, Prefetch};
use crate::types::{Entry, Key, Lookahead, Set, SetMember, SortedSet};

/// How many candidates are checked against one input before the next input has its turn.
const BATCH: usize = 128;
/// The score of every member of a plain set.
const PLAIN_SCORE: f64 = 1.0;

/// How the scores that one member has in several inputs become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    Sum,
    Min,
    Max,
    /// The sum of the weights alone.
    Count,
}

impl Merge {
    fn apply(self, held: f64, other: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(held + other),
            Self::Min => held.min(other),
            Self::Max => held.max(other),
        }
    }

    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }
}

/// Opposite infinities add up to zero, and so does an infinity of weight zero.
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

enum Source<'a> {
    Missing,
    Sorted(&'a SortedSet),
    /// A packed set may hold numbers rather than names, so its names are kept here once read.
    Plain(&'a Set, OnceCell<Vec<SetMember<'a>>>),
}

pub struct Input<'a> {
    source: Source<'a>,
    pub weight: f64,
}

impl<'a> Input<'a> {
    pub fn new(entry: Option<&'a Entry>) -> Result<Self> {
        let source = entry.map_or(Some(Source::Missing), |entry| {
            let plain = || entry.view().map(|set| Source::Plain(set, OnceCell::new()));
            entry.view().map(Source::Sorted).or_else(plain)
        });
        Ok(Self { source: source.ok_or(Error::WRONG_TYPE)?, weight: 1.0 })
    }

    pub fn len(&self) -> usize {
        match self.source {
            Source::Missing => 0,
            Source::Sorted(set) => set.len(),
            Source::Plain(set, _) => set.len(),
        }
    }

    fn members(&self) -> Box<dyn Iterator<Item = Scored<'_>> + '_> {
        let plain = |name| Scored { score: PLAIN_SCORE, name };
        match &self.source {
            Source::Missing => Box::new(std::iter::empty()),
            Source::Sorted(set) => Box::new(set.iter()),
            Source::Plain(set, names) => match set.table() {
                Some(table) => Box::new(table.iter().map(Item::key).map(plain)),
                None => {
                    let names = names.get_or_init(|| set.iter().collect());
                    Box::new(names.iter().map(Deref::deref).map(plain))
                }
            },
        }
    }

    fn prefetch(&self, hash: u64, step: Prefetch) {
        match self.source {
            Source::Missing => {}
            Source::Sorted(set) => set.prefetch(hash, step),
            Source::Plain(set, _) => set.prefetch(hash, step),
        }
    }

    fn score(&self, name: Key<'_>) -> Option<f64> {
        match self.source {
            Source::Missing => None,
            Source::Sorted(set) => set.score(name),
            Source::Plain(set, _) => set.contains(name).then_some(PLAIN_SCORE),
        }
    }
}

/// Looks each member of `first` up in each of `others`, until `judge` turns it down. `judge` gets
/// the member's score so far, the other input, and the member's score there; it returns the score
/// to go on with. `emit` gets the members that are left, a batch at a time.
fn sift<'a, 'b: 'a>(
    mut first: impl Iterator<Item = Scored<'a>>,
    others: impl Iterator<Item = &'a Input<'b>> + Clone,
    judge: impl Fn(f64, &Input<'_>, Option<f64>) -> Option<f64>,
    mut emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>,
) {
    let (mut batch, mut kept) = (Vec::new(), Vec::new());
    loop {
        batch.clear();
        batch.extend(first.by_ref().take(BATCH));
        let is_last = batch.len() < BATCH;
        for other in others.clone() {
            if batch.is_empty() {
                break;
            }
            kept.clear();
            let mut names = Lookahead::new(batch.iter().map(|member| member.name));
            kept.extend(batch.iter().filter_map(|member| {
                let name = names.next(|hash, step| other.prefetch(hash, step))?;
                Some(Scored { score: judge(member.score, other, other.score(name))?, ..*member })
            }));
            std::mem::swap(&mut batch, &mut kept);
        }
        if emit(&batch).is_break() || is_last {
            return;
        }
    }
}

/// Gives `emit` the members that all of `inputs` have. The first input should be the smallest.
pub fn intersect<'a>(
    inputs: &'a [Input<'_>],
    merge: Merge,
    emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>,
) {
    let Some((first, others)) = inputs.split_first() else { return };
    let judge = |held, other: &Input<'_>, found: Option<f64>| {
        Some(merge.apply(held, merge.weigh(found?, other.weight)))
    };
    sift(weighted(first, merge), others.iter(), judge, emit);
}

fn weighted<'a>(input: &'a Input<'_>, merge: Merge) -> impl Iterator<Item = Scored<'a>> {
    let weigh = move |score| zero_if_nan(merge.weigh(score, input.weight));
    input.members().map(move |member| Scored { score: weigh(member.score), ..member })
}

/// The members that any of `inputs` has, by name.
pub fn unite<'a, 'b: 'a>(
    inputs: impl Iterator<Item = &'a Input<'b>> + Clone,
    merge: Merge,
) -> AHashMap<&'a [u8], f64> {
    let mut scores = AHashMap::with_capacity(inputs.clone().map(Input::len).max().unwrap_or(0));
    for input in inputs {
        weighted(input, merge).for_each(|member| match scores.entry(member.name) {
            Slot::Occupied(mut held) => _ = held.insert(merge.apply(*held.get(), member.score)),
            Slot::Vacant(slot) => _ = slot.insert(member.score),
        });
    }
    scores
}

/// Gives `emit` the members that only the first of `inputs` has.
pub fn subtract<'a>(inputs: &'a [Input<'_>], emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>) {
    let Some((first, others)) = inputs.split_first() else { return };
    // Small inputs are pooled, or many of them would each cost a pass over a big first one.
    let (small, big): (Vec<_>, Vec<_>) =
        others.iter().partition(|other| others.len() > 2 && other.len() < first.len() / 4);
    let pool = unite(small.into_iter(), Merge::Min);
    let candidates = first.members().filter(|member| !pool.contains_key(member.name));
    sift(candidates, big.iter().copied(), |held, _, found| found.is_none().then_some(held), emit);
}
