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
            let Some(object) = entry.any_object_mut() else { return };
            let expired = object.expire_members(now);
            self.members_expired(db, entry.key(), expired.members);
            if !expired.emptied {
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
        self.changed(db, entry.key(), event);
        self.reaper.discard(entry);
    }

    pub(super) fn members_expired(&mut self, db: usize, key: &[u8], count: usize) {
        if count > 0 {
            self.stats.expired_members += count as u64;
            self.changed(db, key, Event::Hexpired);
        }
    }
}
