//! The only ways to change data. Each change names its [`Event`], and that is all a command does
//! about side effects. A write that names none changed nothing and triggers nothing.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::TransparentWrapper;

use super::expiry::ExpiredMembers;
use super::{Event, Keyspace, WrongType};
use crate::sys::clock::UnixMillis;
use crate::text::Blob;
use crate::types::table::Position;
use crate::types::{Dictionary, Entry, Key, Kind, Str, Value};

/// A key, present or not, for replacing or removing its value whatever the type.
pub struct Slot<'a> {
    pub(super) keyspace: &'a mut Keyspace,
    pub(super) key: Key<'a>,
    pub(super) position: Option<Position>,
}

impl Slot<'_> {
    #[inline]
    fn dictionary(&mut self) -> &mut Dictionary {
        &mut self.keyspace.dbs[self.keyspace.selected]
    }

    #[inline]
    fn announce(&mut self, event: Event) {
        self.keyspace.ledger.journal.record(self.keyspace.selected, self.key.bytes, event);
    }

    #[inline]
    fn record(&mut self, event: Event, changes: usize) {
        self.keyspace.ledger.wrote(changes);
        self.announce(event);
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        self.key.bytes
    }

    #[inline]
    pub fn entry(&self) -> Option<&Entry> {
        self.position.map(|position| self.keyspace.current().at(position))
    }

    #[inline]
    pub fn exists(&self) -> bool {
        self.position.is_some()
    }

    #[inline]
    pub fn view<T: Value>(&self) -> Result<Option<&T>, WrongType> {
        self.entry().map(|entry| entry.view().ok_or(WrongType)).transpose()
    }

    #[inline]
    fn put(&mut self, mut entry: Entry) {
        // A key that is overwritten keeps its history of use.
        entry.set_access(self.entry().map_or(self.keyspace.usage.fresh(), Entry::access));
        let hash = self.key.hash;
        match self.position {
            Some(position) => {
                let old = self.dictionary().replace(position, entry);
                self.keyspace.ledger.reaper.discard(old);
            }
            None => {
                if self.keyspace.keeps_due {
                    self.keyspace.remove_hidden(self.key);
                }
                self.position = Some(self.dictionary().insert_new(hash, entry));
            }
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
        let is_alike = |old: &Entry| {
            old.is(Kind::String)
                && old.any_object().is_none()
                && old.deadline().is_some() == deadline.is_some()
        };
        let Some(position) = self.position.filter(|_| self.entry().is_some_and(is_alike)) else {
            return self.set(Str::new(self.key.bytes, value, deadline).into_entry(), event);
        };
        Str::wrap_mut(self.dictionary().at_mut(position)).set(value);
        if deadline.is_some() {
            self.dictionary().set_deadline(position, deadline);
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

    fn remove(&mut self) -> Option<Entry> {
        let position = self.position.take()?;
        Some(self.dictionary().remove_at(position))
    }

    /// Removes the entry, to be put elsewhere. Only that counts as a change.
    pub fn take(&mut self, event: Event) -> Option<Entry> {
        self.remove().inspect(|_| self.announce(event))
    }

    /// Returns whether the key existed.
    pub fn delete(&mut self, event: Event) -> bool {
        let Some(entry) = self.take(event) else { return false };
        self.keyspace.ledger.wrote(1);
        self.keyspace.ledger.reaper.discard(entry);
        true
    }

    /// Gives the key, if it exists, a deadline or none.
    pub fn set_deadline(&mut self, deadline: Option<UnixMillis>, event: Event) {
        if let Some(position) = self.position {
            self.dictionary().set_deadline(position, deadline);
            self.record(event, 1);
        }
    }

    /// Gives the key, if it exists, the access bits that it had elsewhere.
    pub fn set_access(&mut self, access: u32) {
        if let Some(position) = self.position {
            self.dictionary().at_mut(position).set_access(access);
        }
    }

    /// Names a further event of a change just made, as SET with an expiry has two.
    pub fn also(&mut self, event: Event) {
        self.announce(event);
    }
}

/// A value of a known type, for changing in place. When the guard is dropped, a collection left
/// empty is deleted, and a value created but never [`changed`](Guard::changed) is taken back.
pub struct Guard<'a, T: Value> {
    slot: Slot<'a>,
    position: Position,
    /// Created for this guard, and not yet announced.
    provisional: bool,
    /// Whether the dictionary counts it among those whose members have deadlines.
    timed_inside: bool,
    value: PhantomData<T>,
}

impl<'a, T: Value> Guard<'a, T> {
    #[inline]
    pub(super) fn existing(slot: Slot<'a>) -> Result<Option<Self>, WrongType> {
        slot.view::<T>()?;
        Ok(slot.position.map(|position| Self::new(slot, position, false)))
    }

    #[inline]
    fn new(slot: Slot<'a>, position: Position, provisional: bool) -> Self {
        let timed_inside = Self::is_timed_inside(&slot);
        Self { slot, position, provisional, timed_inside, value: PhantomData }
    }

    #[inline]
    fn is_timed_inside(slot: &Slot<'_>) -> bool {
        T::KIND == Kind::Hash && slot.entry().is_some_and(Entry::is_timed_inside)
    }

    #[inline]
    pub(super) fn or_created(mut slot: Slot<'a>) -> Result<Self, WrongType> {
        let provisional = slot.view::<T>()?.is_none();
        if provisional {
            slot.put(T::empty(slot.key.bytes).into_entry());
        }
        let position = slot.position.expect("found or just put");
        Ok(Self::new(slot, position, provisional))
    }

    /// Whether the key did not exist, and nothing has changed since.
    pub fn is_new(&self) -> bool {
        self.provisional
    }

    #[inline]
    pub fn changed(&mut self, event: Event) {
        self.changed_by(event, 1);
    }

    /// As [`Guard::changed`], for an event that counts as this many `changes` towards the next
    /// snapshot: one for each element, or none if it only goes with another.
    #[inline]
    pub fn changed_by(&mut self, event: Event, changes: usize) {
        if std::mem::take(&mut self.provisional) {
            self.slot.announce(Event::New);
        }
        if event == Event::Hexpire {
            let position = self.position;
            self.slot.dictionary().index(position);
        }
        self.slot.record(event, changes);
    }

    /// Counts `changes` that have no event, as deliveries within a consumer group have none. They
    /// are saved and logged, and nobody is told of them.
    #[inline]
    pub fn changed_quietly(&mut self, changes: usize) {
        self.slot.keyspace.ledger.wrote(changes);
    }

    /// Frees a part that was taken out of the value. See [`Reaper::discard_part`](super::Reaper).
    #[inline]
    pub fn discard(&mut self, cost: usize, bytes: usize, part: impl Send + 'static) {
        self.slot.keyspace.ledger.reaper.discard_part(cost, bytes, part);
    }

    /// The time that its members' deadlines are compared with.
    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.slot.keyspace.now
    }

    /// Whether a read must pass over members that are due, rather than remove them.
    #[inline]
    pub fn keeps_due(&self) -> bool {
        self.slot.keyspace.keeps_due
    }

    /// Lets `remove` take out members that are past their deadlines. It must report each name.
    pub fn expire_members(&mut self, remove: impl FnOnce(&mut T, &mut dyn FnMut(&[u8]))) {
        let mut expired = ExpiredMembers::new(&self.slot.keyspace.ledger);
        remove(self, &mut |name| expired.add(name));
        if self.is_spent() {
            // The key ended with its last member, so one that a write makes of it is a new one.
            let position = self.position;
            self.slot.dictionary().set_deadline(position, None);
        }
        let Slot { keyspace, key, .. } = &mut self.slot;
        keyspace.ledger.members_expired(keyspace.selected, key.bytes, expired);
    }
}

impl<T: Value> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        T::wrap_ref(self.slot.keyspace.current().at(self.position))
    }
}

impl<T: Value> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        T::wrap_mut(self.slot.dictionary().at_mut(self.position))
    }
}

impl<T: Value> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let timed_inside = Self::is_timed_inside(&self.slot);
        if timed_inside != self.timed_inside {
            self.slot.dictionary().recount_inside(self.timed_inside, timed_inside);
        }
        if self.provisional {
            self.slot.remove();
        } else if self.is_spent() {
            // Expiry may be all that emptied it, so this is no write of the command's.
            let entry = self.slot.take(Event::Del).expect("a guard's key exists");
            self.slot.keyspace.ledger.reaper.discard(entry);
        }
    }
}
