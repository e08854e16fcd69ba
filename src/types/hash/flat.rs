//! The fields of a small hash, packed into the payload of an entry in the order they were added.
//!
//! ```text
//! payload   record ... │ tag: u8 ... │ where each record ends: u16 ...
//! record    name length * 2 + has a deadline │ name │ deadline: i64, if any │ value
//! ```
//!
//! A tag is one byte of a name's hash, so a lookup is a vector search of the tags and hardly ever
//! reads a record but the right one. The index comes last so that adding a field moves no record.
//! Its last two bytes tell where it starts, and so how many fields there are.

use std::ops::Range;

use bytemuck::TransparentWrapper;

use super::Field;
use crate::sys::clock::UnixMillis;
use crate::text::{Blob, same};
use crate::types::tags::{self, tag};
use crate::types::{Entry, Key, Kind, packed};

const END: usize = size_of::<u16>();
const DEADLINE: usize = size_of::<UnixMillis>();
/// What each field adds to the index.
const INDEXED: usize = END + 1;

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Flat(pub Entry);

/// The parts of a payload.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    bytes: &'a [u8],
    ends: &'a [[u8; END]],
    tags: &'a [u8],
}

impl<'a> Records<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.tags.len()
    }

    #[inline]
    fn span(self, index: usize) -> Range<usize> {
        let end = |index: usize| usize::from(u16::from_le_bytes(self.ends[index]));
        index.checked_sub(1).map_or(0, end)..end(index)
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Field<'a> {
        let record = &self.bytes[self.span(index)];
        let (header, taken) = packed::read_length(|at| record[at]);
        let (name, rest) = record[taken..].split_at(header / 2);
        let (deadline, value) = match rest.split_first_chunk().filter(|_| header % 2 == 1) {
            Some((deadline, value)) => (Some(UnixMillis(i64::from_le_bytes(*deadline))), value),
            None => (None, rest),
        };
        Field { name, value: Blob::Borrowed(value), deadline }
    }

    #[inline(always)]
    pub fn find(self, name: Key<'_>) -> Option<(usize, Field<'a>)> {
        tags::find_map(self.tags, tag(name), |index| {
            let field = self.get(index);
            same(field.name, name.bytes).then_some((index, field))
        })
    }

    pub fn iter(self) -> Iter<'a> {
        Iter { records: self, indexes: 0..self.len() }
    }

    /// Whether the index can still address every record after they grow by `bytes`.
    #[inline]
    pub fn has_room_for(self, bytes: usize) -> bool {
        self.bytes.len() + bytes <= usize::from(u16::MAX)
    }
}

/// Walks the fields, and skips any number of them at no cost.
pub struct Iter<'a> {
    records: Records<'a>,
    indexes: Range<usize>,
}

impl<'a> Iterator for Iter<'a> {
    type Item = Field<'a>;

    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        self.indexes.next().map(|index| self.records.get(index))
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Field<'a>> {
        self.indexes.nth(skipped).map(|index| self.records.get(index))
    }
}

fn header(field: Field<'_>) -> usize {
    field.name.len() * 2 + usize::from(field.deadline.is_some())
}

/// The bytes that a field's record takes.
#[inline]
pub fn record_size(field: Field<'_>) -> usize {
    let deadline = field.deadline.map_or(0, |_| DEADLINE);
    packed::length_size(header(field)) + field.name.len() + deadline + field.value.len()
}

#[inline]
fn write_record(room: &mut [u8], field: Field<'_>) {
    let (name, mut rest) = packed::write_length(room, header(field)).split_at_mut(field.name.len());
    name.copy_from_slice(field.name);
    if let Some(deadline) = field.deadline {
        rest[..DEADLINE].copy_from_slice(&deadline.0.to_le_bytes());
        rest = &mut rest[DEADLINE..];
    }
    rest.copy_from_slice(&field.value);
}

/// Adds `change`, which wraps if it is negative, to each of a run of ends.
fn shift(ends: &mut [u8], change: usize) {
    for end in ends.as_chunks_mut().0 {
        *end = u16::from_le_bytes(*end).wrapping_add(change as u16).to_le_bytes();
    }
}

impl Flat {
    pub fn empty(key: &[u8]) -> Self {
        Self(Entry::new(key, Kind::Hash, b"", None))
    }

    #[inline]
    pub fn records(&self) -> Records<'_> {
        let payload = self.0.payload();
        let index_start = payload.last_chunk().map_or(0, |end| u16::from_le_bytes(*end));
        let (bytes, index) = payload.split_at(index_start.into());
        let (tags, ends) = index.split_at(index.len() / INDEXED);
        Records { bytes, ends: ends.as_chunks().0, tags }
    }

    /// Where the tags start, and where the ends start.
    #[inline]
    fn layout(&self) -> (usize, usize) {
        let records = self.records();
        (records.bytes.len(), records.bytes.len() + records.len())
    }

    /// Fills an empty hash with `count` fields, whose records take `bytes` and for which there is room.
    pub fn fill<'a>(
        &mut self,
        fields: impl Iterator<Item = Field<'a>>,
        count: usize,
        bytes: usize,
    ) {
        let (records, index) = self.0.splice(0..0, bytes + count * INDEXED).split_at_mut(bytes);
        let (tags, ends) = index.split_at_mut(count);
        let mut start = 0;
        for (index, field) in fields.enumerate() {
            let end = start + record_size(field);
            write_record(&mut records[start..end], field);
            tags[index] = tag(Key::new(field.name));
            ends.as_chunks_mut().0[index] = (end as u16).to_le_bytes();
            start = end;
        }
    }

    /// Adds a field that is not here, and for which there is room.
    #[inline]
    pub fn push(&mut self, name: Key<'_>, field: Field<'_>) {
        let ((tags, ends), size) = (self.layout(), record_size(field));
        write_record(&mut self.0.splice(tags..tags, size + INDEXED)[..size], field);

        // The old index now starts `INDEXED` bytes too late. Closing that gap opens the new slots.
        let (index, count) = (&mut self.0.payload_mut()[tags + size..], ends - tags);
        index.copy_within(INDEXED..INDEXED + count, 0);
        index[count] = tag(name);
        index.copy_within(INDEXED + count.., count + 1);
        index[count * INDEXED + 1..].copy_from_slice(&((tags + size) as u16).to_le_bytes());
    }

    /// Replaces a field by one of the same name, for which there is room.
    #[inline]
    pub fn replace(&mut self, index: usize, field: Field<'_>) {
        let span = self.records().span(index);
        write_record(self.resize(index, span, record_size(field)), field);
    }

    /// Replaces a field's deadline. There must be room for one.
    pub fn set_deadline(&mut self, index: usize, deadline: Option<UnixMillis>) {
        let (span, old) = (self.records().span(index), self.records().get(index));
        let end = span.end - old.value.len();
        let start = end - old.deadline.map_or(0, |_| DEADLINE);
        let bytes = deadline.map(|deadline| deadline.0.to_le_bytes());
        let bytes = bytes.as_slice().as_flattened();
        self.resize(index, start..end, bytes.len()).copy_from_slice(bytes);
        let header = &mut self.0.payload_mut()[span.start];
        *header = *header & !1 | u8::from(deadline.is_some());
    }

    /// Replaces `range`, within the record at `index`, by `len` bytes for the caller to fill.
    #[inline]
    fn resize(&mut self, index: usize, range: Range<usize>, len: usize) -> &mut [u8] {
        if len == range.len() {
            return &mut self.0.payload_mut()[range];
        }
        let (end, change) = (self.layout().1 + index * END, len.wrapping_sub(range.len()));
        shift(&mut self.0.payload_mut()[end..], change);
        self.0.splice(range, len)
    }

    pub fn remove(&mut self, index: usize) {
        let (record, (tags, ends)) = (self.records().span(index), self.layout());
        let (tag, end, size) = (tags + index, ends + index * END, record.len());
        let payload = self.0.payload_mut();
        shift(&mut payload[end..], size.wrapping_neg());

        // Closing the three gaps leaves all the slack at the end, for one splice to cut off.
        payload.copy_within(record.end..tag, record.start);
        payload.copy_within(tag + 1..end, tag - size);
        payload.copy_within(end + END.., end - size - 1);
        let len = payload.len();
        self.0.splice(len - size - INDEXED..len, 0);
    }

    /// Removes the fields that `keep` refuses, in one pass.
    pub fn retain(&mut self, mut keep: impl FnMut(Field<'_>) -> bool) {
        let records = self.records();
        let (mut payload, mut ends, mut tags) = (Vec::new(), Vec::new(), Vec::new());
        for index in (0..records.len()).filter(|&index| keep(records.get(index))) {
            payload.extend_from_slice(&records.bytes[records.span(index)]);
            ends.extend((payload.len() as u16).to_le_bytes());
            tags.push(records.tags[index]);
        }
        self.0.set_payload(&[payload, tags, ends].concat());
    }
}
