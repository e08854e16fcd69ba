//! The record of what happened to keys. The engine reads it after each command, and from it breaks
//! watches, wakes blocked clients and sends notifications. No command does any of those itself.

use std::ops::Range;

use super::Event;

/// Room that the journal keeps between commands.
const KEEP: usize = 1024;

#[derive(Default)]
pub struct Journal {
    /// While nobody is, nothing is recorded.
    pub listening: bool,
    entries: Vec<(usize, Range<usize>, Event)>,
    keys: Vec<u8>,
}

pub struct Change<'a> {
    pub db: usize,
    pub key: &'a [u8],
    pub event: Event,
}

impl Journal {
    #[inline]
    pub(super) fn record(&mut self, db: usize, key: &[u8], event: Event) {
        if self.listening {
            self.entries.push((db, self.keys.len()..self.keys.len() + key.len(), event));
            self.keys.extend_from_slice(key);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn drain(&mut self, mut read: impl FnMut(Change<'_>)) {
        for (db, key, event) in self.entries.drain(..) {
            read(Change { db, key: &self.keys[key], event });
        }
        self.keys.clear();
        self.keys.shrink_to(KEEP);
        self.entries.shrink_to(KEEP);
    }
}
