//! Listpacks, in which Redis 7 and later store small collections.
//!
//! ```text
//! size: u32 │ count: u16, or its maximum if unknown │ element, then its size backwards ... │ 0xff
//! ```

use std::io;

use super::elements::{Elements, signed, take};
use super::error::{Result, ensure};
use super::output::Output;
use crate::text::parse_int;

const HEADER: usize = 6;
const END: u8 = 0xff;

// An element's first byte. Those below `STRING_6` are small integers.
const STRING_6: u8 = 0x80;
const INT_13: u8 = 0xc0;
const STRING_12: u8 = 0xe0;
const STRING_32: u8 = 0xf0;
const INT_16: u8 = 0xf1;
const INT_64: u8 = 0xf4;
/// The bytes that follow `INT_16` and each of the next three.
const INT_WIDTHS: [usize; 4] = [2, 3, 4, 8];

/// Only a stream, which has no other form, puts an element this long in a listpack.
pub const LONG_ELEMENT: usize = 8192;

/// Appends the elements of `listpack` to `elements`.
pub fn decode(listpack: &[u8], elements: &mut Elements) -> Result<()> {
    ensure(decode_all(listpack, elements).is_some(), "an invalid listpack")
}

fn decode_all(listpack: &[u8], elements: &mut Elements) -> Option<()> {
    let mut rest = listpack.strip_suffix(&[END])?;
    let size = u32::from_le_bytes(take(&mut rest)?) as usize;
    let count = u16::from_le_bytes(take(&mut rest)?);
    let before = elements.len();
    while !rest.is_empty() {
        let left = rest.len();
        decode_element(&mut rest, elements)?;
        let size = left - rest.len();
        skip_trailer(&mut rest, size)?;
    }
    let counted = count == u16::MAX || usize::from(count) == elements.len() - before;
    (counted && size == listpack.len()).then_some(())
}

#[inline]
fn decode_element(rest: &mut &[u8], elements: &mut Elements) -> Option<()> {
    let [first] = take(rest)?;
    let with_next = |rest: &mut &[u8]| take(rest).map(|[next]| u16::from_be_bytes([first, next]));
    match first {
        ..STRING_6 => elements.push_integer(first.into()),
        STRING_6..INT_13 => elements.push(rest.split_off(..usize::from(first - STRING_6))?),
        INT_13..STRING_12 => elements.push_integer(((with_next(rest)? << 3) as i16 >> 3).into()),
        STRING_12..STRING_32 => {
            let len = usize::from(with_next(rest)? & 0xfff);
            elements.push(rest.split_off(..len)?);
        }
        STRING_32 => {
            let len = u32::from_le_bytes(take(rest)?) as usize;
            elements.push(rest.split_off(..len)?);
        }
        INT_16..=INT_64 => {
            let width = INT_WIDTHS[usize::from(first - INT_16)];
            elements.push_integer(signed(rest.split_off(..width)?));
        }
        _ => return None,
    }
    Some(())
}

/// The trailer holds the element's size, seven bits a byte from the top, with the high bit set in
/// all but the first. Some servers start with a zero byte when the size is all ones.
#[inline]
fn skip_trailer(rest: &mut &[u8], size: usize) -> Option<()> {
    let [first] = take(rest).filter(|&[first]| first < 0x80)?;
    let mut stated = usize::from(first);
    while stated < size {
        let [next] = take(rest).filter(|&[next]| next >= 0x80)?;
        stated = stated << 7 | usize::from(next & 0x7f);
    }
    (stated == size).then_some(())
}

/// Builds one listpack after another in the same buffer.
#[derive(Default)]
pub struct Builder {
    bytes: Vec<u8>,
    count: usize,
}

impl Builder {
    /// The most that the listpack grows by, apart from the element itself, when a short one is added.
    pub const OVERHEAD: usize = 7;

    #[inline]
    pub fn start(&mut self) {
        self.bytes.clear();
        self.bytes.extend_from_slice(&[0; HEADER]);
        self.count = 0;
    }

    #[inline]
    pub fn push(&mut self, element: &[u8]) {
        if let Some(number) = parse_int(element) {
            return self.push_integer(number);
        }
        let (start, len) = (self.bytes.len(), element.len());
        match len {
            ..64 => self.bytes.push(STRING_6 | len as u8),
            64..4096 => self.bytes.extend_from_slice(&[STRING_12 | (len >> 8) as u8, len as u8]),
            _ => self.bytes.extend([STRING_32].into_iter().chain((len as u32).to_le_bytes())),
        }
        self.bytes.extend_from_slice(element);
        self.end_element(start);
    }

    pub fn push_integer(&mut self, number: i64) {
        let (start, bytes) = (self.bytes.len(), number.to_le_bytes());
        match number {
            0..128 => self.bytes.push(bytes[0]),
            -4096..4096 => self.bytes.extend_from_slice(&[INT_13 | bytes[1] & 0x1f, bytes[0]]),
            _ => {
                let class = INT_WIDTHS.partition_point(|&width| signed(&bytes[..width]) != number);
                self.bytes.push(INT_16 + class as u8);
                self.bytes.extend_from_slice(&bytes[..INT_WIDTHS[class]]);
            }
        }
        self.end_element(start);
    }

    #[inline]
    fn end_element(&mut self, start: usize) {
        match self.bytes.len() - start {
            size @ ..0x80 => self.bytes.push(size as u8),
            size => {
                let top = size.ilog2() / 7;
                self.bytes.push((size >> (7 * top)) as u8);
                self.bytes.extend((0..top).rev().map(|place| (size >> (7 * place)) as u8 | 0x80));
            }
        }
        self.count += 1;
    }

    /// Ends the listpack and writes it as a string.
    #[inline]
    pub fn finish(&mut self, out: &mut Output<'_>) -> io::Result<()> {
        self.bytes.push(END);
        let (size, count) = (self.bytes.len() as u32, self.count.min(u16::MAX.into()) as u16);
        self.bytes[..4].copy_from_slice(&size.to_le_bytes());
        self.bytes[4..HEADER].copy_from_slice(&count.to_le_bytes());
        out.string(&self.bytes)
    }
}
