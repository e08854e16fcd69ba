//! The `rename-command` directive. The command table acts on it.

use super::format::Parsed;

pub(super) const RENAME_COMMAND: &str = "rename-command";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rename {
    /// In lower case, as is `to`.
    pub from: String,
    /// Empty to disable the command.
    pub to: String,
    /// The file and line, for errors that only the command table can find.
    pub place: String,
}

impl Rename {
    pub(super) fn parse(values: &[Vec<u8>], place: &str) -> Parsed<Self> {
        let [from, to] = values else {
            return Err(format!("'{RENAME_COMMAND}' takes a command and its new name, or \"\""));
        };
        let name = |word: &[u8]| {
            String::from_utf8(word.to_ascii_lowercase())
                .map_err(|_| format!("the names in '{RENAME_COMMAND}' must be UTF-8 text"))
        };
        Ok(Self { from: name(from)?, to: name(to)?, place: place.to_owned() })
    }
}
