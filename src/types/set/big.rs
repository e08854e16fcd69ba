//! A set too big to pack: a table of its members.

use crate::types::table::{Item, Prefetch, Table};
use crate::types::{Key, Member, Object};

/// How many members' sizes stand for all of them.
const SIZE_SAMPLE: usize = 64;

#[derive(Default)]
pub struct Big(pub Table<Member>);

impl Big {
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
        let mut copy = Self::default();
        self.0.iter().for_each(|member| copy.insert_new(Key::new(member.key())));
        Box::new(copy)
    }

    fn drop_cost(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn prefetch(&self, member: u64, step: Prefetch) {
        self.0.prefetch(member, step);
    }
}
