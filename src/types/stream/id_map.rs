//! An ordered map from IDs, for those that mostly arrive in order.
//!
//! A plain B-tree leaves its nodes half empty when it is filled so. This one's leaves are runs that
//! fill up. No run is empty, and each holds the IDs from its key up to the next run's.

use std::collections::BTreeMap;
use std::ops::Index;

use super::Id;

const RUN: usize = if cfg!(test) { 4 } else { 32 };

type Run<T> = Vec<(Id, T)>;

#[derive(Clone)]
pub struct IdMap<T> {
    runs: BTreeMap<Id, Run<T>>,
    len: usize,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { runs: BTreeMap::new(), len: 0 }
    }
}

#[inline]
fn search<T>(run: &Run<T>, id: Id) -> Result<usize, usize> {
    run.binary_search_by_key(&id, |(id, _)| *id)
}

impl<T> IdMap<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// An estimate, which takes the runs to be full and the tree above them half full.
    pub fn footprint(&self) -> usize {
        self.len * size_of::<(Id, T)>() + self.runs.len() * 2 * size_of::<(Id, Run<T>)>()
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        let (_, run) = self.runs.range(..=id).next_back()?;
        Some(&run[search(run, id).ok()?].1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Id, &T)> {
        self.runs.values().flatten().map(|(id, value)| (*id, value))
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> {
        self.iter().map(|(id, _)| id)
    }

    /// The items from `start` on.
    pub fn from(&self, start: Id) -> impl Iterator<Item = (Id, &T)> {
        let first = self.runs.range(..=start).next_back().map_or(start, |(key, _)| *key);
        let items = self.runs.range(first..).flat_map(|(_, run)| run);
        items.map(|(id, value)| (*id, value)).skip_while(move |(id, _)| *id < start)
    }

    /// Returns the value that it replaces.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) -> Option<T> {
        let (run, is_last) = match self.runs.last_entry().filter(|last| *last.key() <= id) {
            Some(last) => (last.into_mut(), true),
            None => match self.runs.range_mut(..=id).next_back() {
                Some((_, run)) => (run, false),
                None => (self.runs.entry(Id::ZERO).or_default(), false),
            },
        };
        let at = match search(run, id) {
            Ok(at) => return Some(std::mem::replace(&mut run[at].1, value)),
            Err(at) => at,
        };
        self.len += 1;
        if run.len() < RUN {
            run.insert(at, (id, value));
            return None;
        }
        let split = if is_last && at == RUN { RUN } else { RUN / 2 };
        let mut upper = Vec::with_capacity(RUN);
        upper.extend(run.drain(split..));
        match at.checked_sub(split) {
            Some(at) => upper.insert(at, (id, value)),
            None => run.insert(at, (id, value)),
        }
        self.runs.insert(upper[0].0, upper);
        None
    }

    #[inline]
    pub fn remove(&mut self, id: Id) -> Option<T> {
        let (&key, run) = self.runs.range_mut(..=id).next_back()?;
        let (_, value) = run.remove(search(run, id).ok()?);
        self.len -= 1;
        if run.is_empty() {
            self.runs.remove(&key);
        } else if run.len() <= run.capacity() / 8 {
            run.shrink_to_fit();
        }
        Some(value)
    }
}

impl<T> Index<Id> for IdMap<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        self.get(id).expect("the ID is in the map")
    }
}
