//! Turns what a script returns into a reply. No metamethod runs, so the script is over by then.

use super::to_lua::COUNTED;
use crate::engine::{Call, Error, Result, clip};
use crate::resp::Aggregate;
use crate::sys::lua::{Item, Stack, Vm};

/// Tables nested deeper than this are replaced by an error, which ends a cycle.
const DEEPEST: usize = 1000;
/// A reply may have this many values more than Lua's memory could hold if no table were in it twice.
const MOST_REPEATED: usize = 1 << 20;
const BYTES_PER_VALUE: usize = 8;

const TOO_DEEP: Error = Error::fixed("ERR reached lua stack limit");
const TOO_LONG: Error = Error::fixed("ERR the script's reply is too large");

pub struct Replier<'a, 'c, 's> {
    cx: &'a mut Call<'c>,
    stack: &'a mut Stack<'s>,
    /// The script has chosen RESP3, in which `false` is not nil.
    has_booleans: bool,
    /// One string or table can appear many times over, so a small value can make a vast reply.
    longest: usize,
    values: usize,
    vm: &'a Vm,
    depth: usize,
    /// A cycle with branches would be too deep a vast number of times, so once ends them all.
    was_too_deep: bool,
}

/// Pushes a field of the table on top.
pub fn push_field(stack: &mut Stack<'_>, name: &str) {
    stack.push(Item::Text(name.as_bytes()));
    stack.get(1);
}

/// Whether the value on top is an error from a command, which the statistics know of.
pub fn is_counted(stack: &mut Stack<'_>) -> bool {
    if stack.peek(0) != Item::Table {
        return false;
    }
    push_field(stack, COUNTED);
    let counted = stack.peek(0) == Item::Boolean(true);
    stack.pop(1);
    counted
}

/// As C casts on x86-64, which is what clients of Redis see.
fn truncate(number: f64) -> i64 {
    if number.abs() < i64::MAX as f64 { number as i64 } else { i64::MIN }
}

impl<'a, 'c, 's> Replier<'a, 'c, 's> {
    #[inline]
    pub fn new(
        cx: &'a mut Call<'c>,
        stack: &'a mut Stack<'s>,
        vm: &'a Vm,
        has_booleans: bool,
    ) -> Self {
        let longest = cx.reply.rope.len().saturating_add(cx.server.config.lua_memory_limit);
        Self { cx, stack, has_booleans, longest, values: 0, vm, depth: 0, was_too_deep: false }
    }

    /// Writes the value on top, and pops it.
    #[inline]
    pub fn write(&mut self) -> Result<()> {
        let reply = &mut *self.cx.reply;
        match self.stack.peek(0) {
            Item::Number(number) => reply.integer(truncate(number)),
            Item::Text(text) => reply.bulk(text),
            Item::Boolean(truth) if self.has_booleans => reply.boolean(truth),
            Item::Boolean(true) => reply.integer(1),
            Item::Table => self.write_table()?,
            _ => reply.nil(),
        }
        self.stack.pop(1);
        self.values += 1;
        let is_too_many = |excess: usize| excess > self.vm.used_memory() / BYTES_PER_VALUE;
        if self.cx.reply.rope.len() > self.longest
            || self.values.checked_sub(MOST_REPEATED).is_some_and(is_too_many)
        {
            return Err(TOO_LONG);
        }
        Ok(())
    }

    fn write_table(&mut self) -> Result<()> {
        self.was_too_deep |= self.depth == DEEPEST;
        if self.was_too_deep {
            self.cx.script_error(TOO_DEEP.text(), false);
            return Ok(());
        }
        self.depth += 1;
        if !self.write_typed()? {
            self.write_array()?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Writes a table such as `{ok = "FINE"}`. Returns whether it is one.
    fn write_typed(&mut self) -> Result<bool> {
        for name in ["err", "ok", "double", "big_number", "verbatim_string", "map", "set"] {
            push_field(self.stack, name);
            let written = self.stack.peek(0) != Item::Nil && self.write_as(name)?;
            self.stack.pop(1);
            if written {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Writes the field on top as the type that its name stands for, if it will do as one.
    fn write_as(&mut self, name: &str) -> Result<bool> {
        match (name, self.stack.peek(0)) {
            ("err", Item::Text(text)) => {
                let text = clip(text, usize::MAX).to_vec();
                self.stack.push_copy(1);
                self.cx.script_error(&text, is_counted(self.stack));
                self.stack.pop(1);
            }
            ("ok", Item::Text(text)) => self.cx.reply.status(clip(text, usize::MAX)),
            ("double", Item::Number(number)) => self.cx.reply.double(number),
            ("big_number", Item::Text(digits)) => self.cx.reply.big_number(digits),
            ("verbatim_string", Item::Table) => return Ok(self.write_verbatim()),
            ("map", Item::Table) => self.write_pairs(true)?,
            ("set", Item::Table) => self.write_pairs(false)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn write_verbatim(&mut self) -> bool {
        push_field(self.stack, "format");
        self.stack.push(Item::Text(b"string"));
        self.stack.get(2);
        let mut written = false;
        if let (Item::Text(format), Item::Text(text)) = (self.stack.peek(1), self.stack.peek(0)) {
            let format = std::array::from_fn(|index| format.get(index).copied().unwrap_or(b' '));
            self.cx.reply.verbatim_as(format, text);
            written = true;
        }
        self.stack.pop(2);
        written
    }

    /// An array ends at its first nil. It is counted first, since putting the length in afterwards
    /// would move a long string once for each table around it.
    fn write_array(&mut self) -> Result<()> {
        let has_element = |&position: &i32| {
            self.stack.get_element(position);
            let present = self.stack.peek(0) != Item::Nil;
            self.stack.pop(1);
            present
        };
        let len = (1..).take_while(has_element).count();
        self.cx.reply.array(len);
        (1..).take(len).try_for_each(|position| {
            self.stack.get_element(position);
            self.write()
        })
    }

    /// Writes a map, or the keys alone as a set.
    fn write_pairs(&mut self, with_values: bool) -> Result<()> {
        let mut len = 0;
        self.stack.push(Item::Nil);
        while self.stack.next_pair() {
            self.stack.pop(1);
            len += 1;
        }
        self.cx.reply.aggregate(if with_values { Aggregate::Map } else { Aggregate::Set }, len);
        self.stack.push(Item::Nil);
        while self.stack.next_pair() {
            self.stack.push_copy(1);
            self.write()?;
            if with_values {
                self.write()?;
            } else {
                self.stack.pop(1);
            }
        }
        Ok(())
    }
}
