//! Finds the buckets of a table that may hold something expired.
//!
//! For each bucket it keeps a time no later than any deadline in it, and likewise for each page of
//! buckets and for the whole. That costs about a byte per key, holds no pointers, and needs no
//! upkeep when a key is deleted or its deadline moves later: a bound that is too early only causes
//! a visit that corrects it.

use super::table::parent;
use crate::sys::clock::UnixMillis;
use crate::sys::memory::prefetch;

const NEVER: UnixMillis = UnixMillis::NEVER;
const PAGE: usize = 256;

struct Page {
    earliest: UnixMillis,
    /// Only as long as it needs to be; a missing bound is `NEVER`.
    bounds: Vec<UnixMillis>,
}

pub struct Deadlines {
    pages: Vec<Page>,
    earliest: UnixMillis,
    buckets: usize,
    /// The bucket at which the search goes on.
    cursor: usize,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { pages: Vec::new(), earliest: NEVER, buckets: 1, cursor: 0 }
    }
}

impl Deadlines {
    /// No deadline is earlier than this.
    pub fn earliest(&self) -> UnixMillis {
        self.earliest
    }

    /// The bytes it takes at most.
    pub fn footprint(&self) -> usize {
        let bounds = (self.pages.len() * PAGE).min(self.buckets.next_power_of_two());
        self.pages.capacity() * size_of::<Page>() + bounds * size_of::<UnixMillis>()
    }

    #[inline]
    fn bound(&self, bucket: usize) -> Option<&UnixMillis> {
        self.pages.get(bucket / PAGE)?.bounds.get(bucket % PAGE)
    }

    #[inline]
    pub fn prefetch(&self, bucket: usize) {
        if let Some(bound) = self.bound(bucket) {
            prefetch(bound);
        }
    }

    /// Records that `bucket` holds something due at `deadline`.
    #[inline]
    pub fn note(&mut self, bucket: usize, deadline: UnixMillis) {
        if deadline >= *self.bound(bucket).unwrap_or(&NEVER) {
            return;
        }
        if self.pages.len() <= bucket / PAGE {
            let unused = || Page { earliest: NEVER, bounds: Vec::new() };
            self.pages.resize_with(bucket / PAGE + 1, unused);
        }
        let page = &mut self.pages[bucket / PAGE];
        if page.bounds.len() <= bucket % PAGE {
            let len = (bucket % PAGE + 1).next_power_of_two();
            page.bounds.reserve_exact(len - page.bounds.len());
            page.bounds.resize(len, NEVER);
        }
        page.bounds[bucket % PAGE] = deadline;
        page.earliest = page.earliest.min(deadline);
        self.earliest = self.earliest.min(deadline);
    }

    /// Forgets a bucket's bound and returns it.
    pub fn take(&mut self, bucket: usize) -> UnixMillis {
        let page = self.pages.get_mut(bucket / PAGE);
        let bound = page.and_then(|page| page.bounds.get_mut(bucket % PAGE));
        bound.map_or(NEVER, |bound| std::mem::replace(bound, NEVER))
    }

    /// Follows the table through a split or a merge.
    #[inline]
    pub fn follow(&mut self, buckets: usize) {
        while self.buckets < buckets {
            let inherited = self.bound(parent(self.buckets)).copied();
            self.note(self.buckets, inherited.unwrap_or(NEVER));
            self.buckets += 1;
        }
        while self.buckets > buckets {
            self.buckets -= 1;
            let bound = self.take(self.buckets);
            self.note(parent(self.buckets), bound);
            self.pages.truncate(self.buckets.div_ceil(PAGE));
        }
    }

    /// The first bucket from `start` on that has a bound. After a few pages, or at the end, it
    /// gives up and returns the bucket to go on from.
    pub fn next_noted(&self, start: usize) -> usize {
        let mut bucket = start;
        for _ in 0..4 {
            let Some(page) = self.pages.get(bucket / PAGE) else { return 0 };
            let ahead = page.bounds.get(bucket % PAGE..).unwrap_or_default();
            if let Some(skipped) = ahead.iter().position(|&bound| bound != NEVER) {
                return bucket + skipped;
            }
            bucket = (bucket + 1).next_multiple_of(PAGE);
        }
        if bucket < self.buckets { bucket } else { 0 }
    }

    /// The next bucket, round the table, whose bound is before `now`.
    pub fn next_due(&mut self, now: UnixMillis) -> Option<usize> {
        while self.earliest < now {
            while let Some(page) = self.pages.get_mut(self.cursor / PAGE) {
                if page.earliest < now {
                    let ahead = page.bounds.get(self.cursor % PAGE..).unwrap_or_default();
                    if let Some(skipped) = ahead.iter().position(|&bound| bound < now) {
                        self.cursor += skipped + 1;
                        return Some(self.cursor - 1);
                    }
                    page.earliest = page.bounds.iter().copied().min().unwrap_or(NEVER);
                }
                self.cursor = (self.cursor + 1).next_multiple_of(PAGE);
            }
            self.cursor = 0;
            self.earliest = self.pages.iter().map(|page| page.earliest).min().unwrap_or(NEVER);
        }
        None
    }
}
