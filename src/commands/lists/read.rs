//! Reading lists.

use super::{directed, existing, span};
use crate::commands::prelude::*;
use crate::resp::Aggregate;
use crate::text::Blob;
use crate::types::{End, List};

pub const COMMANDS: &[Command] = &[LLEN, LINDEX, LRANGE, LPOS];

const LLEN: Command = Command::new("llen", 2, llen)
    .flags(READ_ONLY | FAST)
    .keys_for(Access::Inspect, Keys::First)
    .usage("key")
    .summary("Returns the length of a list.");

fn llen(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.read::<List>(args.key(1))?.map_or(0, List::len));
    Ok(())
}

const LINDEX: Command = Command::new("lindex", 3, lindex)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key index")
    .summary("Returns the element at an index of a list.");

fn lindex(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let element = match cx.db.read::<List>(args.key(1))? {
        Some(list) => existing(args.int(2)?, list.len()).map(|index| list.get(index)),
        None => None,
    };
    cx.reply.blob_or_nil(element);
    Ok(())
}

const LRANGE: Command = Command::new("lrange", 4, lrange)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key start stop")
    .summary("Returns the elements of a list from one index to another.");

fn lrange(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let (start, stop) = (args.int(2)?, args.int(3)?);
    match cx.db.read::<List>(args.key(1))? {
        Some(list) => {
            let range = span(start, stop, list.len());
            cx.reply.array(range.len());
            list.range(range).for_each(|element| cx.reply.blob(element));
        }
        None => cx.reply.array(0),
    }
    Ok(())
}

const LPOS: Command = Command::new("lpos", -3, lpos)
    .flags(READ_ONLY)
    .keys(Keys::First)
    .usage("key element [RANK rank] [COUNT num-matches] [MAXLEN len]")
    .summary("Returns the indexes at which a list holds an element.");

const ZERO_RANK: Error = Error::fixed(
    "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use \
     negative to start from the end of the list",
);
const NEGATIVE_COUNT: Error = Error::fixed("ERR COUNT can't be negative");
const NEGATIVE_MAXLEN: Error = Error::fixed("ERR MAXLEN can't be negative");

/// The options of LPOS.
struct Search {
    from: End,
    /// Matches to pass over.
    skip: usize,
    /// Matches to return as an array, or `None` for one alone.
    count: Option<usize>,
    /// Elements to look at.
    reach: usize,
}

impl Search {
    fn parse(args: Args<'_>) -> Result<Self> {
        let mut search = Self { from: End::Front, skip: 0, count: None, reach: usize::MAX };
        let mut options = args.options(3);
        while let Some(option) = options.word() {
            let value = options.index()?;
            let zero_for_all = |error| {
                let most = args.int_in(value, 0.., error);
                most.map(|most| if most == 0 { usize::MAX } else { most as usize })
            };
            match &*option {
                b"rank" => {
                    let (from, rank) = directed(args, value)?;
                    (search.from, search.skip) = (from, rank.checked_sub(1).ok_or(ZERO_RANK)?);
                }
                b"count" => search.count = Some(zero_for_all(NEGATIVE_COUNT)?),
                b"maxlen" => search.reach = zero_for_all(NEGATIVE_MAXLEN)?,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(search)
    }

    /// Gives `found` the index of each match that is wanted.
    fn run(&self, list: &List, element: &[u8], mut found: impl FnMut(usize)) {
        let len = list.len();
        let elements = list.range(self.from.range(self.reach, len));
        match self.from {
            End::Front => self.matches(elements, element).for_each(found),
            End::Back => self.matches(elements.rev(), element).for_each(|at| found(len - 1 - at)),
        }
    }

    fn matches<'a>(
        &self,
        elements: impl Iterator<Item = Blob<'a>>,
        element: &[u8],
    ) -> impl Iterator<Item = usize> {
        let matches = elements.enumerate().filter(move |(_, other)| **other == *element);
        matches.map(|(at, _)| at).skip(self.skip).take(self.count.unwrap_or(1))
    }
}

fn lpos(cx: &mut Call<'_>, args: Args<'_>) -> Result<()> {
    let search = Search::parse(args)?;
    let (start, mut matches) = (cx.reply.mark(), 0);
    if let Some(list) = cx.db.read::<List>(args.key(1))? {
        search.run(list, args.get(2), |index| {
            cx.reply.count(index);
            matches += 1;
        });
    }
    if search.count.is_some() {
        cx.reply.enclose(start, Aggregate::Array, matches);
    } else if matches == 0 {
        cx.reply.nil();
    }
    Ok(())
}
