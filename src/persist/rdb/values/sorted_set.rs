//! Sorted sets: a count and each name with its score, or names and scores in turn in a packed form.

use std::io;

use super::{Decoder, Encoder};
use crate::persist::rdb::elements::are_distinct;
use crate::persist::rdb::error::{Result, ensure};
use crate::persist::rdb::format::Layout;
use crate::persist::rdb::legacy::decode_ziplist;
use crate::persist::rdb::listpack;
use crate::text::{FloatText, parse_float};
use crate::types::SortedSet;
use crate::types::sorted_set::{Direction, Limits, Scored, canonical};

// The lengths that stand for a score in the text layout.
const TEXT_NAN: u8 = 253;
const TEXT_INFINITY: u8 = 254;
const TEXT_NEGATIVE_INFINITY: u8 = 255;

pub fn layout_of(set: &SortedSet) -> Layout {
    if set.table().is_some() { Layout::SortedSet } else { Layout::SortedSetListpack }
}

pub fn write(encoder: &mut Encoder<'_>, set: &SortedSet, layout: Layout) -> io::Result<()> {
    let Encoder { out, listpack, .. } = encoder;
    if layout == Layout::SortedSetListpack {
        listpack.start();
        for Scored { score, name } in set.iter() {
            listpack.push(name);
            listpack.push(FloatText::new(score).as_bytes());
        }
        return listpack.finish(out);
    }
    out.length(set.len());
    // Redis builds its skip list fastest from the top down.
    for Scored { score, name } in set.range(0..set.len(), Direction::Descending) {
        out.string(name)?;
        out.raw(&score.to_le_bytes());
    }
    Ok(())
}

pub fn read(decoder: &mut Decoder<'_>, layout: Layout, key: &[u8]) -> Result<SortedSet> {
    decoder.scores.clear();
    let stride = if matches!(layout, Layout::SortedSet | Layout::SortedSetText) {
        read_members(decoder, layout)?;
        1
    } else {
        read_packed(decoder, layout)?;
        2
    };
    let (names, scores) = (decoder.elements.every(stride), &decoder.scores);
    ensure(!scores.iter().any(|score| score.is_nan()), "a score is not a number")?;
    ensure(are_distinct(names.clone()), "a member appears twice")?;

    let scored = |(name, &score)| Scored { score: canonical(score), name };
    let mut members: Vec<_> = names.zip(scores).map(scored).collect();
    // This takes linear time if they are in order already, in either direction.
    members.sort_unstable_by(Scored::compare);
    Ok(SortedSet::from_sorted(key, &members, Limits::of(decoder.config)))
}

fn read_members(decoder: &mut Decoder<'_>, layout: Layout) -> Result<()> {
    decoder.elements.clear();
    for _ in 0..decoder.input.length()? {
        decoder.read_element()?;
        let score = match layout {
            Layout::SortedSetText => read_text_score(decoder)?,
            _ => f64::from_le_bytes(decoder.input.array()?),
        };
        decoder.scores.push(score);
    }
    Ok(())
}

fn read_text_score(decoder: &mut Decoder<'_>) -> Result<f64> {
    Ok(match decoder.input.byte()? {
        TEXT_NAN => f64::NAN,
        TEXT_INFINITY => f64::INFINITY,
        TEXT_NEGATIVE_INFINITY => f64::NEG_INFINITY,
        len => {
            decoder.bytes.clear();
            decoder.input.bytes(len.into(), &mut decoder.bytes)?;
            parse_score(&decoder.bytes)
        }
    })
}

fn read_packed(decoder: &mut Decoder<'_>, layout: Layout) -> Result<()> {
    let is_ziplist = layout == Layout::SortedSetZiplist;
    decoder.unpack(if is_ziplist { decode_ziplist } else { listpack::decode })?;
    ensure(decoder.elements.len().is_multiple_of(2), "a member has no score")?;
    decoder.scores.extend(decoder.elements.iter().skip(1).step_by(2).map(parse_score));
    Ok(())
}

fn parse_score(text: &[u8]) -> f64 {
    parse_float(text).unwrap_or(f64::NAN)
}
