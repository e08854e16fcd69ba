//! The sources of the libraries of functions. They are data: saved, loaded and replicated with the
//! keys. What is compiled from them is derived, and notices a change by the edition.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use super::Keyspace;

/// Shared by all keyspaces, so that one can take another's place.
static NEXT_EDITION: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
pub struct Libraries {
    sources: Vec<Bytes>,
    edition: u64,
}

impl Libraries {
    pub fn new(sources: Vec<Bytes>) -> Self {
        Self { sources, edition: NEXT_EDITION.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn sources(&self) -> &[Bytes] {
        &self.sources
    }

    /// Equal editions have equal sources.
    #[inline]
    pub fn edition(&self) -> u64 {
        self.edition
    }
}

impl Keyspace {
    #[inline]
    pub fn libraries(&self) -> &Libraries {
        &self.libraries
    }

    /// Changes the libraries on behalf of a command.
    pub fn edit_libraries(&mut self, edit: impl FnOnce(&mut Vec<Bytes>)) {
        let mut sources = std::mem::take(&mut self.libraries.sources);
        edit(&mut sources);
        self.libraries = Libraries::new(sources);
        self.ledger.wrote(1);
    }
}
