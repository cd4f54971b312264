//! Where rows would end if a group of their features came from another row.
//!
//! A row and its donor go down the row's path together. The first node of each group that parts
//! them starts a second path, and nothing else is walked again: the cost follows the depth of the tree,
//! not the number of features.
//!
//! Whoever is still walking is a bit in a word, and not an entry in a list. No address then waits
//! for a decision, and the cache misses of many rows overlap.

use super::block::Block;
use super::model::Tree;
use super::node::Node;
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
    /// By slot. Whatever is in no group has `n_groups`.
    groups: Vec<u32>,
    n_groups: usize,
    /// For each row of the batch and each group, whether the two need no further path.
    settled: Vec<bool>,
    cursors: Vec<Cursor>,
}

impl<'a> PermutedTraversal<'a> {
    /// The block was read by row, or is sparse.
    pub fn new(block: &'a Block, groups: &[Vec<usize>]) -> Self {
        assert_eq!(block.slot_step, 1);
        let n_groups = groups.len();
        let mut by_slot = vec![n_groups as u32; block.n_slots];
        for (group, features) in (0..).zip(groups) {
            features.iter().for_each(|feature| by_slot[feature + 1] = group);
        }
        let settled = (0..BATCH).flat_map(|_| (0..=n_groups).map(|at| at == n_groups)).collect();
        Self { block, groups: by_slot, n_groups, settled, cursors: Vec::new() }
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
            let (block, keys) = (self.block, &self.block.keys[..]);
            let sends_right = |node: Node, key| node.sends_right(key, &tree.level_lists);
            let key = move |start: usize, slot: usize| keys[start + slot];
            let leaves = if block.sparse.is_some() {
                let key = |row, slot| block.sparse_key(row, slot);
                self.walk_batch(tree, &starts, rows.len(), key, sends_right)
            } else if block.has_missing || tree.has_level_splits {
                self.walk_batch(tree, &starts, rows.len(), key, sends_right)
            } else {
                self.walk_batch(tree, &starts, rows.len(), key, Node::sends_number_right)
            };
            for Cursor { node, at, group } in self.cursors.drain(..) {
                let (at, group) = (at as usize, group as usize);
                self.settled[at * (self.n_groups + 1) + group] = false;
                moved(rows[at] as usize, group, leaves[at] as usize, node as usize);
            }
        }
        Ok(())
    }

    /// Follows every permuted path to its end, and returns each row's own leaf. `starts` says where the
    /// keys of each row, and of its donor, begin.
    #[inline(never)]
    fn walk_batch(
        &mut self,
        tree: &Tree,
        starts: &[[usize; 2]; BATCH],
        n_rows: usize,
        key: impl Fn(usize, usize) -> u64,
        sends_right: impl Fn(Node, u64) -> bool,
    ) -> [u32; BATCH] {
        let (nodes, groups) = (&tree.nodes[..], &self.groups[..]);
        // Each row's node; and of its last step, the slot and the child that its donor chose.
        let (mut reached, mut turns) = ([0; BATCH], [(0, 0); BATCH]);
        until_done(n_rows, |first, walking| {
            let (mut parted, mut still) = (0, 0);
            for bit in ones(walking) {
                let at = (first + bit) % BATCH;
                let node = nodes[reached[at] as usize];
                let own = sends_right(node, key(starts[at][0], node.slot()));
                let donated = sends_right(node, key(starts[at][1], node.slot()));
                reached[at] = node.left + u32::from(own);
                turns[at] = (node.slot(), node.left + u32::from(donated));
                parted |= u64::from(own != donated) << bit;
                still |= u64::from(!node.is_leaf()) << bit;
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
        let (cursors, mut fetched) = (&mut self.cursors[..], [nodes[0]; 64]);
        until_done(cursors.len(), |first, walking| {
            let (cursors, mut still) = (&mut cursors[first..], 0);
            // A bare loop has more cache misses in flight.
            ones(walking).for_each(|bit| fetched[bit] = nodes[cursors[bit].node as usize]);
            for bit in ones(walking) {
                let (cursor, node) = (&mut cursors[bit], fetched[bit]);
                let donated = groups[node.slot()] == cursor.group;
                let start = starts[cursor.at as usize % BATCH][usize::from(donated)];
                cursor.node = node.left + u32::from(sends_right(node, key(start, node.slot())));
                still |= u64::from(!node.is_leaf()) << bit;
            }
            still
        });
        reached
    }
}

/// Calls `step(first, walking)` on each 64 of `count` walkers in turn, until none is left.
/// It returns those that walk on.
#[inline(always)]
fn until_done(count: usize, mut step: impl FnMut(usize, u64) -> u64) {
    let word = |first: usize| (first, u64::MAX >> (64 - (count - first).min(64)));
    let mut words: Vec<_> = (0..count).step_by(64).map(word).collect();
    while !words.is_empty() {
        for (first, walking) in &mut words {
            *walking = step(*first, *walking);
        }
        words.retain(|&(_, walking)| walking != 0);
    }
}

#[inline(always)]
fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}
