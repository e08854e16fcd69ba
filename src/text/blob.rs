//! A byte string that is borrowed when short and shared when long, so that a long value is never
//! copied between the request that brings it, the keyspace, and the replies that carry it.

use std::ops::Deref;

use bytes::Bytes;

#[derive(Clone, Copy)]
pub enum Blob<'a> {
    Borrowed(&'a [u8]),
    Shared(&'a Bytes),
}

impl<'a> Blob<'a> {
    /// From this length on, sharing is cheaper than copying.
    pub const LONG: usize = 4096;

    #[inline]
    pub fn as_slice(self) -> &'a [u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }

    pub fn to_shared(self) -> Bytes {
        match self {
            Self::Borrowed(bytes) => Bytes::copy_from_slice(bytes),
            Self::Shared(bytes) => bytes.clone(),
        }
    }
}

impl Deref for Blob<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_slice()
    }
}
