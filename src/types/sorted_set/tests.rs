use std::collections::HashMap;

use fastrand::Rng;

use super::node::{MINIMUM, Node};
use super::*;
use crate::sys::memory::slab;

const LIMITS: Limits = Limits { members: 128, name_len: 64 };

/// A sorted set beside a plain model of it.
struct Pair {
    set: SortedSet,
    order: Vec<(f64, Vec<u8>)>,
    scores: HashMap<Vec<u8>, f64>,
}

impl Pair {
    fn new() -> Self {
        Self { set: SortedSet::empty(b"key"), order: Vec::new(), scores: HashMap::new() }
    }

    fn place(&self, score: f64, name: &[u8]) -> usize {
        self.order.partition_point(|held| (held.0, &held.1[..]) < (score, name))
    }

    fn forget(&mut self, name: &[u8]) -> Option<f64> {
        let score = self.scores.remove(name)?;
        self.order.remove(self.place(score, name));
        Some(score)
    }

    fn put(&mut self, name: &[u8], score: f64) {
        let expected = self.forget(name);
        self.set.update(Key::new(name), LIMITS, |old| {
            assert_eq!(old, expected);
            Some(score)
        });
        self.order.insert(self.place(score, name), (score, name.to_vec()));
        self.scores.insert(name.to_vec(), score);
    }

    fn model(&self, ranks: Range<usize>) -> impl DoubleEndedIterator<Item = Scored<'_>> {
        self.order[ranks].iter().map(|(score, name)| Scored { score: *score, name })
    }

    fn some_ranks(&self, rng: &mut Rng, longest: usize) -> Range<usize> {
        let start = rng.usize(..=self.order.len());
        start..self.order.len().min(start + rng.usize(..=longest))
    }

    fn remove_ranks(&mut self, ranks: Range<usize>) {
        self.set.remove_ranks(ranks.clone());
        self.order.drain(ranks).for_each(|(_, name)| _ = self.scores.remove(&name));
    }

    fn check_reads(&self, rng: &mut Rng, name: &[u8], score: f64, all_tied: bool) {
        let held = self.scores.get(name).copied();
        assert_eq!(self.set.score(Key::new(name)), held);
        assert_eq!(self.set.rank(Key::new(name)), held.map(|held| (self.place(held, name), held)));

        let count = |cut| self.set.count_before(cut);
        let through = self.order.partition_point(|held| held.0 <= score);
        assert_eq!(count(Cut::Score(score, Side::Before)), self.place(score, b""));
        assert_eq!(count(Cut::Score(score, Side::After)), through);
        if all_tied {
            let before = self.place(0.0, name);
            assert_eq!(count(Cut::Name(name, Side::Before)), before);
            assert_eq!(count(Cut::Name(name, Side::After)), before + usize::from(held.is_some()));
        }

        let ranks = self.some_ranks(rng, 80);
        let range = |direction| self.set.range(ranks.clone(), direction);
        assert!(range(Direction::Ascending).eq(self.model(ranks.clone())));
        assert!(range(Direction::Descending).eq(self.model(ranks.clone()).rev()));
    }

    /// Returns the number of levels in the tree, or 0 for a packed set.
    fn check_all(&self) -> usize {
        assert_eq!(self.set.len(), self.order.len());
        assert!(self.set.iter().eq(self.model(0..self.order.len())));
        self.set.0.object::<Big>().map_or(0, |set| checked_height(&set.tree().root))
    }
}

fn checked_height(node: &Node) -> usize {
    let Node::Branch(branch) = node else { return 1 };
    let heights = branch.children.iter().enumerate().map(|(index, child)| {
        assert!(child.len() >= MINIMUM);
        assert_eq!(branch.counts[index] as usize, child.count());
        assert_eq!(branch.firsts.scores[index], child.run().scores[0]);
        assert!(branch.firsts.members[index] == child.run().members[0]);
        checked_height(child)
    });
    let heights: Vec<_> = heights.collect();
    assert!(heights.len() > 1 && heights.iter().all(|&height| height == heights[0]));
    heights[0] + 1
}

/// Grows a set at random and shrinks it to nothing. Returns the greatest height it had.
fn exercise(seed: u64, names: u32, scores: i32) -> usize {
    let (mut rng, mut pair, mut tallest) = (Rng::with_seed(seed), Pair::new(), 0);
    let mut step = 0;
    while step < names * 2 || !pair.order.is_empty() {
        let growing = step < names * 2;
        let number = rng.u32(..names);
        let name = number.to_string().repeat(number.min(1 + number % 4) as usize).into_bytes();
        let score = f64::from(rng.i32(-scores..=scores));
        match rng.u8(..20) {
            0..3 => assert_eq!(pair.set.remove(Key::new(&name)), pair.forget(&name).is_some()),
            3..6 if scores > 0 => pair.put(&name, pair.scores.get(&name).unwrap_or(&0.0) + 0.5),
            6..9 if scores > 0 => pair.put(&name, pair.scores.get(&name).unwrap_or(&0.0) - 0.5),
            9 => pair.check_reads(&mut rng, &name, score, scores == 0),
            10 if !growing => pair.remove_ranks(pair.some_ranks(&mut rng, 100)),
            11 if !growing => pair.remove_ranks(0..pair.order.len().min(20)),
            _ if growing => pair.put(&name, score),
            _ => {}
        }
        if step % (names / 40 + 1) == 0 {
            tallest = tallest.max(pair.check_all());
        }
        step += 1;
    }
    pair.check_all();
    tallest
}

#[test]
fn behaves_like_the_model_in_every_form_with_few_or_many_equal_scores() {
    for scores in [0, 3, 100_000] {
        for seed in 0..10 {
            assert_eq!(exercise(seed, 100, scores), 0);
            assert_eq!(exercise(seed, 400, scores), 2);
        }
        assert_eq!(exercise(1, 8000, scores), 3);
    }
}

#[test]
fn a_set_built_in_bulk_or_copied_can_be_changed_like_any_other() {
    for len in [0, 1, 128, 129, 1225, 1226, 3000] {
        let mut pair = Pair::new();
        (0..len).for_each(|at| pair.put(at.to_string().as_bytes(), f64::from(at / 3)));
        let built = SortedSet::from_sorted(b"key", &pair.set.iter().collect::<Vec<_>>(), LIMITS);
        pair.set = SortedSet(built.0.duplicate(b"copy"));
        drop(built);
        assert_eq!(pair.check_all() == 0, len <= 128);
        (0..len).step_by(7).for_each(|at| pair.put(at.to_string().as_bytes(), 5.0));
        pair.remove_ranks(pair.order.len() / 10..pair.order.len() * 9 / 10);
        pair.check_all();
    }
}

#[test]
fn a_long_name_ends_the_packed_form() {
    let mut pair = Pair::new();
    pair.put(&[b'a'; 64], 1.0);
    assert_eq!(pair.check_all(), 0);
    pair.put(&[b'a'; 65], 1.0);
    assert_eq!(pair.check_all(), 1);
}

fn bytes_under(node: &Node) -> usize {
    match node {
        Node::Leaf(run) => slab::footprint(size_of_val(&**run)),
        Node::Branch(branch) => {
            let children: usize = branch.children.iter().map(bytes_under).sum();
            slab::footprint(size_of_val(&**branch)) + children
        }
    }
}

#[test]
fn the_tree_stays_compact_whatever_the_order_of_insertion() {
    const MEMBERS: u32 = 20_000;
    let orders: [fn(u32) -> u32; 4] =
        [|at| at, |at| MEMBERS - at, |at| Rng::with_seed(at.into()).u32(..), |at| at % 50];
    for order in orders {
        let mut set = SortedSet::empty(b"key");
        for at in 0..MEMBERS {
            set.update(Key::new(&at.to_be_bytes()), LIMITS, |_| Some(order(at).into()));
        }
        let tree = set.0.object::<Big>().unwrap().tree();
        let bytes = bytes_under(&tree.root);
        assert!(bytes <= 21 * MEMBERS as usize, "{bytes}");
        assert!(tree.footprint().abs_diff(bytes) < bytes / 5);
    }
}
