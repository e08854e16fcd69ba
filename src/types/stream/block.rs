//! A run of records, packed together. Every number and string is in [`packed`] form.
//!
//! ```text
//! bytes:   names │ record │ record │ ...
//! record:  millis │ sequence │ 0      │ value ...          if its names are the block's
//!          millis │ sequence │ fields │ name, value ...    if not
//! ```
//!
//! The names are those of the record that began the block, and IDs are stored as distances from
//! that record's. A table of where each record starts allows a binary search and a walk backwards.

use std::ops::Range;

use super::Id;
use crate::config::Config;
use crate::text::same;
use crate::types::packed::{self, Items};

/// When a block is full.
#[derive(Clone, Copy)]
pub struct Limits {
    pub records: usize,
    pub bytes: usize,
}

impl Limits {
    /// These keep a removal quick, and let a `u16` say where a record starts.
    pub const MOST: Self = Self { records: 512, bytes: u16::MAX as usize };

    #[inline]
    pub fn of(config: &Config) -> Self {
        let within = |wanted: usize, most: usize| if wanted == 0 { most } else { wanted.min(most) };
        Self {
            records: within(config.stream_node_max_entries, Self::MOST.records),
            bytes: within(config.stream_node_max_bytes, Self::MOST.bytes),
        }
    }
}

/// The names and values of a record that is to be stored. There is at least one pair.
pub trait Fields<'a>: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone {}

impl<'a, T: ExactSizeIterator<Item = (&'a [u8], &'a [u8])> + Clone> Fields<'a> for T {}

/// What Redis calls an entry of a stream.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub id: Id,
    /// The number of fields.
    pub width: usize,
    /// Empty if `body` has the names too.
    names: &'a [u8],
    body: &'a [u8],
}

impl<'a> Record<'a> {
    /// Whether its names are those of its block.
    pub fn shares_names(&self) -> bool {
        !self.names.is_empty()
    }

    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        let (mut names, mut body) = (Items::new(self.names, 0), Items::new(self.body, 0));
        std::iter::from_fn(move || Some((names.next().or_else(|| body.next())?, body.next()?)))
    }
}

/// Never empty, except on its way out.
#[derive(Clone)]
pub struct Block {
    base: Id,
    last: Id,
    bytes: Vec<u8>,
    /// Counted from the end of the names.
    starts: Vec<u16>,
    names_len: usize,
    width: u32,
    /// Removed records included, so that trimming the last block does not keep it open.
    appended: u32,
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> u64 {
    let (number, taken) = packed::read_length(|at| bytes[at]);
    *bytes = &bytes[taken..];
    number as u64
}

/// Adds `len` bytes and returns them for the caller to fill.
#[inline]
fn grow(bytes: &mut Vec<u8>, len: usize) -> &mut [u8] {
    let start = bytes.len();
    bytes.resize(start + len, 0);
    &mut bytes[start..]
}

impl Block {
    /// A block of one record, with room for as many as `previous` holds.
    pub fn new<'a>(id: Id, fields: impl Fields<'a>, previous: Option<&Self>) -> Self {
        let (size, len) = previous.map_or((0, 0), |block| (block.bytes.len(), block.len()));
        let mut bytes = Vec::with_capacity(if len > 1 { size } else { 0 });
        let names = fields.clone().map(|(name, _)| name);
        let names_len = names.clone().map(packed::size).sum();
        names.fold(grow(&mut bytes, names_len), packed::write);

        let (starts, width) = (Vec::with_capacity(len), fields.len() as u32);
        let mut block = Self { base: id, last: id, bytes, starts, names_len, width, appended: 0 };
        block.append(id, fields, Limits { records: 1, bytes: usize::MAX });
        block
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline]
    pub fn last_id(&self) -> Id {
        self.last
    }

    #[inline]
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity() + self.starts.capacity() * size_of::<u16>()
    }

    #[inline]
    pub fn names(&self) -> Items<'_> {
        Items::new(&self.bytes[..self.names_len], 0)
    }

    /// Adds a record if there is room for it. `id` is past the last.
    #[inline]
    pub fn append<'a>(&mut self, id: Id, fields: impl Fields<'a>, limits: Limits) -> bool {
        if self.appended as usize >= limits.records {
            return false;
        }
        let shares = fields.len() == self.width as usize
            && self.names().zip(fields.clone()).all(|(known, (name, _))| same(known, name));
        let millis = id.millis() - self.base.millis();
        let sequence = id.sequence() - if millis == 0 { self.base.sequence() } else { 0 };
        let head = [millis as usize, sequence as usize, if shares { 0 } else { fields.len() }];
        let field_size =
            |(name, value)| packed::size(value) + if shares { 0 } else { packed::size(name) };
        let size = head.map(packed::length_size).iter().sum::<usize>()
            + fields.clone().map(field_size).sum::<usize>();
        if self.bytes.len() + size > limits.bytes {
            return false;
        }

        self.starts.push((self.bytes.len() - self.names_len) as u16);
        let mut room = head.into_iter().fold(grow(&mut self.bytes, size), packed::write_length);
        for (name, value) in fields {
            if !shares {
                room = packed::write(room, name);
            }
            room = packed::write(room, value);
        }
        (self.last, self.appended) = (id, self.appended + 1);
        true
    }

    /// Gives back the room that is not in use.
    pub fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
        self.starts.shrink_to_fit();
    }

    /// Where the record in `slot` starts, or would start.
    #[inline]
    fn offset(&self, slot: usize) -> usize {
        self.starts.get(slot).map_or(self.bytes.len(), |&start| self.names_len + usize::from(start))
    }

    #[inline]
    fn take_id(&self, bytes: &mut &[u8]) -> Id {
        let (millis, sequence) = (take_number(bytes), take_number(bytes));
        let first = if millis == 0 { self.base.sequence() } else { 0 };
        Id::new(self.base.millis() + millis, first + sequence)
    }

    #[inline]
    pub fn record(&self, slot: usize) -> Record<'_> {
        let mut body = &self.bytes[self.offset(slot)..self.offset(slot + 1)];
        let id = self.take_id(&mut body);
        match take_number(&mut body) as usize {
            0 => {
                let names = &self.bytes[..self.names_len];
                Record { id, width: self.width as usize, names, body }
            }
            width => Record { id, width, names: &[], body },
        }
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        (0..self.len()).map(|slot| self.record(slot))
    }

    /// The number of records before `id`.
    #[inline]
    pub fn rank(&self, id: Id) -> usize {
        if id <= self.base {
            return 0;
        }
        let records = &self.bytes[self.names_len..];
        self.starts.partition_point(|&start| self.take_id(&mut &records[start.into()..]) < id)
    }

    pub fn remove(&mut self, slots: Range<usize>) {
        let gap = self.offset(slots.start)..self.offset(slots.end);
        self.starts[slots.end..].iter_mut().for_each(|start| *start -= gap.len() as u16);
        self.starts.drain(slots);
        self.bytes.drain(gap);
        if let Some(slot) = self.len().checked_sub(1) {
            self.last = self.record(slot).id;
            if self.bytes.len() < self.bytes.capacity() / 4 {
                self.shrink();
            }
        }
    }
}
