//! One piece of a big list: a page of short elements, or a single long one that is shared.

use bytes::Bytes;

use super::End;
use super::page::{OwnedPage, Page, Size};
use crate::text::Blob;

/// The length of a full chunk's page.
pub const CHUNK_LEN: usize = 4096;

/// Neighbours are joined up to this length. The margin keeps a split from being undone at once.
const JOINED_LEN: usize = CHUNK_LEN * 3 / 4;

pub enum Chunk {
    Page(OwnedPage),
    Long(Bytes),
}

/// Elements that lie together, for reading.
#[derive(Clone, Copy)]
pub enum Run<'a> {
    Page(&'a Page),
    Long(&'a Bytes),
}

impl<'a> Run<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Page(page) => page.len(),
            Self::Long(_) => 1,
        }
    }

    #[inline]
    pub fn get(self, index: usize) -> Blob<'a> {
        match self {
            Self::Page(page) => Blob::Borrowed(page.get(index)),
            Self::Long(element) => Blob::Shared(element),
        }
    }
}

impl Chunk {
    /// A chunk of just this element.
    pub fn of(element: Blob<'_>) -> Self {
        if element.len() >= Blob::LONG {
            return Self::Long(element.to_shared());
        }
        let mut page = OwnedPage::with_room(End::Back, Size::of(&element));
        page.push(End::Back, &element);
        Self::Page(page)
    }

    #[inline]
    pub fn run(&self) -> Run<'_> {
        match self {
            Self::Page(page) => Run::Page(page),
            Self::Long(element) => Run::Long(element),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.run().len()
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Page(page) => page.size(),
            Self::Long(element) => Size::of(element),
        }
    }

    pub fn duplicate(&self) -> Self {
        match self {
            Self::Page(page) => Self::Page(page.fitted()),
            Self::Long(element) => Self::Long(element.clone()),
        }
    }

    /// One chunk in place of this and the next, if they are small enough.
    pub fn joined(&self, next: &Self) -> Option<Self> {
        let (Self::Page(first), Self::Page(second)) = (self, next) else { return None };
        let size = first.size() + second.size();
        (size.page_len() <= JOINED_LEN).then(|| {
            let mut page = OwnedPage::with_room(End::Back, size);
            page.extend(first, 0..first.len());
            page.extend(second, 0..second.len());
            Self::Page(page)
        })
    }

    /// Removes up to `most` copies of `element`, those nearest `end`. Returns how many, and the
    /// chunk unless nothing is left of it.
    pub fn without(self, element: &[u8], end: End, most: usize) -> (usize, Option<Self>) {
        match self {
            Self::Long(long) if long == element => (1, None),
            Self::Long(_) => (0, Some(self)),
            Self::Page(mut page) => {
                let removed = page.remove(element, end, most);
                if page.is_sparse() {
                    page = page.fitted();
                }
                (removed, (page.len() > 0).then_some(Self::Page(page)))
            }
        }
    }
}
