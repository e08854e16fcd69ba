//! Turns what a script returns into a reply. No metamethod runs, so the script is over by then.

use super::to_lua::COUNTED;
use crate::engine::{Call, Error, Result, clip};
use crate::resp::Aggregate;
use crate::sys::lua::{Slot, Stack, Value};

/// Tables nested deeper than this are replaced by an error, which ends a cycle.
const DEEPEST: usize = 1000;

const TOO_DEEP: Error = Error::fixed("ERR reached lua stack limit");
const TOO_LONG: Error = Error::fixed("ERR reply of the script exceeds lua-memory-limit");

pub struct Replier<'a, 'c> {
    cx: &'a mut Call<'c>,
    stack: &'a mut Stack,
    /// The script has chosen RESP3, in which `false` is not nil.
    has_booleans: bool,
    /// One table can appear many times over, so a small value can make a vast reply.
    longest: usize,
    depth: usize,
    /// A cycle with branches would be too deep a vast number of times, so once ends them all.
    was_too_deep: bool,
}

/// Whether the value in `slot` is an error from a command, which the statistics know of.
pub fn is_counted(stack: &mut Stack, slot: Slot) -> bool {
    stack.get(slot) == Value::Table && {
        stack.push_field(slot, COUNTED);
        stack.get(stack.top()) == Value::Boolean(true)
    }
}

/// As C casts on x86-64, which is what clients of Redis see.
fn truncate(number: f64) -> i64 {
    if number.abs() < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

impl<'a, 'c> Replier<'a, 'c> {
    #[inline]
    pub fn new(cx: &'a mut Call<'c>, stack: &'a mut Stack, has_booleans: bool) -> Self {
        let longest = cx.reply.rope.len().saturating_add(cx.server.config.lua_memory_limit);
        Self { cx, stack, has_booleans, longest, depth: 0, was_too_deep: false }
    }

    /// Writes the value in `slot`, the top one, and pops it.
    #[inline]
    pub fn write(&mut self, slot: Slot) -> Result<()> {
        let reply = &mut *self.cx.reply;
        match self.stack.get(slot) {
            Value::Number(number) => reply.integer(truncate(number)),
            Value::String(text) => reply.bulk(text),
            Value::Boolean(truth) if self.has_booleans => reply.boolean(truth),
            Value::Boolean(true) => reply.integer(1),
            Value::Table => self.write_table(slot)?,
            _ => reply.nil(),
        }
        self.stack.drop_from(slot);
        if self.cx.reply.rope.len() > self.longest {
            return Err(TOO_LONG);
        }
        Ok(())
    }

    fn write_table(&mut self, table: Slot) -> Result<()> {
        self.was_too_deep |= self.depth == DEEPEST;
        if self.was_too_deep {
            self.cx.script_error(TOO_DEEP.text(), false);
            return Ok(());
        }
        self.depth += 1;
        if !self.write_typed(table)? {
            self.write_array(table)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Writes a table such as `{ok = "FINE"}`. Returns whether it is one.
    fn write_typed(&mut self, table: Slot) -> Result<bool> {
        let field = table + 1;
        for name in ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"] {
            self.stack.push_field(table, name);
            match (self.stack.get(field), name) {
                (Value::Nil, _) => {}
                (Value::String(text), "err") => {
                    let text = clip(text, usize::MAX).to_vec();
                    self.cx.script_error(&text, is_counted(self.stack, table));
                    return Ok(true);
                }
                (Value::String(text), "ok") => {
                    self.cx.reply.status(clip(text, usize::MAX));
                    return Ok(true);
                }
                (Value::Number(number), "double") => {
                    self.cx.reply.double(number);
                    return Ok(true);
                }
                (Value::String(digits), "big_number") => {
                    self.cx.reply.big_number(digits);
                    return Ok(true);
                }
                (Value::Table, "verbatim_string") => {
                    if self.write_verbatim(field) {
                        return Ok(true);
                    }
                }
                (Value::Table, "map") => return self.write_pairs(field, true).map(|()| true),
                (Value::Table, "set") => return self.write_pairs(field, false).map(|()| true),
                _ => {}
            }
            self.stack.drop_from(field);
        }
        Ok(false)
    }

    fn write_verbatim(&mut self, table: Slot) -> bool {
        self.stack.push_field(table, "format");
        self.stack.push_field(table, "string");
        let fields = (self.stack.get(table + 1), self.stack.get(table + 2));
        let (Value::String(format), Value::String(text)) = fields else { return false };
        let format = std::array::from_fn(|index| format.get(index).copied().unwrap_or(b' '));
        self.cx.reply.verbatim_as(format, text);
        true
    }

    /// An array ends at its first nil.
    fn write_array(&mut self, table: Slot) -> Result<()> {
        let (element, start, mut len) = (table + 1, self.cx.reply.mark(), 0);
        loop {
            self.stack.push_element(table, len + 1);
            if self.stack.get(element) == Value::Nil {
                self.cx.reply.enclose(start, Aggregate::Array, len as usize);
                return Ok(());
            }
            self.write(element)?;
            len += 1;
        }
    }

    /// Writes a map, or the keys alone as a set.
    fn write_pairs(&mut self, table: Slot, with_values: bool) -> Result<()> {
        let (key, value, start, mut len) = (table + 1, table + 2, self.cx.reply.mark(), 0);
        self.stack.push_nil();
        while self.stack.next_pair(table) {
            self.stack.push_copy(key);
            self.write(value + 1)?;
            if with_values {
                self.write(value)?;
            }
            self.stack.drop_from(value);
            len += 1;
        }
        let kind = if with_values { Aggregate::Map } else { Aggregate::Set };
        self.cx.reply.enclose(start, kind, len);
        Ok(())
    }
}
