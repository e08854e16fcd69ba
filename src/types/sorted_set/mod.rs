//! Sorted sets: distinct names, ordered by score and then by name. A member's rank is the number
//! of members before it.
//!
//! A set is packed in its entry until it outgrows its [`Limits`], and from then on is a table and
//! a tree. No score passed in may be NaN, and all ranks must lie within the set.

mod big;
mod handle;
mod node;
mod order;
mod small;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use big::Big;
use bytemuck::TransparentWrapper;
use handle::ScoredMember;
pub use order::{Cut, Direction, Scored, Side, canonical};
use small::Small;

use super::table::{Prefetch, Table};
use super::{Entry, Key, Kind, Object, Value};
use crate::config::Config;

/// How big a set may be and stay packed.
#[derive(Clone, Copy)]
pub struct Limits {
    members: usize,
    name_len: usize,
}

impl Limits {
    #[inline]
    pub fn of(config: &Config) -> Self {
        Self {
            members: config.zset_max_listpack_entries.min(small::MAX_MEMBERS),
            name_len: config.zset_max_listpack_value.min(small::MAX_NAME),
        }
    }
}

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct SortedSet(Entry);

enum Form<'a> {
    Small(Small<'a>),
    Big(&'a Big),
}

impl Value for SortedSet {
    const KIND: Kind = Kind::SortedSet;

    fn empty(key: &[u8]) -> Self {
        Self(Entry::new(key, Self::KIND, &small::EMPTY, None))
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }
}

impl SortedSet {
    /// `members` are in the order of [`Scored::compare`], and their names distinct.
    pub fn from_sorted(key: &[u8], members: &[Scored<'_>], limits: Limits) -> Self {
        let fits = members.len() <= limits.members
            && members.iter().all(|member| member.name.len() <= limits.name_len);
        Self(if fits {
            Entry::new(key, Self::KIND, &small::pack(members), None)
        } else {
            Entry::boxed(key, Self::KIND, Big::from_sorted(members), None)
        })
    }

    #[inline(always)]
    fn form(&self) -> Form<'_> {
        self.0.object().map_or_else(|| Form::Small(Small::new(&self.0)), Form::Big)
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.form() {
            Form::Small(set) => set.len(),
            Form::Big(set) => set.len(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn prefetch(&self, hash: u64, step: Prefetch) {
        if let Some(set) = self.0.object::<Big>() {
            set.prefetch(hash, step);
        }
    }

    #[inline]
    pub fn score(&self, name: Key<'_>) -> Option<f64> {
        match self.form() {
            Form::Small(set) => set.find(name).map(|(_, score)| score),
            Form::Big(set) => set.score(name),
        }
    }

    /// A member's rank and score.
    pub fn rank(&self, name: Key<'_>) -> Option<(usize, f64)> {
        match self.form() {
            Form::Small(set) => set.find(name),
            Form::Big(set) => set.rank(name),
        }
    }

    /// The number of members before `cut`, which is the rank of the first after it.
    pub fn count_before(&self, cut: Cut<'_>) -> usize {
        match self.form() {
            Form::Small(set) => set.count_before(cut),
            Form::Big(set) => set.tree().count_before(cut),
        }
    }

    #[inline]
    pub fn range(&self, ranks: Range<usize>, direction: Direction) -> Iter<'_> {
        Iter(match self.form() {
            Form::Small(set) => FormIter::Small(set.range(ranks, direction)),
            Form::Big(set) => FormIter::Big(set.tree().range(ranks, direction)),
        })
    }

    pub fn iter(&self) -> Iter<'_> {
        self.range(0..self.len(), Direction::Ascending)
    }

    /// The members of a set that is not packed, for scanning and sampling.
    #[inline]
    pub fn table(&self) -> Option<&Table<ScoredMember>> {
        self.0.object().map(Big::table)
    }

    /// Shows `decide` the member's score, if it has one. If that returns a score, the member is
    /// given it, and added if need be.
    #[inline]
    pub fn update(
        &mut self,
        name: Key<'_>,
        limits: Limits,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        let decide = |old| decide(old).map(canonical);
        if let Some(set) = self.0.object_mut::<Big>() {
            return set.update(name, decide);
        }
        let found = Small::new(&self.0).find(name);
        match (found, decide(found.map(|(_, old)| old))) {
            (Some((rank, old)), Some(score)) if score != old => {
                small::rescore(&mut self.0, rank, Scored { score, name: name.bytes });
            }
            (None, Some(score)) => self.add_to_small(name, score, limits),
            _ => {}
        }
    }

    fn add_to_small(&mut self, name: Key<'_>, score: f64, limits: Limits) {
        if self.len() < limits.members && name.bytes.len() <= limits.name_len {
            return small::insert_new(&mut self.0, name, score);
        }
        let mut set = Big::from_sorted(&self.iter().collect::<Vec<_>>());
        set.insert_new(name, score);
        self.0.set_object(set);
    }

    /// Returns whether the member was there.
    pub fn remove(&mut self, name: Key<'_>) -> bool {
        if let Some(set) = self.0.object_mut::<Big>() {
            return set.remove(name);
        }
        let Some((rank, _)) = Small::new(&self.0).find(name) else { return false };
        small::remove_ranks(&mut self.0, rank..rank + 1);
        true
    }

    pub fn remove_ranks(&mut self, ranks: Range<usize>) {
        match self.0.object_mut::<Big>() {
            Some(set) => set.remove_ranks(ranks),
            None => small::remove_ranks(&mut self.0, ranks),
        }
    }
}

pub struct Iter<'a>(FormIter<'a>);

enum FormIter<'a> {
    Small(small::Iter<'a>),
    Big(tree::Iter<'a>),
}

impl<'a> Iterator for Iter<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        match &mut self.0 {
            FormIter::Small(members) => members.next(),
            FormIter::Big(members) => members.next(),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            FormIter::Small(members) => members.size_hint(),
            FormIter::Big(members) => members.size_hint(),
        }
    }
}

impl ExactSizeIterator for Iter<'_> {}
