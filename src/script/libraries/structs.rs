//! `struct`: values to and from fixed binary layouts, described by a format string.

use super::{check_output, check_room_for_result};
use crate::sys::lua::{Failure, Item, Native, Outcome, Stack};

const MAX_INTEGER_SIZE: usize = 32;
const NATIVE_ALIGNMENT: usize = 8;

pub(super) static OPEN: Native = Native::new("struct", |stack| {
    stack.push_library(&FUNCTIONS, &[]);
    Ok(())
});

static FUNCTIONS: [Native; 3] =
    [Native::new("pack", pack), Native::new("unpack", unpack), Native::new("size", size)];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// So many bytes of a string. With a size of 0, the whole string.
    Chars,
    /// A string and a zero byte.
    Terminated,
}

/// The part of a format that is left, and the options set so far.
struct Format<'a> {
    rest: &'a [u8],
    big_endian: bool,
    alignment: usize,
}

impl<'a> Format<'a> {
    fn new(stack: &mut Stack<'a>) -> Outcome<Self> {
        let text = stack.text_argument(1)?;
        let rest = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        Ok(Self { rest, big_endian: cfg!(target_endian = "big"), alignment: 1 })
    }

    /// The next field's kind and size.
    fn next_field(&mut self, stack: &Stack<'_>) -> Outcome<Option<(Kind, usize)>> {
        while let Some(&letter) = self.rest.split_off_first() {
            let integer = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
            return Ok(Some(match letter {
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => (integer, self.integer_size()?),
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => (Kind::Chars, self.number_or(1)?),
                b's' => (Kind::Terminated, 0),
                _ => {
                    self.set_option(letter, stack)?;
                    continue;
                }
            }));
        }
        Ok(None)
    }

    fn set_option(&mut self, letter: u8, stack: &Stack<'_>) -> Outcome {
        match letter {
            b' ' => {}
            b'>' | b'<' => self.big_endian = letter == b'>',
            b'!' => {
                let alignment = self.number_or(NATIVE_ALIGNMENT)?;
                if !alignment.is_power_of_two() {
                    return Err(Failure::new(format!("alignment {alignment} is not a power of 2")));
                }
                self.alignment = alignment;
            }
            _ => {
                let why = format!("invalid format option '{}'", char::from(letter));
                return Err(stack.bad_argument(1, why));
            }
        }
        Ok(())
    }

    fn integer_size(&mut self) -> Outcome<usize> {
        match self.number_or(4)? {
            size @ ..=MAX_INTEGER_SIZE => Ok(size),
            size => Err(Failure::new(format!(
                "integral size {size} is larger than limit of {MAX_INTEGER_SIZE}"
            ))),
        }
    }

    fn number_or(&mut self, default: usize) -> Outcome<usize> {
        let len = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(len);
        self.rest = rest;
        if digits.is_empty() {
            return Ok(default);
        }
        let add = |sum: i32, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        let number = digits.iter().try_fold(0, add);
        Ok(number.ok_or_else(|| Failure::new("integral size overflow"))? as usize)
    }

    /// Where a field starts when the one before it ends at `offset`.
    fn align(&self, offset: usize, kind: Kind, size: usize) -> usize {
        if kind == Kind::Chars || size == 0 {
            return offset;
        }
        // Masks, not division: that decides the layout when the size is not a power of two.
        let unit = size.min(self.alignment);
        offset + ((unit - (offset & (unit - 1))) & (unit - 1))
    }

    /// Writes the low `size` bytes of `bits`, with zeros for those beyond the eighth.
    fn write(&self, output: &mut Vec<u8>, bits: u64, size: usize) {
        let start = output.len();
        output.extend(bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size));
        if self.big_endian {
            output[start..].reverse();
        }
    }

    /// The low 64 bits of a number.
    fn read(&self, bytes: &[u8]) -> u64 {
        let add = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rfold(0, add) }
    }
}

fn pack(stack: &mut Stack<'_>) -> Outcome {
    let mut format = Format::new(stack)?;
    let mut output = Vec::new();
    let mut position = 1;
    while let Some((kind, size)) = format.next_field(stack)? {
        output.resize(format.align(output.len(), kind, size), 0);
        position += usize::from(kind != Kind::Padding);
        if position > stack.argument_count() {
            let is_text = matches!(kind, Kind::Chars | Kind::Terminated);
            let expected = if is_text { "string" } else { "number" };
            return Err(stack.bad_argument(position, format!("{expected} expected, got nil")));
        }
        match kind {
            Kind::Padding => output.push(0),
            Kind::Chars | Kind::Terminated => {
                let text = stack.text_argument(position)?;
                let text = if size == 0 { Some(text) } else { text.get(..size) };
                // Redis's message names the argument after the one at fault.
                let text =
                    text.ok_or_else(|| stack.bad_argument(position + 1, "string too short"))?;
                check_output(output.len() + text.len())?;
                output.extend_from_slice(text);
                output.extend((kind == Kind::Terminated).then_some(0));
            }
            Kind::Signed | Kind::Unsigned | Kind::Float => {
                let number = stack.number_argument(position)?;
                let bits = match (kind, size) {
                    (Kind::Float, 4) => (number as f32).to_bits().into(),
                    (Kind::Float, _) => number.to_bits(),
                    _ => number as i128 as u64,
                };
                format.write(&mut output, bits, size);
            }
        }
    }
    stack.push(Item::Text(&output));
    Ok(())
}

/// Returns the values, and then the position after the last.
fn unpack(stack: &mut Stack<'_>) -> Outcome {
    let mut format = Format::new(stack)?;
    let data = stack.text_argument(2)?;
    let mut offset = match stack.optional_number_argument(3)?.map_or(1, |start| start as i64) {
        start @ 1.. => start as usize - 1,
        _ => return Err(stack.bad_argument(3, "offset must be 1 or greater")),
    };
    while let Some((kind, mut size)) = format.next_field(stack)? {
        check_room_for_result(stack, "too many results")?;
        offset = format.align(offset, kind, size);
        if kind == Kind::Chars && size == 0 {
            size = take_length(stack)?;
        }
        let rest = data.get(offset..).filter(|rest| rest.len() >= size);
        let rest = rest.ok_or_else(|| stack.bad_argument(2, "data string too short"))?;
        let bytes = &rest[..size];
        match kind {
            Kind::Padding => {}
            Kind::Chars => stack.push(Item::Text(bytes)),
            Kind::Terminated => {
                let len = memchr::memchr(0, rest);
                let len = len.ok_or_else(|| Failure::new("unfinished string in data"))?;
                stack.push(Item::Text(&rest[..len]));
                size = len + 1;
            }
            _ => stack.push(Item::Number(to_number(kind, size, format.read(bytes)))),
        }
        offset += size;
    }
    stack.push(Item::Number(offset as f64 + 1.0));
    Ok(())
}

/// Pops the previous value, which is the length of a `c0` field.
fn take_length(stack: &mut Stack<'_>) -> Outcome<usize> {
    let len = stack.top_as_number();
    let len = len.ok_or_else(|| Failure::new("format 'c0' needs a previous size"))?;
    stack.pop(1);
    Ok(usize::try_from(len as i64).unwrap_or(usize::MAX))
}

fn to_number(kind: Kind, size: usize, bits: u64) -> f64 {
    match (kind, size) {
        (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
        (Kind::Float, _) => f64::from_bits(bits),
        (Kind::Signed, 1..) => {
            let unused = 64 - 8 * size.min(8);
            ((bits << unused) as i64 >> unused) as f64
        }
        _ => bits as f64,
    }
}

fn size(stack: &mut Stack<'_>) -> Outcome {
    let mut format = Format::new(stack)?;
    let mut total = 0;
    while let Some((kind, size)) = format.next_field(stack)? {
        if matches!(kind, Kind::Chars | Kind::Terminated) && size == 0 {
            let option = if kind == Kind::Chars { "c0" } else { "s" };
            return Err(stack.bad_argument(1, format!("option '{option}' has no fixed size")));
        }
        total = format.align(total, kind, size) + size;
    }
    stack.push(Item::Number(total as f64));
    Ok(())
}
