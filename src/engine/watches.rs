//! WATCH: which clients' transactions a change to a key breaks.

use ahash::{AHashMap, AHashSet};

use super::by_key::ByKey;
use crate::link::ConnId;

#[derive(Default)]
pub struct Watches {
    watchers: ByKey<AHashSet<ConnId>>,
    clients: AHashMap<ConnId, Watcher>,
}

#[derive(Default)]
pub struct Watcher {
    /// Each with its database.
    pub keys: Vec<(usize, Box<[u8]>)>,
    pub broken: bool,
}

impl Watches {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.watchers.is_empty()
    }

    pub fn client_count(&self) -> usize {
        self.clients.len()
    }

    pub fn key_count(&self) -> usize {
        self.watchers.len()
    }

    pub fn of(&self, conn: ConnId) -> Option<&Watcher> {
        self.clients.get(&conn)
    }

    pub fn add(&mut self, conn: ConnId, db: usize, key: &[u8]) {
        if self.watchers.get_or_default(db, key).insert(conn) {
            self.clients.entry(conn).or_default().keys.push((db, key.into()));
        }
    }

    /// Ends all of a client's watches, and returns them.
    pub fn clear(&mut self, conn: ConnId) -> Watcher {
        let watcher = self.clients.remove(&conn).unwrap_or_default();
        for (db, key) in &watcher.keys {
            self.watchers.retain(*db, key, |watchers| {
                watchers.remove(&conn);
                !watchers.is_empty()
            });
        }
        watcher
    }

    pub(super) fn touch(&mut self, db: usize, key: &[u8]) {
        for conn in self.watchers.get(db, key).into_iter().flatten() {
            self.clients.entry(*conn).or_default().broken = true;
        }
    }

    /// Touches each watched key of `db` that `affected` picks.
    pub(super) fn touch_where(&mut self, db: usize, affected: impl Fn(&[u8]) -> bool) {
        let keys: Vec<Box<[u8]>> =
            self.watchers.keys(db).filter(|key| affected(key)).map(Box::from).collect();
        keys.iter().for_each(|key| self.touch(db, key));
    }
}
