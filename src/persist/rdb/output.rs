//! Writes the format's lengths and strings through a buffer, and keeps the checksum.

use std::io::{self, Write};

use crc_fast::Digest;

use super::format::{CHECKSUM, prefix};
use super::lzf::Compressor;
use crate::sys::clock::UnixMillis;
use crate::sys::cpus;
use crate::text::parse_int;

/// Small enough to stay in the CPU's cache between being filled, summed and written.
const BUFFER: usize = 128 * 1024;
/// The bytes that are written between two offers of the CPU to the worker.
const STINT: usize = 4096;

pub struct Output<'a> {
    sink: &'a mut dyn Write,
    buffer: Vec<u8>,
    /// The length of the buffer at which the present stint ends.
    stint_end: usize,
    /// Of all that has left the buffer.
    digest: Digest,
    compressor: Option<Compressor>,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Write, compress: bool) -> Self {
        let compressor = compress.then(Compressor::default);
        let (buffer, digest) = (Vec::with_capacity(1024), Digest::new(CHECKSUM));
        Self { sink, buffer, stint_end: STINT, digest, compressor }
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.buffer.push(byte);
    }

    /// For a few bytes only: only a string or [`Output::make_room`] empties the buffer.
    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline]
    pub fn millis(&mut self, time: UnixMillis) {
        self.raw(&time.0.to_le_bytes());
    }

    #[inline]
    pub fn length(&mut self, length: usize) {
        if length < prefix::LENGTH_14.into() {
            self.byte(length as u8);
        } else if length < 1 << 14 {
            self.raw(&[prefix::LENGTH_14 | (length >> 8) as u8, length as u8]);
        } else if let Ok(length) = u32::try_from(length) {
            self.byte(prefix::LENGTH_32);
            self.raw(&length.to_be_bytes());
        } else {
            self.byte(prefix::LENGTH_64);
            self.raw(&(length as u64).to_be_bytes());
        }
    }

    #[inline]
    pub fn make_room(&mut self) -> io::Result<()> {
        if self.buffer.len() >= self.stint_end { self.end_stint() } else { Ok(()) }
    }

    fn end_stint(&mut self) -> io::Result<()> {
        cpus::give_way();
        self.stint_end = self.buffer.len() + STINT;
        if self.buffer.len() >= BUFFER { self.drain() } else { Ok(()) }
    }

    /// Writes a string in its shortest form.
    #[inline]
    pub fn string(&mut self, string: &[u8]) -> io::Result<()> {
        self.make_room()?;
        if let Some(number) = parse_int(string).and_then(|number| number.try_into().ok()) {
            self.integer(number);
            return Ok(());
        }
        if self.compressor.as_mut().is_some_and(|compressor| compressor.compress(string)) {
            return self.compressed(string.len());
        }
        self.counted(string)
    }

    fn integer(&mut self, number: i32) {
        let bytes = number.to_le_bytes();
        match (i8::try_from(number), i16::try_from(number)) {
            (Ok(_), _) => self.raw(&[prefix::INT_8, bytes[0]]),
            (_, Ok(_)) => self.raw(&[prefix::INT_16, bytes[0], bytes[1]]),
            _ => self.raw(&[prefix::INT_32, bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    #[inline]
    fn counted(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length(bytes.len());
        self.body(bytes)
    }

    /// Writes what the compressor has just made of a string of `len` bytes.
    fn compressed(&mut self, len: usize) -> io::Result<()> {
        let compressor = self.compressor.take().expect("it has just been used");
        self.byte(prefix::COMPRESSED);
        self.length(compressor.output().len());
        self.length(len);
        let written = self.body(compressor.output());
        self.compressor = Some(compressor);
        written
    }

    #[inline]
    fn body(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() < BUFFER {
            self.raw(bytes);
            return Ok(());
        }
        self.drain()?;
        bytes.chunks(BUFFER).try_for_each(|chunk| {
            cpus::give_way();
            self.digest.update(chunk);
            self.sink.write_all(chunk)
        })
    }

    fn drain(&mut self) -> io::Result<()> {
        self.digest.update(&self.buffer);
        self.sink.write_all(&self.buffer)?;
        self.buffer.clear();
        self.stint_end = STINT;
        Ok(())
    }

    /// Appends the checksum and flushes.
    pub fn finish(mut self) -> io::Result<()> {
        self.digest.update(&self.buffer);
        self.raw(&self.digest.finalize().to_le_bytes());
        self.sink.write_all(&self.buffer)?;
        self.sink.flush()
    }
}
