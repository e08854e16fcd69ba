//! Turns a command's reply into Lua values. The reply is the server's own, so it is well formed.

use std::borrow::Cow;

use crate::resp::{Cursor, Rope};
use crate::sys::lua::{Item, Stack};
use crate::text::parse_float;

/// The field that marks an error which INFO's statistics have counted already.
pub const COUNTED: &str = "ignore_error_stats_update";

/// Pushes the one reply in `rope`. Returns whether it is not an error.
#[inline]
pub fn push_reply(stack: &mut Stack<'_>, rope: &Rope) -> bool {
    let run = rope.slice_at(Cursor::default());
    Reader { rope, run_start: Cursor::default(), run_len: run.len(), run }.push_value(stack);
    run.first() != Some(&b'-')
}

/// Pushes `{err = text}`.
pub fn push_error(stack: &mut Stack<'_>, text: &[u8]) {
    push_wrapped(stack, "err", |stack| stack.push(Item::Text(text)));
}

/// Pushes a table whose one field has the value that `push` pushes.
#[inline]
fn push_wrapped(stack: &mut Stack<'_>, name: &str, push: impl FnOnce(&mut Stack<'_>)) {
    stack.push_table(0, 1);
    stack.push(Item::Text(name.as_bytes()));
    push(stack);
    stack.set();
}

/// Room to start a table with. It grows from there.
pub fn room(len: usize) -> u16 {
    len.try_into().unwrap_or(u16::MAX)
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

    fn push_value(&mut self, stack: &mut Stack<'_>) {
        let Some((&marker, text)) = self.line().split_first() else { return stack.push(Item::Nil) };
        let len = || integer(text) as usize;
        match marker {
            b':' => stack.push(Item::Number(integer(text) as f64)),
            b'$' | b'*' if text == b"-1" => stack.push(Item::Boolean(false)),
            b'$' => stack.push(Item::Text(&self.contents(len()))),
            b'*' | b'>' => {
                stack.push_table(room(len()), 0);
                for index in (1..).take(len()) {
                    self.push_value(stack);
                    stack.set_element(index);
                }
            }
            b'+' => push_wrapped(stack, "ok", |stack| stack.push(Item::Text(text))),
            b'-' => {
                push_error(stack, text);
                stack.set_field(COUNTED, Item::Boolean(true));
            }
            b'#' => stack.push(Item::Boolean(text == b"t")),
            b',' => {
                let number = parse_float(text).unwrap_or(f64::NAN);
                push_wrapped(stack, "double", |stack| stack.push(Item::Number(number)));
            }
            b'(' => push_wrapped(stack, "big_number", |stack| stack.push(Item::Text(text))),
            b'%' => push_wrapped(stack, "map", |stack| self.push_pairs(stack, len(), true)),
            b'~' => push_wrapped(stack, "set", |stack| self.push_pairs(stack, len(), false)),
            b'=' => push_wrapped(stack, "verbatim_string", |s| self.push_verbatim(s, len())),
            _ => stack.push(Item::Nil),
        }
    }

    /// A set has no values, and gets `true` for each.
    fn push_pairs(&mut self, stack: &mut Stack<'_>, len: usize, has_values: bool) {
        stack.push_table(0, room(len));
        for _ in 0..len {
            self.push_value(stack);
            if has_values {
                self.push_value(stack);
            } else {
                stack.push(Item::Boolean(true));
            }
            stack.set();
        }
    }

    fn push_verbatim(&mut self, stack: &mut Stack<'_>, len: usize) {
        let contents = self.contents(len);
        let (format, text) = (&contents[..3], &contents[4..]);
        push_wrapped(stack, "string", |stack| stack.push(Item::Text(text)));
        stack.set_field("format", Item::Text(format));
    }
}
