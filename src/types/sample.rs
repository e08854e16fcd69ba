//! Fair random picks from a collection. Every element has the same chance, and the work on a table
//! grows with the number of picks rather than with the table.

use std::ptr;

use ahash::AHashSet;
use arrayvec::ArrayVec;
use fastrand::Rng;

use super::table::{Item, Table};

/// A random pick costs about as much as walking past this many items.
pub const PICK_COST: usize = 8;
/// Picks that wait for memory together.
const BATCH: usize = 16;

/// Decides, for each of `len` elements in turn, whether it is one of `count` distinct picks.
pub fn selector(rng: &mut Rng, mut len: usize, mut count: usize) -> impl FnMut() -> bool {
    move || {
        let picked = count >= len || rng.usize(..len) < count;
        len = len.saturating_sub(1);
        count -= usize::from(picked && count > 0);
        picked
    }
}

/// `count` distinct picks, or all there are, from `len` elements. They come in their own order.
pub fn distinct<I: Iterator>(
    rng: &mut Rng,
    mut elements: I,
    len: usize,
    count: usize,
    mut visit: impl FnMut(I::Item),
) {
    if count == 1 && len > 0 {
        return elements.nth(rng.usize(..len)).map_or((), &mut visit);
    }
    let mut is_picked = selector(rng, len, count);
    elements.filter(|_| is_picked()).take(count).for_each(visit);
}

impl<T: Item> Table<T> {
    /// `count` independent picks, or none from an empty table.
    pub fn picks<'a>(&'a self, rng: &mut Rng, mut count: usize) -> impl Iterator<Item = &'a T> {
        let mut batch = ArrayVec::<&T, BATCH>::new();
        std::iter::from_fn(move || {
            if batch.is_empty() {
                for _ in 0..count.min(BATCH) {
                    let item = self.at(self.random(rng)?);
                    item.prefetch();
                    batch.push(item);
                }
                count -= batch.len();
            }
            batch.pop()
        })
    }

    /// `count` distinct picks, or all there are.
    pub fn distinct_picks<'a>(&'a self, rng: &mut Rng, count: usize, mut visit: impl FnMut(&'a T)) {
        if count <= 1 {
            return self.picks(rng, count).for_each(visit);
        }
        if count >= self.len() / PICK_COST {
            return distinct(rng, self.iter(), self.len(), count, visit);
        }
        let mut seen = AHashSet::with_capacity(count);
        while seen.len() < count {
            let picks = self.picks(rng, count - seen.len());
            picks.filter(|&item| seen.insert(ptr::from_ref(item))).for_each(&mut visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Key, Member};

    #[test]
    fn distinct_picks_are_distinct_and_fair_at_every_count() {
        const LEN: usize = 64;
        const EXPECTED: usize = 1000;
        let mut table = Table::<Member>::default();
        for name in (0..LEN as u8).map(|byte| [byte]) {
            table.insert_new(Key::new(&name).hash, Member::new(&name, []));
        }
        let mut rng = Rng::with_seed(1);
        for count in [1, 4, 32, LEN] {
            let mut tally = [0_usize; LEN];
            for _ in 0..EXPECTED * LEN / count {
                let mut picked = 0_u64;
                table.distinct_picks(&mut rng, count, |member| {
                    picked ^= 1 << member.key()[0];
                    tally[usize::from(member.key()[0])] += 1;
                });
                assert_eq!(picked.count_ones() as usize, count);
            }
            assert!(tally.iter().all(|times| times.abs_diff(EXPECTED) < 200), "{tally:?}");
        }
    }
}
