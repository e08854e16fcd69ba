//! The inputs of a union, an intersection or a difference, and the work of combining them.

use std::collections::hash_map::Entry as Slot;
use std::ops::ControlFlow;

use ahash::AHashMap;

use crate::commands::prelude::*;
use crate::types::sorted_set::Scored;
use crate::types::table::Prefetch;
use crate::types::{Entry, Key, Lookahead, SortedSet};

/// How many candidates are checked against one input before the next input has its turn.
const BATCH: usize = 128;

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

#[derive(Clone, Copy)]
enum Source<'a> {
    Missing,
    Sorted(&'a SortedSet),
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    source: Source<'a>,
    pub weight: f64,
}

impl<'a> Input<'a> {
    pub fn new(entry: Option<&'a Entry>) -> Result<Self> {
        let source = match entry {
            None => Source::Missing,
            Some(entry) => entry.view().map(Source::Sorted).ok_or(Error::WRONG_TYPE)?,
        };
        Ok(Self { source, weight: 1.0 })
    }

    pub fn len(&self) -> usize {
        match self.source {
            Source::Missing => 0,
            Source::Sorted(set) => set.len(),
        }
    }

    fn members(&self) -> impl Iterator<Item = Scored<'a>> + use<'a> {
        let sorted = match self.source {
            Source::Missing => None,
            Source::Sorted(set) => Some(set.iter()),
        };
        sorted.into_iter().flatten()
    }

    fn prefetch(&self, hash: u64, step: Prefetch) {
        match self.source {
            Source::Missing => {}
            Source::Sorted(set) => set.prefetch(hash, step),
        }
    }

    fn score(&self, name: Key<'_>) -> Option<f64> {
        match self.source {
            Source::Missing => None,
            Source::Sorted(set) => set.score(name),
        }
    }
}

/// Looks each member of `first` up in each of `others`, until `judge` turns it down. `judge` gets
/// the member's score so far, the other input, and the member's score there; it returns the score
/// to go on with. `emit` gets the members that are left, a batch at a time.
fn sift<'a>(
    mut first: impl Iterator<Item = Scored<'a>>,
    others: &[Input<'_>],
    judge: impl Fn(f64, &Input<'_>, Option<f64>) -> Option<f64>,
    mut emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>,
) {
    let (mut batch, mut kept) = (Vec::new(), Vec::new());
    loop {
        batch.clear();
        batch.extend(first.by_ref().take(BATCH));
        let is_last = batch.len() < BATCH;
        for other in others {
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
    inputs: &[Input<'a>],
    merge: Merge,
    emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>,
) {
    let Some((first, others)) = inputs.split_first() else { return };
    let judge = |held, other: &Input<'_>, found: Option<f64>| {
        Some(merge.apply(held, merge.weigh(found?, other.weight)))
    };
    sift(weighted(first, merge), others, judge, emit);
}

fn weighted<'a>(input: &Input<'a>, merge: Merge) -> impl Iterator<Item = Scored<'a>> {
    let weigh = move |score| zero_if_nan(merge.weigh(score, input.weight));
    input.members().map(move |member| Scored { score: weigh(member.score), ..member })
}

/// The members that any of `inputs` has, by name.
pub fn unite<'a>(inputs: &[Input<'a>], merge: Merge) -> AHashMap<&'a [u8], f64> {
    let mut scores = AHashMap::with_capacity(inputs.iter().map(Input::len).max().unwrap_or(0));
    for input in inputs {
        weighted(input, merge).for_each(|member| match scores.entry(member.name) {
            Slot::Occupied(mut held) => _ = held.insert(merge.apply(*held.get(), member.score)),
            Slot::Vacant(slot) => _ = slot.insert(member.score),
        });
    }
    scores
}

/// Gives `emit` the members that only the first of `inputs` has.
pub fn subtract<'a>(inputs: &[Input<'a>], emit: impl FnMut(&[Scored<'a>]) -> ControlFlow<()>) {
    let Some((first, others)) = inputs.split_first() else { return };
    // Small inputs are pooled, or many of them would each cost a pass over a big first one.
    let (small, big): (Vec<_>, Vec<_>) =
        others.iter().copied().partition(|other| others.len() > 2 && other.len() < first.len() / 4);
    let pool = unite(&small, Merge::Min);
    let candidates = first.members().filter(|member| !pool.contains_key(member.name));
    sift(candidates, &big, |held, _, found| found.is_none().then_some(held), emit);
}
