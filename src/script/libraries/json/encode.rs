//! `cjson.encode`.

use super::settings::{OFF, ON, Setting, Settings};
use super::{ARRAY_MARK, check_one_argument, number};
use crate::script::libraries::encoding::{Encoding, Positions};
use crate::sys::lua::{Failure, Item, Outcome, Stack};

pub(super) fn encode(stack: &mut Stack<'_>) -> Outcome {
    check_one_argument(stack)?;
    let mut encoder = Encoder { settings: Settings::current(stack), output: Encoding::new() };
    stack.push_argument(1);
    encoder.value(stack, 0)?;
    stack.push(Item::Text(&encoder.output.bytes));
    Ok(())
}

struct Encoder {
    settings: Settings,
    output: Encoding,
}

fn cannot_serialise(item: Item<'_>, why: &str) -> Failure {
    Failure::new(format!("Cannot serialise {}: {why}", item.type_name()))
}

impl Encoder {
    #[inline]
    fn put(&mut self, text: &[u8]) {
        self.output.bytes.extend_from_slice(text);
    }

    /// Pops a value and writes it.
    fn value(&mut self, stack: &mut Stack<'_>, depth: usize) -> Outcome {
        self.output.check_room(0)?;
        match stack.peek(0) {
            Item::Text(text) => self.string(text)?,
            Item::Number(number) => self.number(number)?,
            Item::Boolean(value) => self.put(if value { b"true" } else { b"false" }),
            Item::Nil | Item::Null => self.put(b"null"),
            Item::Table => self.table(stack, depth + 1)?,
            other => return Err(cannot_serialise(other, "type not supported")),
        }
        stack.pop(1);
        Ok(())
    }

    fn table(&mut self, stack: &mut Stack<'_>, depth: usize) -> Outcome {
        if !self.settings.allows_depth(Setting::EncodeDepth, depth) {
            return Err(Failure::new(format!("Cannot serialise, excessive nesting ({depth})")));
        }
        let Some(len) = self.array_len(stack)? else {
            return self.object(stack, depth);
        };
        self.put(b"[");
        for position in 1..=len {
            if position > 1 {
                self.put(b",");
            }
            stack.get_element(position);
            self.value(stack, depth)?;
        }
        self.put(b"]");
        Ok(())
    }

    /// The length of the table on top, if it is to be an array. Its holes become nulls.
    fn array_len(&self, stack: &mut Stack<'_>) -> Outcome<Option<i32>> {
        if is_marked_as_array(stack) {
            return Ok(Some(stack.list_len()));
        }
        let Some(Positions { count: count @ 1.., highest }) = Positions::of(stack) else {
            return Ok(None);
        };
        let ratio = i64::from(self.settings.get(Setting::SparseRatio));
        let sparse = ratio > 0
            && i64::from(highest) > i64::from(count) * ratio
            && highest > self.settings.get(Setting::SparseSafe);
        if sparse && !self.settings.is_on(Setting::SparseAsObject) {
            return Err(cannot_serialise(Item::Table, "excessively sparse array"));
        }
        Ok((!sparse).then_some(highest))
    }

    fn object(&mut self, stack: &mut Stack<'_>, depth: usize) -> Outcome {
        self.put(b"{");
        let mut members = self.output.members(stack)?;
        let mut first = true;
        while members.advance(stack, &mut self.output) {
            if !std::mem::take(&mut first) {
                self.put(b",");
            }
            self.key(stack.peek(1))?;
            self.put(b":");
            self.value(stack, depth)?;
        }
        self.put(b"}");
        Ok(())
    }

    fn key(&mut self, key: Item<'_>) -> Outcome {
        match key {
            Item::Text(text) => self.string(text),
            Item::Number(number) => {
                self.put(b"\"");
                self.number(number)?;
                self.put(b"\"");
                Ok(())
            }
            other => Err(cannot_serialise(other, "table key must be a number or string")),
        }
    }

    fn number(&mut self, number: f64) -> Outcome {
        if number.is_finite() {
            number::write(&mut self.output.bytes, number, self.settings.get(Setting::Precision));
            return Ok(());
        }
        match self.settings.get(Setting::EncodeInvalid) {
            OFF => return Err(cannot_serialise(Item::Number(number), "must not be NaN or Inf")),
            ON if number.is_nan() => self.put(b"nan"),
            ON => self.put(if number < 0.0 { b"-inf" } else { b"inf" }),
            _ => self.put(b"null"),
        }
        Ok(())
    }

    fn string(&mut self, mut text: &[u8]) -> Outcome {
        self.put(b"\"");
        loop {
            self.output.check_room(text.len())?;
            let Some(at) = text.iter().position(|&byte| ESCAPES[usize::from(byte)] != 0) else {
                break;
            };
            let (byte, letter) = (usize::from(text[at]), ESCAPES[usize::from(text[at])]);
            self.put(&text[..at]);
            self.put(&[b'\\', letter]);
            if letter == b'u' {
                self.put(&[b'0', b'0', HEX_DIGITS[byte >> 4], HEX_DIGITS[byte & 15]]);
            }
            text = &text[at + 1..];
        }
        self.put(text);
        self.put(b"\"");
        Ok(())
    }
}

fn is_marked_as_array(stack: &mut Stack<'_>) -> bool {
    if !stack.get_metatable() {
        return false;
    }
    stack.push(Item::Text(ARRAY_MARK.as_bytes()));
    stack.get(1);
    let marked = !matches!(stack.peek(0), Item::Nil | Item::Boolean(false));
    stack.pop(2);
    marked
}

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// For each byte, what follows the backslash that escapes it, or 0.
static ESCAPES: [u8; 256] = {
    let mut escapes = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        escapes[byte as usize] = match byte {
            b'"' | b'\\' | b'/' => byte,
            0x08 => b'b',
            0x0c => b'f',
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            ..b' ' | 0x7f => b'u',
            _ => 0,
        };
        byte += 1;
    }
    escapes
};
