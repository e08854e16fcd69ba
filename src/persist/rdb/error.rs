//! Why input could not be read, and where.

use std::{fmt, io};

use super::Version;
use crate::types::Kind;

pub(super) type Result<T> = std::result::Result<T, Cause>;

/// How much of a key an error shows.
const SHOWN_KEY_LEN: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the data ends too soon")]
    Truncated,
    #[error("not an RDB file")]
    NotRdb,
    #[error("format {0} is not one that this version of ringkv reads")]
    UnknownVersion(Version),
    #[error("the checksum does not match")]
    Checksum,
    #[error("damaged data: {0}")]
    Damaged(&'static str),
    #[error("ringkv cannot load {0}")]
    Unsupported(&'static str),
    #[error("unknown value type {0}")]
    UnknownType(u8),
    #[error("database {number} is out of range, as `databases` is {limit}")]
    NoSuchDatabase { number: u64, limit: usize },
}

/// Fails with `fault` unless `sound`.
#[inline]
pub(super) fn ensure(sound: bool, fault: &'static str) -> Result<()> {
    if sound { Ok(()) } else { Err(Cause::Damaged(fault)) }
}

#[derive(Debug, thiserror::Error)]
pub struct ReadError {
    /// The number of bytes read when the fault showed.
    pub offset: u64,
    pub cause: Cause,
    /// The key whose value was being read, and its type if ringkv has that type.
    pub key: Option<Vec<u8>>,
    pub kind: Option<Kind>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.cause)?;
        if let Some(key) = &self.key {
            let shown = String::from_utf8_lossy(&key[..key.len().min(SHOWN_KEY_LEN)]);
            let cut = if key.len() > SHOWN_KEY_LEN { "..." } else { "" };
            write!(out, ", in key {shown:?}{cut}")?;
        }
        if let Some(kind) = self.kind {
            write!(out, " of type {}", kind.name())?;
        }
        write!(out, ", at offset {}", self.offset)
    }
}
