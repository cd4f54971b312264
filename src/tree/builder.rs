//! Assembles a tree from the root down, in any order of nodes.

use super::model::{Rule, Split, Tree};
use super::node::{self, Node};
use crate::task::{Leaf, LeafStore, Size};

/// A tree under construction. Every node is a leaf until it is split, and the children of the
/// `k`th split, from 0, are nodes `2k + 1` and `2k + 2`.
pub(crate) struct Builder {
    nodes: Vec<Node>,
    sizes: Vec<Size>,
    level_lists: Vec<u32>,
    split_medians: Vec<f64>,
    leaves: LeafStore,
    has_level_splits: bool,
    last_slot: u32,
}

impl Builder {
    pub const ROOT: usize = 0;

    pub fn new(leaves: LeafStore) -> Self {
        let (nodes, sizes) = (vec![Node::leaf(Self::ROOT)], vec![Size::default()]);
        Self {
            nodes,
            sizes,
            level_lists: vec![],
            split_medians: vec![],
            leaves,
            has_level_splits: false,
            last_slot: 0,
        }
    }

    /// Splits a leaf, and returns its new children.
    #[inline]
    pub fn split(&mut self, node: usize, split: Split) -> [usize; 2] {
        let (kind, payload) = match split.rule {
            Rule::AtMost(threshold) => (0, node::number_key(threshold)),
            Rule::Apart(levels) if levels.iter().all(|&level| level < Node::OTHER_LEVELS) => {
                let apart = levels.iter().fold(0, |mask, level| mask | 1 << level);
                (Node::MASK, if split.missing_left { apart } else { !apart })
            }
            Rule::Apart(mut levels) => {
                levels.sort_unstable();
                levels.dedup();
                let span = node::span(self.level_lists.len(), levels.len());
                self.level_lists.append(&mut levels);
                (Node::LIST, span)
            }
        };
        self.has_level_splits |= kind != 0;
        self.branch(node, payload, (split.feature as u32 + 1) | kind, split.missing_left)
    }

    /// Splits a leaf on a number, whose threshold is set later.
    #[inline(always)]
    pub fn split_at_most(&mut self, node: usize, feature: u32, missing_left: bool) -> [usize; 2] {
        self.branch(node, 0, feature + 1, missing_left)
    }

    #[inline(always)]
    pub fn set_threshold(&mut self, node: usize, threshold: f64) {
        self.nodes[node].payload = node::number_key(threshold);
    }

    #[inline(always)]
    fn branch(&mut self, node: usize, payload: u64, test: u32, missing_left: bool) -> [usize; 2] {
        let (left, missing) = (self.nodes.len(), if missing_left { Node::MISSING_LEFT } else { 0 });
        self.nodes[node] = Node { payload, test: test | missing, left: left as u32 };
        self.last_slot = self.last_slot.max(test & Node::SLOT);
        self.nodes.extend_from_slice(&[Node::leaf(left), Node::leaf(left + 1)]);
        self.sizes.extend_from_slice(&[Size::default(); 2]);
        [left, left + 1]
    }

    /// Keeps the medians and deviance of the first split that has none yet. A tree has them for
    /// every split or for none.
    pub fn push_medians(&mut self, medians: &[f64], deviance: f64) {
        self.split_medians.extend_from_slice(medians);
        self.split_medians.push(deviance);
    }

    /// Settles what a leaf predicts.
    #[inline]
    pub fn leaf(&mut self, node: usize, leaf: Leaf, size: Size) {
        self.sizes[node] = size;
        self.nodes[node].payload = self.leaves.push(leaf);
    }

    /// The same, from every number of the prediction.
    pub fn leaf_of_values(&mut self, node: usize, values: &[f64], size: Size) {
        self.sizes[node] = size;
        self.nodes[node].payload = self.leaves.push_values(values);
    }

    /// Puts a branch that was built apart in the place of a leaf. Its splits come after those made
    /// so far. Returns what was added to the numbers of its nodes, the root aside.
    pub fn graft(&mut self, at: usize, branch: Self) -> usize {
        let shift = self.nodes.len() - 1;
        for (from, (mut node, size)) in branch.nodes.into_iter().zip(branch.sizes).enumerate() {
            let to = if from == Self::ROOT { at } else { from + shift };
            node.left = if node.is_leaf() { to as u32 } else { node.left + shift as u32 };
            if node.test & Node::LIST != 0 {
                node.payload += self.level_lists.len() as u64;
            } else if node.is_leaf() {
                node.payload = self.leaves.push(branch.leaves.get(node.payload));
            }
            if from == Self::ROOT {
                (self.nodes[at], self.sizes[at]) = (node, size);
            } else {
                self.nodes.push(node);
                self.sizes.push(size);
            }
        }
        self.level_lists.extend(branch.level_lists);
        self.split_medians.extend(branch.split_medians);

        self.has_level_splits |= branch.has_level_splits;
        self.last_slot = self.last_slot.max(branch.last_slot);
        shift
    }

    /// Copies the tree out at its exact size, and starts a new one in the same memory.
    pub fn finish(&mut self) -> Tree {
        // Splits and leaves alternate at random, so leaves are picked out without a branch.
        let mut n_leaves = 0;
        for (at, node) in self.nodes.iter().enumerate() {
            self.sizes[n_leaves] = self.sizes[at];
            n_leaves += usize::from(node.is_leaf());
        }
        let leaves = &self.sizes[..n_leaves];
        let column = |needed: bool, field: fn(&Size) -> f64| {
            if needed { leaves.iter().map(field).collect() } else { Vec::new() }
        };
        let weighted = leaves.iter().any(|size| size.weight != f64::from(size.draws));
        let tree = Tree {
            nodes: self.nodes.clone(),
            level_lists: self.level_lists.clone(),
            leaves: self.leaves.clone(),
            has_level_splits: std::mem::take(&mut self.has_level_splits),
            last_slot: std::mem::take(&mut self.last_slot),
            leaf_draws: leaves.iter().map(|size| size.draws).collect(),
            leaf_weights: column(weighted, |size| size.weight),
            leaf_deviances: column(self.leaves.is_dense(), |size| size.deviance),
            split_medians: self.split_medians.clone(),
        };
        self.nodes.splice(.., [Node::leaf(Self::ROOT)]);
        self.sizes.truncate(1);
        self.level_lists.clear();
        self.split_medians.clear();
        self.leaves.clear();
        tree
    }
}
