//! Sends one row down many trees.
//!
//! A lone row finds few of its nodes in the nearest caches, so a tree at a time would wait on each
//! fetch. Trees take turns instead, one step each, and their fetches overlap.

use super::model::Tree;
use super::node::{self, MISSING_KEY, Node};
use crate::data::Schema;

/// Trees that are walked together.
const BATCH: usize = 128;

/// One row, as keys. It is filled again for each row, so that walking allocates nothing.
pub(crate) struct Row {
    /// A zero, and then a key for each feature.
    keys: Vec<u64>,
    has_missing: bool,
}

impl Row {
    pub fn new(schema: &Schema) -> Self {
        Self { keys: vec![0; schema.features.len() + 1], has_missing: false }
    }

    /// Takes each feature's cell, as [`Rows::read`](crate::data::Rows::read) gives it.
    pub fn fill(&mut self, schema: &Schema, mut cell: impl FnMut(usize) -> f64) {
        for (at, (key, feature)) in self.keys[1..].iter_mut().zip(&schema.features).enumerate() {
            let is_level = feature.kind.is_categorical();
            *key = if is_level { node::level_key(cell(at)) } else { node::number_key(cell(at)) };
        }
        self.has_missing = self.keys.contains(&MISSING_KEY);
    }

    /// Calls `arrive(tree, leaf)` for every tree, in order.
    #[inline(always)]
    pub fn walk(&self, trees: &[Tree], mut arrive: impl FnMut(&Tree, usize)) {
        for trees in trees.chunks(BATCH) {
            let leaves = if self.has_missing || trees.iter().any(|tree| tree.has_level_splits) {
                self.descend(trees, |tree, node, key| {
                    node.sends_right(key, &trees[tree].level_lists)
                })
            } else {
                self.descend(trees, |_, node, key| node.sends_number_right(key))
            };
            trees.iter().zip(leaves).for_each(|(tree, leaf)| arrive(tree, leaf as usize));
        }
    }

    #[inline(always)]
    fn descend(
        &self,
        trees: &[Tree],
        sends_right: impl Fn(usize, Node, u64) -> bool,
    ) -> [u32; BATCH] {
        let mut walking: [u8; BATCH] = std::array::from_fn(|tree| tree as u8);
        let mut nodes = [&trees[0].nodes[..]; BATCH];
        nodes.iter_mut().zip(trees).for_each(|(nodes, tree)| *nodes = &tree.nodes);
        let mut next = nodes.map(|nodes| &nodes[0]);
        let (mut fetched, mut places) = ([*next[0]; BATCH], [0; BATCH]);
        let mut n_walking = trees.len();
        while n_walking > 0 {
            // A loop that does nothing but fetch has the most fetches in flight.
            fetched[..n_walking].iter_mut().zip(&next).for_each(|(node, next)| *node = **next);
            let mut kept = 0;
            for (at, &node) in fetched[..n_walking].iter().enumerate() {
                let tree = usize::from(walking[at]) % BATCH;
                let place = node.left + u32::from(sends_right(tree, node, self.keys[node.slot()]));
                places[tree] = place;
                (walking[kept % BATCH], next[kept % BATCH]) =
                    (tree as u8, &nodes[tree][place as usize]);
                kept += usize::from(!node.is_leaf());
            }
            n_walking = kept;
        }
        places
    }
}
