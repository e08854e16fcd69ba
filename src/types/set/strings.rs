//! The packed form of a set of short strings, in the order in which they were added.
//!
//! ```text
//! ┌────────────┬──────────────────┬─────────────────────┬──────────────────────────┐
//! │ count: u16 │ a tag byte each  │ a length byte each  │ the strings, end to end  │
//! └────────────┴──────────────────┴─────────────────────┴──────────────────────────┘
//! ```
//!
//! A tag is one byte of its string's hash. Searching the tags and summing the lengths both take
//! many bytes per instruction, so a lookup never walks from string to string.

use std::ops::Range;

use crate::text::same;
use crate::types::packed::total;
use crate::types::tags::{self, tag};
use crate::types::{Entry, Key};

pub const EMPTY: &[u8] = &[0; HEADER];
pub const MAX_COUNT: usize = u16::MAX as usize;
pub const MAX_LENGTH: usize = u8::MAX as usize;
const HEADER: usize = 2;

#[derive(Clone, Copy)]
pub struct Strings<'a> {
    tags: &'a [u8],
    lengths: &'a [u8],
    text: &'a [u8],
}

impl<'a> Strings<'a> {
    #[inline]
    pub fn new(payload: &'a [u8]) -> Self {
        let count = u16::from_le_bytes([payload[0], payload[1]]).into();
        let (tags, rest) = payload[HEADER..].split_at(count);
        let (lengths, text) = rest.split_at(count);
        Self { tags, lengths, text }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.tags.len()
    }

    #[inline]
    fn span(self, index: usize) -> Range<usize> {
        let start = total(&self.lengths[..index]);
        start..start + usize::from(self.lengths[index])
    }

    #[inline]
    pub fn get(self, index: usize) -> &'a [u8] {
        &self.text[self.span(index)]
    }

    #[inline]
    pub fn find(self, member: Key<'_>) -> Option<usize> {
        let is_it = |index| same(self.get(index), member.bytes).then_some(index);
        tags::find_map(self.tags, tag(member), is_it)
    }
}

impl<'a> Iterator for Strings<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<&'a [u8]> {
        if skipped >= self.len() {
            *self = Self::new(EMPTY);
            return None;
        }
        let (span, next) = (self.span(skipped), skipped + 1);
        let (string, text) = self.text[span.start..].split_at(span.len());
        *self = Self { tags: &self.tags[next..], lengths: &self.lengths[next..], text };
        Some(string)
    }
}

/// Adds a member that is new, and within [`MAX_COUNT`] and [`MAX_LENGTH`].
#[inline]
pub fn push(entry: &mut Entry, member: Key<'_>) {
    let count = Strings::new(entry.payload()).len();
    let (lengths, text, end) = (HEADER + count, HEADER + 2 * count, entry.payload().len());
    entry.splice(end..end, 2 + member.bytes.len())[2..].copy_from_slice(member.bytes);

    let payload = entry.payload_mut();
    payload.copy_within(text..end, text + 2);
    payload.copy_within(lengths..text, lengths + 1);
    payload[lengths] = tag(member);
    payload[text + 1] = member.bytes.len() as u8;
    payload[..HEADER].copy_from_slice(&(count as u16 + 1).to_le_bytes());
}

#[inline]
pub fn remove_at(entry: &mut Entry, index: usize) {
    let strings = Strings::new(entry.payload());
    let (count, span) = (strings.len(), strings.span(index));
    let (tag, length, text) = (HEADER + index, HEADER + count + index, HEADER + 2 * count);
    let (start, end) = (text + span.start, text + span.end);

    let payload = entry.payload_mut();
    payload.copy_within(tag + 1..length, tag);
    payload.copy_within(length + 1..start, length - 1);
    payload[..HEADER].copy_from_slice(&(count as u16 - 1).to_le_bytes());
    entry.splice(start - 2..end, 0);
}

/// Replaces the payload by `members`, which are within [`MAX_COUNT`] and [`MAX_LENGTH`].
pub fn fill<'a>(entry: &mut Entry, members: impl ExactSizeIterator<Item = &'a [u8]> + Clone) {
    let (count, text_len) = (members.len(), members.clone().map(<[u8]>::len).sum::<usize>());
    let payload = entry.splice(0..entry.payload().len(), HEADER + 2 * count + text_len);
    payload[..HEADER].copy_from_slice(&(count as u16).to_le_bytes());
    let mut at = HEADER + 2 * count;
    for (index, member) in members.enumerate() {
        payload[HEADER + index] = tag(Key::new(member));
        payload[HEADER + count + index] = member.len() as u8;
        payload[at..][..member.len()].copy_from_slice(member);
        at += member.len();
    }
}
