//! A consumer group: its consumers, and the records that they were given and have not acknowledged.
//!
//! Each pending ID is in the group's map and in the set of exactly one consumer, its owner.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::{Id, IdMap, Progress};
use crate::sys::clock::UnixMillis;

/// A consumer of one group, until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConsumerId(usize);

#[derive(Clone, Default)]
pub struct Consumer {
    name: Arc<[u8]>,
    /// When it last tried to read or claim.
    pub seen: UnixMillis,
    /// When it last got something.
    pub active: Option<UnixMillis>,
    pending: IdMap<()>,
}

impl Consumer {
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn pending(&self) -> &IdMap<()> {
        &self.pending
    }
}

/// The last delivery of a pending record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delivery {
    pub owner: ConsumerId,
    pub time: UnixMillis,
    /// How many there have been.
    pub count: i64,
}

impl Delivery {
    /// The one after this.
    pub fn repeated(self, owner: ConsumerId, time: UnixMillis) -> Self {
        Self { owner, time, count: self.count.saturating_add(1) }
    }
}

#[derive(Clone, Default)]
pub struct Group {
    pub progress: Progress,
    pending: IdMap<Delivery>,
    by_name: BTreeMap<Arc<[u8]>, ConsumerId>,
    consumers: Vec<Consumer>,
    /// Places in `consumers` that are free.
    vacant: Vec<ConsumerId>,
    name_bytes: usize,
}

impl Group {
    pub fn new(progress: Progress) -> Self {
        Self { progress, ..Self::default() }
    }

    pub fn pending(&self) -> &IdMap<Delivery> {
        &self.pending
    }

    /// In the order of their names.
    pub fn consumers(&self) -> impl ExactSizeIterator<Item = &Consumer> + Clone {
        self.by_name.values().map(|&consumer| &self[consumer])
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<ConsumerId> {
        self.by_name.get(name).copied()
    }

    /// There is none of this name yet.
    pub fn add_consumer(&mut self, name: &[u8], seen: UnixMillis) -> ConsumerId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.consumers.push(Consumer::default());
            ConsumerId(self.consumers.len() - 1)
        });
        self.name_bytes += name.len();
        let name = Arc::<[u8]>::from(name);
        self.by_name.insert(name.clone(), id);
        self[id] = Consumer { name, seen, ..Consumer::default() };
        id
    }

    /// Removes a consumer with all that is pending for it, and returns how much that was. It takes
    /// a step for each of the consumer's IDs or for each of the others', whichever are fewer. What
    /// is left to free is moved to `spoil`.
    pub fn remove_consumer(&mut self, name: &[u8], spoil: &mut Self) -> Option<usize> {
        let id = self.by_name.remove(name)?;
        let consumer = std::mem::take(&mut self[id]);
        self.vacant.push(id);
        self.name_bytes -= name.len();
        let own = consumer.pending.len();
        if own > self.pending.len() - own + self.consumers.len() {
            spoil.pending = std::mem::take(&mut self.pending);
            for id in self.consumers.iter().flat_map(|other| other.pending.ids()) {
                self.pending.insert(id, spoil.pending[id]);
            }
            spoil.consumers.push(consumer);
        } else {
            consumer.pending.ids().for_each(|id| _ = self.pending.remove(id));
        }
        Some(own)
    }

    /// Makes `id` pending, in place of any earlier delivery.
    #[inline]
    pub fn deliver(&mut self, id: Id, delivery: Delivery) {
        match self.pending.insert(id, delivery) {
            Some(earlier) if earlier.owner == delivery.owner => return,
            Some(earlier) => _ = self[earlier.owner].pending.remove(id),
            None => {}
        }
        self[delivery.owner].pending.insert(id, ());
    }

    /// Returns whether `id` was pending.
    #[inline]
    pub fn acknowledge(&mut self, id: Id) -> bool {
        self.pending.remove(id).and_then(|last| self[last.owner].pending.remove(id)).is_some()
    }

    /// An estimate.
    pub fn footprint(&self) -> usize {
        size_of::<Self>()
            + self.pending.footprint()
            + self.pending.len() * size_of::<Id>()
            + self.by_name.len() * 2 * size_of::<(Arc<[u8]>, ConsumerId)>()
            + self.consumers.capacity() * size_of::<Consumer>()
            + self.name_bytes
    }

    /// Roughly how many blocks dropping it frees.
    pub fn drop_cost(&self) -> usize {
        1 + self.pending.len() / 8 + self.consumers.len()
    }
}

impl Index<ConsumerId> for Group {
    type Output = Consumer;

    #[inline]
    fn index(&self, id: ConsumerId) -> &Consumer {
        &self.consumers[id.0]
    }
}

impl IndexMut<ConsumerId> for Group {
    #[inline]
    fn index_mut(&mut self, id: ConsumerId) -> &mut Consumer {
        &mut self.consumers[id.0]
    }
}
