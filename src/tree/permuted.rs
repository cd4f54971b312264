//! Where rows would end if a group of their features came from another row.
//!
//! A row and its donor go down the row's path together. The first node of each group that parts
//! them starts a second path, and nothing else is walked again: the cost follows the depth of the
//! tree, not the number of features.
//!
//! Whoever is still walking is a bit in a word, and not an entry in a list. No address then waits
//! for a decision, and the cache misses of many rows overlap.

use super::block::Block;
use super::model::Tree;
use super::node::{self, Node};
use crate::bits::ones;
use crate::{Result, job};

/// Rows that step together.
const BATCH: usize = 64;

/// A row on its way down, with the features of `group` taken from its donor.
#[derive(Clone, Copy, Default)]
struct Cursor {
    node: u32,
    /// The row's place in the batch.
    at: u32,
    group: u32,
}

/// Walks trees with each of some disjoint groups of features replaced in turn.
pub(crate) struct PermutedTraversal<'a> {
    block: &'a Block,
    /// By feature. Whatever is in no group has `n_groups`.
    groups: Vec<u32>,
    n_groups: usize,
    /// For each row of the batch and each group, whether the two need no further path.
    settled: Vec<bool>,
    cursors: Vec<Cursor>,
}

impl<'a> PermutedTraversal<'a> {
    /// The block was read by row, or is sparse.
    pub fn new(block: &'a Block, groups: &[Vec<usize>]) -> Self {
        assert_eq!(block.feature_step, 1);
        let n_groups = groups.len();
        let mut by_feature = vec![n_groups as u32; block.n_features];
        for (group, features) in (0..).zip(groups) {
            features.iter().for_each(|&feature| by_feature[feature] = group);
        }
        let settled = (0..BATCH).flat_map(|_| (0..=n_groups).map(|at| at == n_groups)).collect();
        Self { block, groups: by_feature, n_groups, settled, cursors: Vec::new() }
    }

    /// Calls `moved(row, group, from, to)` wherever a donor's values take a row to another leaf.
    pub fn walk(
        &mut self,
        tree: &Tree,
        rows: &[u32],
        donors: &[u32],
        mut moved: impl FnMut(usize, usize, usize, usize),
    ) -> Result<()> {
        for (rows, donors) in rows.chunks(BATCH).zip(donors.chunks(BATCH)) {
            job::checkpoint()?;
            let mut starts = [[0; 2]; BATCH];
            for (start, (&row, &donor)) in starts.iter_mut().zip(rows.iter().zip(donors)) {
                *start = [row, donor].map(|row| row as usize * self.block.row_step);
            }
            let (block, keys) = (self.block, &self.block.high[..]);
            let high = move |start: usize, feature: usize| keys[start + feature];
            let leaves = if block.sparse.is_some() {
                let high = |row, feature| node::high(block.key(row, feature));
                self.walk_batch(tree, &starts, rows.len(), high, Node::decide)
            } else if block.has_missing || tree.has_level_splits {
                self.walk_batch(tree, &starts, rows.len(), high, Node::decide)
            } else {
                self.walk_batch(tree, &starts, rows.len(), high, Node::decide_number)
            };
            for Cursor { node, at, group } in self.cursors.drain(..) {
                let (at, group) = (at as usize, group as usize);
                self.settled[at * (self.n_groups + 1) + group] = false;
                moved(rows[at] as usize, group, leaves[at] as usize, node as usize);
            }
        }
        Ok(())
    }

    /// Follows every permuted path to its end, and returns each row's own leaf. `starts` says where
    /// the keys of each row, and of its donor, begin.
    #[inline(never)]
    fn walk_batch(
        &mut self,
        tree: &Tree,
        starts: &[[usize; 2]; BATCH],
        n_rows: usize,
        high: impl Fn(usize, usize) -> u32,
        decide: impl Fn(Node, u32) -> Option<bool>,
    ) -> [u32; BATCH] {
        let (block, groups, feature_bits) = (self.block, &self.groups[..], tree.feature_bits);
        let sends_right = |number: usize, node: Node, start: usize| {
            let feature = node.feature(feature_bits);
            decide(node, high(start, feature))
                .unwrap_or_else(|| tree.sends_right(number, block.key(start, feature)))
        };
        // Each row's node; and of its last step, the feature and the child that its donor chose.
        let (mut reached, mut turns) = ([0; BATCH], [(0, 0); BATCH]);
        until_done(words((0..n_rows).map(|_| tree.is_split(0))), |first, walking| {
            let (mut parted, mut still) = (0, 0);
            for bit in ones(walking) {
                let at = (first + bit) % BATCH;
                let (number, node) = (reached[at] as usize, tree.node(reached[at] as usize));
                let left = tree.left_child(number, node) as u32;
                let own = sends_right(number, node, starts[at][0]);
                let donated = sends_right(number, node, starts[at][1]);
                reached[at] = left + u32::from(own);
                turns[at] = (node.feature(feature_bits), left + u32::from(donated));
                parted |= u64::from(own != donated) << bit;
                still |= u64::from(node.child_is_split(own)) << bit;
            }
            // Every parting writes a cursor, which is kept only if it is the first of its group.
            let mut kept = self.cursors.len();
            self.cursors.resize(kept + parted.count_ones() as usize, Cursor::default());
            let (cursors, settled) = (&mut self.cursors[..], &mut self.settled[..]);
            for at in ones(parted).map(|bit| (first + bit) % BATCH) {
                let (group, node) = (groups[turns[at].0], turns[at].1);
                let settled = &mut settled[at * (self.n_groups + 1) + group as usize];
                cursors[kept] = Cursor { node, at: at as u32, group };
                kept += usize::from(!std::mem::replace(settled, true));
            }
            self.cursors.truncate(kept);
            still
        });
        let (cursors, mut fetched) = (&mut self.cursors[..], [Node::default(); 64]);
        let walking = words(cursors.iter().map(|cursor| tree.is_split(cursor.node as usize)));
        until_done(walking, |first, walking| {
            let (cursors, mut still) = (&mut cursors[first..], 0);
            // A bare loop has more cache misses in flight.
            ones(walking).for_each(|bit| fetched[bit] = tree.node(cursors[bit].node as usize));
            for bit in ones(walking) {
                let (cursor, node) = (&mut cursors[bit], fetched[bit]);
                let donated = groups[node.feature(feature_bits)] == cursor.group;
                let start = starts[cursor.at as usize % BATCH][usize::from(donated)];
                let right = sends_right(cursor.node as usize, node, start);
                cursor.node = tree.left_child(cursor.node as usize, node) as u32 + u32::from(right);
                still |= u64::from(node.child_is_split(right)) << bit;
            }
            still
        });
        reached
    }
}

/// For each 64 walkers, the position of the first, and a bit for each that is walking.
#[inline(always)]
fn words(mut are_walking: impl ExactSizeIterator<Item = bool>) -> Vec<(usize, u64)> {
    let firsts = (0..are_walking.len()).step_by(64);
    let set = |word, (bit, is_walking)| word | u64::from(is_walking) << bit;
    firsts.map(|first| (first, (0..64u32).zip(&mut are_walking).fold(0, set))).collect()
}

/// Calls `step(first, walking)` on each of the `words` in turn, until no walker is left.
/// It returns those that walk on.
#[inline(always)]
fn until_done(mut words: Vec<(usize, u64)>, mut step: impl FnMut(usize, u64) -> u64) {
    while !words.is_empty() {
        for (first, walking) in &mut words {
            *walking = step(*first, *walking);
        }
        words.retain(|&(_, walking)| walking != 0);
    }
}
