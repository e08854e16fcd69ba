//! Active expiry: removing what is past its deadline though nobody asks for it.

use std::time::Duration;

use super::{Event, Keyspace, Ledger, Removal};
use crate::sys::clock::{Ticks, UnixMillis};
use crate::types::table::{Item, Position};
use crate::types::{Dictionary, Entry};

impl Keyspace {
    /// Nothing is due until the time is past this.
    pub fn earliest_deadline(&self) -> UnixMillis {
        self.dbs.iter().map(Dictionary::earliest_deadline).min().unwrap_or(UnixMillis::NEVER)
    }

    /// Removes what is due, for about `slice` at most. Returns whether it got through it all.
    pub fn expire_due(&mut self, slice: Duration) -> bool {
        if self.keeps_due {
            return true;
        }
        let (start, now) = (Ticks::now(), self.now);
        for _ in 0..self.dbs.len() {
            // Each slice starts at the next database, so that a busy one starves no other.
            let db = (self.expiry_cursor + 1) % self.dbs.len();
            self.expiry_cursor = db;
            let ledger = &mut self.ledger;
            while self.dbs[db].visit_due(now, |keys, at| ledger.expire(db, keys, at, now)) {
                if start.elapsed() >= slice {
                    return false;
                }
            }
        }
        true
    }
}

/// The members that one step of expiry has removed from a key.
pub(super) struct ExpiredMembers {
    count: u64,
    /// Only kept for a ledger that records removals.
    names: Option<Vec<Box<[u8]>>>,
}

impl ExpiredMembers {
    pub(super) fn new(ledger: &Ledger) -> Self {
        Self { count: 0, names: ledger.records_removals.then(Vec::new) }
    }

    pub(super) fn add(&mut self, name: &[u8]) {
        self.count += 1;
        self.names.iter_mut().for_each(|names| names.push(name.into()));
    }
}

impl Ledger {
    /// Removes the key at `position` if it is due, and otherwise some of its members that are.
    #[cold]
    pub(super) fn expire(
        &mut self,
        db: usize,
        keys: &mut Dictionary,
        position: Position,
        now: UnixMillis,
    ) {
        let entry = keys.at_mut(position);
        let event = if entry.is_due(now) {
            self.stats.expired_keys += 1;
            Event::Expired
        } else {
            let was_timed = entry.is_timed_inside();
            let Some(object) = entry.any_object_mut() else { return };
            let mut expired = ExpiredMembers::new(self);
            let emptied = object.expire_members(now, &mut |name| expired.add(name));
            self.members_expired(db, entry.key(), expired);
            let is_timed = entry.is_timed_inside();
            keys.recount_inside(was_timed, is_timed);
            if !emptied {
                return;
            }
            Event::Del
        };
        self.remove(db, keys.remove_at(position), event);
    }

    /// Accounts for a key that no command asked to remove.
    pub(super) fn remove(&mut self, db: usize, entry: Entry, event: Event) {
        if self.records_removals {
            self.removals.push(Removal { db, key: entry.key().into(), members: Vec::new() });
        }
        self.journal.record(db, entry.key(), event);
        self.reaper.discard(entry);
    }

    pub(super) fn members_expired(&mut self, db: usize, key: &[u8], expired: ExpiredMembers) {
        if expired.count > 0 {
            self.stats.expired_members += expired.count;
            let removal = |members| Removal { db, key: key.into(), members };
            self.removals.extend(expired.names.map(removal));
            self.journal.record(db, key, Event::Hexpired);
        }
    }
}
