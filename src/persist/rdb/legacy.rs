//! The two packed encodings that came before listpacks. They are only ever read.

use super::elements::{Elements, signed, take};
use super::error::{Result, ensure};

const END: u8 = 0xff;
/// Says that a length is in the next four bytes, rather than in this one.
const WIDE: u8 = 0xfe;

/// Appends the elements of a ziplist, which Redis used up to 6.2.
///
/// ```text
/// size: u32 │ offset of the last: u32 │ count: u16 │ size of the one before, element ... │ 0xff
/// ```
pub fn decode_ziplist(ziplist: &[u8], elements: &mut Elements) -> Result<()> {
    ensure(ziplist_elements(ziplist, elements).is_some(), "an invalid ziplist")
}

/// Appends the names and values of a zipmap, which held small hashes up to Redis 2.4.
///
/// ```text
/// count: u8 │ length, name, length, spare: u8, value, spare bytes ... │ 0xff
/// ```
pub fn decode_zipmap(zipmap: &[u8], elements: &mut Elements) -> Result<()> {
    ensure(zipmap_elements(zipmap, elements).is_some(), "an invalid zipmap")
}

fn length(rest: &mut &[u8]) -> Option<usize> {
    match take(rest)? {
        [END] => None,
        [WIDE] => Some(u32::from_le_bytes(take(rest)?) as usize),
        [length] => Some(length.into()),
    }
}

fn ziplist_elements(ziplist: &[u8], elements: &mut Elements) -> Option<()> {
    let mut rest = ziplist.strip_suffix(&[END])?;
    let size = u32::from_le_bytes(take(&mut rest)?) as usize;
    let last = u32::from_le_bytes(take(&mut rest)?) as usize;
    let count = u16::from_le_bytes(take(&mut rest)?);
    let (before, mut previous_size) = (elements.len(), 0);
    while !rest.is_empty() {
        let left = rest.len();
        length(&mut rest).filter(|&stated| stated == previous_size)?;
        ziplist_element(&mut rest, elements)?;
        previous_size = left - rest.len();
    }
    let counted = count == u16::MAX || usize::from(count) == elements.len() - before;
    (counted && size == ziplist.len() && last + previous_size + 1 == size).then_some(())
}

fn ziplist_element(rest: &mut &[u8], elements: &mut Elements) -> Option<()> {
    let [first] = take(rest)?;
    let (len, is_integer) = match first {
        0x00..0x40 => (first.into(), false),
        0x40..0x80 => (u16::from_be_bytes([first - 0x40, take::<1>(rest)?[0]]).into(), false),
        0x80..0xc0 => (u32::from_be_bytes(take(rest)?) as usize, false),
        0xfe => (1, true),
        0xc0 => (2, true),
        0xf0 => (3, true),
        0xd0 => (4, true),
        0xe0 => (8, true),
        0xf1..0xfe => {
            elements.push_integer((first - 0xf1).into());
            return Some(());
        }
        _ => return None,
    };
    match rest.split_off(..len)? {
        bytes if is_integer => elements.push_integer(signed(bytes)),
        bytes => elements.push(bytes),
    }
    Some(())
}

fn zipmap_elements(zipmap: &[u8], elements: &mut Elements) -> Option<()> {
    let mut rest = zipmap.strip_suffix(&[END])?;
    let ([count], mut pairs) = (take(&mut rest)?, 0);
    while !rest.is_empty() {
        let name_len = length(&mut rest)?;
        elements.push(rest.split_off(..name_len)?);
        let (value_len, [spare]) = (length(&mut rest)?, take(&mut rest)?);
        elements.push(rest.split_off(..value_len)?);
        rest.split_off(..usize::from(spare))?;
        pairs += 1;
    }
    (count >= WIDE || usize::from(count) == pairs).then_some(())
}
