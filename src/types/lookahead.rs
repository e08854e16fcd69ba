//! Looks up many keys without waiting for memory once per key.

use super::Key;
use super::table::Prefetch;

const WINDOW: usize = 16;

/// Hashes and prefetches keys a window at a time. It is not an `Iterator`, so that the table can
/// be borrowed for prefetching and for changes in turn.
pub struct Lookahead<'a, I> {
    names: I,
    window: [Key<'a>; WINDOW],
    filled: usize,
    taken: usize,
}

impl<'a, I: Iterator<Item = &'a [u8]>> Lookahead<'a, I> {
    pub fn new(names: I) -> Self {
        Self { names, window: [Key { bytes: b"", hash: 0 }; WINDOW], filled: 0, taken: 0 }
    }

    #[inline]
    pub fn next(&mut self, prefetch: impl Fn(u64, Prefetch)) -> Option<Key<'a>> {
        if self.taken == self.filled {
            (self.filled, self.taken) = (0, 0);
            for (key, name) in self.window.iter_mut().zip(&mut self.names) {
                *key = Key::new(name);
                self.filled += 1;
            }
            // A lone lookup has nothing to overlap with.
            if self.filled > 1 {
                for step in Prefetch::STEPS {
                    self.window[..self.filled].iter().for_each(|key| prefetch(key.hash, step));
                }
            }
        }
        let key = *self.window[..self.filled].get(self.taken)?;
        self.taken += 1;
        Some(key)
    }
}
