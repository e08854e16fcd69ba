//! A stream's records in the order of their IDs: blocks, gathered into segments.
//!
//! No segment or block is empty. Each segment knows what it holds, so trimming passes over tens of
//! thousands of records in a step, and nothing that grows moves more than a segment's worth.

use std::collections::VecDeque;
use std::ops::{AddAssign, Range, SubAssign};

use super::{Block, Fields, Id, Limits, Record};

/// The most blocks in a segment.
const SEGMENT: usize = if cfg!(test) { 3 } else { 256 };

#[derive(Clone, Copy, Default)]
struct Tally {
    records: usize,
    blocks: usize,
    bytes: usize,
}

impl Tally {
    #[inline]
    fn of(block: &Block) -> Self {
        Self { records: block.len(), blocks: 1, bytes: block.footprint() }
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.records += other.records;
        self.blocks += other.blocks;
        self.bytes += other.bytes;
    }
}

impl SubAssign for Tally {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        self.records -= other.records;
        self.blocks -= other.blocks;
        self.bytes -= other.bytes;
    }
}

struct Segment {
    blocks: VecDeque<Block>,
    tally: Tally,
}

impl Segment {
    #[inline]
    fn last_id(&self) -> Id {
        self.blocks[self.blocks.len() - 1].last_id()
    }
}

/// Where a record is. Past the last, `segment` is the number of segments.
#[derive(Clone, Copy, Default)]
struct Place {
    segment: usize,
    block: usize,
    slot: usize,
}

/// What trimming leaves.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    Newest(usize),
    From(Id),
}

#[derive(Clone, Copy, Debug)]
pub enum Precision {
    Exact,
    /// Only whole blocks go, and no more than so many records.
    Blocks {
        most: usize,
    },
}

#[derive(Default)]
pub struct Records {
    segments: VecDeque<Segment>,
    tally: Tally,
}

impl Clone for Records {
    /// A copy of a block has no spare room, so the copy is tallied anew.
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        self.blocks().for_each(|block| copy.push_block(block.clone()));
        copy
    }
}

impl Records {
    #[inline]
    pub fn len(&self) -> usize {
        self.tally.records
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn block_count(&self) -> usize {
        self.tally.blocks
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub fn footprint(&self) -> usize {
        self.tally.bytes + self.segments.capacity() * size_of::<Segment>()
    }

    /// Roughly how many blocks of memory dropping it frees.
    pub fn drop_cost(&self) -> usize {
        2 * self.tally.blocks
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.segments.iter().flat_map(|segment| &segment.blocks)
    }

    #[inline]
    pub fn first(&self) -> Option<Record<'_>> {
        Some(self.segments.front()?.blocks[0].record(0))
    }

    #[inline]
    fn last_block(&self) -> Option<&Block> {
        self.segments.back()?.blocks.back()
    }

    #[inline]
    pub fn last_id(&self) -> Option<Id> {
        self.last_block().map(Block::last_id)
    }

    /// The place of the first record from `id` on.
    #[inline]
    fn seek(&self, id: Id) -> Place {
        let segment = self.segments.partition_point(|segment| segment.last_id() < id);
        let Some(Segment { blocks, .. }) = self.segments.get(segment) else {
            return Place { segment, ..Place::default() };
        };
        let block = blocks.partition_point(|block| block.last_id() < id);
        Place { segment, block, slot: blocks[block].rank(id) }
    }

    pub fn get(&self, id: Id) -> Option<Record<'_>> {
        self.from(id).next().filter(|record| record.id == id)
    }

    /// The records from `start` on.
    #[inline]
    pub fn from(&self, start: Id) -> impl Iterator<Item = Record<'_>> {
        let mut at = self.seek(start);
        std::iter::from_fn(move || {
            let blocks = &self.segments.get(at.segment)?.blocks;
            let (block, slot) = (&blocks[at.block], at.slot);
            at = if slot + 1 < block.len() {
                Place { slot: slot + 1, ..at }
            } else if at.block + 1 < blocks.len() {
                Place { block: at.block + 1, slot: 0, ..at }
            } else {
                Place { segment: at.segment + 1, block: 0, slot: 0 }
            };
            Some(block.record(slot))
        })
    }

    #[inline]
    pub fn after(&self, id: Id) -> impl Iterator<Item = Record<'_>> {
        // The highest ID has no next, and there the search finds that ID's own record.
        self.from(id.next().unwrap_or(id)).filter(move |record| record.id != id)
    }

    /// The records up to `end`, newest first.
    pub fn back_from(&self, end: Id) -> impl Iterator<Item = Record<'_>> {
        let past_all = Place { segment: self.segments.len(), ..Place::default() };
        let mut at = end.next().map_or(past_all, |next| self.seek(next));
        std::iter::from_fn(move || {
            if at.slot == 0 {
                if at.block == 0 {
                    at.segment = at.segment.checked_sub(1)?;
                    at.block = self.segments[at.segment].blocks.len();
                }
                at.block -= 1;
                at.slot = self.segments[at.segment].blocks[at.block].len();
            }
            at.slot -= 1;
            Some(self.segments[at.segment].blocks[at.block].record(at.slot))
        })
    }

    /// Changes a block, and keeps the tallies right.
    #[inline]
    fn edit<T>(&mut self, at: Place, change: impl FnOnce(&mut Block) -> T) -> T {
        let segment = &mut self.segments[at.segment];
        let block = &mut segment.blocks[at.block];
        let before = Tally::of(block);
        let outcome = change(block);
        for tally in [&mut segment.tally, &mut self.tally] {
            *tally += Tally::of(block);
            *tally -= before;
        }
        outcome
    }

    /// `id` is past the last.
    #[inline]
    pub fn push<'a>(&mut self, id: Id, fields: impl Fields<'a>, limits: Limits) {
        if let Some(Segment { blocks, .. }) = self.segments.back() {
            let last = Place { segment: self.segments.len() - 1, block: blocks.len() - 1, slot: 0 };
            if self.edit(last, |block| block.append(id, fields.clone(), limits)) {
                return;
            }
            self.edit(last, Block::shrink);
        }
        self.push_block(Block::new(id, fields, self.last_block()));
    }

    fn push_block(&mut self, block: Block) {
        let tally = Tally::of(&block);
        self.tally += tally;
        match self.segments.back_mut() {
            Some(segment) if segment.blocks.len() < SEGMENT => {
                segment.blocks.push_back(block);
                segment.tally += tally;
            }
            // Most streams never need a second.
            None => self.segments = [Segment { blocks: [block].into(), tally }].into(),
            _ => self.segments.push_back(Segment { blocks: [block].into(), tally }),
        }
    }

    /// Returns whether there was such a record.
    pub fn remove(&mut self, id: Id) -> bool {
        let at = self.seek(id);
        let segment = self.segments.get(at.segment);
        let found = segment.is_some_and(|one| one.blocks[at.block].record(at.slot).id == id);
        if found {
            self.remove_slots(at, at.slot..at.slot + 1);
        }
        found
    }

    fn remove_slots(&mut self, at: Place, slots: Range<usize>) {
        let segment = &mut self.segments[at.segment];
        let tally = Tally::of(&segment.blocks[at.block]);
        if slots.len() < tally.records {
            return self.edit(at, |block| block.remove(slots));
        }
        segment.blocks.remove(at.block);
        segment.tally -= tally;
        self.tally -= tally;
        if segment.blocks.is_empty() {
            self.segments.remove(at.segment);
        } else if segment.blocks.len() < segment.blocks.capacity() / 4 {
            segment.blocks.shrink_to_fit();
        }
    }

    /// Removes the oldest records and returns how many. Whole segments of them are moved to
    /// `spoil`, for the caller to free at leisure.
    #[inline]
    pub fn trim(&mut self, keep: Keep, precision: Precision, spoil: &mut Self) -> usize {
        let before = self.len();
        let floor = match precision {
            Precision::Exact => 0,
            Precision::Blocks { most } => before.saturating_sub(most),
        };
        let can_lose = |left: usize, last: Id| match keep {
            Keep::Newest(len) => left >= len.max(floor),
            Keep::From(first) => left >= floor && last < first,
        };
        while let Some(segment) = self.segments.front()
            && can_lose(self.len() - segment.tally.records, segment.last_id())
        {
            self.tally -= segment.tally;
            spoil.tally += segment.tally;
            spoil.segments.extend(self.segments.pop_front());
        }
        while let Some(segment) = self.segments.front() {
            let block = &segment.blocks[0];
            let count = match (keep, precision) {
                _ if can_lose(self.len() - block.len(), block.last_id()) => block.len(),
                (_, Precision::Blocks { .. }) => 0,
                (Keep::Newest(len), _) => self.len().saturating_sub(len),
                (Keep::From(first), _) => block.rank(first),
            };
            if count == 0 {
                break;
            }
            self.remove_slots(Place::default(), 0..count);
        }
        before - self.len()
    }
}
