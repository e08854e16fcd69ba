//! Lists. A small one is a single [`Page`], the entry's payload; a big one is [`Chunked`].
//!
//! A list is packed until it passes its [`ListLimit`] or gains a long element, and is packed again
//! once it is down to half the limit.

mod chunk;
mod chunked;
mod directory;
mod page;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bytemuck::TransparentWrapper;

use self::chunk::Run;
use self::chunked::Chunked;
use self::page::{Page, Size};
use super::{Entry, Kind, Value};
use crate::text::Blob;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Front,
    Back,
}

impl End {
    fn opposite(self) -> Self {
        match self {
            Self::Front => Self::Back,
            Self::Back => Self::Front,
        }
    }

    /// The indexes of the `count` elements at this end of `len`, or of all if there are fewer.
    #[inline]
    pub fn range(self, count: usize, len: usize) -> Range<usize> {
        match self {
            Self::Front => 0..count.min(len),
            Self::Back => len.saturating_sub(count)..len,
        }
    }

    /// The room at the front and at the back, when all of it is at this end.
    fn place(self, room: Size) -> (Size, Size) {
        match self {
            Self::Front => (room, Size::ZERO),
            Self::Back => (Size::ZERO, room),
        }
    }
}

/// How big a packed list may be.
#[derive(Clone, Copy)]
pub struct ListLimit {
    count: usize,
    page_len: usize,
}

impl ListLimit {
    /// Beyond this, a change in the middle moves too much. Half of it holds no long element.
    const LONGEST_PAGE: usize = 2 * Blob::LONG;

    /// Reads `list-max-listpack-size`.
    #[inline]
    pub fn new(setting: i64) -> Self {
        match setting {
            0.. => Self { count: setting.max(1) as usize, page_len: Self::LONGEST_PAGE },
            -1 => Self { count: usize::MAX, page_len: 4096 },
            _ => Self { count: usize::MAX, page_len: Self::LONGEST_PAGE },
        }
    }

    #[inline]
    fn allows(self, size: Size) -> bool {
        size.count <= self.count && size.page_len() <= self.page_len
    }

    #[inline]
    fn halved(self) -> Self {
        Self { count: self.count / 2, page_len: self.page_len / 2 }
    }
}

#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct List(Entry);

impl List {
    #[inline]
    fn page(&self) -> &Page {
        Page::wrap_ref(self.0.payload())
    }

    #[inline]
    fn page_mut(&mut self) -> &mut Page {
        Page::wrap_mut(self.0.payload_mut())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.object::<Chunked>().map_or_else(|| self.page().len(), |list| list.size().count)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The first or last element.
    #[inline]
    pub fn peek(&self, end: End) -> Option<Blob<'_>> {
        let run = match self.0.object::<Chunked>() {
            Some(list) => list.end(end)?,
            None => Run::Page(self.page()),
        };
        end.range(1, run.len()).next().map(|index| run.get(index))
    }

    /// The element at `index`, which must exist.
    #[inline]
    pub fn get(&self, index: usize) -> Blob<'_> {
        let (start, run) = match self.0.object::<Chunked>() {
            Some(list) => list.run(list.locate(index)),
            None => (0, Run::Page(self.page())),
        };
        run.get(index - start)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Blob<'_>> {
        self.range(0..self.len())
    }

    /// The elements at these indexes, which must exist.
    #[inline]
    pub fn range(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Blob<'_>> {
        let chunked = self.0.object::<Chunked>();
        let chunks = match chunked {
            _ if range.is_empty() => 0..0,
            Some(list) => list.locate(range.start)..list.locate(range.end - 1) + 1,
            None => 0..1,
        };
        chunks.flat_map(move |at| {
            let (start, run) = chunked.map_or((0, Run::Page(self.page())), |list| list.run(at));
            let within = range.start.saturating_sub(start)..run.len().min(range.end - start);
            within.map(move |index| run.get(index))
        })
    }

    #[inline]
    pub fn push(&mut self, end: End, element: Blob<'_>, limit: ListLimit) {
        if let Some(list) = self.0.object_mut::<Chunked>() {
            return list.push(end, element);
        }
        let page = self.page_mut();
        if element.len() >= Blob::LONG || !limit.allows(page.size() + Size::of(&element)) {
            self.unpack().push(end, element);
        } else if !page.push(end, &element) {
            self.push_past_room(end, &element);
        }
    }

    fn push_past_room(&mut self, end: End, element: &[u8]) {
        let page = self.page_mut();
        page.slide_away_from(end);
        if !page.push(end, element) {
            let mut grown = page.grown(end, element);
            grown.push(end, element);
            self.0.set_payload(grown.as_bytes());
        }
    }

    /// Gives an empty list all of `elements`, with no room to spare, if it can hold them packed.
    /// Returns whether it did.
    pub fn fill_packed<'a>(
        &mut self,
        elements: impl Iterator<Item = &'a [u8]> + Clone,
        limit: ListLimit,
    ) -> bool {
        let add = |size, element: &[u8]| {
            Some(size + Size::of(element))
                .filter(|&size| element.len() < Blob::LONG && limit.allows(size))
        };
        let size = self.is_empty().then(|| elements.clone().try_fold(Size::ZERO, add));
        let Some(size) = size.flatten() else { return false };
        let page = Page::wrap_mut(self.0.splice(0..self.0.payload().len(), size.page_len()));
        page.format(Size::ZERO, size);
        elements.for_each(|element| _ = page.push(End::Back, element));
        true
    }

    /// Drops `count` elements from one end, or all if there are fewer.
    #[inline]
    pub fn trim(&mut self, end: End, count: usize, limit: ListLimit) {
        match self.0.object_mut::<Chunked>() {
            Some(list) => list.trim(end, count),
            None => {
                let page = self.page_mut();
                page.trim(end, count.min(page.len()));
            }
        }
        self.shrink(limit);
    }

    /// Replaces the element at `index`, which must exist.
    #[inline]
    pub fn set(&mut self, index: usize, element: Blob<'_>, limit: ListLimit) {
        self.splice(index..index + 1, element, limit);
        self.shrink(limit);
    }

    /// Adds an element so that it has this index, which is at most the length.
    pub fn insert(&mut self, index: usize, element: Blob<'_>, limit: ListLimit) {
        match index {
            0 => self.push(End::Front, element, limit),
            _ if index == self.len() => self.push(End::Back, element, limit),
            _ => self.splice(index..index, element, limit),
        }
    }

    /// Removes up to `most` copies of `element`, those nearest `end`, and returns how many.
    pub fn remove(&mut self, element: &[u8], end: End, most: usize, limit: ListLimit) -> usize {
        let removed = match self.0.object_mut::<Chunked>() {
            Some(list) => list.remove(element, end, most),
            None => self.page_mut().remove(element, end, most),
        };
        self.shrink(limit);
        removed
    }

    #[inline]
    fn splice(&mut self, range: Range<usize>, element: Blob<'_>, limit: ListLimit) {
        if let Some(list) = self.0.object_mut::<Chunked>() {
            return list.splice(range, element);
        }
        let page = self.page_mut();
        let size = page.size() + Size::of(&element) - page.size_of(range.clone());
        if element.len() >= Blob::LONG || !limit.allows(size) {
            self.unpack().splice(range, element);
        } else if !page.splice(range.clone(), &element) {
            let mut grown = page.grown(End::Back, &element);
            grown.splice(range, &element);
            self.0.set_payload(grown.as_bytes());
        }
    }

    #[cold]
    fn unpack(&mut self) -> &mut Chunked {
        self.0.set_object(Chunked::from_page(self.page()));
        self.0.object_mut().expect("just set")
    }

    /// Moves to a smaller form, if the list has become small enough for one.
    #[inline]
    fn shrink(&mut self, limit: ListLimit) {
        let page = match self.0.object::<Chunked>() {
            Some(list) if limit.halved().allows(list.size()) => list.to_page(),
            None if self.page().is_sparse() => self.page().fitted(),
            _ => return,
        };
        self.0.set_payload(page.as_bytes());
    }
}

impl Value for List {
    const KIND: Kind = Kind::List;

    #[inline]
    fn empty(key: &[u8]) -> Self {
        Self(Entry::new(key, Kind::List, &Page::EMPTY, None))
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }
}
