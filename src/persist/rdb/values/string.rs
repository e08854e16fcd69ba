//! Strings, which are stored as the format's own strings.

use bytes::Bytes;

use super::Decoder;
use crate::persist::rdb::error::Result;
use crate::sys::clock::UnixMillis;
use crate::text::Blob;
use crate::types::{Entry, Str, Value};

/// From this length on, a value takes the buffer that it was read into instead of a copy.
const HUGE: usize = 1 << 20;

#[inline]
pub fn read(decoder: &mut Decoder<'_>, key: &[u8], deadline: Option<UnixMillis>) -> Result<Entry> {
    decoder.input.string(&mut decoder.bytes)?;
    if decoder.bytes.len() < HUGE {
        return Ok(Str::new(key, Blob::Borrowed(&decoder.bytes), deadline).into_entry());
    }
    let value = Bytes::from(std::mem::take(&mut decoder.bytes).into_boxed_slice());
    Ok(Str::new(key, Blob::Shared(&value), deadline).into_entry())
}
