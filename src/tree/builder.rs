//! Assembles a tree from the root down, in any order of nodes.

use super::model::{Rule, Split, Tree};
use super::node::{self, Node};
use super::packed::PackedWords;
use crate::bits::width_for;
use crate::task::{Leaf, LeafStore, RecentLeaves, Size};

/// In place of a leaf's position among the sizes.
const SPLIT: u32 = u32::MAX;
/// Of the 52 bits of a mantissa, [`Builder::round_deviances`] clears this many.
const ROUNDED_BITS: u32 = 20;

/// A tree under construction. Every node is a leaf until it is split, and the children of the
/// `k`th split, from 0, are nodes `2k + 1` and `2k + 2`.
pub(crate) struct Builder {
    feature_bits: u32,
    /// By node: a split's whole payload, or a leaf's.
    payloads: Vec<u64>,
    /// By node: a position in `sizes`, or [`SPLIT`].
    size_positions: Vec<u32>,
    /// By split: its node, and the flags and the feature of its link.
    splits: Vec<(u32, u32)>,
    /// In the order in which leaves were settled, after one for those that are not.
    sizes: Vec<Size>,
    level_lists: Vec<u32>,
    split_medians: Vec<f64>,
    leaves: LeafStore,
    recent_leaves: RecentLeaves,
}

impl Builder {
    pub const ROOT: usize = 0;

    pub fn new(leaves: LeafStore, n_features: usize) -> Self {
        Self {
            feature_bits: width_for(n_features),
            payloads: vec![0],
            size_positions: vec![0],
            splits: Vec::new(),
            sizes: vec![Size::default()],
            level_lists: Vec::new(),
            split_medians: Vec::new(),
            leaves,
            recent_leaves: RecentLeaves::default(),
        }
    }

    /// A builder of a tree on the same features as `tree`.
    pub fn like(tree: &Tree, leaves: LeafStore) -> Self {
        Self::new(leaves, 1 << tree.feature_bits)
    }

    /// Whether a node has been split.
    #[inline(always)]
    pub fn is_split(&self, node: usize) -> bool {
        self.size_positions[node] == SPLIT
    }

    /// Splits a leaf, and returns its new children.
    #[inline]
    pub fn split(&mut self, node: usize, split: Split) -> [usize; 2] {
        let (kind, payload) = match split.rule {
            Rule::AtMost(threshold) => (0, node::threshold_key(threshold)),
            Rule::Apart(levels) if levels.iter().all(|&level| level < Node::OTHER_LEVELS) => {
                let apart = levels.iter().fold(0, |mask, level| mask | 1 << (63 - level));
                (Node::MASK, if split.missing_left { apart } else { !apart })
            }
            Rule::Apart(mut levels) => {
                levels.sort_unstable();
                levels.dedup();
                let list = node::join(levels.len() as u32, self.level_lists.len() as u32);
                self.level_lists.append(&mut levels);
                (Node::LIST, list)
            }
        };
        self.payloads[node] = payload;
        self.branch(node, split.feature as u32, kind, split.missing_left)
    }

    /// Splits a leaf on a number, whose threshold is set later.
    #[inline(always)]
    pub fn split_at_most(&mut self, node: usize, feature: u32, missing_left: bool) -> [usize; 2] {
        self.branch(node, feature, 0, missing_left)
    }

    #[inline(always)]
    pub fn set_threshold(&mut self, node: usize, threshold: f64) {
        self.payloads[node] = node::threshold_key(threshold);
    }

    #[inline(always)]
    fn branch(&mut self, node: usize, feature: u32, kind: u32, missing_left: bool) -> [usize; 2] {
        debug_assert_eq!(feature >> self.feature_bits, 0);
        let left = self.payloads.len();
        let missing = if missing_left { Node::MISSING_LEFT } else { 0 };
        self.splits.push((node as u32, feature << Node::FLAG_BITS | kind | missing));
        self.size_positions[node] = SPLIT;
        self.payloads.extend_from_slice(&[0; 2]);
        self.size_positions.extend_from_slice(&[0; 2]);
        [left, left + 1]
    }

    /// Keeps the medians and deviance of the first split that has none yet. A tree has them for
    /// every split or for none.
    pub fn push_medians(&mut self, medians: &[f64], deviance: f64) {
        self.split_medians.extend_from_slice(medians);
        self.split_medians.push(deviance);
    }

    /// Settles what a leaf predicts.
    #[inline(always)]
    pub fn leaf(&mut self, node: usize, leaf: Leaf, size: Size) {
        self.payloads[node] = self.leaves.push_shared(leaf, &mut self.recent_leaves);
        self.set_size(node, size);
    }

    /// The same, from every number of the prediction.
    pub fn leaf_of_values(&mut self, node: usize, values: &[f64], size: Size) {
        self.payloads[node] = self.leaves.push_values(values);
        self.set_size(node, size);
    }

    #[inline(always)]
    fn set_size(&mut self, node: usize, size: Size) {
        self.size_positions[node] = self.sizes.len() as u32;
        self.sizes.push(size);
    }

    /// Rounds the deviances of the leaves to about ten digits. No prediction depends on them, and
    /// in full they would be over a quarter of a forest's memory and of its file.
    pub fn round_deviances(&mut self) {
        for Size { deviance, .. } in &mut self.sizes {
            let bits = deviance.to_bits().saturating_add(1 << (ROUNDED_BITS - 1));
            *deviance = f64::from_bits(bits >> ROUNDED_BITS << ROUNDED_BITS);
        }
    }

    /// Puts a branch that was built apart in the place of a leaf. Its splits come after those made
    /// so far. Returns what was added to the numbers of its nodes, the root aside.
    pub fn graft(&mut self, at: usize, branch: Self) -> usize {
        let shift = self.payloads.len() - 1;
        let moved = |node: usize| if node == Self::ROOT { at } else { node + shift };
        self.payloads.resize(shift + branch.payloads.len(), 0);
        self.size_positions.resize(self.payloads.len(), 0);
        for &(node, link) in &branch.splits {
            let to = moved(node as usize);
            let lists_before = if link & Node::LIST == 0 { 0 } else { self.level_lists.len() };
            self.payloads[to] = branch.payloads[node as usize] + lists_before as u64;
            self.size_positions[to] = SPLIT;
            self.splits.push((to as u32, link));
        }
        for node in (0..branch.payloads.len()).filter(|&node| !branch.is_split(node)) {
            let size = branch.sizes[branch.size_positions[node] as usize];
            self.leaf(moved(node), branch.leaves.get(branch.payloads[node]), size);
        }
        self.level_lists.extend(branch.level_lists);
        self.split_medians.extend(branch.split_medians);
        shift
    }

    /// Packs the tree at its exact size, and starts a new one in the same memory.
    pub fn finish(&mut self) -> Tree {
        let (mut nodes, mut far_children) = (self.payloads.clone(), Vec::new());
        let mut split_bits = vec![0; nodes.len().div_ceil(64)];
        let (distance_shift, mut all_links) = (Node::FLAG_BITS + self.feature_bits, 0);
        let children = self.size_positions[1..].as_chunks().0.iter().zip((1u32..).step_by(2));
        for (&(node, link), (&[first, second], left)) in self.splits.iter().zip(children) {
            let mut distance = left - node;
            if distance > u32::MAX >> distance_shift {
                far_children.push((node, left));
                distance = 0;
            }
            let below = (u32::from(first == SPLIT) * Node::LEFT_IS_SPLIT)
                | (u32::from(second == SPLIT) * Node::RIGHT_IS_SPLIT);
            let own = &mut nodes[node as usize];
            *own = node::join(node::high(*own), distance << distance_shift | link | below);
            all_links |= link;
        }
        far_children.sort_unstable();
        for (bits, positions) in split_bits.iter_mut().zip(self.size_positions.chunks(64)) {
            *bits = positions.iter().rfold(0, |bits, &at| bits << 1 | u64::from(at == SPLIT));
        }
        let low_half = |&(node, _): &(u32, u32)| u64::from(self.payloads[node as usize] as u32);
        let low_halves = PackedWords::new(self.splits.iter().map(low_half));

        // Splits and leaves alternate at random, so leaves are picked out without a branch.
        let (positions, mut n_leaves) = (&mut self.size_positions[..], 0);
        for node in 0..positions.len() {
            let position = positions[node];
            positions[n_leaves] = position;
            n_leaves += usize::from(position != SPLIT);
        }
        let sizes = positions[..n_leaves].iter().map(|&at| &self.sizes[at as usize]);
        let floats = |needed: bool, field: fn(&Size) -> f64| match needed {
            true => PackedWords::new(sizes.clone().map(|size| field(size).to_bits())),
            false => PackedWords::default(),
        };
        let is_weighted = self.sizes.iter().any(|size| size.weight != f64::from(size.draws));
        let tree = Tree {
            nodes: nodes.into(),
            feature_bits: self.feature_bits,
            has_level_splits: all_links & (Node::MASK | Node::LIST) != 0,
            has_far_children: !far_children.is_empty(),
            is_weighted,
            leaves: self.leaves.clone(),
            split_bits: split_bits.into(),
            low_halves,
            far_children: far_children.into(),
            level_lists: self.level_lists[..].into(),
            leaf_draws: PackedWords::new(sizes.clone().map(|size| size.draws.into())),
            leaf_weights: floats(is_weighted, |size| size.weight),
            leaf_deviances: floats(self.leaves.is_dense(), |size| size.deviance),
            split_medians: self.split_medians[..].into(),
        };
        self.payloads.splice(.., [0]);
        self.size_positions.splice(.., [0]);
        self.splits.clear();
        self.sizes.truncate(1);
        self.level_lists.clear();
        self.split_medians.clear();
        self.leaves.clear();
        self.recent_leaves = RecentLeaves::default();
        tree
    }
}
