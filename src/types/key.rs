//! A byte string together with its hash, so that it is hashed once however often it is looked up.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

/// Keys come from strangers, so the hash is keyed at random. One key serves the whole process,
/// which lets network cores hash for the worker.
static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub bytes: &'a [u8],
    pub hash: u64,
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut hasher = HASHER.build_hasher();
        hasher.write(bytes);
        Self { bytes, hash: hasher.finish() }
    }
}
