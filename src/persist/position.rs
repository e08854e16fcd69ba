//! A place in a replication stream. A snapshot records its own, so that a restart needs no full sync.

use std::fmt;

use super::rdb::{Aux, STREAM_ID};
use crate::text::parse_int;

/// Names a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Id([u8; 40]);

impl Id {
    /// What INFO shows where there is no id.
    pub const NONE: Self = Self([b'0'; 40]);

    pub fn random() -> Self {
        Self(std::array::from_fn(|_| fastrand::digit(16) as u8))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        text.try_into().ok().filter(|_| text.iter().all(u8::is_ascii_hexdigit)).map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(out)
    }
}

#[derive(Clone, Copy)]
pub struct Position {
    pub id: Id,
    pub offset: u64,
    /// The database that the stream has selected there.
    pub db: usize,
}

impl Position {
    const NAMES: [&str; 3] = [STREAM_ID, "repl-offset", "repl-stream-db"];

    pub fn to_aux(self) -> Aux {
        let values = [self.id.to_string(), self.offset.to_string(), self.db.to_string()];
        Self::NAMES.into_iter().zip(values.map(String::into_bytes)).collect()
    }

    pub fn from_aux(aux: &[(Vec<u8>, Vec<u8>)], databases: usize) -> Option<Self> {
        let [id, offset, db] = Self::NAMES.map(|wanted| {
            aux.iter().find(|(name, _)| name == wanted.as_bytes()).map(|(_, value)| value)
        });
        Some(Self {
            id: Id::parse(id?)?,
            offset: parse_int(offset?)?.try_into().ok()?,
            db: parse_int(db?)?.try_into().ok().filter(|&db| db < databases)?,
        })
    }
}
