//! Sorted sets.

mod add;
mod aggregate;
mod bounds;
mod browse;
mod input;
mod lookup;
mod pop;
mod range;
mod remove;

pub(super) use aggregate::log_result;

use super::prelude::*;
use crate::resp::Writer;
use crate::types::sorted_set::Scored;

pub const FAMILY: Family = Family {
    name: "sorted-set",
    categories: Categories::SORTEDSET,
    commands: &[
        add::COMMANDS,
        aggregate::COMMANDS,
        browse::COMMANDS,
        lookup::COMMANDS,
        pop::COMMANDS,
        range::COMMANDS,
        remove::COMMANDS,
    ],
};

/// How a reply lays members out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Names,
    /// Names and scores in turn.
    Flat,
    /// An array of two for each member.
    Pairs,
}

impl Layout {
    /// The layout of most commands: with scores, RESP3 nests and RESP2 does not.
    fn usual(reply: &Writer, with_scores: bool) -> Self {
        match (with_scores, reply.is_resp3()) {
            (false, _) => Self::Names,
            (true, false) => Self::Flat,
            (true, true) => Self::Pairs,
        }
    }

    #[inline]
    fn write<'a>(self, reply: &mut Writer, members: impl ExactSizeIterator<Item = Scored<'a>>) {
        reply.array(if self == Self::Flat { members.len() * 2 } else { members.len() });
        members.for_each(|member| self.write_one(reply, member));
    }

    #[inline]
    fn write_one(self, reply: &mut Writer, member: Scored<'_>) {
        if self == Self::Pairs {
            reply.array(2);
        }
        reply.bulk(member.name);
        if self != Self::Names {
            reply.double(member.score);
        }
    }
}

#[inline]
fn score_or_nil(reply: &mut Writer, score: Option<f64>) {
    match score {
        Some(score) => reply.double(score),
        None => reply.nil(),
    }
}
