//! The three ways to say "from here to there" in a sorted set. Each comes down to a range of ranks.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::text::{parse_float, parse_int};
use crate::types::SortedSet;
use crate::types::sorted_set::{Cut, Direction, Side};

const BAD_SCORE: Error = Error::fixed("ERR min or max is not a float");
const BAD_NAME: Error = Error::fixed("ERR min or max not valid string range item");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Lex,
}

pub enum Bounds<'a> {
    /// Both included, and counted from the direction's end; negative ones, from the other end.
    Indexes(i64, i64, Direction),
    Cuts(Cut<'a>, Cut<'a>),
}

impl<'a> Bounds<'a> {
    /// Reads the arguments at `index` and after it, of which the first is where `direction` starts.
    #[inline]
    pub fn parse(args: Args<'a>, index: usize, by: By, direction: Direction) -> Result<Self> {
        let (start, stop) = (args.get(index), args.get(index + 1));
        let (min, max) =
            if direction == Direction::Ascending { (start, stop) } else { (stop, start) };
        let cuts = |cut: fn(&'a [u8], Side, Side) -> Option<Cut<'a>>| {
            let min = cut(min, Side::Before, Side::After)?;
            Some(Self::Cuts(min, cut(max, Side::After, Side::Before)?))
        };
        match by {
            By::Rank => match (parse_int(start), parse_int(stop)) {
                (Some(start), Some(stop)) => Ok(Self::Indexes(start, stop, direction)),
                _ => Err(Error::NOT_INTEGER),
            },
            By::Score => cuts(score_cut).ok_or(BAD_SCORE),
            By::Lex => cuts(name_cut).ok_or(BAD_NAME),
        }
    }

    #[inline]
    pub fn ranks(&self, set: &SortedSet) -> Range<usize> {
        match *self {
            Self::Indexes(start, stop, direction) => {
                let len = set.len();
                let absolute = |index: i64| if index < 0 { index + len as i64 } else { index };
                let start = absolute(start).max(0) as usize;
                let end = usize::try_from(absolute(stop)).map_or(0, |stop| stop + 1);
                direction.window(0..len, start, end.saturating_sub(start))
            }
            Self::Cuts(min, max) => {
                let start = set.count_before(min);
                start..set.count_before(max).max(start)
            }
        }
    }
}

fn score_cut(text: &[u8], including: Side, excluding: Side) -> Option<Cut<'_>> {
    let (text, side) = text.strip_prefix(b"(").map_or((text, including), |rest| (rest, excluding));
    Some(Cut::Score(parse_float(text).or_else(|| lenient_score(text))?, side))
}

/// Unlike a score, a bound may be empty, follow spaces, or be too big or too small for a double.
#[cold]
fn lenient_score(text: &[u8]) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let text = text.trim_ascii_start();
    parse_float(text).or(str::from_utf8(text).ok()?.parse().ok()).filter(|score| !score.is_nan())
}

fn name_cut(text: &[u8], including: Side, excluding: Side) -> Option<Cut<'_>> {
    match text {
        b"-" => Some(Cut::Score(f64::NEG_INFINITY, Side::Before)),
        b"+" => Some(Cut::Score(f64::INFINITY, Side::After)),
        [b'[', name @ ..] => Some(Cut::Name(name, including)),
        [b'(', name @ ..] => Some(Cut::Name(name, excluding)),
        _ => None,
    }
}
