//! Damage in a file of commands, in a form that both a person and a repair can use.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: at byte {offset}: {reason}", file.display())]
pub struct Fault {
    pub file: PathBuf,
    pub offset: u64,
    pub reason: String,
    /// Where the command starts, or the transaction that it is part of.
    pub sound_up_to: u64,
}

impl Fault {
    /// For a whole command or transaction, which starts at `offset`.
    pub fn at(file: &Path, offset: u64, reason: impl Into<String>) -> Self {
        Self { file: file.to_owned(), offset, reason: reason.into(), sound_up_to: offset }
    }

    pub fn behind(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}
