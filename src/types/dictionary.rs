//! A table of entries that can find the expired ones. A database is one, and so is a big hash.
//!
//! It never hides an expired entry: what expiry means is for its owner to say. An entry is due
//! once the time is past its deadline.

use std::ops::Deref;

use super::Entry;
use super::deadlines::Deadlines;
use super::table::{Position, Table};
use crate::sys::clock::UnixMillis;

/// Reading goes through `Deref`; changes go through the methods here, which keep the index right.
#[derive(Default)]
pub struct Dictionary {
    table: Table<Entry>,
    deadlines: Deadlines,
    /// How many entries have a deadline, and the sum of those deadlines.
    volatile: usize,
    deadline_sum: i128,
    /// How many entries have members with deadlines.
    timed_inside: usize,
}

impl Deref for Dictionary {
    type Target = Table<Entry>;

    fn deref(&self) -> &Table<Entry> {
        &self.table
    }
}

/// When the entry, or a member of it, may next be due.
#[inline]
fn next_deadline(entry: &Entry) -> UnixMillis {
    let members = entry.any_object().and_then(|object| object.member_deadline());
    // A deadline at the end of time still makes a key volatile, so it must be noted.
    let own = entry.deadline().map(|deadline| deadline.min(UnixMillis(i64::MAX - 1)));
    own.unwrap_or(UnixMillis::NEVER).min(members.unwrap_or(UnixMillis::NEVER))
}

impl Dictionary {
    /// The number of entries with a deadline.
    pub fn volatile(&self) -> usize {
        self.volatile
    }

    /// The number of entries that have members with deadlines.
    pub fn timed_inside(&self) -> usize {
        self.timed_inside
    }

    /// Call after changing an entry in place, with [`Entry::is_timed_inside`] before and after.
    #[inline]
    pub fn recount_inside(&mut self, old: bool, new: bool) {
        if old != new {
            self.timed_inside = self.timed_inside + usize::from(new) - usize::from(old);
        }
    }

    pub fn mean_deadline(&self) -> Option<UnixMillis> {
        self.deadline_sum.checked_div(self.volatile as i128).map(|mean| UnixMillis(mean as i64))
    }

    /// Nothing is due until the time is past this.
    pub fn earliest_deadline(&self) -> UnixMillis {
        self.deadlines.earliest()
    }

    #[inline]
    fn recount(&mut self, old: Option<UnixMillis>, new: Option<UnixMillis>) {
        if let Some(old) = old {
            self.volatile -= 1;
            self.deadline_sum -= i128::from(old.0);
        }
        if let Some(new) = new {
            self.volatile += 1;
            self.deadline_sum += i128::from(new.0);
        }
    }

    /// Takes note of the entry's deadlines. Call it after giving a member of the entry one.
    #[inline]
    pub fn index(&mut self, position: Position) {
        let deadline = next_deadline(self.table.at(position));
        if deadline != UnixMillis::NEVER {
            self.deadlines.note(position.bucket, deadline);
        }
    }

    /// As [`Table::reserve`].
    pub fn reserve(&mut self, len: usize) {
        self.table.reserve(len);
        self.deadlines.follow(self.table.buckets());
    }

    /// As [`Table::shrink_to_fit`].
    pub fn shrink_to_fit(&mut self) {
        self.table.shrink_to_fit();
        self.deadlines.follow(self.table.buckets());
    }

    /// Adds an entry whose key, of the given hash, is not here.
    #[inline]
    pub fn insert_new(&mut self, hash: u64, entry: Entry) -> Position {
        self.recount(None, entry.deadline());
        self.recount_inside(false, entry.is_timed_inside());
        let position = self.table.insert_new(hash, entry);
        self.deadlines.follow(self.table.buckets());
        self.index(position);
        position
    }

    /// Swaps in an entry with the same key.
    #[inline]
    pub fn replace(&mut self, position: Position, entry: Entry) -> Entry {
        let (deadline, timed_inside) = (entry.deadline(), entry.is_timed_inside());
        let old = std::mem::replace(self.table.at_mut(position), entry);
        self.recount(old.deadline(), deadline);
        self.recount_inside(old.is_timed_inside(), timed_inside);
        self.index(position);
        old
    }

    pub fn remove_at(&mut self, position: Position) -> Entry {
        let entry = self.table.remove_at(position);
        self.deadlines.follow(self.table.buckets());
        self.recount(entry.deadline(), None);
        self.recount_inside(entry.is_timed_inside(), false);
        entry
    }

    /// The entry must keep its key and its deadline.
    #[inline]
    pub fn at_mut(&mut self, position: Position) -> &mut Entry {
        self.table.at_mut(position)
    }

    pub fn set_deadline(&mut self, position: Position, deadline: Option<UnixMillis>) {
        self.recount(self.table.at(position).deadline(), deadline);
        self.table.at_mut(position).set_deadline(deadline);
        self.index(position);
    }

    /// Prefetches what giving the entry of this hash a deadline would touch.
    #[inline]
    pub fn prefetch_deadline(&self, hash: u64) {
        self.deadlines.prefetch(self.table.bucket_of(hash));
    }

    /// The first bucket from `start` on, round the table, that may hold an entry with a deadline.
    /// The search is bounded, and gives the bucket that it has got to if it finds none.
    pub fn next_bucket_with_deadline(&self, start: usize) -> usize {
        self.deadlines.next_noted(start % self.table.buckets())
    }

    /// Forgets the deadlines of entries that have left a bucket.
    pub fn reindex(&mut self, bucket: usize) {
        let deadlines = self.table.items_in(bucket).map(|(_, entry)| next_deadline(entry));
        let bound = deadlines.min().unwrap_or(UnixMillis::NEVER);
        self.deadlines.take(bucket);
        self.deadlines.note(bucket, bound);
    }

    /// As [`Table::relocate_some`], with the entries relocated before `visit` sees them. They
    /// must keep their keys and deadlines.
    pub fn relocate_some(
        &mut self,
        cursor: usize,
        mut visit: impl FnMut(&mut Entry),
    ) -> Option<usize> {
        self.table.relocate_some(cursor, |entry| {
            entry.relocate();
            visit(entry);
        })
    }

    /// The bytes that the index of deadlines takes.
    pub fn deadlines_footprint(&self) -> usize {
        self.deadlines.footprint()
    }

    /// The bytes it takes, estimated from a sample.
    pub fn estimated_footprint(&self) -> usize {
        let (count, bytes) = self
            .table
            .iter()
            .take(64)
            .fold((0, 0), |(count, bytes), entry| (count + 1, bytes + entry.footprint()));
        self.table.footprint() + bytes / count.max(1) * self.table.len()
    }

    /// Visits one bucket that may hold something due, or returns `false` if there is none. Calls
    /// `on_due` for each entry that is due or may have members that are; it may remove that entry.
    pub fn visit_due(
        &mut self,
        now: UnixMillis,
        mut on_due: impl FnMut(&mut Self, Position),
    ) -> bool {
        let Some(bucket) = self.deadlines.next_due(now) else { return false };
        // When much is due, the following buckets are next.
        (bucket..self.table.buckets())
            .step_by(2)
            .take(2)
            .for_each(|next| self.table.prefetch_bucket(next));
        // From the back, because a removal fills its gap with the bucket's last entry.
        let mut unvisited = usize::MAX;
        while bucket < self.table.buckets() {
            let items = self.table.items_in(bucket).enumerate().take(unvisited);
            let due = items.filter(|(_, (_, entry))| next_deadline(entry) < now).last();
            let Some((place, (position, _))) = due else {
                self.reindex(bucket);
                break;
            };
            unvisited = place;
            on_due(self, position);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::types::table::Item;
    use crate::types::{Key, Kind};

    #[test]
    fn a_sweep_removes_exactly_what_is_due_while_the_table_resizes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut dictionary = Dictionary::default();
        let mut model: HashMap<Vec<u8>, Option<UnixMillis>> = HashMap::new();
        for now in (0..300).map(UnixMillis) {
            let writes = if now.0 % 100 < 50 { 300 } else { 5 };
            for _ in 0..writes {
                let name = rng.u32(..8000).to_string().into_bytes();
                let key = Key::new(&name);
                let deadline = (rng.u8(..20) > 0).then(|| UnixMillis(now.0 + rng.i64(0..40)));
                let entry = Entry::new(&name, Kind::String, b"", deadline);
                match dictionary.find(key) {
                    Some((at, _)) if rng.bool() => dictionary.set_deadline(at, deadline),
                    Some((at, _)) => drop(dictionary.replace(at, entry)),
                    None => _ = dictionary.insert_new(key.hash, entry),
                }
                model.insert(name, deadline);
            }
            while dictionary.visit_due(now, |dictionary, at| drop(dictionary.remove_at(at))) {}
            model.retain(|_, deadline| deadline.is_none_or(|deadline| deadline >= now));

            assert_eq!(dictionary.len(), model.len());
            assert_eq!(dictionary.volatile(), model.values().flatten().count());
            assert!(dictionary.earliest_deadline() >= now);
        }
        assert!(dictionary.iter().all(|entry| model[entry.key()] == entry.deadline()));
    }
}
