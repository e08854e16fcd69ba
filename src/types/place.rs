//! A key's place in a dictionary, occupied or not. A command looks at its entry several times, and
//! each walk from the table to it would be six loads, one waiting for the other.

use std::ptr::NonNull;

use super::table::Position;
use super::{Dictionary, Entry, Key};
use crate::sys::clock::UnixMillis;

pub struct Place<'a> {
    dictionary: &'a mut Dictionary,
    /// Only the methods here can change the dictionary, and each that does renews or clears this.
    found: Option<(Position, NonNull<Entry>)>,
}

impl<'a> Place<'a> {
    #[inline(always)]
    pub fn of(dictionary: &'a mut Dictionary, key: Key<'_>) -> Self {
        let mut place = Self { dictionary, found: None };
        place.find(key);
        place
    }

    /// Looks the key up again, as after [`Place::forget`].
    #[inline(always)]
    pub fn find(&mut self, key: Key<'_>) {
        self.found = None;
        if let Some((position, _)) = self.dictionary.find(key) {
            self.settle(position);
        }
    }

    #[inline(always)]
    fn settle(&mut self, position: Position) {
        self.found = Some((position, self.dictionary.at_mut(position).into()));
    }

    #[inline(always)]
    pub fn entry(&self) -> Option<&Entry> {
        // SAFETY: `found` is current, and the dictionary is borrowed with `self`.
        self.found.map(|(_, entry)| unsafe { entry.as_ref() })
    }

    #[inline(always)]
    pub fn into_entry(self) -> Option<&'a Entry> {
        // SAFETY: as in `entry`, and the dictionary stays borrowed.
        self.found.map(|(_, entry)| unsafe { entry.as_ref() })
    }

    /// The entry must keep its key and its deadline.
    #[inline(always)]
    pub fn entry_mut(&mut self) -> Option<&mut Entry> {
        // SAFETY: as in `entry`, and the borrow is exclusive.
        self.found.map(|(_, mut entry)| unsafe { entry.as_mut() })
    }

    /// Counts the place as empty from here on, and tells where its entry is.
    #[inline(always)]
    pub fn forget(&mut self) -> Option<(&mut Dictionary, Position)> {
        self.found.take().map(|(position, _)| (&mut *self.dictionary, position))
    }

    /// Stores an entry with this place's key, which has `hash`, and returns the one it replaces.
    #[inline(always)]
    pub fn put(&mut self, hash: u64, entry: Entry) -> Option<Entry> {
        let (position, old) = match self.found.take() {
            Some((position, _)) => (position, Some(self.dictionary.replace(position, entry))),
            None => (self.dictionary.insert_new(hash, entry), None),
        };
        self.settle(position);
        old
    }

    #[inline(always)]
    pub fn remove(&mut self) -> Option<Entry> {
        self.forget().map(|(dictionary, position)| dictionary.remove_at(position))
    }

    /// Gives the entry, if there is one, a deadline or none.
    #[inline(always)]
    pub fn set_deadline(&mut self, deadline: Option<UnixMillis>) {
        if let Some((dictionary, position)) = self.forget() {
            dictionary.set_deadline(position, deadline);
            self.settle(position);
        }
    }

    /// As [`Dictionary::index`].
    #[inline(always)]
    pub fn index(&mut self) {
        if let Some((dictionary, position)) = self.forget() {
            dictionary.index(position);
            self.settle(position);
        }
    }

    /// As [`Dictionary::recount_inside`], which touches no entry.
    #[inline(always)]
    pub fn recount_inside(&mut self, old: bool, new: bool) {
        self.dictionary.recount_inside(old, new);
    }
}
