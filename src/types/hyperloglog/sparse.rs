//! The sparse form: runs of registers with the same value. Each field holds one less than it means.
//!
//! | Bits                | Run                                |
//! |---------------------|------------------------------------|
//! | `00llllll`          | up to 64 zeros                     |
//! | `01llllll llllllll` | up to 16,384 zeros                 |
//! | `1vvvvvll`          | up to 4 of a value from 1 to 32    |

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Invalid, Observation, REGISTERS};

pub const MAX_VALUE: u8 = 32;
const MAX_VALUE_RUN: usize = 4;
const MAX_SHORT_ZEROS: usize = 64;
const LONG_ZEROS: u8 = 0x40;
const VALUES: u8 = 0x80;

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub value: u8,
    pub len: usize,
}

#[inline(always)]
fn starts_long_run(byte: u8) -> bool {
    byte & (VALUES | LONG_ZEROS) == LONG_ZEROS
}

#[inline(always)]
fn short_run_len(byte: u8) -> u8 {
    (if byte >= VALUES { byte & 3 } else { byte }) + 1
}

impl Run {
    /// The run that `bytes` start with, and its size.
    #[inline(always)]
    fn read(bytes: &[u8]) -> Option<(Self, usize)> {
        let first = *bytes.first()?;
        if starts_long_run(first) {
            let len = u16::from_be_bytes([first - LONG_ZEROS, *bytes.get(1)?]);
            return Some((Self { value: 0, len: usize::from(len) + 1 }, 2));
        }
        let value = if first >= VALUES { ((first - VALUES) >> 2) + 1 } else { 0 };
        Some((Self { value, len: short_run_len(first).into() }, 1))
    }

    /// How many bytes it is written in.
    pub fn size(self) -> usize {
        1 + usize::from(self.len > MAX_SHORT_ZEROS)
    }

    fn bytes(self) -> impl Iterator<Item = u8> {
        let [high, low] = (self.len as u16 - 1).to_be_bytes();
        let last = if self.value == 0 { low } else { VALUES | (self.value - 1) << 2 | low };
        [LONG_ZEROS | high, last].into_iter().skip(2 - self.size())
    }
}

pub fn runs(mut body: &[u8]) -> impl Iterator<Item = Run> {
    std::iter::from_fn(move || {
        let (run, size) = Run::read(body)?;
        body = &body[size..];
        Some(run)
    })
}

/// Shows `see` each run and its first register. No run that it sees goes past the last register.
#[inline]
pub fn visit(mut body: &[u8], mut see: impl FnMut(usize, Run)) -> Result<(), Invalid> {
    let mut first = 0;
    while let Some((run, size)) = Run::read(body).filter(|(run, _)| first + run.len <= REGISTERS) {
        see(first, run);
        (first, body) = (first + run.len, &body[size..]);
    }
    if first == REGISTERS && body.is_empty() { Ok(()) } else { Err(Invalid::Corrupt) }
}

pub fn check(body: &[u8]) -> Result<(), Invalid> {
    let last = find(body, REGISTERS - 1)?;
    let exact = last.first + last.run.len == REGISTERS && last.place.end == body.len();
    if exact { Ok(()) } else { Err(Invalid::Corrupt) }
}

/// The run that holds some register.
struct Found {
    run: Run,
    first: usize,
    place: Range<usize>,
    /// Where the run before it starts, or its own start if there is none.
    previous: usize,
}

fn find(body: &[u8], index: usize) -> Result<Found, Invalid> {
    const BLOCK: usize = 16;
    let (mut offset, mut previous, mut first) = (0, 0, 0);
    loop {
        // Well-filled counters have few long runs, and a block without one is summed as a vector.
        if let Some(block) = body[offset..].first_chunk::<BLOCK>()
            && !block.iter().fold(false, |any, &byte| any | starts_long_run(byte))
            && let len = block.iter().map(|&byte| u16::from(short_run_len(byte))).sum::<u16>()
            && first + usize::from(len) <= index
        {
            (offset, previous) = (offset + BLOCK, offset + BLOCK - 1);
            first += usize::from(len);
            continue;
        }
        for _ in 0..BLOCK {
            let (run, size) = Run::read(&body[offset..]).ok_or(Invalid::Corrupt)?;
            if first + run.len > index {
                return Ok(Found { run, first, place: offset..offset + size, previous });
            }
            (offset, previous, first) = (offset + size, offset, first + run.len);
        }
    }
}

/// Bytes to put in the place of others.
pub struct Edit {
    pub place: Range<usize>,
    pub bytes: ArrayVec<u8, 8>,
    /// How much longer splitting the run makes the body, before any pieces join their neighbours.
    pub growth: usize,
}

/// How to raise a register to a rank of at most [`MAX_VALUE`], unless it is that high already.
pub fn raise(body: &[u8], seen: Observation) -> Result<Option<Edit>, Invalid> {
    let Found { run, first, mut place, previous } = find(body, seen.index)?;
    if run.value >= seen.rank {
        return Ok(None);
    }
    let before = seen.index - first;
    let pieces = [
        Run { len: before, ..run },
        Run { value: seen.rank, len: 1 },
        Run { len: run.len - before - 1, ..run },
    ];
    let pieces = pieces.into_iter().filter(|piece| piece.len > 0);
    let growth = pieces.clone().map(Run::size).sum::<usize>().saturating_sub(place.len());

    let values_at = |bytes| Run::read(bytes).map(|(run, _)| run).filter(|run| run.value > 0);
    let (left, right) = (values_at(&body[previous..place.start]), values_at(&body[place.end..]));
    place.start -= usize::from(left.is_some());
    place.end += usize::from(right.is_some());

    let mut joined = ArrayVec::<Run, 5>::new();
    for run in left.into_iter().chain(pieces).chain(right) {
        match joined.last_mut() {
            Some(last) if last.value == run.value && last.len + run.len <= MAX_VALUE_RUN => {
                last.len += run.len;
            }
            _ => joined.push(run),
        }
    }
    Ok(Some(Edit { place, bytes: joined.into_iter().flat_map(Run::bytes).collect(), growth }))
}

/// The body for these registers, if the form can hold them in `room` bytes.
pub fn encode(values: &[u8; REGISTERS], room: usize) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    let mut rest = &values[..];
    while let Some(&value) = rest.first() {
        let len = match value {
            0 => leading_zeros(rest),
            1..=MAX_VALUE => rest.iter().take(MAX_VALUE_RUN).take_while(|&&v| v == value).count(),
            _ => return None,
        };
        body.extend(Run { value, len }.bytes());
        rest = &rest[len..];
    }
    (body.len() <= room).then_some(body)
}

fn leading_zeros(values: &[u8]) -> usize {
    let words = values.as_chunks::<8>().0.iter().take_while(|&&word| word == [0; 8]).count();
    words * 8 + values[words * 8..].iter().take_while(|&&value| value == 0).count()
}
