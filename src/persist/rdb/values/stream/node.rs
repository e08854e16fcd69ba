//! One node of a stream: an ID, and a listpack of records whose IDs are distances from it.
//!
//! ```text
//! listpack:  live records │ deleted records │ fields │ name ... │ 0 │ record ...
//! record:    flags │ millis │ sequence │ value ...                │ elements before this one
//!            flags │ millis │ sequence │ fields │ name, value ... │ elements before this one
//! ```

use std::io;
use std::ops::Range;

use crate::persist::rdb::elements::Elements;
use crate::persist::rdb::error::{Cause, Result, ensure};
use crate::persist::rdb::listpack;
use crate::persist::rdb::values::{Decoder, Encoder};
use crate::text::parse_int;
use crate::types::stream::{Block, Id, Limits, Records};

const DELETED: i64 = 1;
/// The record has the node's names, and so only values.
const SHARES_NAMES: i64 = 2;

const INVALID: Cause = Cause::Damaged("an invalid stream node");

pub fn write(encoder: &mut Encoder<'_>, block: &Block) -> io::Result<()> {
    let Encoder { out, listpack, .. } = encoder;
    let base = block.record(0).id;
    out.string(&base.to_be_bytes())?;
    listpack.start();
    for number in [block.len(), 0, block.names().count()] {
        listpack.push_integer(number as i64);
    }
    block.names().for_each(|name| listpack.push(name));
    listpack.push_integer(0);
    for record in block.records() {
        let (shares, width) = (record.shares_names(), record.width as i64);
        listpack.push_integer(if shares { SHARES_NAMES } else { 0 });
        listpack.push_integer(record.id.millis().wrapping_sub(base.millis()) as i64);
        listpack.push_integer(record.id.sequence().wrapping_sub(base.sequence()) as i64);
        if !shares {
            listpack.push_integer(width);
        }
        for (name, value) in record.fields() {
            if !shares {
                listpack.push(name);
            }
            listpack.push(value);
        }
        listpack.push_integer(if shares { 3 + width } else { 4 + 2 * width });
    }
    listpack.finish(out)
}

/// Walks the elements of a node.
struct Walk<'a> {
    elements: &'a Elements,
    next: usize,
}

impl Walk<'_> {
    /// The indexes of the next `count`.
    fn take(&mut self, count: usize) -> Result<Range<usize>> {
        let end = self.next.checked_add(count).filter(|&end| end <= self.elements.len());
        let end = end.ok_or(INVALID)?;
        Ok(std::mem::replace(&mut self.next, end)..end)
    }

    fn integer(&mut self) -> Result<i64> {
        parse_int(self.elements.get(self.take(1)?.start)).ok_or(INVALID)
    }

    fn count(&mut self) -> Result<usize> {
        self.integer()?.try_into().or(Err(INVALID))
    }

    /// A number of fields.
    fn width(&mut self) -> Result<usize> {
        Some(self.count()?).filter(|&width| width > 0).ok_or(INVALID)
    }

    fn expect(&mut self, number: usize) -> Result<()> {
        if self.count()? == number { Ok(()) } else { Err(INVALID) }
    }
}

/// Appends the live records of the next node.
pub fn read(decoder: &mut Decoder<'_>, records: &mut Records) -> Result<()> {
    decoder.input.string(&mut decoder.bytes)?;
    let base = Id::from_be_bytes(decoder.bytes.as_slice().try_into().or(Err(INVALID))?);
    decoder.unpack(listpack::decode)?;
    let (elements, limits) = (&decoder.elements, Limits::of(decoder.config));

    let mut walk = Walk { elements, next: 0 };
    let (live, deleted, width) = (walk.count()?, walk.count()?, walk.width()?);
    let names = walk.take(width)?;
    walk.expect(0)?;
    // Each record may cost a copy of the names, which a short input must not make vast.
    let names_size: usize = names.clone().map(|index| elements.get(index).len()).sum();
    if names_size.saturating_mul(live) > decoder.bytes.len() * Limits::MOST.records {
        return Err(Cause::Unsupported("a stream node with so many entries of such long names"));
    }

    let before = records.len();
    for _ in 0..live + deleted {
        let (start, flags) = (walk.next, walk.integer()?);
        let millis = base.millis().wrapping_add_signed(walk.integer()?);
        let id = Id::new(millis, base.sequence().wrapping_add_signed(walk.integer()?));
        let (names, values, stride) = if flags & SHARES_NAMES != 0 {
            (names.clone(), walk.take(width)?.start, 1)
        } else {
            let width = walk.width()?;
            let pairs = walk.take(2 * width)?;
            (pairs.clone(), pairs.start + 1, 2)
        };
        walk.expect(walk.next - start)?;
        if flags & DELETED == 0 {
            ensure(id > records.last_id().unwrap_or(Id::ZERO), "a stream is out of order")?;
            let field = |(at, name)| (elements.get(name), elements.get(values + at * stride));
            records.push(id, names.step_by(stride).enumerate().map(field), limits);
        }
    }
    if walk.next == elements.len() && records.len() - before == live {
        Ok(())
    } else {
        Err(INVALID)
    }
}
