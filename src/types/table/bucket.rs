//! A cache line of the table, and the chain of further lines that takes its overflow.
//!
//! Items fill a chain from the front with no gaps, so a place in it is a single number.

use super::Item;
use crate::sys::memory::{SlabBox, prefetch};
use crate::text::same;

pub const SLOTS: usize = 8;

#[repr(C, align(64))]
pub struct Bucket<T> {
    /// One byte of each item's hash, never zero; zero marks a vacant slot.
    tags: [u8; SLOTS],
    slots: [Option<T>; SLOTS],
    next: Option<SlabBox<Self>>,
}

/// The table picks a bucket by the low bits of a hash, so the tag comes from the high ones.
#[inline]
pub fn tag(hash: u64) -> u8 {
    ((hash >> 56) as u8).max(1)
}

impl<T> Default for Bucket<T> {
    fn default() -> Self {
        Self { tags: [0; SLOTS], slots: [const { None }; SLOTS], next: None }
    }
}

impl<T: Item> Bucket<T> {
    #[inline]
    fn filled(&self) -> usize {
        SLOTS - u64::from_le_bytes(self.tags).leading_zeros() as usize / 8
    }

    /// The slots of this line that may have `tag`, found by testing all eight bytes at once.
    #[inline]
    fn candidates(&self, tag: u8) -> impl Iterator<Item = usize> + use<T> {
        const ONES: u64 = u64::from_le_bytes([1; SLOTS]);
        let difference = u64::from_le_bytes(self.tags) ^ (ONES * u64::from(tag));
        let mut zeroes = difference.wrapping_sub(ONES) & !difference & (ONES << 7);
        std::iter::from_fn(move || {
            let slot = (zeroes != 0).then(|| zeroes.trailing_zeros() as usize / 8);
            zeroes &= zeroes.wrapping_sub(1);
            slot
        })
    }

    #[inline(always)]
    pub fn find(&self, tag: u8, key: &[u8]) -> Option<(usize, &T)> {
        let (mut line, mut passed) = (self, 0);
        loop {
            for slot in line.candidates(tag) {
                if let Some(item) = &line.slots[slot]
                    && same(item.key(), key)
                {
                    return Some((passed + slot, item));
                }
            }
            line = line.next.as_deref()?;
            passed += SLOTS;
        }
    }

    /// The first item with `tag`, reading only this line and the next.
    #[inline]
    pub fn likely(&self, tag: u8) -> Option<&T> {
        self.likely_here(tag).or_else(|| self.next.as_deref()?.likely_here(tag))
    }

    /// Prefetches the first item of this line that may have `tag`. If there is none, prefetches and
    /// returns the next line.
    #[inline(always)]
    pub fn prefetch_match(&self, tag: u8) -> Option<&Self> {
        if let Some(item) = self.likely_here(tag) {
            item.prefetch();
            return None;
        }
        self.next.as_deref().inspect(|&next| prefetch(next))
    }

    #[inline]
    fn likely_here(&self, tag: u8) -> Option<&T> {
        self.slots[self.candidates(tag).next()?].as_ref()
    }

    /// Prefetches all that this line points to.
    pub fn prefetch_items(&self) {
        self.slots.iter().flatten().for_each(T::prefetch);
        self.next.iter().for_each(|next| prefetch(&raw const **next));
    }

    #[inline]
    pub fn get(&self, mut place: usize) -> Option<&T> {
        let mut line = self;
        while place >= SLOTS {
            line = line.next.as_deref()?;
            place -= SLOTS;
        }
        line.slots[place].as_ref()
    }

    #[inline]
    fn line_mut(&mut self, place: usize) -> Option<&mut Self> {
        let mut line = self;
        for _ in 0..place / SLOTS {
            line = line.next.as_deref_mut()?;
        }
        Some(line)
    }

    #[inline]
    pub fn get_mut(&mut self, place: usize) -> Option<&mut T> {
        self.line_mut(place)?.slots[place % SLOTS].as_mut()
    }

    /// Appends an item and returns its place.
    #[inline]
    pub fn push(&mut self, tag: u8, item: T) -> usize {
        let (mut line, mut passed) = (self, 0);
        while line.filled() == SLOTS {
            line = line.next.get_or_insert_default();
            passed += SLOTS;
        }
        let slot = line.filled();
        line.tags[slot] = tag;
        line.slots[slot] = Some(item);
        passed + slot
    }

    /// Takes the last item, with its tag, and frees the overflow line it leaves empty.
    pub fn pop(&mut self) -> Option<(u8, T)> {
        if let Some(next) = &mut self.next {
            let last = next.pop();
            if next.filled() == 0 {
                self.next = None;
            }
            return last;
        }
        let slot = self.filled().checked_sub(1)?;
        Some((std::mem::take(&mut self.tags[slot]), self.slots[slot].take()?))
    }

    /// Takes the item at `place`; the last one fills the gap.
    pub fn swap_remove(&mut self, place: usize) -> Option<T> {
        let (tag, last) = self.pop()?;
        let slot = place % SLOTS;
        match self.line_mut(place) {
            Some(line) if line.tags[slot] != 0 => {
                line.tags[slot] = tag;
                line.slots[slot].replace(last)
            }
            _ => Some(last),
        }
    }

    /// Offers the overflow lines for relocation, and shows every item to `visit`.
    pub fn relocate(&mut self, visit: &mut impl FnMut(&mut T)) {
        self.slots.iter_mut().flatten().for_each(&mut *visit);
        if let Some(next) = &mut self.next {
            next.relocate();
            Self::relocate(next, visit);
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        let lines = std::iter::successors(Some(self), |line| line.next.as_deref());
        lines.flat_map(|line| line.slots.iter().map_while(Option::as_ref))
    }
}

impl<T> Bucket<T> {
    pub fn overflow_lines(&self) -> usize {
        std::iter::successors(self.next.as_deref(), |line| line.next.as_deref()).count()
    }
}
