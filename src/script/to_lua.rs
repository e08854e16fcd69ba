//! Turns a command's reply into Lua values. The reply is the server's own, so it is well formed.

use std::borrow::Cow;

use crate::resp::{Cursor, Rope};
use crate::sys::lua::{Slot, Stack};
use crate::text::parse_float;

/// The field that marks an error which INFO's statistics have counted already.
pub const COUNTED: &str = "ignore_error_stats_update";

/// Pushes the one reply in `rope`. Returns whether it is not an error.
#[inline]
pub fn push_reply(stack: &mut Stack, rope: &Rope) -> bool {
    let run = rope.slice_at(Cursor::default());
    Reader { rope, run_start: Cursor::default(), run_len: run.len(), run }.push_value(stack);
    run.first() != Some(&b'-')
}

/// Pushes `{err = text}`.
pub fn push_error(stack: &mut Stack, text: &[u8]) -> Slot {
    push_wrapped(stack, "err", |stack| stack.push_string(text))
}

/// Pushes a table whose one field has the value that `push` pushes.
fn push_wrapped(stack: &mut Stack, name: &str, push: impl FnOnce(&mut Stack)) -> Slot {
    let table = stack.push_table(0, 1);
    set_field(stack, table, name, push);
    table
}

fn set_field(stack: &mut Stack, table: Slot, name: &str, push: impl FnOnce(&mut Stack)) {
    stack.push_string(name.as_bytes());
    push(stack);
    stack.set_pair(table);
}

#[inline]
fn integer(text: &[u8]) -> i64 {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    digits.iter().fold(0, |sum, digit| sum * 10 + sign * i64::from(digit - b'0'))
}

struct Reader<'a> {
    rope: &'a Rope,
    /// What is left of an unbroken run of the rope, and where and how long that was.
    run: &'a [u8],
    run_start: Cursor,
    run_len: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    fn refill(&mut self) {
        if self.run.is_empty() {
            self.run_start = self.rope.advance(self.run_start, self.run_len);
            self.run = self.rope.slice_at(self.run_start);
            self.run_len = self.run.len();
        }
    }

    /// Only the contents of a bulk string are ever shared, so a line lies in one run.
    #[inline]
    fn line(&mut self) -> &'a [u8] {
        self.refill();
        let len = self.run.iter().position(|&byte| byte == b'\r').unwrap_or(self.run.len());
        let (line, rest) = self.run.split_at(len);
        self.run = rest.get(2..).unwrap_or_default();
        line
    }

    #[inline]
    fn contents(&mut self, len: usize) -> Cow<'a, [u8]> {
        let mut contents = Cow::Borrowed(self.up_to(len));
        while let more @ [_, ..] = self.up_to(len - contents.len()) {
            contents.to_mut().extend_from_slice(more);
        }
        self.line();
        contents
    }

    #[inline]
    fn up_to(&mut self, len: usize) -> &'a [u8] {
        self.refill();
        self.run.split_off(..len.min(self.run.len())).unwrap_or_default()
    }

    fn push_value(&mut self, stack: &mut Stack) {
        let Some((&marker, text)) = self.line().split_first() else { return stack.push_nil() };
        let len = || integer(text) as usize;
        match marker {
            b':' => stack.push_number(integer(text) as f64),
            b'$' | b'*' if text == b"-1" => stack.push_boolean(false),
            b'$' => stack.push_string(&self.contents(len())),
            b'*' | b'>' => {
                let array = stack.push_table(len(), 0);
                for index in (1..).take(len()) {
                    self.push_value(stack);
                    stack.set_element(array, index);
                }
            }
            b'+' => _ = push_wrapped(stack, "ok", |stack| stack.push_string(text)),
            b'-' => {
                let error = push_error(stack, text);
                set_field(stack, error, COUNTED, |stack| stack.push_boolean(true));
            }
            b'#' => stack.push_boolean(text == b"t"),
            b',' => {
                let number = parse_float(text).unwrap_or(f64::NAN);
                push_wrapped(stack, "double", |stack| stack.push_number(number));
            }
            b'(' => _ = push_wrapped(stack, "big_number", |stack| stack.push_string(text)),
            b'%' => _ = push_wrapped(stack, "map", |stack| self.push_pairs(stack, len(), true)),
            b'~' => _ = push_wrapped(stack, "set", |stack| self.push_pairs(stack, len(), false)),
            b'=' => _ = push_wrapped(stack, "verbatim_string", |s| self.push_verbatim(s, len())),
            _ => stack.push_nil(),
        }
    }

    /// A set has no values, and gets `true` for each.
    fn push_pairs(&mut self, stack: &mut Stack, len: usize, has_values: bool) {
        let table = stack.push_table(0, len);
        for _ in 0..len {
            self.push_value(stack);
            if has_values {
                self.push_value(stack);
            } else {
                stack.push_boolean(true);
            }
            stack.set_pair(table);
        }
    }

    fn push_verbatim(&mut self, stack: &mut Stack, len: usize) {
        let contents = self.contents(len);
        let (format, text) = (&contents[..3], &contents[4..]);
        let table = push_wrapped(stack, "string", |stack| stack.push_string(text));
        set_field(stack, table, "format", |stack| stack.push_string(format));
    }
}
