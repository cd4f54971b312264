//! Sends one row down many trees.
//!
//! A lone row finds few of its nodes in the nearest caches, so a tree at a time would wait on each
//! fetch. Trees take turns instead, one step each, and their fetches overlap.

use std::hint::select_unpredictable;

use fearless_simd::Level;

use super::model::Tree;
use super::node::{self, MISSING_HIGH, Node};
use crate::bits::ones;
use crate::data::Schema;
use crate::simd::dispatch;

/// Up to this many rows are walked one by one, with the trees abreast instead of the rows.
pub(crate) const FEW_ROWS: usize = 16;

/// Trees that are walked together.
const BATCH: usize = 64;
/// Steps between the sweeps that drop the trees that have arrived.
const STEPS: u32 = 3;

/// Where a row waits for the next sweep: a split that sends every key left, by a distance of 0.
static ARRIVED: u64 = (MISSING_HIGH as u64) << 32 | Node::MISSING_LEFT as u64;

/// One row, as keys. It is filled again for each row, so that walking allocates nothing.
pub(crate) struct Row {
    /// The high half of each feature's key, padded to every number that a node could hold for one.
    highs: Vec<u32>,
    lows: Vec<u32>,
    has_missing: bool,
    level: Level,
}

impl Row {
    pub fn new(schema: &Schema) -> Self {
        Self::of_width(schema.features.len())
    }

    pub(super) fn of_width(n_features: usize) -> Self {
        let (highs, lows) = (vec![0; n_features.next_power_of_two()], vec![0; n_features]);
        Self { highs, lows, has_missing: false, level: Level::new() }
    }

    /// Takes each feature's cell, as [`Rows::read`](crate::data::Rows::read) gives it.
    pub fn fill(&mut self, schema: &Schema, mut cell: impl FnMut(usize) -> f64) {
        let halves = self.highs.iter_mut().zip(&mut self.lows);
        for (at, ((high, low), feature)) in halves.zip(&schema.features).enumerate() {
            let key = node::key(&feature.kind, cell(at));
            (*high, *low) = (node::high(key), key as u32);
        }
        self.has_missing = self.highs[..schema.features.len()].contains(&MISSING_HIGH);
    }

    /// Calls `arrive(tree, leaf)` for every tree, in order.
    #[inline(always)]
    pub fn walk(&self, trees: &[Tree], mut arrive: impl FnMut(&Tree, usize)) {
        for trees in trees.chunks(BATCH) {
            let leaves = self.leaves(trees);
            trees.iter().zip(leaves).for_each(|(tree, leaf)| arrive(tree, leaf as usize));
        }
    }

    /// The leaves in one batch of trees.
    #[inline(never)]
    fn leaves(&self, trees: &[Tree]) -> [u32; BATCH] {
        let is_plain = |tree: &Tree| !tree.has_level_splits && !tree.has_far_children;
        // No vectors are used, but newer processors also take fields out of a word faster.
        dispatch!(self.level, _simd => match !self.has_missing && trees.iter().all(is_plain) {
            true => self.descend::<true>(trees),
            false => self.descend::<false>(trees),
        })
    }

    /// Checking each index would double the instructions of a step. Plain trees have only numbers
    /// to compare, and links that reach every child.
    #[inline(always)]
    fn descend<const IS_PLAIN: bool>(&self, trees: &[Tree]) -> [u32; BATCH] {
        let (feature_bits, arrived) = (trees[0].feature_bits, &raw const ARRIVED);
        assert!(self.highs.len() >> feature_bits > 0);
        // For each tree that is still walked: its position, and the number and place of its node.
        let mut positions: [u8; BATCH] = std::array::from_fn(|tree| tree as u8);
        let (mut numbers, mut places, mut leaves) = ([0u32; BATCH], [arrived; BATCH], [0; BATCH]);
        for (place, tree) in places.iter_mut().zip(trees) {
            assert_eq!(tree.feature_bits, feature_bits, "the trees are of one model");
            *place = if tree.n_nodes() > 1 { tree.nodes.as_ptr() } else { arrived };
        }
        let highs = &self.highs[..];
        let mut walking = trees.len().min(BATCH);
        // Few trees end in fewer steps than a balanced one would.
        let mut steps = trees[0].n_nodes().ilog2();
        while walking > 0 {
            for _ in 0..steps {
                let mut undecided = 0;
                for at in 0..walking.min(BATCH) {
                    // SAFETY: a place is `ARRIVED`, the root of a tree that is split, or a child
                    // that its parent marks as a split, which a `Tree` always has.
                    let node = Node::from_bits(unsafe { *places[at] });
                    // SAFETY: there is a key for every number of this many bits.
                    let key = *unsafe { highs.get_unchecked(node.feature(feature_bits)) };
                    let distance = node.distance(feature_bits);
                    let right = match IS_PLAIN {
                        true => node.decide_number(key),
                        false if (distance == 0) & (places[at] != arrived) => None,
                        false => node.decide(key),
                    };
                    match right {
                        Some(right) => {
                            advance(&mut places[at], &mut numbers[at], node, distance, right)
                        }
                        None => mark(&mut undecided, at),
                    }
                }
                // A call in the loop above would cost it its registers.
                for at in ones(undecided) {
                    let (tree, number) = (&trees[usize::from(positions[at])], numbers[at] as usize);
                    let node = tree.node(number);
                    let feature = node.feature(feature_bits);
                    let right =
                        tree.sends_right(number, node::join(highs[feature], self.lows[feature]));
                    let distance = (tree.left_child(number, node) - number) as u32;
                    advance(&mut places[at], &mut numbers[at], node, distance, right);
                }
            }
            let mut kept = 0;
            for at in 0..walking {
                let (position, number, place) = (positions[at], numbers[at], places[at]);
                leaves[usize::from(position) % BATCH] = number;
                let to = kept % BATCH;
                (positions[to], numbers[to], places[to]) = (position, number, place);
                kept += usize::from(place != arrived);
            }
            (walking, steps) = (kept, STEPS);
        }
        leaves
    }
}

/// Moves from a split to one of its children.
#[inline(always)]
fn advance(place: &mut *const u64, number: &mut u32, node: Node, distance: u32, right: bool) {
    let step = distance + u32::from(right);
    let child = place.wrapping_add(step as usize);
    prefetch(child);
    *number += step;
    *place = select_unpredictable(node.child_is_split(right), child, &raw const ARRIVED);
}

#[cold]
#[inline(always)]
fn mark(bits: &mut u64, at: usize) {
    *bits |= 1 << at;
}

/// Starts the fetch of a node that is needed a turn from now.
#[inline(always)]
fn prefetch(#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))] node: *const u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(node.cast());
    }
}
