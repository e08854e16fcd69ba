//! The format's constants: versions, opcodes, and the bytes that say how a value is stored.
//!
//! A file is a header, records, [`opcode::END`] and a checksum. A record starts with an opcode, or
//! with a [`Layout`] that is followed by a key and its value.

use std::fmt;

use crc_fast::CrcAlgorithm;

use super::error::{Cause, Result};

pub const CHECKSUM: CrcAlgorithm = CrcAlgorithm::Crc64Redis;
pub const HEADER_LEN: usize = 9;

/// Redis and Valkey share the versions up to 11, and number the later ones each in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Redis(u16),
    Valkey(u16),
}

impl Version {
    /// The newest that both load.
    pub(super) const SHARED: Self = Self::Redis(11);
    pub(super) const FIELD_DEADLINES: Self = Self::Redis(12);
    pub(super) const VALKEY_FIELD_DEADLINES: Self = Self::Valkey(80);

    pub(super) fn from_header(header: &[u8; HEADER_LEN]) -> Result<Self> {
        let number = |magic: &[u8]| {
            let digits = header.strip_prefix(magic)?;
            digits.iter().try_fold(0, |number, digit| {
                digit.is_ascii_digit().then(|| number * 10 + u16::from(digit - b'0'))
            })
        };
        let version = number(b"REDIS").map(Self::Redis).or(number(b"VALKEY").map(Self::Valkey));
        version.ok_or(Cause::NotRdb)?.checked()
    }

    /// A DUMP payload has the number alone.
    pub(super) fn from_number(number: u16) -> Result<Self> {
        Self::Redis(number).checked().or(Self::Valkey(number).checked())
    }

    fn checked(self) -> Result<Self> {
        match self {
            Self::Redis(1..=14) | Self::Valkey(80) => Ok(self),
            _ => Err(Cause::UnknownVersion(self)),
        }
    }

    pub fn number(self) -> u16 {
        let (Self::Redis(number) | Self::Valkey(number)) = self;
        number
    }

    pub(super) fn has_checksum(self) -> bool {
        self.number() >= 5
    }
}

/// As in a file's header.
impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Redis(number) => write!(out, "REDIS{number:04}"),
            Self::Valkey(number) => write!(out, "VALKEY{number:03}"),
        }
    }
}

pub mod opcode {
    /// In Redis, a module's data about the next key. In Valkey, a slot migration under way.
    pub const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
    pub const SLOT_SIZES: u8 = 244;
    pub const FUNCTIONS: u8 = 245;
    pub const FUNCTIONS_DRAFT: u8 = 246;
    pub const MODULE_DATA: u8 = 247;
    pub const IDLE_SECONDS: u8 = 248;
    pub const FREQUENCY: u8 = 249;
    pub const AUX: u8 = 250;
    pub const DATABASE_SIZES: u8 = 251;
    pub const DEADLINE_MILLIS: u8 = 252;
    pub const DEADLINE_SECONDS: u8 = 253;
    pub const SELECT: u8 = 254;
    pub const END: u8 = 255;
}

/// The first byte of a length, or of a string that is not just a length and so many bytes.
pub mod prefix {
    /// Below this, the byte is the length. From it on, its low six bits and the next byte are.
    pub const LENGTH_14: u8 = 0x40;
    pub const LENGTH_32: u8 = 0x80;
    pub const LENGTH_64: u8 = 0x81;
    pub const INT_8: u8 = 0xc0;
    pub const INT_16: u8 = 0xc1;
    pub const INT_32: u8 = 0xc2;
    pub const COMPRESSED: u8 = 0xc3;
}

/// A type of value, in one of its encodings. The drafts are those of Redis 7.4's release candidates.
/// Each layout of a stream has all that those with lower numbers have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, strum::FromRepr)]
#[repr(u8)]
pub enum Layout {
    String = 0,
    List = 1,
    Set = 2,
    SortedSetText = 3,
    Hash = 4,
    SortedSet = 5,
    HashZipmap = 9,
    ListZiplist = 10,
    SetIntegers = 11,
    SortedSetZiplist = 12,
    HashZiplist = 13,
    ListOfZiplists = 14,
    StreamOriginal = 15,
    HashListpack = 16,
    SortedSetListpack = 17,
    ListOfListpacks = 18,
    StreamWithCounters = 19,
    SetListpack = 20,
    Stream = 21,
    /// Under a Valkey header, this number is Valkey's own form of a hash with deadlines.
    TimedHashDraftOrValkey = 22,
    TimedHashListpackDraft = 23,
    TimedHash = 24,
    TimedHashListpack = 25,
    StreamWithProducers = 26,
    StreamWithReleases = 27,
}

impl Layout {
    /// Valkey shares the numbers up to 21 with Redis, and has this one more.
    const LAST_OF_VALKEY: u8 = 22;

    #[inline]
    pub fn from_byte(byte: u8, version: Version) -> Result<Self> {
        let unsupported = match (byte, version) {
            (_, Version::Valkey(_)) if byte > Self::LAST_OF_VALKEY => None,
            (6 | 7, _) => Some("a module's type"),
            (28, _) => Some("an array"),
            _ => return Self::from_repr(byte).ok_or(Cause::UnknownType(byte)),
        };
        Err(unsupported.map_or(Cause::UnknownType(byte), Cause::Unsupported))
    }
}
