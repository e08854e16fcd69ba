//! What SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share: their arguments, their picks and the shape
//! of their reply.
//!
//! A command parses a [`Sample`], looks its key up, and ends with one of [`Sample::nothing`],
//! [`Sample::packed`] and [`Sample::table`].

use super::prelude::*;
use crate::engine::Server;
use crate::resp::Writer;
use crate::types::sample::{self, PICK_COST};
use crate::types::table::{Item, Table};

const TOO_MANY_PAIRS: Error = Error::fixed("ERR value is out of range");
/// The least that a bulk string takes beyond its contents.
pub const BULK_FRAMING: usize = "$0\r\n\r\n".len();

/// A member, with the value or score that goes with it.
pub trait Element: Copy {
    fn name(&self) -> &[u8];

    /// The fewest bytes that [`Element::write_value`] writes.
    fn value_size(&self) -> usize {
        0
    }

    fn write_value(&self, _reply: &mut Writer) {}
}

/// A field and its value.
impl Element for (&[u8], &[u8]) {
    fn name(&self) -> &[u8] {
        self.0
    }

    fn value_size(&self) -> usize {
        BULK_FRAMING + self.1.len()
    }

    fn write_value(&self, reply: &mut Writer) {
        reply.bulk(self.1);
    }
}

/// A member and its score.
impl Element for (&[u8], f64) {
    fn name(&self) -> &[u8] {
        self.0
    }

    fn value_size(&self) -> usize {
        ",0\r\n".len()
    }

    fn write_value(&self, reply: &mut Writer) {
        reply.double(self.1);
    }
}

/// The `[count [WITHVALUES]]` that follows the key.
#[derive(Clone, Copy)]
pub struct Sample {
    count: usize,
    /// Without a count, the reply is a lone member rather than an array.
    counted: bool,
    repeats: bool,
    with_values: bool,
}

impl Sample {
    /// `values_word` is the option, in lower case, that asks for values, if the command has one.
    #[inline]
    pub fn parse(args: Args<'_>, values_word: Option<&[u8]>) -> Result<Self> {
        if args.len() == 2 {
            return Ok(Self { count: 1, counted: false, repeats: false, with_values: false });
        }
        let with_values = args.len() > 3;
        if with_values && values_word.is_none() {
            return Err(Error::SYNTAX);
        }
        let signed = args.int(2)?;
        let count = signed.checked_abs().ok_or(Error::NOT_NEGATABLE)?;
        if with_values && (args.len() > 4 || Some(&*args.word(3)) != values_word) {
            return Err(Error::SYNTAX);
        }
        if with_values && count > i64::MAX / 2 {
            return Err(TOO_MANY_PAIRS);
        }
        Ok(Self { count: count as usize, counted: true, repeats: signed < 0, with_values })
    }

    /// Replies for a key that does not exist.
    pub fn nothing(self, reply: &mut Writer) -> Result<()> {
        if self.counted {
            reply.array(0);
        } else {
            reply.nil();
        }
        Ok(())
    }

    /// Replies with picks from `elements`, of which there are exactly `len`.
    #[inline]
    pub fn packed<E: Element>(
        self,
        reply: &mut Writer,
        server: &mut Server,
        elements: impl Iterator<Item = E>,
        len: usize,
    ) -> Result<()> {
        if len == 0 {
            return self.nothing(reply);
        }
        if !self.repeats {
            self.open(reply, self.count.min(len));
            let write = |element| self.write(reply, element);
            sample::distinct(&mut server.rng, elements, len, self.count, write);
            return Ok(());
        }
        let (elements, limit) = (elements.collect::<Vec<_>>(), server.config.proto_max_bulk_len);
        let total: usize = elements.iter().map(|element| self.size(element)).sum();
        if (total / len).saturating_mul(self.count) > limit {
            return Err(Error::REPLY_TOO_BIG);
        }
        let picks = (0..self.count).map(|_| elements[server.rng.usize(..len)]);
        self.write_repeats(reply, picks, limit)
    }

    /// Replies with picks from `table`, whose items `element` reads.
    #[inline]
    pub fn table<'a, T: Item, E: Element>(
        self,
        reply: &mut Writer,
        server: &mut Server,
        table: &'a Table<T>,
        element: impl Fn(&'a T) -> E,
    ) -> Result<()> {
        let limit = server.config.proto_max_bulk_len;
        if self.repeats && self.count.saturating_mul(BULK_FRAMING) > limit {
            return Err(Error::REPLY_TOO_BIG);
        }
        if self.count >= table.len() / PICK_COST {
            return self.packed(reply, server, table.iter().map(element), table.len());
        }
        if self.repeats {
            let picks = table.picks(&mut server.rng, self.count).map(element);
            return self.write_repeats(reply, picks, limit);
        }
        self.open(reply, self.count);
        table.distinct_picks(&mut server.rng, self.count, |item| self.write(reply, element(item)));
        Ok(())
    }

    /// Only repeats can make a reply bigger than its collection, so only they have a `limit`.
    fn write_repeats(
        self,
        reply: &mut Writer,
        picks: impl Iterator<Item: Element>,
        mut limit: usize,
    ) -> Result<()> {
        self.open(reply, self.count);
        for element in picks {
            limit = limit.checked_sub(self.size(&element)).ok_or(Error::REPLY_TOO_BIG)?;
            self.write(reply, element);
        }
        Ok(())
    }

    fn size(self, element: &impl Element) -> usize {
        let value = if self.with_values { element.value_size() } else { 0 };
        BULK_FRAMING + element.name().len() + value
    }

    /// RESP3 nests each pair in an array; RESP2 lays the pairs out flat.
    #[inline]
    fn open(self, reply: &mut Writer, picks: usize) {
        if self.counted {
            reply.array(if self.with_values && !reply.is_resp3() { picks * 2 } else { picks });
        }
    }

    #[inline]
    fn write(self, reply: &mut Writer, element: impl Element) {
        if self.with_values && reply.is_resp3() {
            reply.array(2);
        }
        reply.bulk(element.name());
        if self.with_values {
            element.write_value(reply);
        }
    }
}
