//! Integers of 1 to 64 bits at any offset in a string, highest bit first.

use std::ops::Range;

/// What to do with a value that its field cannot hold.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

/// An integer type whose every value fits an `i64`.
#[derive(Clone, Copy, Debug)]
pub struct Width {
    bits: u32,
    signed: bool,
}

impl Width {
    pub fn new(bits: i64, signed: bool) -> Option<Self> {
        (1..=63 + i64::from(signed)).contains(&bits).then_some(Self { bits: bits as u32, signed })
    }

    pub fn bits(self) -> usize {
        self.bits as usize
    }

    /// The number that 64 bits stand for. To an unsigned type, a negative one is a very big one.
    pub fn widen(self, value: i64) -> i128 {
        if self.signed { value.into() } else { value.cast_unsigned().into() }
    }

    /// The value that the lowest bits of `raw` stand for.
    fn truncate(self, raw: u64) -> i64 {
        let unused = u64::BITS - self.bits;
        let top = raw << unused;
        if self.signed { top.cast_signed() >> unused } else { (top >> unused).cast_signed() }
    }

    /// Brings `value` into the type's range, or fails to.
    pub fn fit(self, value: i128, overflow: Overflow) -> Option<i64> {
        let max = (1_i128 << (self.bits - u32::from(self.signed))) - 1;
        let min = if self.signed { -max - 1 } else { 0 };
        match overflow {
            Overflow::Wrap => Some(self.truncate(value as u64)),
            Overflow::Saturate => Some(value.clamp(min, max) as i64),
            Overflow::Fail => (min..=max).contains(&value).then_some(value as i64),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub width: Width,
    pub offset: usize,
}

impl Field {
    /// The bytes that it touches: nine at most.
    pub fn bytes(self) -> Range<usize> {
        self.offset / 8..(self.offset + self.width.bits()).div_ceil(8)
    }

    /// Those bytes as one number, and how many of its lowest bits come after the field.
    fn window(self, bytes: &[u8]) -> (u128, usize) {
        let touched = self.bytes().map(|index| bytes.get(index).copied().unwrap_or(0));
        let window = touched.fold(0, |window, byte| window << 8 | u128::from(byte));
        (window, self.bytes().end * 8 - self.offset - self.width.bits())
    }

    /// Bits past the end are clear.
    pub fn get(self, bytes: &[u8]) -> i64 {
        let (window, after) = self.window(bytes);
        self.width.truncate((window >> after) as u64)
    }

    pub fn set(self, bytes: &mut [u8], value: i64) {
        let (window, after) = self.window(bytes);
        let mask = ((1 << self.width.bits) - 1) << after;
        let window = (window & !mask | (value as u128) << after & mask).to_be_bytes();
        bytes[self.bytes()].copy_from_slice(&window[window.len() - self.bytes().len()..]);
    }
}
