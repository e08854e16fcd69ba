//! Reads a snapshot into new databases.

use std::io::BufRead;

use bytes::Bytes;

use super::error::{Cause, ReadError, Result};
use super::format::{Layout, Version, opcode};
use super::input::Input;
use super::values::{Decoded, Decoder, kind_of};
use crate::config::Config;
use crate::keyspace::{Libraries, Usage};
use crate::sys::clock::UnixMillis;
use crate::types::table::{Item, Prefetch};
use crate::types::{Dictionary, Entry, Key, Kind};

/// Keys are inserted so many at a time, so that their cache misses overlap.
const GROUP: usize = 32;
/// A type, a length, a key and a length take at least this, for all but one key.
const SMALLEST_RECORD: u64 = 4;
/// The most that an entry can hold as its key.
const LONGEST_KEY: u64 = u32::MAX as u64;

pub struct ReadOptions<'a> {
    pub config: &'a Config,
    /// Keys and fields that are due at this time are dropped.
    pub expired_before: Option<UnixMillis>,
    /// The input's length, if known. Tables are sized ahead only for as many keys as it can hold.
    pub size: Option<u64>,
}

pub struct Loaded {
    /// As many as the `databases` setting says.
    pub databases: Vec<Dictionary>,
    pub libraries: Libraries,
    pub aux: Vec<(Vec<u8>, Vec<u8>)>,
    pub version: Version,
    /// The number of keys in `databases`.
    pub keys: u64,
    /// Keys dropped because they, or all their fields, were due.
    pub expired_keys: u64,
}

/// Consumes exactly one snapshot from `input`, and verifies its checksum unless that is zero.
pub fn read(
    input: &mut impl BufRead,
    options: &ReadOptions<'_>,
) -> std::result::Result<Loaded, ReadError> {
    let longest_string = LONGEST_KEY.max(options.config.proto_max_bulk_len as u64);
    Reader::new(Input::new(input, longest_string), options).run()
}

/// What opcodes have said about the next key.
#[derive(Default)]
struct Preamble {
    deadline: Option<UnixMillis>,
    idle_seconds: Option<u64>,
    frequency: Option<u8>,
}

struct Pending {
    hash: u64,
    entry: Entry,
    offset: u64,
}

struct Reader<'a> {
    decoder: Decoder<'a>,
    databases: Vec<Dictionary>,
    libraries: Vec<Bytes>,
    selected: usize,
    aux: Vec<(Vec<u8>, Vec<u8>)>,
    expired_keys: u64,
    /// Entries of the selected database that are not in it yet.
    pending: Vec<Pending>,
    /// For how many more keys room may be made ahead.
    reservable: u64,
    usage: Usage,
    /// The latest key. An error is about it if `in_value` is set.
    key: Vec<u8>,
    in_value: bool,
    kind: Option<Kind>,
    /// Where a fault that was found late lies.
    fault_offset: Option<u64>,
}

impl<'a> Reader<'a> {
    fn new(input: Input<'a>, options: &ReadOptions<'a>) -> Self {
        let databases = std::iter::repeat_with(Dictionary::default).take(options.config.databases);
        Self {
            decoder: Decoder::new(input, options.config, options.expired_before),
            databases: databases.collect(),
            libraries: Vec::new(),
            selected: 0,
            aux: Vec::new(),
            expired_keys: 0,
            pending: Vec::with_capacity(GROUP),
            reservable: options.size.unwrap_or(0) / SMALLEST_RECORD,
            usage: Usage::new(options.config, UnixMillis::now()),
            key: Vec::new(),
            in_value: false,
            kind: None,
            fault_offset: None,
        }
    }

    fn run(mut self) -> std::result::Result<Loaded, ReadError> {
        if let Err(cause) = self.read_file() {
            let offset = self.fault_offset.unwrap_or(self.decoder.input.offset());
            let (key, kind) = self.in_value.then_some((self.key, self.kind)).unzip();
            return Err(ReadError { offset, cause, key, kind: kind.flatten() });
        }
        self.databases.iter_mut().for_each(Dictionary::shrink_to_fit);
        Ok(Loaded {
            keys: self.databases.iter().map(|keys| keys.len() as u64).sum(),
            databases: self.databases,
            libraries: Libraries::new(self.libraries),
            aux: self.aux,
            version: self.decoder.version,
            expired_keys: self.expired_keys,
        })
    }

    fn read_file(&mut self) -> Result<()> {
        self.decoder.version = Version::from_header(&self.decoder.input.array()?)?;
        self.read_records()?;
        self.insert_pending()?;

        let input = &mut self.decoder.input;
        let computed = input.settle();
        if self.decoder.version.has_checksum() {
            let stored = u64::from_le_bytes(input.array()?);
            input.settle();
            if stored != 0 && stored != computed {
                return Err(Cause::Checksum);
            }
        }
        Ok(())
    }

    fn read_records(&mut self) -> Result<()> {
        let mut preamble = Preamble::default();
        loop {
            let input = &mut self.decoder.input;
            match input.byte()? {
                byte @ ..opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                    self.read_key(byte, std::mem::take(&mut preamble))?;
                }
                opcode::DEADLINE_MILLIS => preamble.deadline = Some(input.millis()?),
                opcode::DEADLINE_SECONDS => {
                    let seconds = i32::from_le_bytes(input.array()?);
                    preamble.deadline = Some(UnixMillis(i64::from(seconds) * 1000));
                }
                opcode::IDLE_SECONDS => preamble.idle_seconds = Some(input.length()?),
                opcode::FREQUENCY => preamble.frequency = Some(input.byte()?),
                opcode::SELECT => self.select()?,
                opcode::DATABASE_SIZES => {
                    let (keys, _with_deadline) = (input.length()?, input.length()?);
                    let keys = keys.min(self.reservable);
                    self.reservable -= keys;
                    self.databases[self.selected].reserve(keys as usize);
                }
                opcode::SLOT_SIZES => _ = (input.length()?, input.length()?, input.length()?),
                opcode::AUX => {
                    let (mut name, mut value) = (Vec::new(), Vec::new());
                    input.string(&mut name)?;
                    input.string(&mut value)?;
                    // Within a stream a key goes only by a deletion that all replicas see.
                    if name == super::STREAM_ID.as_bytes() {
                        self.decoder.expired_before = None;
                    }
                    self.aux.push((name, value));
                }
                opcode::FUNCTIONS => {
                    let mut source = Vec::new();
                    input.string(&mut source)?;
                    self.libraries.push(source.into());
                }
                opcode::FUNCTIONS_DRAFT => {
                    return Err(Cause::Unsupported("functions from a prerelease of Redis 7"));
                }
                opcode::MODULE_DATA => return Err(Cause::Unsupported("a module's data")),
                opcode::KEY_METADATA_OR_SLOT_IMPORT => {
                    return Err(Cause::Unsupported(match self.decoder.version {
                        Version::Redis(_) => "a module's data about a key",
                        Version::Valkey(_) => "an unfinished migration of cluster slots",
                    }));
                }
                opcode::END => return Ok(()),
            }
        }
    }

    fn select(&mut self) -> Result<()> {
        self.insert_pending()?;
        let (number, limit) = (self.decoder.input.length()?, self.databases.len());
        if number >= limit as u64 {
            return Err(Cause::NoSuchDatabase { number, limit });
        }
        self.selected = number as usize;
        Ok(())
    }

    #[inline]
    fn read_key(&mut self, type_byte: u8, preamble: Preamble) -> Result<()> {
        self.decoder.input.string(&mut self.key)?;
        (self.in_value, self.kind) = (true, None);
        let layout = Layout::from_byte(type_byte, self.decoder.version)?;
        self.kind = Some(kind_of(layout));
        let decoded = self.decoder.value(layout, &self.key, preamble.deadline)?;
        self.in_value = false;

        match decoded {
            Decoded::Value(mut entry) if !self.decoder.is_due(preamble.deadline) => {
                entry.set_access(self.usage.restored(preamble.idle_seconds, preamble.frequency));
                let (hash, keys) = (Key::new(&self.key).hash, &self.databases[self.selected]);
                keys.prefetch(hash, Prefetch::Bucket);
                if preamble.deadline.is_some() {
                    keys.prefetch_deadline(hash);
                }
                self.pending.push(Pending { hash, entry, offset: self.decoder.input.offset() });
                if self.pending.len() == GROUP {
                    self.insert_pending()?;
                }
            }
            Decoded::Value(_) | Decoded::Expired => self.expired_keys += 1,
            // Some versions of Redis left empty collections in their files.
            Decoded::Empty => {}
        }
        Ok(())
    }

    fn insert_pending(&mut self) -> Result<()> {
        let keys = &mut self.databases[self.selected];
        self.pending.iter().for_each(|pending| keys.prefetch(pending.hash, Prefetch::Item));
        for Pending { hash, entry, offset } in self.pending.drain(..) {
            if keys.find(Key { bytes: entry.key(), hash }).is_some() {
                (self.key, self.kind) = (entry.key().to_vec(), Some(entry.kind()));
                (self.in_value, self.fault_offset) = (true, Some(offset));
                return Err(Cause::Damaged("a key appears twice"));
            }
            keys.insert_new(hash, entry);
        }
        Ok(())
    }
}
