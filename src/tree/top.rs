//! The first splits of a tree, which all rows of a block meet at once.
//!
//! Comparing a whole column with a threshold takes one instruction for a vector of rows. While a
//! level has few splits, doing that for each of them is cheaper than fetching every row's own.

use fearless_simd::prelude::*;

use super::block::Block;
use super::model::Tree;
use super::node::Node;
use crate::bits::ones;

/// Vectors of rows that meet a split together.
pub(super) const VECTORS: usize = 4;
/// Four levels. The fifth costs as much here as it does row by row.
const USUAL_SPLITS: usize = 15;
/// A tree of up to this many splits is taken whole, which leaves nothing to do row by row.
const MOST_SPLITS: usize = 31;

/// Splits on numbers, each after its parent. A row's state is twice its node, plus one at a split.
#[derive(Default)]
pub(super) struct Top {
    splits: [TopSplit; MOST_SPLITS],
    length: usize,
}

#[derive(Clone, Copy, Default)]
struct TopSplit {
    state: u32,
    children: [u32; 2],
    /// One if missing values go left. Added to their key, it wraps that round to zero.
    wrap: u32,
    /// The high half of the threshold, plus `wrap`.
    threshold: u32,
    /// Where its column starts in the block.
    column: u32,
}

impl Top {
    /// Whether the states can number this tree's nodes, and the root is a split on a number.
    pub fn suits(tree: &Tree) -> bool {
        (2..1 << 31).contains(&tree.n_nodes()) && !tree.node(0).is_on_levels()
    }

    /// Takes the splits of a tree that suits: all of them, or the first ones breadth first.
    pub fn set(&mut self, tree: &Tree, block: &Block) {
        self.length = 0;
        if tree.n_nodes() / 2 <= MOST_SPLITS {
            for number in ones(tree.split_bits[0]) {
                self.push(tree, block, number);
            }
            return;
        }
        let (mut states, mut n_met) = ([1; 2 * USUAL_SPLITS + 1], 1);
        for at in 0..USUAL_SPLITS {
            let Some(&state) = states[..n_met].get(at) else { return };
            for child in self.push(tree, block, state as usize / 2) {
                states[n_met] = child;
                n_met += child as usize % 2;
            }
        }
    }

    /// Adds a split, and returns the states of its children. At a split on levels rows stop, as if
    /// both were leaves.
    #[inline(always)]
    fn push(&mut self, tree: &Tree, block: &Block, number: usize) -> [u32; 2] {
        let node = tree.node(number);
        if node.is_on_levels() {
            return [0; 2];
        }
        let left = tree.left_child(number, node) as u32;
        let child = |right| 2 * (left + u32::from(right)) + u32::from(node.child_is_split(right));
        let children = [child(false), child(true)];
        let wrap = u32::from(node.link & Node::MISSING_LEFT != 0);
        let (state, threshold) = (2 * number as u32 + 1, node.high + wrap);
        let column = (node.feature(tree.feature_bits) * block.feature_step) as u32;
        self.splits[self.length] = TopSplit { state, children, wrap, threshold, column };
        self.length += 1;
        children
    }

    /// The states in which the rows from `first` on leave the top. A row stops where its key ties.
    #[inline(always)]
    pub fn pass<S: Simd>(&self, simd: S, block: &Block, first: usize) -> [S::u32s; VECTORS] {
        let (splat, lanes) = (|value| S::u32s::splat(simd, value), S::u32s::LEN);
        let mut states = [splat(1); VECTORS];
        for split in &self.splits[..self.length] {
            let keys = &block.high[split.column as usize + first..][..VECTORS * lanes];
            let threshold = splat(split.threshold);
            for (state, keys) in states.iter_mut().zip(keys.chunks_exact(lanes)) {
                let keys = S::u32s::from_slice(simd, keys) + split.wrap;
                let is_here = state.simd_eq(splat(split.state));
                let left = (is_here & keys.simd_lt(threshold), splat(split.children[0]));
                let right = (is_here & keys.simd_gt(threshold), splat(split.children[1]));
                *state = right.0.select(right.1, left.0.select(left.1, *state));
            }
        }
        states
    }
}
