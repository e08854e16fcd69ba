//! A big list: chunks in order, none of them empty.
//!
//! Elements have consecutive positions, and each chunk knows that of its first. A push or pop at
//! the front moves the first position, so it renumbers nothing else.

use std::ops::Range;

use super::End;
use super::chunk::{CHUNK_LEN, Chunk, Run};
use super::directory::Directory;
use super::page::{OwnedPage, Page, Size};
use crate::text::Blob;
use crate::types::Object;
use crate::types::string::relocate_shared;

struct Node {
    position: isize,
    chunk: Chunk,
}

pub struct Chunked {
    nodes: Directory<Node>,
    size: Size,
    /// The last full-length page that was emptied. With it a steady queue allocates no pages.
    spare: Option<OwnedPage>,
}

impl Chunked {
    fn new() -> Self {
        Self { nodes: Directory::new(), size: Size::ZERO, spare: None }
    }

    pub fn from_page(page: &Page) -> Self {
        let mut list = Self::new();
        if page.len() > 0 {
            list.attach(End::Back, Chunk::Page(page.fitted()));
        }
        list
    }

    /// All elements in one page. None may be long.
    pub fn to_page(&self) -> OwnedPage {
        let mut whole = OwnedPage::with_room(End::Back, self.size);
        for at in 0..self.nodes.len() {
            let Chunk::Page(page) = &self.nodes[at].chunk else { unreachable!("a long element") };
            whole.extend(page, 0..page.len());
        }
        whole
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.size
    }

    #[inline]
    pub fn end(&self, end: End) -> Option<Run<'_>> {
        self.nodes.end(end).map(|node| node.chunk.run())
    }

    /// The index of the first element of chunk `at`.
    #[inline]
    fn start_of(&self, at: usize) -> usize {
        (self.nodes[at].position - self.nodes[0].position) as usize
    }

    /// Chunk `at`, after the index of its first element.
    #[inline]
    pub fn run(&self, at: usize) -> (usize, Run<'_>) {
        (self.start_of(at), self.nodes[at].chunk.run())
    }

    /// The chunk that holds the element at `index`, which must exist.
    pub fn locate(&self, index: usize) -> usize {
        // Chunks tend to hold like numbers of elements, so a guess by proportion is nearly always
        // right or next to it. Bisection takes over where it is not.
        const GUESSES: usize = 4;
        let (mut chunks, mut elements) = (0..self.nodes.len(), 0..self.size.count);
        let mut probes = 0;
        while chunks.len() > 1 {
            let step = if probes < GUESSES {
                (index - elements.start).saturating_mul(chunks.len()) / elements.len()
            } else {
                chunks.len() / 2
            };
            let probe = chunks.start + step.max(1);
            match self.start_of(probe) {
                start if start <= index => (chunks.start, elements.start) = (probe, start),
                start => (chunks.end, elements.end) = (probe, start),
            }
            probes += 1;
        }
        chunks.start
    }

    fn attach(&mut self, end: End, chunk: Chunk) {
        let position = self.nodes.end(end).map_or(0, |outer| match end {
            End::Front => outer.position - chunk.len() as isize,
            End::Back => outer.position + outer.chunk.len() as isize,
        });
        self.size = self.size + chunk.size();
        self.nodes.push(end, Node { position, chunk });
    }

    fn detach(&mut self, end: End) -> Option<Chunk> {
        let chunk = self.nodes.pop(end)?.chunk;
        self.size = self.size - chunk.size();
        Some(chunk)
    }

    #[inline]
    pub fn push(&mut self, end: End, element: Blob<'_>) {
        while !self.push_in_place(end, &element) {
            if !self.make_room(end, &element) {
                return self.attach(end, Chunk::of(element));
            }
        }
    }

    #[inline]
    fn push_in_place(&mut self, end: End, element: &[u8]) -> bool {
        let Some(Node { position, chunk: Chunk::Page(page) }) = self.nodes.end_mut(end) else {
            return false;
        };
        let pushed = element.len() < Blob::LONG && page.push(end, element);
        if pushed {
            *position -= isize::from(end == End::Front);
            self.size = self.size + Size::of(element);
        }
        pushed
    }

    /// Grows the page at `end` or starts another. Returns `false` if `element` should instead have
    /// a chunk made to measure.
    #[cold]
    fn make_room(&mut self, end: End, element: &[u8]) -> bool {
        let Some(Node { chunk: Chunk::Page(outer), .. }) = self.nodes.end_mut(end) else {
            return false;
        };
        let wanted = outer.size() + Size::of(element);
        if wanted.page_len() <= CHUNK_LEN / 2 {
            *outer = outer.grown(end, element);
            return true;
        }
        // The page is about to be closed in, where its room would be wasted.
        if outer.as_bytes().len() > outer.size().page_len() + CHUNK_LEN / 8 {
            *outer = outer.fitted();
        }
        if element.len() > CHUNK_LEN / 4 {
            return false;
        }
        let room = wanted.scaled_to(CHUNK_LEN);
        let page = match self.spare.take() {
            Some(mut page) => {
                let (front, back) = end.place(room);
                page.format(front, back);
                page
            }
            None => OwnedPage::with_room(end, room),
        };
        self.attach(end, Chunk::Page(page));
        true
    }

    #[inline]
    pub fn trim(&mut self, end: End, mut count: usize) {
        while count > 0
            && let Some(Node { position, chunk }) = self.nodes.end_mut(end)
        {
            if let Chunk::Page(page) = chunk
                && count < page.len()
            {
                self.size = self.size - page.trim(end, count);
                *position += if end == End::Front { count as isize } else { 0 };
                return;
            }
            count -= chunk.len();
            if let Some(Chunk::Page(page)) = self.detach(end)
                && page.as_bytes().len() == CHUNK_LEN
            {
                self.spare = Some(page);
            }
        }
    }

    /// Puts `element` in place of `range`, which starts at an element and holds at most that one.
    pub fn splice(&mut self, range: Range<usize>, element: Blob<'_>) {
        let at = self.locate(range.start);
        let start = self.start_of(at);
        let within = range.start - start..range.end - start;
        if range.is_empty() {
            self.open_position(at);
        }

        let chunk = &mut self.nodes[at].chunk;
        let old = chunk.size();
        if let Chunk::Page(page) = chunk
            && element.len() < Blob::LONG
            && splice_page(page, within.clone(), &element)
        {
            let new = page.size();
            if page.is_sparse() {
                *page = page.fitted();
            }
            self.size = self.size + new - old;
            if new.bytes < old.bytes && new.page_len() < CHUNK_LEN / 2 {
                self.join_around(at..at + 1);
            }
        } else {
            self.split(at, within, element);
        }
    }

    /// Renumbers the shorter side so that chunk `at` can hold one more element.
    fn open_position(&mut self, at: usize) {
        let len = self.nodes.len();
        let (side, change) = if at < len / 2 { (0..at + 1, -1) } else { (at + 1..len, 1) };
        side.for_each(|at| self.nodes[at].position += change);
    }

    /// Replaces chunk `at` by what it has before `range`, `element`, and what it has after.
    fn split(&mut self, at: usize, range: Range<usize>, element: Blob<'_>) {
        let Node { mut position, chunk } = self.nodes.remove(at);
        self.size = self.size - chunk.size();
        let (before, after) = match chunk {
            Chunk::Long(_) => (None, range.is_empty().then_some(chunk)),
            Chunk::Page(page) => {
                let part = |part: Range<_>| (!part.is_empty()).then(|| page.slice(part));
                (
                    part(0..range.start).map(Chunk::Page),
                    part(range.end..page.len()).map(Chunk::Page),
                )
            }
        };
        let mut next = at;
        for chunk in [before, Some(Chunk::of(element)), after].into_iter().flatten() {
            let size = chunk.size();
            self.nodes.insert(next, Node { position, chunk });
            self.size = self.size + size;
            position += size.count as isize;
            next += 1;
        }
        self.join_around(at..next);
    }

    /// Joins these chunks with each other and their neighbours, wherever two are small enough.
    fn join_around(&mut self, chunks: Range<usize>) {
        for at in (chunks.start.max(1)..=chunks.end.min(self.nodes.len() - 1)).rev() {
            if let Some(joined) = self.nodes[at - 1].chunk.joined(&self.nodes[at].chunk) {
                self.nodes[at - 1].chunk = joined;
                self.nodes.remove(at);
            }
        }
    }

    /// Removes up to `most` copies of `element`, those nearest `end`, and returns how many.
    pub fn remove(&mut self, element: &[u8], end: End, most: usize) -> usize {
        // Taking chunks off and putting them back renumbers only those that were searched.
        let (mut searched, mut removed) = (Directory::new(), 0);
        while removed < most
            && let Some(chunk) = self.detach(end)
        {
            let (count, rest) = chunk.without(element, end, most - removed);
            removed += count;
            rest.into_iter().for_each(|chunk| searched.push(End::Back, chunk));
        }
        while let Some(chunk) = searched.pop(End::Back) {
            let joined = self.nodes.end(end).and_then(|inner| match end {
                End::Front => chunk.joined(&inner.chunk),
                End::Back => inner.chunk.joined(&chunk),
            });
            if joined.is_some() {
                self.detach(end);
            }
            self.attach(end, joined.unwrap_or(chunk));
        }
        removed
    }
}

/// Splices within one page, growing it up to a chunk's length. Returns whether that was enough.
fn splice_page(page: &mut OwnedPage, range: Range<usize>, element: &[u8]) -> bool {
    while !page.splice(range.clone(), element) {
        if (page.size() + Size::of(element)).page_len() > CHUNK_LEN {
            return false;
        }
        *page = page.grown(End::Back, element);
    }
    true
}

impl Object for Chunked {
    fn encoding(&self) -> &'static str {
        "quicklist"
    }

    fn footprint(&self) -> usize {
        size_of::<Self>() + self.size.page_len() + self.nodes.len() * size_of::<Node>()
    }

    fn duplicate(&self) -> Box<dyn Object> {
        let mut copy = Self::new();
        (0..self.nodes.len())
            .for_each(|at| copy.attach(End::Back, self.nodes[at].chunk.duplicate()));
        Box::new(copy)
    }

    fn relocate_some(&mut self, cursor: usize) -> Option<usize> {
        if cursor >= self.nodes.len() {
            self.spare.iter_mut().for_each(OwnedPage::relocate);
            return None;
        }
        match &mut self.nodes[cursor].chunk {
            Chunk::Page(page) => page.relocate(),
            Chunk::Long(element) => relocate_shared(element, element.len()),
        }
        Some(cursor + 1)
    }

    fn drop_cost(&self) -> usize {
        self.nodes.len()
    }
}
