//! The latest bytes of the replication stream. They are kept in shared pieces, so the backlog and
//! every replica's unsent output are one copy.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use crate::text::Blob;

/// Short pieces are cut from blocks of this size.
const BLOCK: usize = 64 * 1024;
/// So many short pieces in a row become one, which bounds their overhead and a resync's work.
const MOST_LOOSE: usize = 64;

#[derive(Default)]
pub struct Backlog {
    pieces: VecDeque<Bytes>,
    len: usize,
    /// How many of the last pieces are short.
    loose: usize,
    block: BytesMut,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds bytes, and returns them as a piece to share.
    pub(super) fn add(&mut self, bytes: Blob<'_>) -> Bytes {
        let piece = match bytes {
            Blob::Shared(shared) => shared.clone(),
            Blob::Borrowed(bytes) => {
                if self.block.capacity() < bytes.len() {
                    self.block = BytesMut::with_capacity(BLOCK.max(bytes.len()));
                }
                self.block.extend_from_slice(bytes);
                self.block.split().freeze()
            }
        };
        self.len += piece.len();
        self.loose = if piece.len() < Blob::LONG { self.loose + 1 } else { 0 };
        self.pieces.push_back(piece.clone());
        if self.loose == MOST_LOOSE {
            let first = self.pieces.len() - std::mem::take(&mut self.loose);
            let merged = self.pieces.drain(first..).collect::<Vec<_>>().concat();
            self.pieces.push_back(merged.into());
        }
        piece
    }

    /// Drops up to `most` pieces that are not needed to keep `size` bytes.
    pub fn trim(&mut self, size: usize, most: usize) {
        for _ in 0..most {
            let rest = self.pieces.front().map(|oldest| self.len - oldest.len());
            let Some(rest) = rest.filter(|&rest| rest >= size) else { break };
            self.pieces.pop_front();
            self.len = rest;
        }
        self.loose = self.loose.min(self.pieces.len());
    }

    /// The last `count` bytes, if there are that many.
    pub(super) fn last(&self, mut count: usize) -> Option<Vec<Bytes>> {
        let (mut newest_first, mut found) = (self.pieces.iter().rev(), Vec::new());
        while count > 0 {
            let piece = newest_first.next()?;
            let wanted = count.min(piece.len());
            found.push(piece.slice(piece.len() - wanted..));
            count -= wanted;
        }
        found.reverse();
        Some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_the_end_of_all_that_was_added() {
        let (mut rng, mut backlog, mut all) =
            (fastrand::Rng::with_seed(1), Backlog::default(), vec![]);
        for _ in 0..3000 {
            let mut bytes = vec![0; if rng.u8(..100) == 0 { 9000 } else { rng.usize(1..50) }];
            rng.fill(&mut bytes);
            assert_eq!(backlog.add(Blob::Borrowed(&bytes)), bytes);
            all.extend(bytes);
            backlog.trim(5000, 10);
            assert!(backlog.len() >= all.len().min(5000) && backlog.len() < 25_000);
            let count = rng.usize(..=backlog.len());
            assert_eq!(backlog.last(count).unwrap().concat(), all[all.len() - count..]);
            assert_eq!(backlog.last(backlog.len() + 1), None);
        }
    }
}
