//! Sets: a count and the members, a listpack, or an intset.
//!
//! ```text
//! intset   width: u32 │ count: u32 │ integers of that width, ascending
//! ```

use std::io;

use super::{Decoder, Encoder};
use crate::persist::rdb::elements::{Elements, are_distinct, signed, take};
use crate::persist::rdb::error::{Result, ensure};
use crate::persist::rdb::format::Layout;
use crate::persist::rdb::listpack;
use crate::types::{Lookahead, Set, SetLimits, Value};

const REPEATED: &str = "a member appears twice";

pub fn layout_of(set: &Set) -> Layout {
    match (set.table(), set.packed_integers()) {
        (Some(_), _) => Layout::Set,
        (None, Some(_)) => Layout::SetIntegers,
        (None, None) => Layout::SetListpack,
    }
}

pub fn write(encoder: &mut Encoder<'_>, set: &Set, layout: Layout) -> io::Result<()> {
    let Encoder { out, listpack, bytes } = encoder;
    if let Some((width, integers)) = set.packed_integers() {
        bytes.clear();
        bytes.extend([width as u32, set.len() as u32].map(u32::to_le_bytes).as_flattened());
        bytes.extend_from_slice(integers);
        out.string(bytes)
    } else if layout == Layout::SetListpack {
        listpack.start();
        set.iter().for_each(|member| listpack.push(&member));
        listpack.finish(out)
    } else {
        out.length(set.len());
        set.iter().try_for_each(|member| out.string(&member))
    }
}

pub fn read(decoder: &mut Decoder<'_>, layout: Layout, key: &[u8]) -> Result<Set> {
    let (mut set, limits) = (Set::empty(key), SetLimits::new(decoder.config));
    let mut store = |decoder: &mut Decoder<'_>| store(&mut set, &decoder.elements, limits);
    if layout == Layout::Set {
        decoder.in_batches(Decoder::read_element, store)?;
    } else {
        let is_intset = layout == Layout::SetIntegers;
        decoder.unpack(if is_intset { decode_intset } else { listpack::decode })?;
        store(decoder)?;
    }
    Ok(set)
}

fn store(set: &mut Set, members: &Elements, limits: SetLimits) -> Result<()> {
    if set.fill_packed(members.iter(), limits) {
        // Integers are packed in one go only if they ascend.
        return ensure(set.packed_integers().is_some() || are_distinct(members.iter()), REPEATED);
    }
    let mut members = Lookahead::new(members.iter());
    while let Some(member) = members.next(|hash, step| set.prefetch(hash, step)) {
        ensure(set.insert(member, limits), REPEATED)?;
    }
    Ok(())
}

fn decode_intset(mut intset: &[u8], members: &mut Elements) -> Result<()> {
    let mut word = || take(&mut intset).map(|word| u32::from_le_bytes(word) as usize);
    let (width, count) = word().zip(word()).unwrap_or_default();
    ensure(matches!(width, 2 | 4 | 8) && intset.len() == width * count, "an invalid intset")?;
    let numbers = intset.chunks(width).map(signed);
    ensure(numbers.clone().is_sorted(), "an intset is out of order")?;
    numbers.for_each(|number| members.push_integer(number));
    Ok(())
}
