//! A value that a command changes in place. A write that names no [`Event`] changed nothing and
//! triggers nothing.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::expiry::ExpiredMembers;
use super::{Event, Slot, WrongType};
use crate::sys::clock::UnixMillis;
use crate::types::{Entry, Kind, Value};

/// A value of a known type, for changing in place. When the guard is dropped, a collection left
/// empty is deleted, and a value created but never [`changed`](Guard::changed) is taken back.
pub struct Guard<'a, T: Value> {
    slot: Slot<'a>,
    /// Created for this guard, and not yet announced.
    provisional: bool,
    /// Whether the dictionary counts it among those whose members have deadlines.
    timed_inside: bool,
    value: PhantomData<T>,
}

impl<'a, T: Value> Guard<'a, T> {
    #[inline(always)]
    pub(super) fn existing(slot: Slot<'a>) -> Result<Option<Self>, WrongType> {
        let exists = slot.view::<T>()?.is_some();
        Ok(exists.then(|| Self::new(slot, false)))
    }

    #[inline(always)]
    pub(super) fn or_created(mut slot: Slot<'a>) -> Result<Self, WrongType> {
        let provisional = slot.view::<T>()?.is_none();
        if provisional {
            slot.put(T::empty(slot.key.bytes).into_entry());
        }
        Ok(Self::new(slot, provisional))
    }

    #[inline(always)]
    fn new(slot: Slot<'a>, provisional: bool) -> Self {
        let timed_inside = Self::is_timed_inside(&slot);
        Self { slot, provisional, timed_inside, value: PhantomData }
    }

    #[inline(always)]
    fn is_timed_inside(slot: &Slot<'_>) -> bool {
        T::KIND == Kind::Hash && slot.entry().is_some_and(Entry::is_timed_inside)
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
            self.slot.place.index();
        }
        self.slot.record(event, changes);
    }

    /// Counts `changes` that have no event, as deliveries within a consumer group have none. They
    /// are saved and logged, and nobody is told of them.
    #[inline]
    pub fn changed_quietly(&mut self, changes: usize) {
        self.slot.ledger.wrote(changes);
    }

    /// Frees a part that was taken out of the value. See [`Reaper::discard_part`](super::Reaper).
    #[inline]
    pub fn discard(&mut self, cost: usize, bytes: usize, part: impl Send + 'static) {
        self.slot.ledger.reaper.discard_part(cost, bytes, part);
    }

    /// The time that its members' deadlines are compared with.
    #[inline]
    pub fn now(&self) -> UnixMillis {
        self.slot.now
    }

    /// Whether a read must pass over members that are due, rather than remove them.
    #[inline]
    pub fn keeps_due(&self) -> bool {
        self.slot.keeps_due
    }

    /// Lets `remove` take out members that are past their deadlines. It must report each name.
    pub fn expire_members(&mut self, remove: impl FnOnce(&mut T, &mut dyn FnMut(&[u8]))) {
        let mut expired = ExpiredMembers::new(self.slot.ledger);
        remove(self, &mut |name| expired.add(name));
        if self.is_spent() {
            // The key ended with its last member, so one that a write makes of it is a new one.
            self.slot.place.set_deadline(None);
        }
        self.slot.ledger.members_expired(self.slot.db, self.slot.key.bytes, expired);
    }
}

impl<T: Value> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        T::wrap_ref(self.slot.entry().expect("a guard's key exists"))
    }
}

impl<T: Value> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        T::wrap_mut(self.slot.place.entry_mut().expect("a guard's key exists"))
    }
}

impl<T: Value> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.slot.place.recount_inside(self.timed_inside, Self::is_timed_inside(&self.slot));
        if self.provisional {
            self.slot.place.remove();
        } else if self.is_spent() {
            // Expiry may be all that emptied it, so this is no write of the command's.
            let entry = self.slot.take(Event::Del).expect("a guard's key exists");
            self.slot.ledger.reaper.discard(entry);
        }
    }
}
