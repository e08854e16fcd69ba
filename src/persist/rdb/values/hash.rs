//! Hashes: a count and each name with its value, or names and values in turn in a packed form.
//!
//! The layouts for fields with deadlines, in which zero means none unless it says otherwise:
//!
//! ```text
//! Redis      earliest: i64 │ count │ deadline - earliest + 1: length, name, value ...
//!   packed   earliest: i64 │ listpack of name, value, deadline ..., the soonest first
//!   drafts   the same without `earliest`, and with whole deadlines
//! Valkey     count │ name, value, deadline: i64, or -1 for none ...
//! ```

use std::io;

use bytemuck::TransparentWrapper;

use super::{Decoded, Decoder, Encoder};
use crate::persist::rdb::elements::are_distinct;
use crate::persist::rdb::error::{Cause, Result, ensure};
use crate::persist::rdb::format::{Layout, Version};
use crate::persist::rdb::legacy::{decode_ziplist, decode_zipmap};
use crate::persist::rdb::listpack::{self, LONG_ELEMENT};
use crate::sys::clock::UnixMillis;
use crate::text::{Blob, parse_int};
use crate::types::hash::{Field, Form, Limits};
use crate::types::{Hash, Lookahead, Value};

/// Redis holds no later deadline for a field.
const LATEST: UnixMillis = UnixMillis((1 << 48) - 1);
const VALKEY_NO_DEADLINE: UnixMillis = UnixMillis(-1);

const REPEATED: &str = "a field appears twice";
const BAD_DEADLINE: Cause = Cause::Damaged("a field's deadline is invalid");

pub fn has_deadlines(hash: &Hash) -> bool {
    match hash.form() {
        Form::Big(fields) => fields.volatile() > 0,
        Form::Flat(_) if Hash::peel_ref(hash).any_object().is_none() => false,
        Form::Flat(records) => records.iter().any(|field| field.deadline.is_some()),
    }
}

pub fn layout_of(hash: &Hash) -> Layout {
    let is_short = |field: Field<'_>| field.name.len().max(field.value.len()) < LONG_ELEMENT;
    let packed = matches!(hash.form(), Form::Flat(records) if records.iter().all(is_short));
    match (packed, has_deadlines(hash)) {
        (true, false) => Layout::HashListpack,
        (true, true) => Layout::TimedHashListpack,
        (false, false) => Layout::Hash,
        (false, true) => Layout::TimedHash,
    }
}

/// The field's deadline, within the range that the layouts can hold.
fn stored_deadline(field: &Field<'_>) -> Option<UnixMillis> {
    field.deadline.map(|deadline| deadline.clamp(UnixMillis(1), LATEST))
}

pub fn write(encoder: &mut Encoder<'_>, hash: &Hash, layout: Layout) -> io::Result<()> {
    let Encoder { out, listpack, .. } = encoder;
    if layout == Layout::TimedHashDraftOrValkey {
        out.length(hash.len());
        return hash.iter().try_for_each(|field| {
            out.string(field.name)?;
            out.string(&field.value)?;
            out.millis(stored_deadline(&field).unwrap_or(VALKEY_NO_DEADLINE));
            Ok(())
        });
    }
    let earliest = match layout {
        Layout::Hash | Layout::HashListpack => None,
        _ => hash.iter().filter_map(|field| stored_deadline(&field)).min(),
    };
    earliest.inspect(|&earliest| out.millis(earliest));

    if matches!(layout, Layout::Hash | Layout::TimedHash) {
        out.length(hash.len());
        return hash.iter().try_for_each(|field| {
            if let Some(earliest) = earliest {
                let relative = stored_deadline(&field).map_or(0, |due| due.0 - earliest.0 + 1);
                out.length(relative as usize);
            }
            out.string(field.name)?;
            out.string(&field.value)
        });
    }
    listpack.start();
    let mut push = |field: Field<'_>| {
        listpack.push(field.name);
        listpack.push(&field.value);
        if earliest.is_some() {
            listpack.push_integer(stored_deadline(&field).map_or(0, |deadline| deadline.0));
        }
    };
    if earliest.is_some() {
        let mut fields: Vec<_> = hash.iter().collect();
        fields.sort_by_key(|field| field.deadline.unwrap_or(UnixMillis::NEVER));
        fields.into_iter().for_each(push);
    } else {
        hash.iter().for_each(&mut push);
    }
    listpack.finish(out)
}

/// A hash being put together from batches of fields.
struct Assembly {
    hash: Hash,
    limits: Limits,
    /// Whether a field has been dropped for being due.
    dropped: bool,
}

pub fn read(decoder: &mut Decoder<'_>, layout: Layout, key: &[u8]) -> Result<Decoded> {
    let limits = Limits::of(decoder.config);
    let mut assembly = Assembly { hash: Hash::empty(key), limits, dropped: false };
    decoder.deadlines.clear();
    let earliest = match layout {
        Layout::TimedHash | Layout::TimedHashListpack => Some(decoder.input.millis()?),
        _ => None,
    };
    match layout {
        Layout::Hash | Layout::TimedHash | Layout::TimedHashDraftOrValkey => decoder.in_batches(
            |decoder| read_field(decoder, layout, earliest),
            |decoder| assembly.store(decoder, 2),
        )?,
        Layout::TimedHashListpack | Layout::TimedHashListpackDraft => {
            decoder.unpack(listpack::decode)?;
            for text in decoder.elements.iter().skip(2).step_by(3) {
                let millis = parse_int(text).ok_or(BAD_DEADLINE)?;
                decoder.deadlines.push(redis_deadline(millis, None)?);
            }
            assembly.store(decoder, 3)?;
        }
        _ => {
            decoder.unpack(match layout {
                Layout::HashZipmap => decode_zipmap,
                Layout::HashZiplist => decode_ziplist,
                _ => listpack::decode,
            })?;
            assembly.store(decoder, 2)?;
        }
    }
    let Assembly { hash, dropped, .. } = assembly;
    Ok(if dropped && hash.is_empty() { Decoded::Expired } else { Decoded::of(hash) })
}

fn read_field(
    decoder: &mut Decoder<'_>,
    layout: Layout,
    earliest: Option<UnixMillis>,
) -> Result<()> {
    let is_valkey = matches!(decoder.version, Version::Valkey(_));
    if layout != Layout::Hash && !is_valkey {
        let stored = decoder.input.length()?.try_into().or(Err(BAD_DEADLINE))?;
        decoder.deadlines.push(redis_deadline(stored, earliest)?);
    }
    decoder.read_element()?;
    decoder.read_element()?;
    if layout != Layout::Hash && is_valkey {
        decoder.deadlines.push(match decoder.input.millis()? {
            VALKEY_NO_DEADLINE => None,
            UnixMillis(..0) => return Err(BAD_DEADLINE),
            deadline => Some(deadline),
        });
    }
    Ok(())
}

fn redis_deadline(stored: i64, earliest: Option<UnixMillis>) -> Result<Option<UnixMillis>> {
    let deadline = match earliest {
        _ if stored == 0 => return Ok(None),
        Some(earliest) => earliest.0.checked_add(stored - 1),
        None => Some(stored),
    };
    let deadline = deadline.filter(|deadline| (0..=LATEST.0).contains(deadline));
    deadline.map(|deadline| Some(UnixMillis(deadline))).ok_or(BAD_DEADLINE)
}

impl Assembly {
    /// Stores the decoder's elements, in which each field takes `stride`, and its deadlines.
    fn store(&mut self, decoder: &mut Decoder<'_>, stride: usize) -> Result<()> {
        let (elements, deadlines) = (&decoder.elements, &decoder.deadlines);
        ensure(elements.len().is_multiple_of(stride), "a field is incomplete")?;
        let fields = (0..elements.len() / stride).map(|index| Field {
            name: elements.get(index * stride),
            value: Blob::Borrowed(elements.get(index * stride + 1)),
            deadline: deadlines.get(index).copied().flatten(),
        });
        let live = fields.clone().filter(|field| !decoder.is_due(field.deadline));
        self.dropped |= deadlines.iter().any(|&deadline| decoder.is_due(deadline));

        if self.hash.fill_packed(live.clone(), self.limits) {
            ensure(are_distinct(elements.every(stride)), REPEATED)?;
        } else {
            let mut names = Lookahead::new(live.clone().map(|field| field.name));
            for Field { value, deadline, .. } in live {
                let name = names.next(|name, step| self.hash.prefetch(name, step));
                let name = name.expect("a name for each field");
                ensure(self.hash.insert(name, value, deadline, self.limits), REPEATED)?;
            }
        }
        decoder.deadlines.clear();
        Ok(())
    }
}
