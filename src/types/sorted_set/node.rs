//! The nodes of the tree, and how entries move between neighbours.
//!
//! A branch's key for a child is always that child's first entry. So every handle in a branch is
//! also in a leaf, and none outlives its member.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Cut;
use super::handle::Handle;
use crate::sys::memory::{SlabBox, prefetch};

/// The most entries in a node. A leaf then fills eight cache lines.
pub const CAPACITY: usize = 35;
/// The fewest entries in a node other than the root.
pub const MINIMUM: usize = 14;
/// A full node shares with a neighbour that has this much room, rather than split. Splits alone
/// would leave every node half empty when members arrive in order.
const WORTH_SHARING: usize = 4;
const CACHE_LINE: usize = 64;

type Column<T> = ArrayVec<T, CAPACITY>;

/// Scores beside their members, in order: all of a leaf, and the keys of a branch.
#[derive(Default)]
#[repr(align(64))]
pub struct Run {
    pub scores: Column<f64>,
    pub members: Column<Handle>,
}

const _: () = assert!(size_of::<Run>() == 8 * CACHE_LINE);

impl Run {
    #[inline]
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    #[inline]
    pub fn insert(&mut self, index: usize, score: f64, member: Handle) {
        self.scores.insert(index, score);
        self.members.insert(index, member);
    }

    #[inline]
    pub fn remove(&mut self, index: usize) {
        self.scores.remove(index);
        self.members.remove(index);
    }

    /// The index of a member that is here.
    #[inline]
    pub fn index_of(&self, member: Handle) -> usize {
        self.members.iter().position(|&held| held == member).expect("a member is in its leaf")
    }

    /// How many entries sort no later than this one.
    #[inline]
    pub fn count_through(&self, score: f64, member: Handle) -> usize {
        let lower = self.count_scores(|held| held < score);
        if self.scores.get(lower) != Some(&score) {
            return lower;
        }
        let tied = self.scores[lower..].partition_point(|&held| held == score);
        lower + count_names(&self.members[lower..lower + tied], |name| name <= member.name())
    }

    #[inline]
    pub fn count_before(&self, cut: Cut<'_>) -> usize {
        match cut {
            Cut::Score(score, side) => self.count_scores(|held| side.passes(held, score)),
            Cut::Name(name, side) => count_names(&self.members, |held| side.passes(held, name)),
        }
    }

    /// Comparing all the scores, several at a time, is quicker than a binary search among so few.
    #[inline]
    fn count_scores(&self, is_before: impl Fn(f64) -> bool) -> usize {
        self.scores.iter().filter(|&&held| is_before(held)).count()
    }
}

/// A binary search by name. Loading all the names at once is quicker than waiting for five in turn.
fn count_names(members: &[Handle], is_before: impl Fn(&[u8]) -> bool) -> usize {
    members.iter().for_each(|member| member.prefetch());
    members.partition_point(|member| is_before(member.name()))
}

#[derive(Default)]
pub struct Branch {
    pub firsts: Run,
    /// The number of members under each child.
    pub counts: Column<u32>,
    pub children: Column<Node>,
}

impl Branch {
    /// The number of members under the children before `index`.
    #[inline]
    pub fn count_until(&self, index: usize) -> usize {
        self.counts[..index].iter().sum::<u32>() as usize
    }

    /// The child in which an entry is, or belongs.
    #[inline]
    pub fn child_for(&self, score: f64, member: Handle) -> usize {
        self.firsts.count_through(score, member).saturating_sub(1)
    }

    /// The child that holds `rank`, which becomes the rank within that child.
    #[inline]
    pub fn child_at(&self, rank: &mut usize) -> usize {
        for (index, &count) in self.counts.iter().enumerate() {
            match rank.checked_sub(count as usize) {
                Some(beyond) => *rank = beyond,
                None => return index,
            }
        }
        unreachable!("the rank is below the count")
    }

    pub fn insert(&mut self, index: usize, child: Node) {
        let run = child.run();
        self.firsts.insert(index, run.scores[0], run.members[0]);
        self.counts.insert(index, child.count() as u32);
        self.children.insert(index, child);
    }

    /// Brings the key and the count of a child up to date.
    #[inline]
    pub fn refresh(&mut self, index: usize) {
        let child = &self.children[index];
        self.firsts.scores[index] = child.run().scores[0];
        self.firsts.members[index] = child.run().members[0];
        self.counts[index] = child.count() as u32;
    }

    /// Makes room in a full child. This branch must not be full.
    pub fn relieve(&mut self, index: usize) {
        let has_room = |neighbour: &usize| {
            let neighbour = self.children.get(*neighbour);
            neighbour.is_some_and(|node| node.len() + WORTH_SHARING <= CAPACITY)
        };
        if let Some(neighbour) = [index.wrapping_sub(1), index + 1].into_iter().find(has_room) {
            return self.even_out(index.min(neighbour));
        }
        let full = &mut self.children[index];
        let mut upper = match full {
            Node::Leaf(_) => Node::Leaf(SlabBox::default()),
            Node::Branch(_) => Node::Branch(SlabBox::default()),
        };
        full.give(CAPACITY / 2..CAPACITY, &mut upper, 0);
        self.refresh(index);
        self.insert(index + 1, upper);
    }

    /// Merges a child that has too few entries, or none, with a neighbour, or borrows from that.
    pub fn replenish(&mut self, index: usize) {
        let left = index.saturating_sub(1);
        let end = self.children[left].len();
        if end + self.children[left + 1].len() > CAPACITY {
            return self.even_out(left);
        }
        self.firsts.remove(left + 1);
        self.counts.remove(left + 1);
        let mut right = self.children.remove(left + 1);
        right.give(0..right.len(), &mut self.children[left], end);
        self.refresh(left);
    }

    /// Shares entries equally between the child at `index` and the next.
    fn even_out(&mut self, index: usize) {
        let [left, right, ..] = &mut self.children[index..] else {
            unreachable!("the child has a neighbour")
        };
        let (held, half) = (left.len(), (left.len() + right.len()) / 2);
        if held > half {
            left.give(half..held, right, 0);
        } else {
            right.give(0..half - held, left, held);
        }
        self.refresh(index);
        self.refresh(index + 1);
    }
}

pub enum Node {
    Leaf(SlabBox<Run>),
    Branch(SlabBox<Branch>),
}

impl Node {
    #[inline]
    pub fn run(&self) -> &Run {
        match self {
            Self::Leaf(run) => run,
            Self::Branch(branch) => &branch.firsts,
        }
    }

    /// The number of entries in this node.
    #[inline]
    pub fn len(&self) -> usize {
        self.run().len()
    }

    /// The number of members under this node.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Leaf(run) => run.len(),
            Self::Branch(branch) => branch.count_until(branch.counts.len()),
        }
    }

    /// Starts loading all of the node, so that a search in it waits for memory once.
    #[inline]
    pub fn prefetch(&self) {
        match self {
            Self::Leaf(run) => prefetch_whole::<Run>(run),
            Self::Branch(branch) => prefetch_whole::<Branch>(branch),
        }
    }

    /// Moves some entries to index `at` of a node of the same level.
    fn give(&mut self, entries: Range<usize>, to: &mut Self, at: usize) {
        let (from, to): (&mut Run, &mut Run) = match (self, to) {
            (Self::Leaf(from), Self::Leaf(to)) => (from, to),
            (Self::Branch(from), Self::Branch(to)) => {
                transfer(&mut from.counts, entries.clone(), &mut to.counts, at);
                transfer(&mut from.children, entries.clone(), &mut to.children, at);
                (&mut from.firsts, &mut to.firsts)
            }
            _ => unreachable!("all leaves are at one depth"),
        };
        transfer(&mut from.scores, entries.clone(), &mut to.scores, at);
        transfer(&mut from.members, entries, &mut to.members, at);
    }
}

#[inline]
fn prefetch_whole<T>(value: &T) {
    for line in 0..size_of::<T>() / CACHE_LINE {
        prefetch(std::ptr::from_ref(value).wrapping_byte_add(line * CACHE_LINE));
    }
}

fn transfer<T>(from: &mut Column<T>, entries: Range<usize>, to: &mut Column<T>, at: usize) {
    let moved = entries.len();
    to.extend(from.drain(entries));
    to[at..].rotate_right(moved);
}
