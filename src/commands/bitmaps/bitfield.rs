//! BITFIELD and BITFIELD_RO: integers of any width at any offset.
//!
//! The arguments are read twice, to check them all and then to run them, so nothing is allocated.

use super::parse_offset;
use crate::commands::prelude::*;
use crate::engine::{Options, Word};
use crate::resp::Writer;
use crate::text::parse_int;
use crate::types::Str;
use crate::types::bits::{Field, Overflow, Width};

pub const COMMANDS: &[Command] = &[BITFIELD, BITFIELD_RO];

const INVALID_WIDTH: Error = Error::fixed(
    "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 \
     is.",
);
const INVALID_OVERFLOW: Error = Error::fixed("ERR Invalid OVERFLOW type specified");
const ONLY_GET: Error = Error::fixed("ERR BITFIELD_RO only supports the GET subcommand");

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64),
    Add(i64),
}

struct Step {
    field: Field,
    action: Action,
    overflow: Overflow,
}

impl Step {
    /// Writes the step's reply, and returns the value to store if that differs from the old one.
    fn evaluate(&self, bytes: &[u8], reply: &mut Writer) -> Option<i64> {
        let (old, width) = (self.field.get(bytes), self.field.width);
        let wanted = match self.action {
            Action::Get => old.into(),
            Action::Set(value) => width.widen(value),
            Action::Add(increment) => i128::from(old) + i128::from(increment),
        };
        let new = width.fit(wanted, self.overflow);
        match (new, self.action) {
            (None, _) => reply.nil(),
            (Some(new), Action::Add(_)) => reply.integer(new),
            (Some(_), _) => reply.integer(old),
        }
        new.filter(|&new| new != old)
    }
}

struct Steps<'a> {
    options: Options<'a>,
    overflow: Overflow,
    max_len: usize,
}

impl<'a> Steps<'a> {
    fn new(cx: &Call<'_>, args: Args<'a>) -> Self {
        let max_len = cx.server.config.proto_max_bulk_len;
        Self { options: args.options(2), overflow: Overflow::Wrap, max_len }
    }

    fn next(&mut self) -> Result<Option<Step>> {
        while let Some(word) = self.options.word() {
            let (field, action) = match (&*word, self.options.remaining()) {
                (b"get", 2..) => (self.field()?, Action::Get),
                (b"set", 3..) => (self.field()?, Action::Set(self.options.int()?)),
                (b"incrby", 3..) => (self.field()?, Action::Add(self.options.int()?)),
                (b"overflow", 1..) => {
                    self.overflow = self.overflow()?;
                    continue;
                }
                _ => return Err(Error::SYNTAX),
            };
            return Ok(Some(Step { field, action, overflow: self.overflow }));
        }
        Ok(None)
    }

    fn overflow(&mut self) -> Result<Overflow> {
        match self.options.word().as_deref() {
            Some(b"wrap") => Ok(Overflow::Wrap),
            Some(b"sat") => Ok(Overflow::Saturate),
            Some(b"fail") => Ok(Overflow::Fail),
            _ => Err(INVALID_OVERFLOW),
        }
    }

    fn field(&mut self) -> Result<Field> {
        let width = match self.options.value()? {
            [sign @ (b'i' | b'u'), bits @ ..] => {
                parse_int(bits).and_then(|bits| Width::new(bits, *sign == b'i'))
            }
            _ => None,
        };
        let width = width.ok_or(INVALID_WIDTH)?;
        let offset = match self.options.value()? {
            [b'#', index @ ..] => parse_offset(index, width.bits(), self.max_len)?,
            offset => parse_offset(offset, 1, self.max_len)?,
        };
        Ok(Field { width, offset })
    }
}

const BITFIELD: Command = Command::new("bitfield", -2, |cx, args| bitfield(cx, args, true))
    .flags(WRITE | DENY_OOM)
    .keys(Keys::First)
    .access_by_options(|argv| {
        let writes = |option| matches!(&*Word::new(option), b"set" | b"incrby");
        if argv.tail(2).any(writes) { Access::Modify } else { Access::Read }
    })
    .usage(
        "key [GET type offset | SET type offset value | INCRBY type offset increment | \
         OVERFLOW <WRAP | SAT | FAIL> ...]",
    )
    .summary("Reads, sets and adds to integers of any width within a string.");

const BITFIELD_RO: Command = Command::new("bitfield_ro", -2, |cx, args| bitfield(cx, args, false))
    .flags(READ_ONLY | FAST)
    .keys(Keys::First)
    .usage("key [GET type offset ...]")
    .summary("Reads integers of any width within a string.");

fn bitfield(cx: &mut Call<'_>, args: Args<'_>, may_write: bool) -> Result<()> {
    let (mut count, mut written_len) = (0, 0);
    let mut steps = Steps::new(cx, args);
    while let Some(step) = steps.next()? {
        count += 1;
        if !matches!(step.action, Action::Get) {
            written_len = written_len.max(step.field.bytes().end);
        }
    }

    cx.reply.array(count);
    let mut steps = Steps::new(cx, args);
    if written_len == 0 {
        let bytes = cx.db.read::<Str>(args.key(1))?.map_or(&[][..], Str::bytes);
        while let Some(step) = steps.next()? {
            step.evaluate(bytes, cx.reply);
        }
        return Ok(());
    }
    if !may_write {
        return Err(ONLY_GET);
    }

    let mut string = cx.db.write_or_create::<Str>(args.key(1))?;
    // As in Redis, the string grows to hold every field named for writing, even one that fails.
    let mut changed = written_len > string.bytes().len();
    string.edit(written_len, |bytes| -> Result<()> {
        while let Some(step) = steps.next()? {
            if let Some(new) = step.evaluate(bytes, cx.reply) {
                step.field.set(bytes, new);
                changed = true;
            }
        }
        Ok(())
    })?;
    if changed {
        string.changed(Event::SetBit);
    }
    Ok(())
}
