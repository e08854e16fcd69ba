//! A connection's unsent output.
//!
//! Sends read from the first rope only. Once one has, nothing is added to it, so its bytes stay
//! where they are while the kernel works on them.

use std::collections::VecDeque;

use crate::resp::{Cursor, Rope, RopePool};

/// Behind a slow reader, small ropes are merged up to this size.
const MERGE_UP_TO: usize = 64 * 1024;
/// The most runs of bytes in one send.
pub const MAX_SLICES: usize = 128;

#[derive(Default)]
pub struct Outgoing {
    ropes: VecDeque<Rope>,
    /// How far the first rope has been sent.
    cursor: Cursor,
    len: usize,
    /// Whether a send has seen the first rope.
    started: bool,
}

impl Outgoing {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, rope: Rope, pool: &mut RopePool) {
        self.len += rope.len();
        let may_grow = self.ropes.len() > usize::from(self.started);
        match self.ropes.back_mut() {
            Some(last) if may_grow && last.owned_len() + rope.owned_len() <= MERGE_UP_TO => {
                last.append(&rope);
                pool.put(rope);
            }
            _ => self.ropes.push_back(rope),
        }
    }

    /// The bytes to send next. They stay put until [`Outgoing::sent`] passes them.
    pub fn slices(&mut self) -> impl Iterator<Item = &[u8]> {
        self.started = !self.ropes.is_empty();
        self.ropes.front().into_iter().flat_map(|rope| rope.slices(self.cursor)).take(MAX_SLICES)
    }

    pub fn sent(&mut self, count: usize, pool: &mut RopePool) {
        let Some(rope) = self.ropes.front() else { return };
        self.len -= count;
        self.cursor = rope.advance(self.cursor, count);
        if rope.slice_at(self.cursor).is_empty() {
            self.ropes.pop_front().into_iter().for_each(|rope| pool.put(rope));
            (self.cursor, self.started) = (Cursor::default(), false);
        }
        if self.len == 0 {
            self.ropes.shrink_to(4);
        }
    }
}
