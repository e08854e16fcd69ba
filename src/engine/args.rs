//! A command's view of its arguments. Its arity has been checked, so the ones it requires are there.

use std::ops::{Deref, RangeBounds};

use super::{Error, Result};
use crate::link::Request;
use crate::resp::Argv;
use crate::text::{parse_float, parse_int};
use crate::types::Key;

/// Derefs to [`Argv`] for `len`, `get`, `try_get`, `blob` and `tail`. It is two words, so that a
/// handler gets it in registers.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    argv: &'a Argv<'a>,
    request: &'a Request,
}

impl<'a> Deref for Args<'a> {
    type Target = Argv<'a>;

    #[inline]
    fn deref(&self) -> &Argv<'a> {
        self.argv
    }
}

impl<'a> Args<'a> {
    /// `argv` is what [`Request::argv`] gives.
    #[inline]
    pub fn new(argv: &'a Argv<'a>, request: &'a Request) -> Self {
        Self { argv, request }
    }

    /// An argument that is to be looked up: a key, or a member of a collection.
    #[inline(always)]
    pub fn key(&self, index: usize) -> Key<'a> {
        let bytes = self.argv.get(index);
        // The network core has hashed these two already.
        match index {
            1.. if index == self.request.key_index.into() => {
                Key { bytes, hash: self.request.key_hash }
            }
            1.. if index == self.request.member_index.into() => {
                Key { bytes, hash: self.request.member_hash }
            }
            _ => Key::new(bytes),
        }
    }

    #[inline]
    pub fn int(&self, index: usize) -> Result<i64> {
        parse_int(self.argv.get(index)).ok_or(Error::NOT_INTEGER)
    }

    /// An integer within `range`; anything else, a non-integer included, is `error`.
    #[inline]
    pub fn int_in(&self, index: usize, range: impl RangeBounds<i64>, error: Error) -> Result<i64> {
        parse_int(self.argv.get(index)).filter(|value| range.contains(value)).ok_or(error)
    }

    #[inline]
    pub fn float(&self, index: usize) -> Result<f64> {
        parse_float(self.argv.get(index)).ok_or(Error::NOT_FLOAT)
    }

    /// An argument as a keyword, to `match` against lower-case byte strings through `&*`.
    #[inline]
    pub fn word(&self, index: usize) -> Word {
        Word::new(self.argv.get(index))
    }

    /// The optional arguments, from `start` on.
    #[inline]
    pub fn options(&self, start: usize) -> Options<'a> {
        Options { args: *self, next: start }
    }
}

/// A short argument in lower case. A longer one is empty, and so matches no keyword.
pub struct Word {
    bytes: [u8; 24],
    len: usize,
}

impl Word {
    #[inline]
    pub fn new(text: &[u8]) -> Self {
        let mut word = Self { bytes: [0; 24], len: 0 };
        if text.len() <= word.bytes.len() {
            word.bytes.iter_mut().zip(text).for_each(|(to, from)| *to = from.to_ascii_lowercase());
            word.len = text.len();
        }
        word
    }
}

impl Deref for Word {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// Reads `[KEYWORD [value ...]] ...`:
///
/// ```text
/// while let Some(option) = options.word() {
///     match &*option {
///         b"nx" => only_new = true,
///         b"count" => count = options.int()?,
///         _ => return Err(Error::SYNTAX),
///     }
/// }
/// ```
pub struct Options<'a> {
    args: Args<'a>,
    next: usize,
}

impl<'a> Options<'a> {
    /// The index of the next argument.
    pub fn position(&self) -> usize {
        self.next
    }

    pub fn remaining(&self) -> usize {
        self.args.len().saturating_sub(self.next)
    }

    /// The argument last read, as it was sent.
    pub fn last(&self) -> &'a [u8] {
        self.args.argv.get(self.next - 1)
    }

    /// Steps over the next argument and returns its index. Its absence is a syntax error.
    #[inline]
    pub fn index(&mut self) -> Result<usize> {
        if self.remaining() == 0 {
            return Err(Error::SYNTAX);
        }
        self.next += 1;
        Ok(self.next - 1)
    }

    #[inline]
    pub fn word(&mut self) -> Option<Word> {
        self.index().ok().map(|index| self.args.word(index))
    }

    pub fn value(&mut self) -> Result<&'a [u8]> {
        self.index().map(|index| self.args.argv.get(index))
    }

    pub fn int(&mut self) -> Result<i64> {
        self.index().and_then(|index| self.args.int(index))
    }
}
