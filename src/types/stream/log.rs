//! A stream's records, with what it remembers of those that are gone.
//!
//! From those few numbers it works out how far a consumer group has come, where they suffice. A
//! deletion from the middle can leave that unknown, since counting would take a walk.

use super::{Fields, Id, Limits, Records};

#[derive(Clone, Default)]
pub struct Log {
    pub records: Records,
    /// Every new record's ID must be above this.
    pub last_id: Id,
    /// The highest ID that was deleted, as opposed to trimmed.
    pub max_deleted: Id,
    /// The number of records ever added. It fits an `i64`.
    pub added: u64,
}

/// How far a group has read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub last_id: Id,
    /// How many records had been added up to that ID, if that is known.
    pub read: Option<u64>,
}

impl Log {
    /// `id` is above `last_id`.
    #[inline]
    pub fn append<'a>(&mut self, id: Id, fields: impl Fields<'a>, limits: Limits) {
        self.records.push(id, fields, limits);
        self.last_id = id;
        self.added = (self.added + 1).min(i64::MAX as u64);
    }

    /// Returns whether there was such a record.
    pub fn delete(&mut self, id: Id) -> bool {
        let found = self.records.remove(id);
        if found {
            self.max_deleted = self.max_deleted.max(id);
        }
        found
    }

    /// Zero if there are no records.
    #[inline]
    pub fn first_id(&self) -> Id {
        self.records.first().map_or(Id::ZERO, |record| record.id)
    }

    #[inline]
    fn has_gaps_from(&self, id: Id) -> bool {
        !self.records.is_empty() && self.max_deleted != Id::ZERO && self.max_deleted >= id
    }

    /// Whether all that is gone came before all that is left.
    fn is_unbroken(&self) -> bool {
        self.max_deleted == Id::ZERO || self.max_deleted < self.first_id()
    }

    /// How many records had been added up to `id`, which is known only at the ends.
    pub fn added_up_to(&self, id: Id) -> Option<u64> {
        if self.added == 0 || self.records.is_empty() && id <= self.last_id {
            return Some(self.added);
        }
        if id != Id::ZERO && id < self.max_deleted {
            return None;
        }
        if id >= self.last_id {
            return (id == self.last_id).then_some(self.added);
        }
        let (first, gone) = (self.first_id(), self.added - self.records.len() as u64);
        (id <= first && self.is_unbroken()).then(|| gone + u64::from(id == first))
    }

    /// No group can have read more than was added.
    pub fn bounded(&self, progress: Progress) -> Progress {
        Progress { read: progress.read.map(|read| read.min(self.added)), ..progress }
    }

    /// Moves a group on to `id`, the first record past where it stands.
    #[inline]
    pub fn advance(&self, progress: &mut Progress, id: Id) {
        let from = progress.last_id;
        let skips_none = from >= self.first_id() && !self.has_gaps_from(from);
        let counted = progress.read.filter(|_| skips_none).map(|read| read + 1);
        *progress = Progress { last_id: id, read: counted.or_else(|| self.added_up_to(id)) };
    }

    /// The number of records that a group has yet to read.
    pub fn lag(&self, progress: Progress) -> Option<i64> {
        if self.records.is_empty() || progress.last_id < self.first_id() && self.is_unbroken() {
            return Some(self.records.len() as i64);
        }
        let counted = progress.read.filter(|_| !self.has_gaps_from(progress.last_id));
        let read = counted.or_else(|| self.added_up_to(progress.last_id))?;
        Some(self.added.wrapping_sub(read) as i64)
    }
}
