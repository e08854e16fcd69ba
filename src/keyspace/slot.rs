//! A key that a command has looked up, for replacing or removing its value whatever the type.

use bytemuck::TransparentWrapper;

use super::{Event, Ledger, WrongType};
use crate::sys::clock::UnixMillis;
use crate::text::Blob;
use crate::types::{Entry, Key, Kind, Place, Str, Value};

/// Each change names its [`Event`], and that is all a command does about side effects.
pub struct Slot<'a> {
    pub(super) place: Place<'a>,
    pub(super) ledger: &'a mut Ledger,
    pub(super) key: Key<'a>,
    pub(super) db: usize,
    pub(super) now: UnixMillis,
    /// The access bits of a new key.
    pub(super) fresh: u32,
    pub(super) keeps_due: bool,
}

impl Slot<'_> {
    #[inline(always)]
    pub(super) fn announce(&mut self, event: Event) {
        self.ledger.journal.record(self.db, self.key.bytes, event);
    }

    #[inline(always)]
    pub(super) fn record(&mut self, event: Event, changes: usize) {
        self.ledger.wrote(changes);
        self.announce(event);
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        self.key.bytes
    }

    #[inline]
    pub fn entry(&self) -> Option<&Entry> {
        self.place.entry()
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.entry().is_some()
    }

    #[inline]
    pub fn view<T: Value>(&self) -> Result<Option<&T>, WrongType> {
        self.entry().map(|entry| entry.view().ok_or(WrongType)).transpose()
    }

    #[inline]
    pub(super) fn put(&mut self, mut entry: Entry) {
        // A key that is overwritten keeps its history of use.
        entry.set_access(self.entry().map_or(self.fresh, Entry::access));
        if self.keeps_due && !self.exists() {
            // The key may only be hidden.
            self.place.find(self.key);
            self.expire();
        }
        if let Some(old) = self.place.put(self.key.hash, entry) {
            self.ledger.reaper.discard(old);
        }
    }

    /// Removes the entry, if there is one. It must be due.
    #[inline(always)]
    pub(super) fn expire(&mut self) {
        if let Some((keys, position)) = self.place.forget() {
            self.ledger.expire(self.db, keys, position, self.now);
        }
    }

    /// Replaces the value and the deadline. `entry` must have this slot's key.
    #[inline]
    pub fn set(&mut self, entry: Entry, event: Event) {
        if !self.exists() {
            self.announce_new();
        }
        self.receive(entry, event);
    }

    /// Announces a new key. A value that is moved, copied or restored makes one even where it
    /// replaces a value, and the announcement comes before it leaves its old key.
    #[inline]
    pub fn announce_new(&mut self) {
        self.announce(Event::New);
    }

    /// As [`Slot::set`], after [`Slot::announce_new`].
    #[inline]
    pub fn receive(&mut self, entry: Entry, event: Event) {
        self.put(entry);
        self.record(event, 1);
    }

    /// As [`Slot::set`] with a string. A short one in place of another can keep its block.
    #[inline(always)]
    pub fn set_string(&mut self, value: Blob<'_>, deadline: Option<UnixMillis>, event: Event) {
        let is_alike = |old: &&mut Entry| {
            old.is(Kind::String)
                && old.any_object().is_none()
                && old.deadline().is_some() == deadline.is_some()
        };
        let Some(old) = self.place.entry_mut().filter(is_alike) else {
            return self.set(Str::new(self.key.bytes, value, deadline).into_entry(), event);
        };
        Str::wrap_mut(old).set(value);
        if deadline.is_some() {
            self.place.set_deadline(deadline);
        }
        self.record(event, 1);
    }

    /// Stores the result of a `*STORE` command, where an empty one deletes the key.
    pub fn store<T: Value>(&mut self, value: T, event: Event) {
        if value.is_spent() {
            self.delete(Event::Del);
        } else {
            self.set(value.into_entry(), event);
        }
    }

    /// Removes the entry, to be put elsewhere. Only that counts as a change.
    pub fn take(&mut self, event: Event) -> Option<Entry> {
        self.place.remove().inspect(|_| self.announce(event))
    }

    /// Returns whether the key existed.
    pub fn delete(&mut self, event: Event) -> bool {
        let Some(entry) = self.take(event) else { return false };
        self.ledger.wrote(1);
        self.ledger.reaper.discard(entry);
        true
    }

    /// Gives the key, if it exists, a deadline or none.
    pub fn set_deadline(&mut self, deadline: Option<UnixMillis>, event: Event) {
        if self.exists() {
            self.place.set_deadline(deadline);
            self.record(event, 1);
        }
    }

    /// Gives the key, if it exists, the access bits that it had elsewhere.
    pub fn set_access(&mut self, access: u32) {
        if let Some(entry) = self.place.entry_mut() {
            entry.set_access(access);
        }
    }

    /// Names a further event of a change just made, as SET with an expiry has two.
    pub fn also(&mut self, event: Event) {
        self.announce(event);
    }
}
