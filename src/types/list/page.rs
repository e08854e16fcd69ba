//! A run of short elements in one block of bytes: a whole packed list, or a chunk of a big one.
//!
//! ```text
//! ┌────────┬──────┬────────┬──────┬──────┬──────────┬──────┐
//! │ header │ room │ bounds │ room │ room │ elements │ room │
//! └────────┴──────┴────────┴──────┴──────┴──────────┴──────┘
//! ```
//!
//! The header and the bounds are 16-bit words. An element lies between two neighbouring bounds, so
//! any is found in one step. Both parts have room on either side, so a push or pop seldom moves
//! anything.

use std::ops::{Add, Deref, DerefMut, Range, Sub};

use bytemuck::TransparentWrapper;

use super::End;
use crate::sys::memory::SlabVec;

const WORD: usize = 2;

// The header's words. Each holds the number of another word.
const FIRST_BOUND: usize = 0;
const LAST_BOUND: usize = 1;
const PAST_BOUNDS: usize = 2;
const HEADER_WORDS: usize = 3;

/// The header and one bound.
const OVERHEAD: usize = (HEADER_WORDS + 1) * WORD;

/// A number of elements and their total length, or room for so much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub count: usize,
    pub bytes: usize,
}

impl Size {
    pub const ZERO: Self = Self { count: 0, bytes: 0 };

    #[inline]
    pub fn of(element: &[u8]) -> Self {
        Self { count: 1, bytes: element.len() }
    }

    /// The length of a page with exactly this much room.
    #[inline]
    pub fn page_len(self) -> usize {
        OVERHEAD + self.count * WORD + self.bytes
    }

    /// The room in a page of `page_len` bytes that is divided to suit elements like these.
    pub fn scaled_to(self, page_len: usize) -> Self {
        let usable = page_len - OVERHEAD;
        let count = (usable * self.count).div_ceil(self.page_len() - OVERHEAD).min(usable / 3);
        Self { count, bytes: usable - count * WORD }
    }
}

impl Add for Size {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { count: self.count + other.count, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Size {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { count: self.count - other.count, bytes: self.bytes - other.bytes }
    }
}

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Page([u8]);

impl Page {
    /// A page with no elements and no room.
    pub const EMPTY: [u8; OVERHEAD] = {
        let bound = HEADER_WORDS as u8;
        [bound, 0, bound, 0, bound + 1, 0, OVERHEAD as u8, 0]
    };

    #[inline]
    fn word(&self, at: usize) -> usize {
        u16::from_le_bytes(self.0.as_chunks().0[at]).into()
    }

    #[inline]
    fn set_word(&mut self, at: usize, value: usize) {
        self.0.as_chunks_mut().0[at] = (value as u16).to_le_bytes();
    }

    /// Where the element at `index` starts, or the one before it ends.
    #[inline]
    fn bound(&self, index: usize) -> usize {
        self.word(self.word(FIRST_BOUND) + index)
    }

    /// Empties the page and divides it so that it has this much room at each end.
    pub fn format(&mut self, front: Size, back: Size) {
        assert!((front + back).page_len() == self.0.len() && self.0.len() <= u16::MAX.into());
        let first = HEADER_WORDS + front.count;
        let past = first + back.count + 1;
        self.set_word(FIRST_BOUND, first);
        self.set_word(LAST_BOUND, first);
        self.set_word(PAST_BOUNDS, past);
        self.set_word(first, past * WORD + front.bytes);
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.word(LAST_BOUND) - self.word(FIRST_BOUND)
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.size_of(0..self.len())
    }

    #[inline]
    pub fn size_of(&self, range: Range<usize>) -> Size {
        Size { count: range.len(), bytes: self.bound(range.end) - self.bound(range.start) }
    }

    #[inline]
    fn room(&self, end: End) -> Size {
        let past = self.word(PAST_BOUNDS);
        match end {
            End::Front => {
                let first = self.word(FIRST_BOUND);
                Size { count: first - HEADER_WORDS, bytes: self.word(first) - past * WORD }
            }
            End::Back => {
                let last = self.word(LAST_BOUND);
                Size { count: past - last - 1, bytes: self.0.len() - self.word(last) }
            }
        }
    }

    /// Whether so little of the page is used that it should move to a smaller block.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        const NEGLIGIBLE: usize = 1024;
        self.0.len() > NEGLIGIBLE && self.0.len() > self.size().page_len() * 4 + NEGLIGIBLE
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.0[self.bound(index)..self.bound(index + 1)]
    }

    /// Returns whether there was room.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8]) -> bool {
        let room = self.room(end);
        if room.count == 0 || room.bytes < element.len() {
            return false;
        }
        let start = match end {
            End::Front => {
                let first = self.word(FIRST_BOUND);
                let start = self.word(first) - element.len();
                self.set_word(first - 1, start);
                self.set_word(FIRST_BOUND, first - 1);
                start
            }
            End::Back => {
                let last = self.word(LAST_BOUND);
                let start = self.word(last);
                self.set_word(last + 1, start + element.len());
                self.set_word(LAST_BOUND, last + 1);
                start
            }
        };
        self.0[start..][..element.len()].copy_from_slice(element);
        true
    }

    /// Drops `count` elements, which it must have, and returns their size.
    #[inline]
    pub fn trim(&mut self, end: End, count: usize) -> Size {
        let dropped = self.size_of(end.range(count, self.len()));
        match end {
            End::Front => self.set_word(FIRST_BOUND, self.word(FIRST_BOUND) + count),
            End::Back => self.set_word(LAST_BOUND, self.word(LAST_BOUND) - count),
        }
        dropped
    }

    /// Copies some of another page's elements to the back, where there must be room.
    pub fn extend(&mut self, source: &Self, range: Range<usize>) {
        let (last, first) = (self.word(LAST_BOUND), source.word(FIRST_BOUND));
        let (to, from) = (self.word(last), source.bound(range.start)..source.bound(range.end));
        self.0[to..][..from.len()].copy_from_slice(&source.0[from.clone()]);
        let bounds = &source.0[(first + range.start) * WORD..(first + range.end + 1) * WORD];
        self.0[last * WORD..][..bounds.len()].copy_from_slice(bounds);
        self.rebase(last, range.len(), to);
        self.set_word(LAST_BOUND, last + range.len());
    }

    /// Adjusts the bounds of `count` elements, from word `first` on, so that they start at `offset`.
    fn rebase(&mut self, first: usize, count: usize, offset: usize) {
        let change = offset.wrapping_sub(self.word(first)) as u16;
        for bound in &mut self.0.as_chunks_mut().0[first..first + count + 1] {
            *bound = u16::from_le_bytes(*bound).wrapping_add(change).to_le_bytes();
        }
    }

    /// Moves elements so that the first of them has its bound in this word and starts at this offset.
    fn shift(&mut self, range: Range<usize>, word: usize, offset: usize) {
        let first = self.word(FIRST_BOUND);
        self.0.copy_within(self.bound(range.start)..self.bound(range.end), offset);
        let bounds = first + range.start..first + range.end + 1;
        self.0.as_chunks_mut::<WORD>().0.copy_within(bounds, word);
        self.rebase(word, range.len(), offset);
    }

    /// Gathers all the room at `end`, if there is little to move. That lets a short queue go on for
    /// ever in one small block.
    pub fn slide_away_from(&mut self, end: End) {
        const LITTLE: usize = 1024;
        let (content, past) = (self.size(), self.word(PAST_BOUNDS));
        if content.page_len() > LITTLE {
            return;
        }
        let (first, offset) = match end {
            End::Front => (past - content.count - 1, self.0.len() - content.bytes),
            End::Back => (HEADER_WORDS, past * WORD),
        };
        self.shift(0..content.count, first, offset);
        self.set_word(FIRST_BOUND, first);
        self.set_word(LAST_BOUND, first + content.count);
    }

    /// Puts `element` in place of `range`. Returns whether there was room at the back.
    #[inline]
    pub fn splice(&mut self, range: Range<usize>, element: &[u8]) -> bool {
        let (old, len) = (self.size_of(range.clone()), self.len());
        let start = self.bound(range.start);
        if old != Size::of(element) {
            let room = self.room(End::Back) + old;
            if room.count == 0 || room.bytes < element.len() {
                return false;
            }
            let next = self.word(FIRST_BOUND) + range.start + 1;
            self.shift(range.end..len, next, start + element.len());
            self.set_word(LAST_BOUND, self.word(LAST_BOUND) + 1 - old.count);
        }
        self.0[start..][..element.len()].copy_from_slice(element);
        true
    }

    /// Removes up to `most` copies of `element`, those nearest `end`, and returns how many.
    pub fn remove(&mut self, element: &[u8], end: End, most: usize) -> usize {
        let len = self.len();
        let find = |page: &Self, from: usize| (from..len).find(|&at| page.get(at) == element);
        let mut next = match end {
            End::Front => find(self, 0),
            End::Back => (0..len).rev().filter(|&at| self.get(at) == element).take(most).last(),
        };
        let mut removed = 0;
        while let Some(hole) = next.filter(|_| removed < most) {
            let to = hole - removed;
            removed += 1;
            next = if removed < most { find(self, hole + 1) } else { None };
            self.shift(hole + 1..next.unwrap_or(len), self.word(FIRST_BOUND) + to, self.bound(to));
        }
        self.set_word(LAST_BOUND, self.word(LAST_BOUND) - removed);
        removed
    }

    /// A copy of some elements, with no room to spare.
    pub fn slice(&self, range: Range<usize>) -> OwnedPage {
        let mut slice = OwnedPage::with_room(End::Back, self.size_of(range.clone()));
        slice.extend(self, range);
        slice
    }

    /// A copy with no room to spare.
    pub fn fitted(&self) -> OwnedPage {
        self.slice(0..self.len())
    }

    /// A copy with room at `end` for `element`, and for enough more that copies stay rare.
    pub fn grown(&self, end: End, element: &[u8]) -> OwnedPage {
        let (content, behind) = (self.size(), self.room(end.opposite()));
        let after = content + Size::of(element);
        let (spare, average) = (after.count / 2, after.bytes.div_ceil(after.count));
        let ahead = Size::of(element) + Size { count: spare, bytes: spare * average };
        // Some of that room is kept, or pushes at alternate ends would each make a copy.
        let behind = Size {
            count: behind.count.min(content.count / 4),
            bytes: behind.bytes.min(content.bytes / 4),
        };
        let mut grown = match end {
            End::Front => OwnedPage::new(ahead, content + behind),
            End::Back => OwnedPage::new(behind, content + ahead),
        };
        grown.extend(self, 0..content.count);
        grown
    }
}

/// A page in a slab block of its own.
pub struct OwnedPage(SlabVec<u8>);

impl OwnedPage {
    fn new(front: Size, back: Size) -> Self {
        let mut page = Self(SlabVec::zeroed((front + back).page_len()));
        page.format(front, back);
        page
    }

    pub fn relocate(&mut self) {
        self.0.relocate();
    }

    pub fn with_room(end: End, room: Size) -> Self {
        let (front, back) = end.place(room);
        Self::new(front, back)
    }
}

impl Deref for OwnedPage {
    type Target = Page;

    #[inline]
    fn deref(&self) -> &Page {
        Page::wrap_ref(&self.0)
    }
}

impl DerefMut for OwnedPage {
    #[inline]
    fn deref_mut(&mut self) -> &mut Page {
        Page::wrap_mut(&mut self.0)
    }
}
