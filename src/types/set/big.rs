//! A set too big to pack: a table of its members.

use crate::types::table::{Item, Prefetch, Table};
use crate::types::{Key, Member, Object};

/// How many members' sizes stand for all of them.
const SIZE_SAMPLE: usize = 64;

#[derive(Default)]
pub struct Big(pub Table<Member>);

impl Big {
    /// A copy of `table`, with room for `capacity` members.
    pub fn copy_of(table: &Table<Member>, capacity: usize) -> Self {
        let mut copy = Self(Table::sized_for(capacity));
        table.iter().for_each(|member| copy.insert_new(Key::new(member.key())));
        copy
    }

    #[inline]
    pub fn insert_new(&mut self, member: Key<'_>) {
        self.0.insert_new(member.hash, Member::new(member.bytes, []));
    }
}

impl Object for Big {
    fn encoding(&self) -> &'static str {
        "hashtable"
    }

    fn footprint(&self) -> usize {
        let sampled: usize = self.0.iter().take(SIZE_SAMPLE).map(Member::footprint).sum();
        let members = sampled * self.0.len() / self.0.len().clamp(1, SIZE_SAMPLE);
        size_of::<Self>() + self.0.footprint() + members
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(Self::copy_of(&self.0, self.0.len()))
    }

    fn drop_cost(&self) -> usize {
        self.0.len()
    }

    fn relocate_some(&mut self, cursor: usize) -> Option<usize> {
        self.0.relocate_some(cursor, Member::relocate)
    }

    #[inline]
    fn prefetch(&self, member: u64, step: Prefetch) {
        self.0.prefetch(member, step);
    }
}
