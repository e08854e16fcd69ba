//! The order of a big sorted set: a B+tree whose branches count the members under each child.
//!
//! It compares scores, and reads a member's name only where they are equal. Insertion makes room
//! on the way down; removal repairs on the way back up.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::handle::Handle;
use super::node::{Branch, CAPACITY, MINIMUM, Node, Run};
use super::{Cut, Direction, Scored};
use crate::sys::memory::SlabBox;

pub struct Tree {
    pub(super) root: Node,
}

impl Tree {
    /// Builds a tree of entries that come in order, a level at a time.
    pub fn from_sorted(mut entries: impl ExactSizeIterator<Item = (f64, Handle)>) -> Self {
        let leaves = node_sizes(entries.len()).map(|size| {
            let mut run = SlabBox::<Run>::default();
            for (index, (score, member)) in entries.by_ref().take(size).enumerate() {
                run.insert(index, score, member);
            }
            Node::Leaf(run)
        });
        let mut level: Vec<_> = leaves.collect();
        while level.len() > 1 {
            let mut below = level.into_iter();
            let branches = node_sizes(below.len()).map(|size| {
                let mut branch = SlabBox::<Branch>::default();
                for (index, child) in below.by_ref().take(size).enumerate() {
                    branch.insert(index, child);
                }
                Node::Branch(branch)
            });
            level = branches.collect();
        }
        Self { root: level.pop().unwrap_or_else(|| Node::Leaf(SlabBox::default())) }
    }

    /// Goes down through the children that `choose` picks. The leaf is prefetched but not read.
    #[inline]
    fn descend(&self, mut choose: impl FnMut(&Branch) -> usize) -> &Run {
        let mut node = &self.root;
        while let Node::Branch(branch) = node {
            node = &branch.children[choose(branch)];
            node.prefetch();
        }
        node.run()
    }

    /// The leaf that `choose` leads to, and the rank of its first entry.
    #[inline]
    fn descend_counting(&self, choose: impl Fn(&Branch) -> usize) -> (&Run, usize) {
        let mut rank = 0;
        let leaf = self.descend(|branch| {
            let index = choose(branch);
            rank += branch.count_until(index);
            index
        });
        (leaf, rank)
    }

    /// The leaf that holds `rank`, and the index in it.
    fn locate(&self, mut rank: usize) -> (&Run, usize) {
        (self.descend(|branch| branch.child_at(&mut rank)), rank)
    }

    pub fn rank(&self, score: f64, member: Handle) -> usize {
        let (leaf, first) = self.descend_counting(|branch| branch.child_for(score, member));
        first + leaf.index_of(member)
    }

    pub fn count_before(&self, cut: Cut<'_>) -> usize {
        let (leaf, first) =
            self.descend_counting(|branch| branch.firsts.count_before(cut).saturating_sub(1));
        first + leaf.count_before(cut)
    }

    pub fn insert(&mut self, score: f64, member: Handle) {
        if self.root.len() == CAPACITY {
            let old = std::mem::replace(&mut self.root, Node::Branch(SlabBox::default()));
            if let Node::Branch(root) = &mut self.root {
                root.insert(0, old);
                root.relieve(0);
            }
        }
        let mut node = &mut self.root;
        loop {
            let through = node.run().count_through(score, member);
            let branch = match node {
                Node::Leaf(leaf) => return leaf.insert(through, score, member),
                Node::Branch(branch) => branch,
            };
            let mut index = through.saturating_sub(1);
            branch.children[index].prefetch();
            if branch.children[index].len() == CAPACITY {
                branch.relieve(index);
                index = branch.child_for(score, member);
            }
            if through == 0 {
                (branch.firsts.scores[0], branch.firsts.members[0]) = (score, member);
            }
            branch.counts[index] += 1;
            node = &mut branch.children[index];
        }
    }

    /// Lets `change` shrink the leaf that `choose` leads to. Both are given `state`.
    fn edit<S, R>(
        &mut self,
        state: S,
        choose: impl Fn(&Branch, &mut S) -> usize,
        change: impl FnOnce(&mut Run, S) -> R,
    ) -> R {
        let result = edit_under(&mut self.root, state, choose, change);
        if let Node::Branch(root) = &mut self.root
            && root.children.len() == 1
        {
            self.root = root.children.remove(0);
        }
        result
    }

    /// Lets `change` work on an entry, given its leaf and its index there.
    fn edit_entry<R>(
        &mut self,
        score: f64,
        member: Handle,
        change: impl FnOnce(&mut Run, usize) -> R,
    ) -> R {
        let choose = |branch: &Branch, (): &mut ()| branch.child_for(score, member);
        self.edit((), choose, |leaf, ()| change(leaf, leaf.index_of(member)))
    }

    pub fn remove(&mut self, score: f64, member: Handle) {
        self.edit_entry(score, member, Run::remove);
    }

    pub fn rescore(&mut self, old: f64, new: f64, member: Handle) {
        let placed = self.edit_entry(old, member, |leaf, index| {
            // The side that the score moves away from cannot be passed.
            let stays = if new > old {
                leaf.scores.get(index + 1).is_some_and(|&next| new < next)
            } else {
                leaf.scores[..index].last().is_some_and(|&previous| new > previous)
            };
            if stays {
                leaf.scores[index] = new;
            } else {
                leaf.remove(index);
            }
            stays
        });
        if !placed {
            self.insert(new, member);
        }
    }

    /// Removes as many of `ranks` as share a leaf with the first, and returns their members.
    pub fn remove_some(&mut self, ranks: Range<usize>) -> ArrayVec<Handle, CAPACITY> {
        self.edit(ranks.start, Branch::child_at, |leaf, start| {
            let indexes = start..leaf.len().min(start + ranks.len());
            leaf.scores.drain(indexes.clone());
            leaf.members.drain(indexes).inspect(|member| member.prefetch()).collect()
        })
    }

    /// Offers the nodes on the way to `rank` for relocation, and replaces the handles in its leaf by
    /// what `renew` makes of them. Returns the number of ranks from `rank` to the end of that leaf.
    pub fn relocate_leaf(&mut self, rank: usize, mut renew: impl FnMut(Handle) -> Handle) -> usize {
        let (mut node, mut within) = (&mut self.root, rank);
        loop {
            match node {
                Node::Leaf(leaf) => break leaf.relocate(),
                Node::Branch(branch) => {
                    branch.relocate();
                    let index = branch.child_at(&mut within);
                    node = &mut branch.children[index];
                }
            }
        }
        // This goes by rank and so reads no name. On its way back it renews the branches' keys.
        self.edit(rank, Branch::child_at, |leaf, start| {
            leaf.members.iter().for_each(|member| member.prefetch());
            leaf.members.iter_mut().for_each(|member| *member = renew(*member));
            leaf.len() - start
        })
    }

    pub fn range(&self, ranks: Range<usize>, direction: Direction) -> Iter<'_> {
        let mut iter = Iter {
            tree: self,
            direction,
            leaf: self.root.run(),
            indexes: 0..0,
            ranks,
            ahead: None,
        };
        iter.look_ahead();
        iter
    }

    /// An estimate, from the fill of the leaves at a few ranks.
    pub fn footprint(&self) -> usize {
        const SAMPLES: usize = 16;
        let count = self.root.count();
        if count == 0 {
            return size_of::<Run>();
        }
        let held: usize = (0..SAMPLES).map(|at| self.locate(at * count / SAMPLES).0.len()).sum();
        let leaves = count * SAMPLES / held;
        leaves * size_of::<Run>() + (leaves - 1).div_ceil(CAPACITY * 3 / 4) * size_of::<Branch>()
    }
}

/// Divides `entries` equally among as few nodes as can hold them.
fn node_sizes(entries: usize) -> impl Iterator<Item = usize> {
    let nodes = entries.div_ceil(CAPACITY);
    (0..nodes).map(move |index| entries / nodes + usize::from(index < entries % nodes))
}

fn edit_under<S, R>(
    node: &mut Node,
    mut state: S,
    choose: impl Fn(&Branch, &mut S) -> usize,
    change: impl FnOnce(&mut Run, S) -> R,
) -> R {
    let branch = match node {
        Node::Leaf(leaf) => return change(leaf, state),
        Node::Branch(branch) => branch,
    };
    let index = choose(branch, &mut state);
    branch.children[index].prefetch();
    let result = edit_under(&mut branch.children[index], state, choose, change);
    if branch.children[index].len() < MINIMUM {
        branch.replenish(index);
    } else {
        branch.refresh(index);
    }
    result
}

/// Finds each leaf from the root, one leaf before it is needed, so that it loads meanwhile.
pub struct Iter<'a> {
    tree: &'a Tree,
    direction: Direction,
    leaf: &'a Run,
    /// What is left to give of `leaf`, and the ranks to give after that.
    indexes: Range<usize>,
    ranks: Range<usize>,
    /// Where the next of `ranks` is.
    ahead: Option<(&'a Run, usize)>,
}

impl Iter<'_> {
    fn look_ahead(&mut self) {
        let rank = self.direction.step(&mut self.ranks.clone());
        self.ahead = rank.map(|rank| self.tree.locate(rank));
    }

    fn enter_next_leaf(&mut self) -> Option<()> {
        let (leaf, index) = self.ahead?;
        self.leaf = leaf;
        match self.direction {
            Direction::Ascending => {
                self.indexes = index..leaf.len().min(index + self.ranks.len());
                self.ranks.start += self.indexes.len();
            }
            Direction::Descending => {
                self.indexes = (index + 1).saturating_sub(self.ranks.len())..index + 1;
                self.ranks.end -= self.indexes.len();
            }
        }
        leaf.members[self.indexes.clone()].iter().for_each(|member| member.prefetch());
        self.look_ahead();
        Some(())
    }
}

impl<'a> Iterator for Iter<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        if self.indexes.is_empty() {
            self.enter_next_leaf()?;
        }
        let index = self.direction.step(&mut self.indexes)?;
        Some(Scored { score: self.leaf.scores[index], name: self.leaf.members[index].name() })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.indexes.len() + self.ranks.len();
        (len, Some(len))
    }
}
