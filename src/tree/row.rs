//! Sends one row down many trees.
//!
//! A lone row finds few of its nodes in the nearest caches, so a tree at a time would wait on each
//! fetch. Trees take turns instead, one step each, and their fetches overlap.

use super::model::Tree;
use super::node::{self, MISSING_KEY, Node};
use crate::data::Schema;

/// Up to this many rows are walked one by one, with the trees abreast instead of the rows.
pub(crate) const FEW_ROWS: usize = 16;

/// Trees that are walked together.
const BATCH: usize = 32;
/// Steps between the sweeps that drop the trees that have arrived.
const STEPS: u32 = 3;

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
            *key = node::key(&feature.kind, cell(at));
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

    /// Checking each index would double the instructions of a step.
    #[inline(never)]
    fn descend(
        &self,
        trees: &[Tree],
        sends_right: impl Fn(usize, Node, u64) -> bool,
    ) -> [u32; BATCH] {
        assert!(trees.iter().all(|tree| (tree.last_slot as usize) < self.keys.len()));
        let mut roots = [std::ptr::null::<Node>(); BATCH];
        roots.iter_mut().zip(trees).for_each(|(root, tree)| *root = tree.nodes.as_ptr());
        let mut numbers: [u8; BATCH] = std::array::from_fn(|tree| tree as u8);
        let (mut places, mut leaves) = (roots, [0; BATCH]);
        let mut walking = trees.len().min(BATCH);
        // Few trees end in fewer steps than a balanced one would, and more steps do a leaf no harm.
        let mut steps = trees[0].nodes.len().ilog2();
        while walking > 0 {
            for _ in 0..steps {
                for ((place, root), &tree) in places[..walking].iter_mut().zip(&roots).zip(&numbers)
                {
                    // SAFETY: a place is the root, a split's child or a leaf's own number, and a
                    // `Tree` has all those nodes. Its slots were just checked.
                    unsafe {
                        let node = **place;
                        let key = *self.keys.get_unchecked(node.slot());
                        let right = sends_right(tree.into(), node, key);
                        *place = root.add(node.left as usize + usize::from(right));
                    }
                    prefetch(*place);
                }
            }
            let mut kept = 0;
            for at in 0..walking {
                let (place, root, tree) = (places[at], roots[at], numbers[at]);
                // SAFETY: as above.
                let node = unsafe { *place };
                leaves[usize::from(tree) % BATCH] = node.left;
                let to = kept % BATCH;
                (places[to], roots[to], numbers[to]) = (place, root, tree);
                kept += usize::from(!node.is_leaf());
            }
            (walking, steps) = (kept, STEPS);
        }
        leaves
    }
}

/// Starts the fetch of a node that is needed a turn from now.
#[inline(always)]
fn prefetch(#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))] node: *const Node) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(node.cast());
    }
}
