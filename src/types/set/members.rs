//! A set's members as bytes, whichever form holds them.

use std::ops::{Deref, Range};

use super::integers::Integers;
use super::strings::Strings;

/// The length of `i64::MIN`.
const MAX_DIGITS: usize = 20;

/// One member. It derefs to its bytes, which for a packed integer exist only here.
#[derive(Clone, Copy)]
pub enum SetMember<'a> {
    Stored(&'a [u8]),
    Printed { digits: [u8; MAX_DIGITS], len: u8 },
}

impl From<i64> for SetMember<'_> {
    #[inline]
    fn from(number: i64) -> Self {
        let (mut buffer, mut digits) = (itoa::Buffer::new(), [0; MAX_DIGITS]);
        let text = buffer.format(number).as_bytes();
        digits[..text.len()].copy_from_slice(text);
        Self::Printed { digits, len: text.len() as u8 }
    }
}

impl Deref for SetMember<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Stored(bytes) => bytes,
            Self::Printed { digits, len } => &digits[..usize::from(*len)],
        }
    }
}

pub enum Members<'a, Big> {
    Integers(Integers<'a>, Range<usize>),
    Strings(Strings<'a>),
    Big(Big),
}

impl<'a, Big: Iterator<Item = &'a [u8]>> Iterator for Members<'a, Big> {
    type Item = SetMember<'a>;

    #[inline]
    fn next(&mut self) -> Option<SetMember<'a>> {
        match self {
            Self::Big(members) => members.next().map(SetMember::Stored),
            _ => self.nth(0),
        }
    }

    /// The packed forms skip without reading what they pass, which makes a random pick cheap.
    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<SetMember<'a>> {
        match self {
            Self::Integers(all, indexes) => indexes.nth(skipped).map(|index| all.get(index).into()),
            Self::Strings(members) => members.nth(skipped).map(SetMember::Stored),
            Self::Big(members) => members.nth(skipped).map(SetMember::Stored),
        }
    }
}
