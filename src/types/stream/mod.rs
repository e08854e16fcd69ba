//! Streams: a log of records, and the consumer groups that read it.
//!
//! A stream is always boxed, and its key outlives its last record.

mod block;
mod group;
mod id;
mod id_map;
mod log;
mod records;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use block::{Block, Fields, Limits, Record};
use bytemuck::TransparentWrapper;
pub use group::{Consumer, ConsumerId, Delivery, Group};
pub use id::{Id, IdText};
pub use id_map::IdMap;
pub use log::{Log, Progress};
pub use records::{Keep, Precision, Records};

use super::{Entry, Kind, Object, Value};

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Stream(Entry);

/// The two parts are apart so that a group can change while the log is read.
#[derive(Clone, Default)]
pub struct Contents {
    pub log: Log,
    pub groups: BTreeMap<Box<[u8]>, Box<Group>>,
}

impl Stream {
    pub fn new(key: &[u8], contents: Contents) -> Self {
        Self(Entry::boxed(key, Kind::Stream, contents, None))
    }

    #[inline]
    pub fn contents(&self) -> &Contents {
        self.0.object().expect("a stream is always boxed")
    }

    #[inline]
    pub fn contents_mut(&mut self) -> &mut Contents {
        self.0.object_mut().expect("a stream is always boxed")
    }

    #[inline]
    pub fn log(&self) -> &Log {
        &self.contents().log
    }

    #[inline]
    pub fn group(&self, name: &[u8]) -> Option<&Group> {
        self.contents().groups.get(name).map(|group| &**group)
    }

    /// A group, with the log that it reads.
    #[inline]
    pub fn group_mut(&mut self, name: &[u8]) -> Option<(&mut Group, &Log)> {
        let Contents { log, groups } = self.contents_mut();
        Some((groups.get_mut(name)?, log))
    }
}

impl Value for Stream {
    const KIND: Kind = Kind::Stream;

    fn empty(key: &[u8]) -> Self {
        Self::new(key, Contents::default())
    }

    #[inline]
    fn is_spent(&self) -> bool {
        false
    }
}

impl Object for Contents {
    fn encoding(&self) -> &'static str {
        "stream"
    }

    fn footprint(&self) -> usize {
        let groups = self.groups.iter().map(|(name, group)| name.len() + group.footprint());
        size_of::<Self>() + self.log.records.footprint() + groups.sum::<usize>()
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn drop_cost(&self) -> usize {
        let groups = self.groups.values().map(|group| group.drop_cost());
        self.log.records.drop_cost() + groups.sum::<usize>()
    }
}
