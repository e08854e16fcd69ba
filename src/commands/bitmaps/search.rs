//! Counting and finding bits within a range of bytes or of bits.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::commands::strings::range::Span;
use crate::types::{Str, bits};

pub const COMMANDS: &[Command] = &[BITCOUNT, BITPOS];

const INVALID_BIT: Error = Error::fixed("ERR The bit argument must be 1 or 0.");

/// What the indexes of a range count, as a number of bits.
#[derive(Clone, Copy)]
enum Unit {
    Bit = 1,
    Byte = 8,
}

impl Unit {
    /// Reads the optional last argument.
    fn parse(args: Args<'_>, index: usize) -> Result<Self> {
        match args.options(index).word().as_deref() {
            None | Some(b"byte") => Ok(Self::Byte),
            Some(b"bit") => Ok(Self::Bit),
            Some(_) => Err(Error::SYNTAX),
        }
    }

    /// The bits of `bytes` that `choose` picks, given their length in this unit.
    fn bits(self, bytes: &[u8], choose: impl FnOnce(usize) -> Range<usize>) -> Range<usize> {
        let size = self as usize;
        let range = choose(bytes.len() * 8 / size);
        range.start * size..range.end * size
    }
}

const BITCOUNT: Command = Command::new("bitcount", -2, bitcount)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key [start end [BYTE | BIT]]")
    .summary("Counts the bits that are set in a string.");

fn bitcount(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let span = match args.len() {
        2 => Span { first: 0, last: -1 },
        4 | 5 => Span { first: args.int(2)?, last: args.int(3)? },
        _ => return Err(Error::SYNTAX),
    };
    let unit = Unit::parse(args, 4)?;
    let bytes = cx.db.read::<Str>(args.key(1))?.map_or(&[][..], Str::bytes);
    cx.reply.count(bits::count(bytes, unit.bits(bytes, |len| span.select(len))));
    Ok(())
}

const BITPOS: Command = Command::new("bitpos", -3, bitpos)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key 0|1 [start [end [BYTE | BIT]]]")
    .summary("Finds the first bit of a string that is set, or that is clear.");

fn bitpos(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let bit = match args.int(2)? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err(INVALID_BIT),
    };
    if args.len() > 6 {
        return Err(Error::SYNTAX);
    }
    let optional = |index| (index < args.len()).then(|| args.int(index)).transpose();
    let (first, unit, last) = (optional(3)?, Unit::parse(args, 5)?, optional(4)?);
    let span = Span { first: first.unwrap_or(0), last: last.unwrap_or(-1) };

    let position = match cx.db.read::<Str>(args.key(1))?.map(Str::bytes) {
        None => (!bit).then_some(0),
        Some(bytes) => {
            let range = unit.bits(bytes, |len| span.clamp(len));
            // A search with no end runs on into the zeros after the string.
            let padding = (!bit && last.is_none() && !range.is_empty()).then_some(range.end);
            bits::find(bytes, range, bit).or(padding)
        }
    };
    cx.reply.integer(position.map_or(-1, |position| position as i64));
    Ok(())
}
