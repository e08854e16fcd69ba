//! `cmsgpack`: MessagePack without its binary and extension types.

use rmp::Marker;
use rmp::encode as write;

use super::encoding::{Encoding, Positions};
use super::{MAX_DEPTH, check_room_for_result};
use crate::sys::lua::{Failure, Item, Native, Outcome, Stack};

/// Tables nested deeper are packed as nil, which is how a table that holds itself ends.
const PACKED_DEPTH: usize = 16;
/// A table starts with room for no more than this, whatever length the input claims.
const TRUSTED_LENGTH: u32 = 256;

pub(super) static OPEN: Native = Native::new("cmsgpack", |stack| {
    stack.push_library(&FUNCTIONS, &[]);
    stack.set_field("_NAME", Item::Text(b"cmsgpack"));
    stack.set_field("_VERSION", Item::Text(b"lua-cmsgpack 0.4.0"));
    Ok(())
});

static FUNCTIONS: [Native; 4] = [
    Native::new("pack", pack),
    Native::new("unpack", |stack| unpack(stack, 0, 0)),
    Native::new("unpack_one", |stack| unpack_from(stack, 1, 2)),
    Native::new("unpack_limit", |stack| unpack_from(stack, stack.number_argument(2)? as i64, 3)),
];

fn pack(stack: &mut Stack<'_>) -> Outcome {
    if stack.argument_count() == 0 {
        return Err(stack.bad_argument(0, "MessagePack pack needs input."));
    }
    let mut encoding = Encoding::new();
    for position in 1..=stack.argument_count() {
        stack.push_argument(position);
        pack_top(stack, &mut encoding, 0)?;
    }
    stack.push(Item::Text(&encoding.bytes));
    Ok(())
}

/// Pops a value and writes it. Writing to a `Vec` cannot fail, so those results are dropped.
fn pack_top(stack: &mut Stack<'_>, encoding: &mut Encoding, depth: usize) -> Outcome {
    let item = stack.peek(0);
    encoding.check_room(if let Item::Text(text) = item { text.len() } else { 0 })?;
    let bytes = &mut encoding.bytes;
    match item {
        Item::Text(text) => {
            _ = write::write_str_len(bytes, text.len() as u32);
            bytes.extend_from_slice(text);
        }
        Item::Number(number) => pack_number(bytes, number),
        Item::Boolean(value) => _ = write::write_bool(bytes, value),
        Item::Table if depth < PACKED_DEPTH => pack_table(stack, encoding, depth + 1)?,
        _ => _ = write::write_nil(bytes),
    }
    stack.pop(1);
    Ok(())
}

/// Takes the shortest form that loses nothing.
fn pack_number(bytes: &mut Vec<u8>, number: f64) {
    if number as i64 as f64 == number && number < i64::MAX as f64 {
        _ = write::write_sint(bytes, number as i64);
    } else if f64::from(number as f32) == number {
        _ = write::write_f32(bytes, number as f32);
    } else {
        _ = write::write_f64(bytes, number);
    }
}

fn pack_table(stack: &mut Stack<'_>, encoding: &mut Encoding, depth: usize) -> Outcome {
    if let Some(list) = Positions::of(stack).filter(|keys| keys.count == keys.highest) {
        _ = write::write_array_len(&mut encoding.bytes, list.count as u32);
        return (1..=list.count).try_for_each(|position| {
            stack.get_element(position);
            pack_top(stack, encoding, depth)
        });
    }
    let mut members = encoding.members(stack)?;
    _ = write::write_map_len(&mut encoding.bytes, members.count as u32);
    while members.advance(stack, encoding) {
        stack.push_copy(1);
        pack_top(stack, encoding, depth)?;
        pack_top(stack, encoding, depth)?;
    }
    Ok(())
}

fn unpack_from(stack: &mut Stack<'_>, limit: i64, offset_position: usize) -> Outcome {
    let offset = stack.optional_number_argument(offset_position)?.unwrap_or(0.0);
    unpack(stack, limit, offset as i64)
}

/// Returns up to `limit` values from `offset` on, after the offset of the next or -1 at the end.
/// With neither a limit nor an offset, returns all the values and nothing else.
fn unpack(stack: &mut Stack<'_>, limit: i64, offset: i64) -> Outcome {
    let input = stack.text_argument(1)?;
    if offset < 0 || limit < 0 {
        let request = format!("offset of {offset} and limit of {limit}");
        return Err(Failure::new(format!("Invalid request to unpack with {request}.")));
    }
    let len = input.len();
    let mut reader = Reader(input.get(offset as usize..).ok_or_else(|| {
        Failure::new(format!("Start offset {offset} greater than input length {len}."))
    })?);
    let everything = limit == 0 && offset == 0;
    while !reader.0.is_empty() && (everything || stack.height() < limit as usize) {
        let advice = "too many return values at once; use unpack_one or unpack_limit instead.";
        check_room_for_result(stack, advice)?;
        reader.value(stack, 0)?;
    }
    if !everything {
        let next = if reader.0.is_empty() { -1.0 } else { (len - reader.0.len()) as f64 };
        stack.push(Item::Number(next));
        stack.sink();
    }
    Ok(())
}

/// The input that is left.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, len: u32) -> Outcome<&'a [u8]> {
        self.0.split_off(..len as usize).ok_or_else(|| Failure::new("Missing bytes in input."))
    }

    #[inline]
    fn bytes<const LEN: usize>(&mut self) -> Outcome<[u8; LEN]> {
        Ok(self.take(LEN as u32)?.try_into().expect("the length asked for"))
    }

    /// A big-endian number of up to four bytes.
    #[inline]
    fn unsigned(&mut self, width: u32) -> Outcome<u32> {
        Ok(self.take(width)?.iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte)))
    }

    fn value(&mut self, stack: &mut Stack<'_>, depth: usize) -> Outcome {
        let marker = Marker::from_u8(self.bytes::<1>()?[0]);
        let len = match marker {
            Marker::FixStr(len) | Marker::FixArray(len) | Marker::FixMap(len) => len.into(),
            Marker::Str8 => self.unsigned(1)?,
            Marker::Str16 | Marker::Array16 | Marker::Map16 => self.unsigned(2)?,
            Marker::Str32 | Marker::Array32 | Marker::Map32 => self.unsigned(4)?,
            _ => return self.scalar(marker).map(|item| stack.push(item)),
        };
        let room = len.min(TRUSTED_LENGTH) as u16;
        match marker {
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                stack.push(Item::Text(self.take(len)?));
            }
            _ if depth == MAX_DEPTH => {
                return Err(Failure::new("stack overflow (too many nested tables in input)"));
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                stack.push_table(room, 0);
                for position in 1..=len {
                    self.value(stack, depth + 1)?;
                    stack.set_element(position as i32);
                }
            }
            _ => {
                stack.push_table(0, room);
                for _ in 0..len {
                    self.value(stack, depth + 1)?;
                    self.value(stack, depth + 1)?;
                    stack.set();
                }
            }
        }
        Ok(())
    }

    fn scalar(&mut self, marker: Marker) -> Outcome<Item<'static>> {
        Ok(Item::Number(match marker {
            Marker::Null => return Ok(Item::Nil),
            Marker::True | Marker::False => return Ok(Item::Boolean(marker == Marker::True)),
            Marker::FixPos(number) => number.into(),
            Marker::FixNeg(number) => number.into(),
            Marker::U8 => self.unsigned(1)?.into(),
            Marker::U16 => self.unsigned(2)?.into(),
            Marker::U32 => self.unsigned(4)?.into(),
            Marker::I8 => i8::from_be_bytes(self.bytes()?).into(),
            Marker::I16 => i16::from_be_bytes(self.bytes()?).into(),
            Marker::I32 => i32::from_be_bytes(self.bytes()?).into(),
            // Redis reads both as signed.
            Marker::I64 | Marker::U64 => i64::from_be_bytes(self.bytes()?) as f64,
            Marker::F32 => f32::from_be_bytes(self.bytes()?).into(),
            Marker::F64 => f64::from_be_bytes(self.bytes()?),
            _ => return Err(Failure::new("Bad data format in input.")),
        }))
    }
}
