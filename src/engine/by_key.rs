//! A map from a database and a key to those who are interested in it.

use ahash::AHashMap;

#[derive(Default)]
pub struct ByKey<T> {
    /// Only as long as the highest database used.
    dbs: Vec<AHashMap<Box<[u8]>, T>>,
    len: usize,
}

impl<T: Default> ByKey<T> {
    /// The number of keys.
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get(&self, db: usize, key: &[u8]) -> Option<&T> {
        self.dbs.get(db)?.get(key)
    }

    pub fn get_mut(&mut self, db: usize, key: &[u8]) -> Option<&mut T> {
        self.dbs.get_mut(db)?.get_mut(key)
    }

    pub fn get_or_default(&mut self, db: usize, key: &[u8]) -> &mut T {
        self.dbs.resize_with(self.dbs.len().max(db + 1), AHashMap::default);
        self.dbs[db].entry(key.into()).or_insert_with(|| {
            self.len += 1;
            T::default()
        })
    }

    /// Lets `update` change a key's value, and removes the key if it returns `false`.
    pub fn retain(&mut self, db: usize, key: &[u8], update: impl FnOnce(&mut T) -> bool) {
        if self.get_mut(db, key).is_some_and(|value| !update(value)) {
            self.dbs[db].remove(key);
            self.len -= 1;
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.dbs.iter().flat_map(|keys| keys.values())
    }

    pub fn keys(&self, db: usize) -> impl Iterator<Item = &[u8]> {
        self.dbs.get(db).into_iter().flat_map(|keys| keys.keys()).map(|key| &**key)
    }
}
