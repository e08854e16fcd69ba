//! The order of a sorted set, by score and then by name, and ways to point into it.

use std::cmp::Ordering;
use std::ops::Range;

/// A member with its score, which is never NaN or -0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored<'a> {
    pub score: f64,
    pub name: &'a [u8],
}

impl Scored<'_> {
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then_with(|| self.name.cmp(other.name))
    }
}

/// The score as a set stores it: -0 is 0.
#[inline]
pub fn canonical(score: f64) -> f64 {
    score + 0.0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

impl Direction {
    /// Takes the next number from this direction's end of `range`.
    #[inline]
    pub(super) fn step(self, range: &mut Range<usize>) -> Option<usize> {
        match self {
            Self::Ascending => range.next(),
            Self::Descending => range.next_back(),
        }
    }

    /// Counting from this direction's end of `ranks`: at most `count`, after skipping `offset`.
    #[inline]
    pub fn window(self, ranks: Range<usize>, offset: usize, count: usize) -> Range<usize> {
        let offset = offset.min(ranks.len());
        let count = count.min(ranks.len() - offset);
        match self {
            Self::Ascending => ranks.start + offset..ranks.start + offset + count,
            Self::Descending => ranks.end - offset - count..ranks.end - offset,
        }
    }
}

/// A place between members: next to all those with some score, or next to a name. A name marks a
/// definite place only if all scores are equal.
#[derive(Clone, Copy, Debug)]
pub enum Cut<'a> {
    Score(f64, Side),
    Name(&'a [u8], Side),
}

#[derive(Clone, Copy, Debug)]
pub enum Side {
    Before,
    After,
}

impl Side {
    /// Whether `held` comes before a cut on this side of `value`.
    #[inline]
    pub(super) fn passes<T: PartialOrd>(self, held: T, value: T) -> bool {
        match self {
            Self::Before => held < value,
            Self::After => held <= value,
        }
    }
}
