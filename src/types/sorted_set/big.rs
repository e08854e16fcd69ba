//! A big sorted set: a table that owns the members and finds them by name, and a tree that orders
//! them. Both always hold the same members with the same scores.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::handle::{Handle, ScoredMember};
use super::node::CAPACITY;
use super::tree::Tree;
use super::{Direction, Scored};
use crate::types::table::{Item, Prefetch, Table};
use crate::types::{Key, Lookahead, Object};

pub struct Big {
    table: Table<ScoredMember>,
    tree: Tree,
    /// The footprints of all members.
    member_bytes: usize,
}

#[inline]
fn score_of(member: &ScoredMember) -> f64 {
    f64::from_ne_bytes(member.extra())
}

#[inline]
fn handle_of(member: &ScoredMember) -> Handle {
    // SAFETY: only the tree keeps handles, and this file takes a member out of the tree before it
    // drops it, and renews its handle when it moves it. Dropping the tree reads no names.
    unsafe { Handle::new(member) }
}

impl<'a> From<&'a ScoredMember> for Scored<'a> {
    #[inline]
    fn from(member: &'a ScoredMember) -> Self {
        Self { score: score_of(member), name: member.key() }
    }
}

impl Big {
    /// `members` are in order, and their names distinct.
    pub fn from_sorted(members: &[Scored<'_>]) -> Self {
        let (mut table, mut member_bytes) = (Table::default(), 0);
        table.reserve(members.len());
        let mut names = Lookahead::new(members.iter().map(|member| member.name));
        let tree = Tree::from_sorted(members.iter().map(|&Scored { score, name }| {
            let key = names.next(|hash, step| table.prefetch(hash, step)).expect("one name each");
            let member = ScoredMember::new(name, score.to_ne_bytes());
            let handle = handle_of(&member);
            member_bytes += member.footprint();
            table.insert_new(key.hash, member);
            (score, handle)
        }));
        Self { table, tree, member_bytes }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn table(&self) -> &Table<ScoredMember> {
        &self.table
    }

    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    #[inline]
    pub fn score(&self, name: Key<'_>) -> Option<f64> {
        self.table.get(name).map(score_of)
    }

    pub fn rank(&self, name: Key<'_>) -> Option<(usize, f64)> {
        let member = self.table.get(name)?;
        Some((self.tree.rank(score_of(member), handle_of(member)), score_of(member)))
    }

    /// Gives the member the score that `decide` makes of its present one, if it makes one.
    #[inline]
    pub fn update(&mut self, name: Key<'_>, decide: impl FnOnce(Option<f64>) -> Option<f64>) {
        let found = self.table.find(name).map(|(position, member)| (position, score_of(member)));
        match (found, decide(found.map(|(_, old)| old))) {
            (Some((position, old)), Some(new)) if new != old => {
                let member = self.table.at_mut(position);
                member.set_extra(new.to_ne_bytes());
                self.tree.rescore(old, new, handle_of(member));
            }
            (None, Some(score)) => self.insert_new(name, score),
            _ => {}
        }
    }

    pub fn insert_new(&mut self, name: Key<'_>, score: f64) {
        let member = ScoredMember::new(name.bytes, score.to_ne_bytes());
        self.member_bytes += member.footprint();
        self.tree.insert(score, handle_of(&member));
        self.table.insert_new(name.hash, member);
    }

    pub fn remove(&mut self, name: Key<'_>) -> bool {
        let Some(member) = self.table.remove(name) else { return false };
        self.tree.remove(score_of(&member), handle_of(&member));
        self.member_bytes -= member.footprint();
        true
    }

    pub fn remove_ranks(&mut self, mut ranks: Range<usize>) {
        while !ranks.is_empty() {
            let handles = self.tree.remove_some(ranks.clone());
            ranks.end -= handles.len();
            // The names being looked up are inside these members, so they are dropped last.
            let mut removed = ArrayVec::<_, CAPACITY>::new();
            let mut names = Lookahead::new(handles.iter().map(Handle::name));
            while let Some(name) = names.next(|hash, step| self.table.prefetch(hash, step)) {
                removed.extend(self.table.remove(name));
            }
            self.member_bytes -= removed.iter().map(ScoredMember::footprint).sum::<usize>();
        }
    }
}

impl Object for Big {
    fn encoding(&self) -> &'static str {
        "skiplist"
    }

    fn footprint(&self) -> usize {
        size_of::<Self>() + self.table.footprint() + self.tree.footprint() + self.member_bytes
    }

    fn duplicate(&self) -> Box<dyn Object> {
        let members: Vec<_> = self.tree.range(0..self.len(), Direction::Ascending).collect();
        Box::new(Self::from_sorted(&members))
    }

    fn drop_cost(&self) -> usize {
        self.len()
    }

    /// The cursor counts the table's buckets, and then the ranks.
    fn relocate_some(&mut self, cursor: usize) -> Option<usize> {
        let Self { table, tree, .. } = self;
        let Some(rank) = cursor.checked_sub(table.buckets()) else {
            return table.relocate_some(cursor, |_| {}).or(Some(table.buckets()));
        };
        // A member moves while the tree holds its leaf open, so its handle can follow it.
        let renew = |handle: Handle| {
            let (position, _) = table.find(Key::new(handle.name())).expect("a member of both");
            let member = table.at_mut(position);
            member.relocate();
            handle_of(member)
        };
        (rank < tree.root.count()).then(|| cursor + tree.relocate_leaf(rank, renew))
    }

    #[inline]
    fn prefetch(&self, member: u64, step: Prefetch) {
        self.table.prefetch(member, step);
    }
}
