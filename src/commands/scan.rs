//! What SCAN, HSCAN, SSCAN and ZSCAN share: their options, and the shape of their reply.

use super::prelude::*;
use crate::engine::Options;
use crate::resp::{Aggregate, Writer};
use crate::text::Glob;

const INVALID_CURSOR: Error = Error::fixed("ERR invalid cursor");
const ONLY_FOR_HASHES: Error = Error::fixed("ERR NOVALUES option can only be used in HSCAN");
const DEFAULT_COUNT: usize = 10;

/// Redis is laxer here than with other integers: it takes leading spaces, zeros and signs.
pub fn parse_cursor(text: &[u8]) -> Result<u64> {
    let number = str::from_utf8(text.trim_ascii_start()).ok();
    number.and_then(|text| text.parse::<i128>().ok()?.try_into().ok()).ok_or(INVALID_CURSOR)
}

pub struct Scan<'a> {
    pub count: usize,
    pattern: Option<Glob<'a>>,
}

impl<'a> Scan<'a> {
    /// Reads the options from `start` on. `other` takes those that are not MATCH or COUNT.
    pub fn parse(
        args: Args<'a>,
        start: usize,
        mut other: impl FnMut(&[u8], &mut Options<'a>) -> Result<()>,
    ) -> Result<Self> {
        let mut scan = Self { count: DEFAULT_COUNT, pattern: None };
        let mut options = args.options(start);
        while let Some(option) = options.word() {
            match &*option {
                b"match" => scan.pattern = Some(Glob::new(options.value()?)),
                b"count" => match options.int()? {
                    count @ 1.. => scan.count = count as usize,
                    _ => return Err(Error::SYNTAX),
                },
                option => other(option, &mut options)?,
            }
        }
        Ok(scan)
    }

    /// Reads the options of SSCAN and ZSCAN.
    pub fn of_members(args: Args<'a>) -> Result<Self> {
        Self::parse(args, 3, |option, _| {
            Err(if option == b"novalues" { ONLY_FOR_HASHES } else { Error::SYNTAX })
        })
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(name))
    }
}

/// The elements of one reply, written as they are found.
pub struct Page<'a> {
    reply: &'a mut Writer,
    len: usize,
}

impl Page<'_> {
    pub fn add(&mut self, element: &[u8]) {
        self.reply.bulk(element);
        self.len += 1;
    }
}

/// Writes a reply of the elements that `fill` adds and the cursor that it returns.
pub fn reply_with_page(reply: &mut Writer, fill: impl FnOnce(&mut Page<'_>) -> u64) {
    reply.array(2);
    let start = reply.mark();
    let mut page = Page { reply, len: 0 };
    let (cursor, len) = (fill(&mut page), page.len);
    reply.insert_at(start, |reply| {
        reply.digits(cursor);
        reply.aggregate(Aggregate::Array, len);
    });
}
