//! The options of SORT.

use std::ops::Range;

use super::pattern::Pattern;
use crate::commands::prelude::*;
use crate::engine::Word;
use crate::resp::Argv;
use crate::types::sorted_set::Direction;

const BY_DENIED: Error =
    Error::fixed("ERR BY option of SORT denied due to insufficient ACL permissions.");
const GET_DENIED: Error =
    Error::fixed("ERR GET option of SORT denied due to insufficient ACL permissions.");

pub struct Query<'a> {
    /// What to sort by, or `None` to keep the collection's own order.
    pub by: Option<Pattern<'a>>,
    pub alpha: bool,
    pub direction: Direction,
    pub offset: usize,
    pub count: usize,
    /// What to return for each element. If there are none, it is the element itself.
    pub gets: Vec<Pattern<'a>>,
    /// The index of the argument that names the destination.
    pub store: Option<usize>,
}

impl<'a> Query<'a> {
    pub fn parse(cx: &Call<'_>, args: Args<'a>, may_store: bool) -> Result<Self> {
        let mut query = Self {
            by: Some(Pattern::Element),
            alpha: false,
            direction: Direction::Ascending,
            offset: 0,
            count: usize::MAX,
            gets: Vec::new(),
            store: None,
        };
        let reads_any_key = cx.may_read_any_key(args);
        let mut options = args.options(2);
        while let Some(option) = options.word() {
            match &*option {
                b"asc" => query.direction = Direction::Ascending,
                b"desc" => query.direction = Direction::Descending,
                b"alpha" => query.alpha = true,
                b"limit" if options.remaining() >= 2 => {
                    query.offset = options.int()?.try_into().unwrap_or(0);
                    query.count = options.int()?.try_into().unwrap_or(usize::MAX);
                }
                b"get" if !reads_any_key && options.remaining() > 0 => return Err(GET_DENIED),
                b"get" => query.gets.push(Pattern::new(options.value()?)),
                // One BY that names no keys turns sorting off, whatever follows it.
                b"by" => match Pattern::new(options.value()?) {
                    Pattern::Key { .. } if !reads_any_key => return Err(BY_DENIED),
                    pattern @ Pattern::Key { .. } => query.by = query.by.and(Some(pattern)),
                    _ => query.by = None,
                },
                b"store" if may_store => query.store = Some(options.index()?),
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(query)
    }

    /// The places that LIMIT keeps among `len`, counted from the end that `direction` starts at.
    pub fn window(&self, len: usize, direction: Direction) -> Range<usize> {
        direction.window(0..len, self.offset, self.count)
    }
}

/// The index of the destination, if there is one, found without judging the other options.
pub fn find_destination(argv: Argv<'_>) -> Vec<usize> {
    let (mut index, mut destination) = (2, None);
    while index + 1 < argv.len() {
        index += match &*Word::new(argv.get(index)) {
            b"limit" => 3,
            b"by" | b"get" => 2,
            b"store" => {
                destination = Some(index + 1);
                2
            }
            _ => 1,
        };
    }
    destination.into_iter().collect()
}
