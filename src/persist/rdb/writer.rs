//! Writes a snapshot.
//!
//! This runs in a forked child, so it does not log, lock, allocate on the slab or change the data.

use std::io;

use arrayvec::ArrayVec;
use bytes::Bytes;

use super::format::{Version, opcode};
use super::output::Output;
use super::values::{Encoder, has_field_deadlines, layout_of, valkey_layout_of};
use crate::sys::clock::{UnixMillis, since_epoch};
use crate::types::table::Item;
use crate::types::{Dictionary, Entry};

/// Entries are loaded so many at a time, so that their cache misses overlap.
const GROUP: usize = 64;

/// Facts about a snapshot, by name.
pub type Aux = Vec<(&'static str, Vec<u8>)>;

#[derive(Default)]
pub struct Snapshot<'a> {
    pub databases: &'a [Dictionary],
    /// The sources of the libraries of functions.
    pub libraries: &'a [Bytes],
    /// Facts to record beside the versions and the time, which are always there.
    pub aux: &'a [(&'a str, Vec<u8>)],
    pub compress: bool,
    /// Write fields' deadlines, if there are any, as Valkey does rather than as Redis does.
    pub valkey: bool,
}

/// Writes every key and field, even those that are due, and flushes. `out` needs no buffer.
pub fn write(out: &mut impl io::Write, snapshot: &Snapshot<'_>) -> io::Result<()> {
    write_snapshot(Encoder::new(out, snapshot.compress), snapshot)
}

fn write_snapshot(mut encoder: Encoder<'_>, snapshot: &Snapshot<'_>) -> io::Result<()> {
    encoder.out.raw(version_for(snapshot).to_string().as_bytes());

    let now = since_epoch().as_secs().to_string();
    let standard = [
        ("redis-ver", crate::REDIS_VERSION),
        ("redis-bits", "64"),
        ("ctime", &now),
        ("ringkv-ver", env!("CARGO_PKG_VERSION")),
    ];
    let standard = standard.into_iter().map(|(name, value)| (name, value.as_bytes()));
    for (name, value) in standard.chain(snapshot.aux.iter().map(|(name, value)| (*name, &**value)))
    {
        encoder.out.byte(opcode::AUX);
        encoder.out.string(name.as_bytes())?;
        encoder.out.string(value)?;
    }

    write_libraries(&mut encoder.out, snapshot.libraries)?;
    for (number, keys) in snapshot.databases.iter().enumerate() {
        if !keys.is_empty() {
            write_database(&mut encoder, number, keys, snapshot.valkey)?;
        }
    }
    encoder.out.byte(opcode::END);
    encoder.out.finish()
}

pub(super) fn write_libraries(out: &mut Output<'_>, sources: &[Bytes]) -> io::Result<()> {
    sources.iter().try_for_each(|source| {
        out.byte(opcode::FUNCTIONS);
        out.string(source)
    })
}

fn version_for(snapshot: &Snapshot<'_>) -> Version {
    // A database's bound covers the deadlines of fields too, so most need no search.
    let timed =
        snapshot.databases.iter().filter(|keys| keys.earliest_deadline() != UnixMillis::NEVER);
    match timed.flat_map(|keys| keys.iter()).any(has_field_deadlines) {
        false => Version::SHARED,
        true if snapshot.valkey => Version::VALKEY_FIELD_DEADLINES,
        true => Version::FIELD_DEADLINES,
    }
}

fn write_database(
    encoder: &mut Encoder<'_>,
    number: usize,
    keys: &Dictionary,
    valkey: bool,
) -> io::Result<()> {
    encoder.out.byte(opcode::SELECT);
    encoder.out.length(number);
    encoder.out.byte(opcode::DATABASE_SIZES);
    encoder.out.length(keys.len());
    encoder.out.length(keys.volatile());
    let mut entries = keys.iter();
    loop {
        // The table does not prefetch what has overflowed from a bucket.
        let group: ArrayVec<_, GROUP> = entries.by_ref().take(GROUP).collect();
        if group.is_empty() {
            return Ok(());
        }
        group.iter().for_each(|entry| entry.prefetch());
        group.iter().try_for_each(|entry| write_entry(encoder, entry, valkey))?;
    }
}

#[inline]
fn write_entry(encoder: &mut Encoder<'_>, entry: &Entry, valkey: bool) -> io::Result<()> {
    if let Some(deadline) = entry.deadline() {
        encoder.out.byte(opcode::DEADLINE_MILLIS);
        encoder.out.millis(deadline);
    }
    let layout = if valkey { valkey_layout_of(entry) } else { layout_of(entry) };
    encoder.out.byte(layout as u8);
    encoder.out.string(entry.key())?;
    encoder.value(entry, layout)
}
