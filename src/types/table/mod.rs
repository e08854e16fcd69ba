//! The hash table behind the keyspace and every big set, hash and sorted set.
//!
//! It uses linear hashing: when the load passes its limit, exactly one bucket is split, and when
//! the load sinks, exactly one is merged. So there is no rehash to pause for or to schedule, memory
//! per item is the same at every size, and no allocation is bigger than one 64 KiB segment.
//!
//! With `n` buckets and `span` the next power of two, a hash belongs to bucket `hash % span`, or,
//! if that one does not exist yet, to the bucket `span / 2` below it.

mod bucket;
#[cfg(test)]
mod tests;

use bucket::{Bucket, tag};

use super::Key;
use crate::sys::memory::{SlabVec, prefetch};

const SEGMENT: usize = 1024;
/// Items per bucket. At six of eight slots, nine items in ten sit in their bucket's first line.
const MAX_LOAD: usize = 6;
const MIN_LOAD: usize = 3;
/// Chains grow longer than this only in a table filled or emptied in the order of a scan. Their
/// items are then picked at random less often than others.
const LONG_CHAIN: usize = 24;
/// How many buckets ahead of an iteration its items are prefetched.
const LOOKAHEAD: usize = 3;

/// What a table holds: a six-byte handle to something that contains its own key.
pub trait Item {
    fn key(&self) -> &[u8];
    /// Starts loading what [`Item::key`] will read.
    fn prefetch(&self);
}

/// Where an item sits, until the table next gains or loses one.
#[derive(Clone, Copy)]
pub struct Position {
    pub bucket: usize,
    place: usize,
}

/// The cache misses of a lookup, in order. Run each for many hashes before the next, and the
/// misses overlap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefetch {
    Bucket,
    Item,
    /// The item of the one lookup in ten that goes on into an overflow line.
    Overflow,
}

impl Prefetch {
    pub const STEPS: [Self; 3] = [Self::Bucket, Self::Item, Self::Overflow];
}

/// A lookup that is waiting for a line of its bucket to be loaded.
pub struct Probe<'a, T> {
    line: &'a Bucket<T>,
    tag: u8,
}

impl<T: Item> Probe<'_, T> {
    /// Prefetches what the lookup reads next. Returns a probe if there is more to come after that.
    #[inline(always)]
    pub fn step(&self) -> Option<Self> {
        self.line.prefetch_match(self.tag).map(|line| Self { line, tag: self.tag })
    }
}

pub struct Table<T: Item> {
    segments: Vec<SlabVec<Bucket<T>>>,
    buckets: usize,
    /// The next power of two from `buckets`, less one.
    mask: usize,
    len: usize,
}

impl<T: Item> Default for Table<T> {
    fn default() -> Self {
        const { assert!(size_of::<Bucket<T>>() == 64) };
        let mut first = SlabVec::with_capacity(1);
        first.push(Bucket::default());
        Self { segments: vec![first], buckets: 1, mask: 0, len: 0 }
    }
}

/// Freeing an item reads it, so a big table is freed several times faster by looking ahead.
impl<T: Item> Drop for Table<T> {
    fn drop(&mut self) {
        for index in 0..self.buckets.saturating_sub(LOOKAHEAD) {
            self.prefetch_bucket(index + LOOKAHEAD);
            *self.bucket_mut(index) = Bucket::default();
        }
    }
}

/// The bucket that `bucket` was split from, and will merge into.
pub fn parent(bucket: usize) -> usize {
    bucket - (1 << bucket.ilog2())
}

impl<T: Item> Table<T> {
    /// A table that takes `items` without a split, and so without hashing any of them again.
    pub fn sized_for(items: usize) -> Self {
        let mut table = Self::default();
        while table.buckets * MAX_LOAD < items {
            table.split();
        }
        table
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn buckets(&self) -> usize {
        self.buckets
    }

    #[inline]
    pub fn bucket_of(&self, hash: u64) -> usize {
        let index = hash as usize & self.mask;
        std::hint::select_unpredictable(index < self.buckets, index, index & (self.mask >> 1))
    }

    #[inline]
    fn bucket(&self, index: usize) -> &Bucket<T> {
        &self.segments[index / SEGMENT][index % SEGMENT]
    }

    #[inline]
    fn bucket_mut(&mut self, index: usize) -> &mut Bucket<T> {
        &mut self.segments[index / SEGMENT][index % SEGMENT]
    }

    #[inline(always)]
    pub fn find(&self, key: Key<'_>) -> Option<(Position, &T)> {
        let bucket = self.bucket_of(key.hash);
        let (place, item) = self.bucket(bucket).find(tag(key.hash), key.bytes)?;
        Some((Position { bucket, place }, item))
    }

    #[inline]
    pub fn get(&self, key: Key<'_>) -> Option<&T> {
        self.find(key).map(|(_, item)| item)
    }

    #[inline(always)]
    pub fn at(&self, position: Position) -> &T {
        self.bucket(position.bucket).get(position.place).expect("a current position")
    }

    /// The item may be changed or replaced, but must keep its key.
    #[inline(always)]
    pub fn at_mut(&mut self, position: Position) -> &mut T {
        self.bucket_mut(position.bucket).get_mut(position.place).expect("a current position")
    }

    /// Adds an item whose key, of the given hash, is not in the table.
    #[inline]
    pub fn insert_new(&mut self, hash: u64, item: T) -> Position {
        if self.len >= self.buckets * MAX_LOAD {
            self.split();
        }
        self.len += 1;
        let bucket = self.bucket_of(hash);
        Position { bucket, place: self.bucket_mut(bucket).push(tag(hash), item) }
    }

    pub fn remove_at(&mut self, position: Position) -> T {
        let item = self.bucket_mut(position.bucket).swap_remove(position.place);
        self.len -= 1;
        if self.is_sparse() {
            self.merge();
        }
        item.expect("a current position")
    }

    pub fn remove(&mut self, key: Key<'_>) -> Option<T> {
        let (position, _) = self.find(key)?;
        Some(self.remove_at(position))
    }

    /// Adds buckets until `len` items fit, which spares moving items as they arrive.
    pub fn reserve(&mut self, len: usize) {
        while self.buckets * MAX_LOAD < len {
            self.split();
        }
    }

    /// Gives up the buckets that were reserved for items that never came.
    pub fn shrink_to_fit(&mut self) {
        while self.is_sparse() {
            self.merge();
        }
    }

    #[inline]
    fn is_sparse(&self) -> bool {
        self.buckets > 1 && self.len < self.buckets * MIN_LOAD
    }

    fn set_buckets(&mut self, buckets: usize) {
        self.buckets = buckets;
        self.mask = buckets.next_power_of_two() - 1;
    }

    fn split(&mut self) {
        let added = self.buckets;
        if added.is_multiple_of(SEGMENT) {
            self.segments.push(SlabVec::with_capacity(SEGMENT));
        }
        self.segments[added / SEGMENT].push(Bucket::default());
        self.set_buckets(added + 1);

        let mut chain = std::mem::take(self.bucket_mut(parent(added)));
        while let Some((tag, item)) = chain.pop() {
            let bucket = self.bucket_of(Key::new(item.key()).hash);
            self.bucket_mut(bucket).push(tag, item);
        }
        // The next split will read these keys, a few insertions from now.
        self.bucket(parent(added + 1)).prefetch_items();
    }

    fn merge(&mut self) {
        let removed = self.buckets - 1;
        let segment = &mut self.segments[removed / SEGMENT];
        let mut chain = segment.pop().expect("segments are never empty");
        if segment.is_empty() {
            self.segments.pop();
        } else if removed < SEGMENT && removed * 4 <= segment.capacity() {
            segment.reallocate(segment.capacity() / 2);
        }
        self.set_buckets(removed);
        while let Some((tag, item)) = chain.pop() {
            self.bucket_mut(parent(removed)).push(tag, item);
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64, step: Prefetch) {
        let probe = self.probe(hash);
        if step != Prefetch::Bucket
            && let Some(overflow) = probe.step()
            && step == Prefetch::Overflow
        {
            overflow.step();
        }
    }

    /// Starts a lookup's prefetching, for a caller that can hold on to the table meanwhile.
    #[inline(always)]
    pub fn probe(&self, hash: u64) -> Probe<'_, T> {
        let line = self.bucket(self.bucket_of(hash));
        prefetch(line);
        Probe { line, tag: tag(hash) }
    }

    /// The item that `hash` most likely belongs to, judged by its tag alone. Good for prefetching.
    #[inline]
    pub fn likely(&self, hash: u64) -> Option<&T> {
        self.bucket(self.bucket_of(hash)).likely(tag(hash))
    }

    /// Starts loading the items of one bucket.
    #[inline]
    pub fn prefetch_bucket(&self, bucket: usize) {
        self.bucket(bucket).prefetch_items();
    }

    #[inline]
    pub fn items_in(&self, bucket: usize) -> impl Iterator<Item = (Position, &T)> {
        self.bucket(bucket)
            .items()
            .enumerate()
            .map(move |(place, item)| (Position { bucket, place }, item))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.buckets).flat_map(|index| {
            if index + LOOKAHEAD < self.buckets {
                self.prefetch_bucket(index + LOOKAHEAD);
            }
            self.bucket(index).items()
        })
    }

    /// Visits whole buckets from `cursor` on, until it has seen `count` items or many empty buckets,
    /// and returns the cursor to go on from, or 0 at the end.
    ///
    /// An item that stays in the table from cursor 0 back to 0 is visited at least once, whatever
    /// is split or merged in between. The cursor is a hash suffix counted up from its highest bit,
    /// and a bucket covers one unbroken run of that count at every table size.
    pub fn scan<'a>(&'a self, mut cursor: u64, count: usize, mut visit: impl FnMut(&'a T)) -> u64 {
        let (mut seen, mut buckets) = (0, 0);
        loop {
            let bucket = self.bucket_of(cursor);
            let has_sibling = (bucket | self.mask.div_ceil(2)) < self.buckets;
            let suffix = if has_sibling { self.mask } else { self.mask >> 1 };
            cursor = (cursor | !(suffix as u64)).reverse_bits().wrapping_add(1).reverse_bits();
            self.prefetch(cursor, Prefetch::Bucket);
            self.prefetch_bucket(bucket);

            for (_, item) in self.items_in(bucket) {
                visit(item);
                seen += 1;
            }
            buckets += 1;
            if cursor == 0 || seen >= count || buckets / 16 >= count {
                return cursor;
            }
        }
    }

    /// Picks an item, each with the same chance: it draws places until one is occupied.
    pub fn random(&self, rng: &mut fastrand::Rng) -> Option<Position> {
        while !self.is_empty() {
            // Most draws miss, so several wait for memory together.
            let draws: [Position; 6] = std::array::from_fn(|_| {
                let bucket = rng.usize(..self.buckets);
                prefetch(self.bucket(bucket));
                Position { bucket, place: rng.usize(..self.len.min(LONG_CHAIN)) }
            });
            let occupied = |at: &Position| self.bucket(at.bucket).get(at.place).is_some();
            if let Some(position) = draws.into_iter().find(occupied) {
                let chain = self.bucket(position.bucket);
                let is_long = chain.get(LONG_CHAIN).is_some();
                let place =
                    if is_long { rng.usize(..chain.items().count()) } else { position.place };
                return Some(Position { place, ..position });
            }
        }
        None
    }

    /// One step of [`Object::relocate_some`](super::Object::relocate_some) for the table's own
    /// blocks. `visit` is shown the items that it passes, which must keep their keys.
    pub fn relocate_some(&mut self, cursor: usize, mut visit: impl FnMut(&mut T)) -> Option<usize> {
        if cursor == 0 {
            // Any further segments are whole pages.
            self.segments[0].relocate();
        }
        let end = self.buckets.min(cursor + 2 * LOOKAHEAD);
        for index in cursor..end {
            if index + LOOKAHEAD < self.buckets {
                self.prefetch_bucket(index + LOOKAHEAD);
            }
            self.bucket_mut(index).relocate(&mut visit);
        }
        (end < self.buckets).then_some(end)
    }

    /// Bytes the table takes apart from its items, with the overflow estimated from a sample.
    pub fn footprint(&self) -> usize {
        let sampled = self.buckets.min(64);
        let overflow: usize = (0..sampled)
            .map(|index| self.bucket(index * self.buckets / sampled).overflow_lines())
            .sum();
        let capacity = self.segments[0].capacity() + (self.segments.len() - 1) * SEGMENT;
        (capacity + overflow * self.buckets / sampled) * size_of::<Bucket<T>>()
    }
}
