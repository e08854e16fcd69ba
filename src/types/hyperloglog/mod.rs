//! HyperLogLog counters, kept in strings in Redis's format.
//!
//! A counter is 16,384 registers behind a 16-byte header: `HYLL`, the form, three unused bytes, and
//! the last estimate as a little-endian number whose top bit says that it is stale. A client can
//! store any bytes, so nothing here trusts them.

mod dense;
mod estimate;
mod hash;
mod registers;
mod sparse;
#[cfg(test)]
mod tests;

pub use hash::Observation;
pub use registers::Registers;
pub use sparse::Run;

use super::Str;
use crate::text::Blob;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;

const MAGIC: &[u8] = b"HYLL";
const FORM_AT: usize = 4;
const CACHE_AT: usize = 8;
const HEADER_LEN: usize = 16;
const STALE: u8 = 0x80;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;

/// Sparse, with one run of zeros.
pub const EMPTY: &[u8] = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\0\x7f\xff";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invalid {
    /// The header or the length is not a counter's.
    NotACounter,
    /// The runs of a sparse counter do not add up to its registers.
    Corrupt,
}

type Header = [u8; HEADER_LEN];

#[derive(Clone, Copy)]
enum Body<'a> {
    Dense(&'a dense::Packed),
    Sparse(&'a [u8]),
}

/// A string with a counter's header.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    header: &'a Header,
    body: Body<'a>,
}

impl<'a> Counter<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let parts = bytes.split_first_chunk().filter(|_| bytes.starts_with(MAGIC));
        let (header, body): (&Header, _) = parts.ok_or(Invalid::NotACounter)?;
        let body = match (header[FORM_AT], body.try_into()) {
            (DENSE, Ok(packed)) => Body::Dense(packed),
            (SPARSE, _) => Body::Sparse(body),
            _ => return Err(Invalid::NotACounter),
        };
        Ok(Self { header, body })
    }

    pub fn is_dense(self) -> bool {
        matches!(self.body, Body::Dense(_))
    }

    /// The runs of a sparse counter, whether or not they add up.
    pub fn runs(self) -> Option<impl Iterator<Item = Run> + 'a> {
        match self.body {
            Body::Dense(_) => None,
            Body::Sparse(body) => Some(sparse::runs(body)),
        }
    }

    #[inline]
    pub fn cached_estimate(self) -> Option<i64> {
        let cache = i64::from_le_bytes(*self.header.last_chunk()?);
        (cache >= 0).then_some(cache)
    }

    pub fn estimate(self) -> Result<i64, Invalid> {
        match self.body {
            Body::Dense(_) => Ok(Registers::of(self)?.estimate()),
            Body::Sparse(body) => {
                let mut histogram = estimate::EMPTY_HISTOGRAM;
                sparse::visit(body, |_, run| histogram[usize::from(run.value)] += run.len as u32)?;
                Ok(estimate::from_histogram(&histogram))
            }
        }
    }

    pub fn check(self) -> Result<(), Invalid> {
        match self.body {
            Body::Dense(_) => Ok(()),
            Body::Sparse(body) => sparse::check(body),
        }
    }
}

/// Adds an element to the counter in `string`, and returns whether that changed it. A sparse counter
/// that would grow past `sparse_limit` bytes becomes dense.
#[inline]
pub fn add(string: &mut Str, seen: Observation, sparse_limit: usize) -> Result<bool, Invalid> {
    match Counter::new(string.bytes())?.body {
        Body::Dense(packed) if dense::get(packed, seen.index) >= seen.rank => return Ok(false),
        Body::Dense(_) => {}
        Body::Sparse(_) => return add_to_sparse(string, seen, sparse_limit),
    }
    string.edit(0, |bytes| {
        bytes[HEADER_LEN - 1] |= STALE;
        dense::set(&mut bytes[HEADER_LEN..], seen.index, seen.rank);
    });
    Ok(true)
}

fn add_to_sparse(string: &mut Str, seen: Observation, limit: usize) -> Result<bool, Invalid> {
    let bytes = string.bytes();
    if seen.rank <= sparse::MAX_VALUE {
        let Some(edit) = sparse::raise(&bytes[HEADER_LEN..], seen)? else { return Ok(false) };
        if edit.growth == 0 || bytes.len() + edit.growth <= limit {
            string.splice(edit.place.start + HEADER_LEN..edit.place.end + HEADER_LEN, &edit.bytes);
            mark_stale(string);
            return Ok(true);
        }
    }
    make_dense(string)?;
    add(string, seen, limit)
}

/// Returns whether the counter was sparse.
pub fn make_dense(string: &mut Str) -> Result<bool, Invalid> {
    let counter = Counter::new(string.bytes())?;
    if counter.is_dense() {
        return Ok(false);
    }
    write_dense(string, &Registers::of(counter)?);
    Ok(true)
}

/// Replaces the registers of the counter in `string`. It stays sparse if it is, there is a
/// `sparse_limit`, and it need not grow past that.
pub fn store(string: &mut Str, registers: &Registers, sparse_limit: Option<usize>) {
    let len = string.bytes().len();
    let room = sparse_limit.map(|limit| limit.max(len) - HEADER_LEN);
    let room = room.filter(|_| string.bytes()[FORM_AT] == SPARSE);
    match room.and_then(|room| sparse::encode(&registers.in_order(), room)) {
        Some(body) => string.splice(HEADER_LEN..len, &body),
        None => write_dense(string, registers),
    }
    mark_stale(string);
}

fn write_dense(string: &mut Str, registers: &Registers) {
    const LEN: usize = HEADER_LEN + size_of::<dense::Packed>();
    let len = string.bytes().len();
    if len > LEN {
        string.splice(LEN..len, &[]);
    }
    string.edit(LEN, |bytes| {
        bytes[FORM_AT] = DENSE;
        registers.pack(bytes.last_chunk_mut().expect("just padded"));
    });
}

/// Makes `string` a counter of nothing.
pub fn start(string: &mut Str) {
    string.set(Blob::Borrowed(EMPTY));
    mark_stale(string);
}

pub fn cache_estimate(string: &mut Str, estimate: i64) {
    string.write_at(CACHE_AT, &estimate.to_le_bytes());
}

fn mark_stale(string: &mut Str) {
    string.edit(0, |bytes| bytes[HEADER_LEN - 1] |= STALE);
}
