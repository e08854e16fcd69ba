//! Who listens to which prefix, and the changes under each that have yet to be sent.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;

use crate::link::ConnId;

/// Changed keys, each with the client that alone has written it, if there is one.
pub type Changes = BTreeMap<Box<[u8]>, Option<ConnId>>;

#[derive(Default)]
pub struct Prefixes {
    listeners: AHashMap<Box<[u8]>, BTreeSet<u64>>,
    /// How many prefixes have each length. A key is looked up once for each length.
    lengths: BTreeMap<usize, usize>,
    news: BTreeMap<Box<[u8]>, Changes>,
}

impl Prefixes {
    pub fn len(&self) -> usize {
        self.listeners.len()
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub fn subscribe(&mut self, prefix: &[u8], id: u64) {
        let listeners = self.listeners.entry(prefix.into()).or_default();
        *self.lengths.entry(prefix.len()).or_default() += usize::from(listeners.is_empty());
        listeners.insert(id);
    }

    pub fn unsubscribe(&mut self, prefix: &[u8], id: u64) {
        if self.listeners.get_mut(prefix).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
            self.listeners.remove(prefix);
            if let Some(count @ 2..) = self.lengths.remove(&prefix.len()) {
                self.lengths.insert(prefix.len(), count - 1);
            }
        }
    }

    pub fn note(&mut self, key: &[u8], writer: Option<ConnId>) {
        let starts = self.lengths.range(..=key.len()).map(|(&length, _)| &key[..length]);
        for prefix in starts.filter(|&start| self.listeners.contains_key(start)) {
            let changes = self.news.entry(prefix.into()).or_default();
            changes.entry(key.into()).or_insert(writer).take_if(|first| Some(*first) != writer);
        }
    }

    /// Shows `send` each prefix's changes, once for each of its listeners.
    pub fn drain(&mut self, mut send: impl FnMut(u64, &Changes)) {
        for (prefix, changes) in std::mem::take(&mut self.news) {
            self.listeners.get(&prefix).into_iter().flatten().for_each(|&id| send(id, &changes));
        }
    }
}
