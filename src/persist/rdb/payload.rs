//! One value on its own, as DUMP gives it and RESTORE takes it. FUNCTION DUMP puts its records
//! before the same footer.
//!
//! ```text
//! layout: u8 │ value │ version: u16 │ checksum of all that: u64
//! ```

use bytes::Bytes;

use super::error::{Cause, Result, ensure};
use super::format::{CHECKSUM, Layout, Version, opcode};
use super::input::Input;
use super::output::Output;
use super::values::{Decoded, Decoder, Encoder, layout_of};
use super::writer::write_libraries;
use crate::config::Config;
use crate::types::Entry;

/// A payload is one argument, but compression lets it hold strings that are far longer. They may
/// be as long as an argument can be by default, or by the setting if that is more.
const LONGEST_STRING: usize = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("the payload's version or checksum is wrong")]
    Footer,
    #[error(transparent)]
    Value(#[from] Cause),
}

/// The entry's value, without its key or its deadline.
pub fn dump(entry: &Entry, compress: bool) -> Vec<u8> {
    let layout = layout_of(entry);
    let version = match layout {
        Layout::TimedHash | Layout::TimedHashListpack => Version::FIELD_DEADLINES,
        _ => Version::SHARED,
    };
    let mut payload = Vec::new();
    let mut encoder = Encoder::new(&mut payload, compress);
    encoder.out.byte(layout as u8);
    let written = encoder.value(entry, layout).and_then(|()| {
        encoder.out.raw(&version.number().to_le_bytes());
        encoder.out.finish()
    });
    written.expect("a vector takes every write");
    payload
}

/// An entry with no deadline. Its fields keep theirs, even those that have passed.
pub fn restore(
    key: &[u8],
    payload: &[u8],
    config: &Config,
) -> std::result::Result<Entry, RestoreError> {
    let (body, version) = verified(payload).ok_or(RestoreError::Footer)?;
    Ok(decode(key, body, version, config)?)
}

/// The sources of libraries of functions, as FUNCTION DUMP gives them.
pub fn dump_libraries(sources: &[Bytes], compress: bool) -> Vec<u8> {
    let mut payload = Vec::new();
    let mut out = Output::new(&mut payload, compress);
    let written = write_libraries(&mut out, sources).and_then(|()| {
        out.raw(&Version::SHARED.number().to_le_bytes());
        out.finish()
    });
    written.expect("a vector takes every write");
    payload
}

pub fn restore_libraries(payload: &[u8]) -> std::result::Result<Vec<Bytes>, RestoreError> {
    let (mut body, _) = verified(payload).ok_or(RestoreError::Footer)?;
    let (len, mut sources) = (body.len() as u64, Vec::new());
    let mut input = Input::new(&mut body, LONGEST_STRING as u64);
    while input.offset() < len {
        ensure(input.byte()? == opcode::FUNCTIONS, "not a library of functions")?;
        let mut source = Vec::new();
        input.string(&mut source)?;
        sources.push(source.into());
    }
    Ok(sources)
}

fn verified(payload: &[u8]) -> Option<(&[u8], Version)> {
    let (summed, &checksum) = payload.split_last_chunk()?;
    let (body, &version) = summed.split_last_chunk()?;
    let version = Version::from_number(u16::from_le_bytes(version)).ok()?;
    // A server with checksums turned off writes zero.
    let checksum = u64::from_le_bytes(checksum);
    (checksum == 0 || checksum == crc_fast::checksum(CHECKSUM, summed)).then_some((body, version))
}

fn decode(key: &[u8], mut body: &[u8], version: Version, config: &Config) -> Result<Entry> {
    let (len, longest) = (body.len() as u64, config.proto_max_bulk_len.max(LONGEST_STRING));
    let mut decoder = Decoder::new(Input::new(&mut body, longest as u64), config, None);
    decoder.version = version;
    let layout = Layout::from_byte(decoder.input.byte()?, version)?;
    let Decoded::Value(entry) = decoder.value(layout, key, None)? else {
        return Err(Cause::Damaged("an empty collection"));
    };
    ensure(decoder.input.offset() == len, "bytes follow the value")?;
    Ok(entry)
}
