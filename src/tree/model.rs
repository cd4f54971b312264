//! The fitted tree.

use super::node::{self, Node};
use crate::data::Outcome;
use crate::task::{Leaf, LeafStore, Size};
use crate::{Result, memory};

/// A fitted binary tree. Node 0 is the root, and children come after their parent.
///
/// It keeps what prediction needs, and the size and spread of each leaf, from which those of
/// every node are derived.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub(super) nodes: Vec<Node>,
    /// Sorted runs of levels, for splits on levels that a mask cannot hold.
    pub(super) level_lists: Vec<u32>,
    pub(super) leaves: LeafStore,
    pub(super) has_level_splits: bool,
    /// Invariant: no node tests a later slot.
    pub(super) last_slot: u32,
    /// By leaf, in node order.
    pub(super) leaf_draws: Vec<u32>,
    /// By leaf; empty if they equal the draws.
    pub(super) leaf_weights: Vec<f64>,
    /// By leaf; empty where the leaves imply them.
    pub(super) leaf_deviances: Vec<f64>,
    /// By split, in the order of their children: its node's medians, and then its deviance. Only
    /// trees of absolute error have these, as medians do not follow from those of the leaves.
    pub(super) split_medians: Vec<f64>,
}

/// How a node divides its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The feature's position in the schema.
    pub feature: usize,
    /// How the values that the node met in training are divided.
    pub rule: Rule,
    /// Whether missing values go left, and with them the levels that the node never met.
    pub missing_left: bool,
}

/// How a split divides values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rule {
    /// Values up to this one go left. It is infinite where only missing values go right.
    AtMost(f64),
    /// These levels, as ascending positions in the schema, go to the side that missing values do not.
    Apart(Vec<u32>),
}

impl Split {
    /// Whether a cell, as [`Rows::read`](crate::data::Rows::read) gives it, goes left.
    pub fn sends_left(&self, cell: f64) -> bool {
        match &self.rule {
            _ if cell.is_nan() => self.missing_left,
            Rule::AtMost(threshold) => cell <= *threshold,
            Rule::Apart(levels) => {
                levels.binary_search(&(cell as u32)).is_ok() != self.missing_left
            }
        }
    }
}

impl Tree {
    /// The number of splits and leaves.
    pub fn n_nodes(&self) -> usize {
        self.nodes.len()
    }

    /// The numbers in one prediction: a mean for each target, or a probability for each class.
    pub fn width(&self) -> usize {
        self.leaves.width()
    }

    /// A node's left and right child, unless it is a leaf.
    #[inline]
    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        let node = self.nodes[node];
        (!node.is_leaf()).then_some([node.left as usize, node.left as usize + 1])
    }

    /// The feature that a node splits on, unless it is a leaf.
    #[inline]
    pub fn feature(&self, node: usize) -> Option<usize> {
        self.nodes[node].slot().checked_sub(1)
    }

    /// A node's split, unless it is a leaf.
    pub fn split(&self, node: usize) -> Option<Split> {
        let feature = self.feature(node)?;
        let Node { payload, test, .. } = self.nodes[node];
        let missing_left = test & Node::MISSING_LEFT != 0;
        let rule = if test & Node::LIST != 0 {
            Rule::Apart(self.level_lists[node::range(payload)].to_vec())
        } else if test & Node::MASK != 0 {
            let apart = |level: &u32| (payload >> level & 1 != 0) == missing_left;
            Rule::Apart((0..Node::OTHER_LEVELS).filter(apart).collect())
        } else {
            Rule::AtMost(crate::float::from_ordered_bits(payload))
        };
        Some(Split { feature, rule, missing_left })
    }

    /// What a node's [`Split::sends_left`] says, without unpacking the split.
    #[inline]
    pub(crate) fn sends_left(&self, node: usize, cell: f64) -> bool {
        let node = self.nodes[node];
        let is_on_levels = node.test & (Node::LIST | Node::MASK) != 0;
        let key = if is_on_levels { node::level_key(cell) } else { node::number_key(cell) };
        !node.sends_right(key, &self.level_lists)
    }

    /// Each leaf's prediction and size, in node order.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = (Leaf<'_>, Size)> {
        let nodes = (0..self.n_nodes()).filter(|&node| self.nodes[node].is_leaf());
        nodes.zip(&self.leaf_draws).enumerate().map(|(at, (node, &draws))| {
            let weight = self.leaf_weight(at);
            let deviance = self.leaf_deviances.get(at).copied().unwrap_or(0.0);
            (self.leaf(node), Size { draws, weight, deviance })
        })
    }

    /// The medians and the deviance of a node that is split, if the tree keeps them.
    #[inline]
    pub(crate) fn medians(&self, node: usize) -> Option<(&[f64], f64)> {
        let ([left, _], length) = (self.children(node)?, self.width() + 1);
        let kept = self.split_medians.get(left / 2 * length..)?.get(..length)?;
        kept.split_last().map(|(&deviance, medians)| (medians, deviance))
    }

    /// The same splits, with leaves for `outcome` that predict `values`, which are nodes x outputs.
    pub(crate) fn with_values(mut self, outcome: &Outcome, values: &[f64]) -> Self {
        self.leaves = outcome.leaf_store();
        let nodes = self.nodes.iter_mut().zip(values.chunks_exact(outcome.width()));
        for (node, values) in nodes.filter(|(node, _)| node.is_leaf()) {
            node.payload = self.leaves.push_values(values);
        }
        // They were those of the old values.
        self.leaf_deviances.fill(0.0);
        self.split_medians.clear();
        self
    }

    /// The memory that it takes.
    pub(crate) fn n_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.nodes[..])
            + size_of_val(&self.level_lists[..])
            + self.leaves.n_bytes()
            + size_of_val(&self.leaf_draws[..])
            + size_of_val(&self.leaf_weights[..])
            + size_of_val(&self.leaf_deviances[..])
            + size_of_val(&self.split_medians[..])
    }

    /// Fails if [`stats`](Self::stats), which hold every class at every node, cannot fit in memory.
    pub(crate) fn expect_room_for_stats(&self) -> Result<()> {
        let (n_nodes, width) = (self.n_nodes(), self.width());
        let bytes = n_nodes as u128 * (width * size_of::<f64>()) as u128;
        memory::expect_room(bytes, || format!("summing up {n_nodes} nodes of {width} classes"))
    }

    /// The weight of the `leaf`th leaf, in node order.
    #[inline]
    pub(super) fn leaf_weight(&self, leaf: usize) -> f64 {
        self.leaf_weights.get(leaf).copied().unwrap_or(self.leaf_draws[leaf].into())
    }

    /// Whether every leaf lists every output.
    pub(crate) fn has_dense_leaves(&self) -> bool {
        self.leaves.is_dense()
    }

    /// Adds each leaf's prediction to a row of `sums`.
    #[inline]
    pub(crate) fn add_leaves(&self, leaves: &[u32], sums: &mut [f64]) {
        self.leaves.add_each(leaves.iter().map(|&leaf| self.nodes[leaf as usize].payload), sums);
    }

    /// The prediction of a node that is a leaf.
    #[inline(always)]
    pub(crate) fn leaf(&self, node: usize) -> Leaf<'_> {
        let Node { payload, test, .. } = self.nodes[node];
        debug_assert_eq!(test, 0);
        self.leaves.get(payload)
    }
}
