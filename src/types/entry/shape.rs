//! The header of an entry, and where it puts the other parts.
//!
//! ```text
//! bits 0-23   access clock      bit 28      has a deadline    ┌────────┬──────────┬──────────┬─────┬─────────┐
//! bits 24-26  kind              bit 29      wide              │ header │ lengths  │ deadline │ key │ payload │
//! bit 27      boxed             bit 30      marked            │ 6      │ 8 if wide│ 8 if any │     │         │
//! bits 31-37  key length        bits 38-47  payload length    └────────┴──────────┴──────────┴─────┴─────────┘
//! ```
//!
//! An entry is wide when either length does not fit its bits; both then follow as `u32`.

use std::ptr::NonNull;

const HEADER: usize = 6;
const WIDE_LENGTHS: usize = 8;
pub const DEADLINE: usize = 8;

pub const ACCESS: u32 = (1 << 24) - 1;
pub const KIND_SHIFT: u32 = 24;
pub const KIND: u32 = 7 << KIND_SHIFT;
pub const BOXED: u32 = 1 << 27;
pub const HAS_DEADLINE: u32 = 1 << 28;
const WIDE: u32 = 1 << 29;
pub const MARKED: u32 = 1 << 30;
const FLAGS: u32 = (1 << 31) - 1;

const KEY_SHIFT: u32 = 31;
const MAX_NARROW_KEY: usize = 127;
const PAYLOAD_SHIFT: u32 = 38;
const MAX_NARROW_PAYLOAD: usize = 1023;

#[derive(Clone, Copy)]
pub struct Shape {
    pub flags: u32,
    pub key_len: usize,
    pub payload_len: usize,
}

impl Shape {
    #[inline]
    pub fn new(flags: u32, key_len: usize, payload_len: usize) -> Self {
        let wide = key_len > MAX_NARROW_KEY || payload_len > MAX_NARROW_PAYLOAD;
        assert!(!wide || u32::try_from(key_len | payload_len).is_ok());
        Self { flags: flags & !WIDE | if wide { WIDE } else { 0 }, key_len, payload_len }
    }

    /// # Safety
    /// A shape was written to `block`.
    #[inline]
    pub unsafe fn read(block: NonNull<u8>) -> Self {
        // SAFETY: the header is there, and so are the lengths if it says so.
        unsafe {
            let header = u64::from(block.cast::<u32>().read_unaligned())
                | u64::from(block.add(4).cast::<u16>().read_unaligned()) << 32;
            let flags = header as u32 & FLAGS;
            if flags & WIDE != 0 {
                let [key, payload] = block.add(HEADER).cast::<[u32; 2]>().read_unaligned();
                return Self { flags, key_len: key as usize, payload_len: payload as usize };
            }
            let key_len = (header >> KEY_SHIFT) as usize & MAX_NARROW_KEY;
            Self { flags, key_len, payload_len: (header >> PAYLOAD_SHIFT) as usize }
        }
    }

    /// # Safety
    /// `block` has room for an entry of this shape.
    #[inline]
    pub unsafe fn write(self, block: NonNull<u8>) {
        let mut header = u64::from(self.flags);
        // SAFETY: `size` counts the header, and the lengths of a wide entry.
        unsafe {
            if self.has(WIDE) {
                let lengths = [self.key_len as u32, self.payload_len as u32];
                block.add(HEADER).cast().write_unaligned(lengths);
            } else {
                header |= (self.key_len as u64) << KEY_SHIFT;
                header |= (self.payload_len as u64) << PAYLOAD_SHIFT;
            }
            block.cast().write_unaligned(header as u32);
            block.add(4).cast().write_unaligned((header >> 32) as u16);
        }
    }

    #[inline]
    pub fn has(self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    #[inline]
    pub fn deadline_offset(self) -> usize {
        HEADER + usize::from(self.has(WIDE)) * WIDE_LENGTHS
    }

    #[inline]
    pub fn key_offset(self) -> usize {
        self.deadline_offset() + usize::from(self.has(HAS_DEADLINE)) * DEADLINE
    }

    #[inline]
    pub fn payload_offset(self) -> usize {
        self.key_offset() + self.key_len
    }

    #[inline]
    pub fn size(self) -> usize {
        self.payload_offset() + self.payload_len
    }
}
