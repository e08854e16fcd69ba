//! Who has read which key since it last changed.
//!
//! The table can be as big as a keyspace, so it is of the same kind and never stops to grow. A
//! key's value is its readers' ids in order. Those of clients that have left are weeded out as a
//! list grows.

use bytemuck::TransparentWrapper;

use crate::keyspace::Reaper;
use crate::text::Blob;
use crate::types::table::{Item, Position};
use crate::types::{Dictionary, Entry, Key, Str, Value};

/// Big-endian, so that the bytes sort as the numbers do.
type Id = [u8; 8];

#[derive(Default)]
pub struct Readers {
    keys: Dictionary,
    items: usize,
}

fn ids(entry: &Entry) -> &[Id] {
    Str::wrap_ref(entry).bytes().as_chunks().0
}

impl Readers {
    #[inline]
    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    pub fn item_count(&self) -> usize {
        self.items
    }

    pub fn add(&mut self, name: &[u8], id: u64, is_tracker: impl Fn(u64) -> bool) {
        let (key, id) = (Key::new(name), id.to_be_bytes());
        let Some((position, entry)) = self.keys.find(key) else {
            self.keys.insert_new(key.hash, Str::new(name, Blob::Borrowed(&id), None).into_entry());
            self.items += 1;
            return;
        };
        let old = ids(entry);
        let Err(place) = old.binary_search(&id) else { return };
        let mut new = [&old[..place], &[id], &old[place..]].concat();
        if new.len().is_power_of_two() {
            new.retain(|&id| is_tracker(u64::from_be_bytes(id)));
        }
        self.items = self.items + new.len() - old.len();
        Str::wrap_mut(self.keys.at_mut(position)).set(Blob::Borrowed(new.as_flattened()));
    }

    /// Forgets a key, and shows `visit` each of its readers.
    pub fn take(&mut self, name: &[u8], mut visit: impl FnMut(u64)) {
        if let Some((position, _)) = self.keys.find(Key::new(name)) {
            self.take_at(position, |_, id| visit(id));
        }
    }

    pub fn take_random(&mut self, rng: &mut fastrand::Rng, visit: impl FnMut(&[u8], u64)) {
        if let Some(position) = self.keys.random(rng) {
            self.take_at(position, visit);
        }
    }

    fn take_at(&mut self, position: Position, mut visit: impl FnMut(&[u8], u64)) {
        let entry = self.keys.remove_at(position);
        self.items -= ids(&entry).len();
        ids(&entry).iter().for_each(|&id| visit(entry.key(), u64::from_be_bytes(id)));
    }

    pub fn clear(&mut self, reaper: &mut Reaper) {
        if !self.keys.is_empty() {
            reaper.discard_all(std::mem::take(self).keys);
        }
    }
}
