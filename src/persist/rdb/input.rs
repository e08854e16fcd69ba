//! Reads the format's lengths and strings, and keeps the checksum of all that was read.
//!
//! It works on a copy of the source's buffer, and consumes from the source only what it has used,
//! so whatever follows the data stays there. It asks for more only when it needs another byte.

use std::io::{BufRead, ErrorKind};

use crc_fast::Digest;

use super::error::{Cause, Result, ensure};
use super::format::{CHECKSUM, prefix};
use super::lzf;
use crate::sys::clock::UnixMillis;

/// Small enough to stay in the CPU's cache between being copied, parsed and summed.
const WINDOW: usize = 64 * 1024;

pub struct Input<'a> {
    source: &'a mut dyn BufRead,
    window: Vec<u8>,
    /// How much of the window has been read.
    used: usize,
    /// The number and the checksum of the bytes before the window.
    passed: u64,
    digest: Digest,
    compressed: Vec<u8>,
    longest_string: u64,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a mut dyn BufRead, longest_string: u64) -> Self {
        let (window, compressed, digest) = (Vec::new(), Vec::new(), Digest::new(CHECKSUM));
        Self { source, window, used: 0, passed: 0, digest, compressed, longest_string }
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.passed + self.used as u64
    }

    /// Consumes what has been read from the source, and returns the checksum so far.
    pub fn settle(&mut self) -> u64 {
        self.digest.update(&self.window[..self.used]);
        self.source.consume(self.used);
        self.passed += std::mem::take(&mut self.used) as u64;
        self.window.clear();
        self.digest.finalize()
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        self.settle();
        while self.window.is_empty() {
            match self.source.fill_buf() {
                Ok([]) => return Err(Cause::Truncated),
                Ok(bytes) => self.window.extend_from_slice(&bytes[..bytes.len().min(WINDOW)]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        if self.used >= self.window.len() {
            self.refill()?;
        }
        self.used += 1;
        Ok(self.window[self.used - 1])
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        if let Some(&bytes) = self.window[self.used..].first_chunk() {
            self.used += N;
            return Ok(bytes);
        }
        let mut bytes = [0; N];
        for byte in &mut bytes {
            *byte = self.byte()?;
        }
        Ok(bytes)
    }

    #[inline]
    pub fn millis(&mut self) -> Result<UnixMillis> {
        Ok(UnixMillis(i64::from_le_bytes(self.array()?)))
    }

    /// Appends the next `len` bytes to `out`, which grows only as they arrive.
    #[inline]
    pub fn bytes(&mut self, mut len: usize, out: &mut Vec<u8>) -> Result<()> {
        loop {
            let ready = &self.window[self.used..];
            let part = &ready[..len.min(ready.len())];
            out.extend_from_slice(part);
            self.used += part.len();
            len -= part.len();
            if len == 0 {
                return Ok(());
            }
            self.refill()?;
        }
    }

    #[inline]
    pub fn length(&mut self) -> Result<u64> {
        let first = self.byte()?;
        self.length_from(first)
    }

    #[inline(always)]
    fn length_from(&mut self, first: u8) -> Result<u64> {
        Ok(match first {
            ..prefix::LENGTH_14 => first.into(),
            prefix::LENGTH_14..prefix::LENGTH_32 => {
                u16::from_be_bytes([first - prefix::LENGTH_14, self.byte()?]).into()
            }
            prefix::LENGTH_32 => u32::from_be_bytes(self.array()?).into(),
            prefix::LENGTH_64 => u64::from_be_bytes(self.array()?),
            _ => return Err(Cause::Damaged("an invalid length")),
        })
    }

    #[inline(always)]
    fn string_length_from(&mut self, first: u8) -> Result<usize> {
        let len = self.length_from(first)?;
        ensure(len <= self.longest_string, "a string is too long")?;
        Ok(len as usize)
    }

    fn string_length(&mut self) -> Result<usize> {
        let first = self.byte()?;
        self.string_length_from(first)
    }

    /// Replaces the contents of `out` by the next string.
    #[inline]
    pub fn string(&mut self, out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        self.append_string(out)
    }

    #[inline]
    pub fn append_string(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let number: i32 = match self.byte()? {
            prefix::INT_8 => i8::from_le_bytes(self.array()?).into(),
            prefix::INT_16 => i16::from_le_bytes(self.array()?).into(),
            prefix::INT_32 => i32::from_le_bytes(self.array()?),
            prefix::COMPRESSED => return self.append_compressed(out),
            first => {
                let len = self.string_length_from(first)?;
                return self.bytes(len, out);
            }
        };
        out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        Ok(())
    }

    fn append_compressed(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let (stored_len, len) = (self.string_length()?, self.string_length()?);
        let mut compressed = std::mem::take(&mut self.compressed);
        compressed.clear();
        self.bytes(stored_len, &mut compressed)?;
        let sound = lzf::decompress(&compressed, len, out).is_some();
        self.compressed = compressed;
        ensure(sound, "an invalid compressed string")
    }
}
