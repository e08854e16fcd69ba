//! The IDs of a stream's records.

use std::ops::Deref;

/// A time in milliseconds, and a number that tells the records of one millisecond apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
// The alignment of a `u128` would pad all that is stored beside one.
#[repr(C, packed(8))]
pub struct Id(u128);

impl Id {
    /// No record has this one.
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u128::MAX);

    #[inline]
    pub const fn new(millis: u64, sequence: u64) -> Self {
        Self((millis as u128) << 64 | sequence as u128)
    }

    #[inline]
    pub fn millis(self) -> u64 {
        (self.0 >> 64) as u64
    }

    #[inline]
    pub fn sequence(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub fn next(self) -> Option<Self> {
        self.0.checked_add(1).map(Self)
    }

    pub fn previous(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }

    pub fn from_be_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }

    pub fn to_be_bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    #[inline]
    pub fn text(self) -> IdText {
        let mut text = IdText(Default::default());
        let mut digits = itoa::Buffer::new();
        text.push(digits.format(self.millis()));
        text.0.push(b'-');
        text.push(digits.format(self.sequence()));
        text
    }
}

/// An ID as clients see it, such as `1700000000000-0`.
pub struct IdText(arrayvec::ArrayVec<u8, 41>);

impl IdText {
    #[inline]
    fn push(&mut self, digits: &str) {
        self.0.try_extend_from_slice(digits.as_bytes()).expect("two numbers and a dash fit");
    }
}

impl Deref for IdText {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for IdText {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}
