//! Why a command failed, in the words that the client will read.

use std::borrow::Cow;

use super::clip;
use crate::keyspace::WrongType;

pub type Result<T> = std::result::Result<T, Error>;

/// The text of an error reply, starting with its code. Give each a name, as a constant: here if
/// several families use it, and otherwise beside its command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Cow<'static, [u8]>);

impl Error {
    pub const SYNTAX: Self = Self::fixed("ERR syntax error");
    pub const WRONG_TYPE: Self =
        Self::fixed("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const NOT_INTEGER: Self = Self::fixed("ERR value is not an integer or out of range");
    pub const NOT_POSITIVE: Self = Self::fixed("ERR value is out of range, must be positive");
    pub const NOT_NEGATABLE: Self = Self::fixed(
        "ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807",
    );
    pub const NEGATIVE_LIMIT: Self = Self::fixed("ERR LIMIT can't be negative");
    pub const NOT_FLOAT: Self = Self::fixed("ERR value is not a valid float");
    pub const OVERFLOW: Self = Self::fixed("ERR increment or decrement would overflow");
    pub const NOT_FINITE: Self = Self::fixed("ERR increment would produce NaN or Infinity");
    pub const NO_SUCH_KEY: Self = Self::fixed("ERR no such key");
    pub const NO_SUCH_DB: Self = Self::fixed("ERR DB index is out of range");
    pub const LOADING: Self = Self::fixed("LOADING Redis is loading the dataset in memory");
    pub const REPLY_TOO_BIG: Self =
        Self::fixed("ERR reply would exceed the maximum allowed size (proto-max-bulk-len)");

    pub const fn fixed(text: &'static str) -> Self {
        Self(Cow::Borrowed(text.as_bytes()))
    }

    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        Self(Cow::Owned(text.into()))
    }

    /// An error that repeats one of the client's arguments, as far as Redis would.
    pub fn quoting(before: &str, argument: &[u8], after: &str) -> Self {
        Self::new([before.as_bytes(), clip(argument, usize::MAX), after.as_bytes()].concat())
    }

    pub fn wrong_arity(command: &str) -> Self {
        Self::new(format!("ERR wrong number of arguments for '{command}' command"))
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }
}

impl From<WrongType> for Error {
    fn from(_: WrongType) -> Self {
        Self::WRONG_TYPE
    }
}
