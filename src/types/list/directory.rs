//! A double-ended queue in segments, so that growing it never copies much.
//!
//! No segment is empty, and all but the first and the last are full. That makes indexing plain
//! arithmetic, and a change in the middle moves one item for each later segment.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::End;

const SEGMENT: usize = if cfg!(test) { 4 } else { 512 };

pub struct Directory<T> {
    segments: VecDeque<VecDeque<T>>,
    len: usize,
}

impl<T> Directory<T> {
    pub fn new() -> Self {
        Self { segments: VecDeque::new(), len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The segment that holds `index`, and the place in it.
    #[inline]
    fn place(&self, index: usize) -> (usize, usize) {
        match index.checked_sub(self.segments[0].len()) {
            None => (0, index),
            Some(rest) => (1 + rest / SEGMENT, rest % SEGMENT),
        }
    }

    #[inline]
    pub fn end(&self, end: End) -> Option<&T> {
        match end {
            End::Front => self.segments.front()?.front(),
            End::Back => self.segments.back()?.back(),
        }
    }

    #[inline]
    pub fn end_mut(&mut self, end: End) -> Option<&mut T> {
        end_of(end_of(&mut self.segments, end)?, end)
    }

    pub fn push(&mut self, end: End, item: T) {
        match end_of(&mut self.segments, end) {
            Some(segment) if segment.len() < SEGMENT => push(segment, end, item),
            _ => push(&mut self.segments, end, VecDeque::from([item])),
        }
        self.len += 1;
    }

    pub fn pop(&mut self, end: End) -> Option<T> {
        let segment = end_of(&mut self.segments, end)?;
        let item = pop(segment, end);
        if segment.is_empty() {
            pop(&mut self.segments, end);
        }
        self.len -= 1;
        item
    }

    pub fn insert(&mut self, index: usize, mut item: T) {
        if index < self.len {
            let (first, mut at) = self.place(index);
            for segment in self.segments.range_mut(first..) {
                // Making way first keeps a full segment from doubling its block.
                let last = segment.pop_back().expect("no segment is empty");
                segment.insert(at, item);
                (item, at) = (last, 0);
            }
        }
        self.push(End::Back, item);
    }

    pub fn remove(&mut self, index: usize) -> T {
        let mut item = self.pop(End::Back).expect("the index is in range");
        if index < self.len {
            let (first, at) = self.place(index);
            for (number, segment) in self.segments.range_mut(first..).enumerate().rev() {
                let taken = segment.remove(if number == 0 { at } else { 0 });
                segment.push_back(item);
                item = taken.expect("no segment is empty");
            }
        }
        item
    }
}

impl<T> Index<usize> for Directory<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        let (segment, at) = self.place(index);
        &self.segments[segment][at]
    }
}

impl<T> IndexMut<usize> for Directory<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let (segment, at) = self.place(index);
        &mut self.segments[segment][at]
    }
}

#[inline]
fn end_of<T>(queue: &mut VecDeque<T>, end: End) -> Option<&mut T> {
    match end {
        End::Front => queue.front_mut(),
        End::Back => queue.back_mut(),
    }
}

fn push<T>(queue: &mut VecDeque<T>, end: End, item: T) {
    match end {
        End::Front => queue.push_front(item),
        End::Back => queue.push_back(item),
    }
}

fn pop<T>(queue: &mut VecDeque<T>, end: End) -> Option<T> {
    match end {
        End::Front => queue.pop_front(),
        End::Back => queue.pop_back(),
    }
}
