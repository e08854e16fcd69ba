//! A small sorted set, packed in its entry as a count and four columns, each in rank order:
//!
//! ```text
//! count: u16 | tags: [u8] | name lengths: [u8] | scores: [f64] | names, back to back
//! ```
//!
//! A tag is one byte of a name's hash. So a name is found by a vector search and a score by a
//! binary one, and neither steps through the members.

use std::ops::Range;

use super::{Cut, Direction, Scored};
use crate::text::same;
use crate::types::packed::total;
use crate::types::tags::{self, tag};
use crate::types::{Entry, Key};

pub const MAX_MEMBERS: usize = u16::MAX as usize;
pub const MAX_NAME: usize = u8::MAX as usize;
pub const EMPTY: [u8; HEADER] = [0; HEADER];

const HEADER: usize = size_of::<u16>();
const SCORE: usize = size_of::<f64>();

type Spans = [Range<usize>; 4];

#[derive(Clone, Copy)]
pub struct Small<'a> {
    tags: &'a [u8],
    lengths: &'a [u8],
    scores: &'a [[u8; SCORE]],
    names: &'a [u8],
}

impl<'a> Small<'a> {
    #[inline]
    pub fn new(entry: &'a Entry) -> Self {
        let (count, rest) = entry.payload().split_first_chunk().expect("a packed sorted set");
        let count = usize::from(u16::from_ne_bytes(*count));
        let (tags, rest) = rest.split_at(count);
        let (lengths, rest) = rest.split_at(count);
        let (scores, names) = rest.split_at(count * SCORE);
        Self { tags, lengths, scores: scores.as_chunks().0, names }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.tags.len()
    }

    #[inline]
    fn score_at(self, rank: usize) -> f64 {
        f64::from_ne_bytes(self.scores[rank])
    }

    /// Where the names of `ranks` are among all names.
    #[inline]
    fn name_span(self, ranks: Range<usize>) -> Range<usize> {
        let start = total(&self.lengths[..ranks.start]);
        start..start + total(&self.lengths[ranks])
    }

    /// Where `ranks` are in the payload, column by column.
    fn spans(self, ranks: Range<usize>) -> Spans {
        let shifted = |span: Range<usize>, columns_before: usize| {
            let column = HEADER + columns_before * self.len();
            column + span.start..column + span.end
        };
        [
            shifted(ranks.clone(), 0),
            shifted(ranks.clone(), 1),
            shifted(ranks.start * SCORE..ranks.end * SCORE, 2),
            shifted(self.name_span(ranks), 2 + SCORE),
        ]
    }

    /// A member's rank and score.
    #[inline]
    pub fn find(self, name: Key<'_>) -> Option<(usize, f64)> {
        tags::find_map(self.tags, tag(name), |rank| {
            let held = &self.names[self.name_span(rank..rank + 1)];
            same(held, name.bytes).then(|| (rank, self.score_at(rank)))
        })
    }

    fn count_scores(self, is_before: impl Fn(f64) -> bool) -> usize {
        self.scores.partition_point(|&score| is_before(f64::from_ne_bytes(score)))
    }

    pub fn count_before(self, cut: Cut<'_>) -> usize {
        match cut {
            Cut::Score(score, side) => self.count_scores(|held| side.passes(held, score)),
            Cut::Name(name, side) => {
                let members = self.range(0..self.len(), Direction::Ascending);
                members.take_while(|held| side.passes(held.name, name)).count()
            }
        }
    }

    /// How many members sort before this one.
    fn place_for(self, member: Scored<'_>) -> usize {
        let lower = self.count_scores(|held| held < member.score);
        if lower == self.len() || self.score_at(lower) != member.score {
            return lower;
        }
        let rest = self.range(lower..self.len(), Direction::Ascending);
        lower + rest.take_while(|held| held.compare(&member).is_lt()).count()
    }

    #[inline]
    pub fn range(self, ranks: Range<usize>, direction: Direction) -> Iter<'a> {
        Iter { names: &self.names[self.name_span(ranks.clone())], set: self, ranks, direction }
    }
}

/// The payload for `members`, which are in order and within this form's limits.
pub fn pack(members: &[Scored<'_>]) -> Vec<u8> {
    let names: usize = members.iter().map(|member| member.name.len()).sum();
    let mut payload = Vec::with_capacity(HEADER + members.len() * (2 + SCORE) + names);
    payload.extend((members.len() as u16).to_ne_bytes());
    payload.extend(members.iter().map(|member| tag(Key::new(member.name))));
    payload.extend(members.iter().map(|member| member.name.len() as u8));
    payload.extend(members.iter().flat_map(|member| member.score.to_ne_bytes()));
    members.iter().for_each(|member| payload.extend_from_slice(member.name));
    payload
}

fn set_count(payload: &mut [u8], count: usize) {
    payload[..HEADER].copy_from_slice(&(count as u16).to_ne_bytes());
}

/// Adds a member that is not there, and that is within this form's limits.
pub fn insert_new(entry: &mut Entry, name: Key<'_>, score: f64) {
    let set = Small::new(entry);
    let rank = set.place_for(Scored { score, name: name.bytes });
    let (count, gaps) = (set.len(), set.spans(rank..rank));
    let cells = [&[tag(name)][..], &[name.bytes.len() as u8], &score.to_ne_bytes(), name.bytes];

    let mut end = entry.payload().len();
    let mut shift = cells.iter().map(|cell| cell.len()).sum();
    entry.splice(end..end, shift);
    let payload = entry.payload_mut();
    for (gap, cell) in gaps.into_iter().zip(cells).rev() {
        payload.copy_within(gap.start..end, gap.start + shift);
        shift -= cell.len();
        payload[gap.start + shift..][..cell.len()].copy_from_slice(cell);
        end = gap.start;
    }
    set_count(payload, count + 1);
}

/// Gives the member at `rank` a new score, and moves it to where that belongs.
pub fn rescore(entry: &mut Entry, rank: usize, member: Scored<'_>) {
    let set = Small::new(entry);
    let place = set.place_for(member);
    let rises = place > rank;
    let (own, passed) =
        (set.spans(rank..rank + 1), set.spans(if rises { rank..place } else { place..rank + 1 }));

    let payload = entry.payload_mut();
    let [_, _, score, _] = own.clone();
    payload[score].copy_from_slice(&member.score.to_ne_bytes());
    for (own, passed) in own.into_iter().zip(passed) {
        if rises {
            payload[passed].rotate_left(own.len());
        } else {
            payload[passed].rotate_right(own.len());
        }
    }
}

pub fn remove_ranks(entry: &mut Entry, ranks: Range<usize>) {
    let set = Small::new(entry);
    let (count, gaps) = (set.len() - ranks.len(), set.spans(ranks));

    let payload = entry.payload_mut();
    let (end, mut shift) = (payload.len(), 0);
    for (column, gap) in gaps.iter().enumerate() {
        let kept = gap.end..gaps.get(column + 1).map_or(end, |next| next.start);
        shift += gap.len();
        payload.copy_within(kept, gap.end - shift);
    }
    set_count(payload, count);
    entry.splice(end - shift..end, 0);
}

pub struct Iter<'a> {
    set: Small<'a>,
    ranks: Range<usize>,
    /// The names of `ranks`.
    names: &'a [u8],
    direction: Direction,
}

impl<'a> Iterator for Iter<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        let rank = self.direction.step(&mut self.ranks)?;
        let length = usize::from(self.set.lengths[rank]);
        let name = match self.direction {
            Direction::Ascending => self.names.split_off(..length),
            Direction::Descending => self.names.split_off(self.names.len() - length..),
        }?;
        Some(Scored { score: self.set.score_at(rank), name })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}
