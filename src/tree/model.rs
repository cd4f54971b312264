//! The fitted tree.

use super::node::{self, Condition, Node};
use super::packed::PackedWords;
use crate::data::Outcome;
use crate::task::{Leaf, LeafStore, Size};
use crate::{Result, memory};

/// A fitted binary tree. Node 0 is the root, and children come after their parent.
///
/// It keeps what prediction needs, and the size and spread of each leaf, from which those of
/// every node are derived.
#[derive(Clone, Debug, PartialEq)]
#[repr(C)] // What a walk reads comes first, to share a cache line.
pub struct Tree {
    /// The bits of a [`Node`] for a split, and what `leaves` made of it for a leaf.
    pub(super) nodes: Box<[u64]>,
    /// The width of the feature in a node's link. It is the same in all trees of one model.
    pub(super) feature_bits: u32,
    pub(super) has_level_splits: bool,
    pub(super) has_far_children: bool,
    /// If not, the weights of the leaves equal their draws.
    pub(super) is_weighted: bool,
    pub(super) leaves: LeafStore,
    /// A bit for each node, set unless it is a leaf.
    pub(super) split_bits: Box<[u64]>,
    /// By split, in the order of their children: the rest of its payload.
    pub(super) low_halves: PackedWords,
    /// Each node whose link cannot reach its left child, in ascending order, with that child.
    pub(super) far_children: Box<[(u32, u32)]>,
    /// Sorted runs of levels, for splits on levels that a mask cannot hold.
    pub(super) level_lists: Box<[u32]>,
    /// By leaf, in node order.
    pub(super) leaf_draws: PackedWords,
    /// By leaf, if it is weighted.
    pub(super) leaf_weights: PackedWords,
    /// By leaf, unless the leaves imply them.
    pub(super) leaf_deviances: PackedWords,
    /// By split, in the order of their children: its node's medians, and then its deviance. Only
    /// trees of absolute error have these, as medians do not follow from those of the leaves.
    pub(super) split_medians: Box<[f64]>,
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
    /// These levels, as ascending positions in the schema, go to the side that missing values do
    /// not.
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
        let left = self.is_split(node).then(|| self.left_child(node, self.node(node)))?;
        Some([left, left + 1])
    }

    /// The feature that a node splits on, unless it is a leaf.
    #[inline]
    pub fn feature(&self, node: usize) -> Option<usize> {
        self.is_split(node).then(|| self.node(node).feature(self.feature_bits))
    }

    /// A node's split, unless it is a leaf.
    pub fn split(&self, node: usize) -> Option<Split> {
        let feature = self.feature(node)?;
        let condition @ Condition { payload, flags, .. } = self.condition(node);
        let missing_left = flags & Node::MISSING_LEFT != 0;
        let rule = if flags & Node::LIST != 0 {
            Rule::Apart(condition.list().to_vec())
        } else if flags & Node::MASK != 0 {
            let apart = |level: &u32| ((payload << level).cast_signed() < 0) == missing_left;
            Rule::Apart((0..Node::OTHER_LEVELS).filter(apart).collect())
        } else {
            Rule::AtMost(node::threshold_of(payload))
        };
        Some(Split { feature, rule, missing_left })
    }

    /// What a node's [`Split::sends_left`] says, without unpacking the split.
    #[inline]
    pub(crate) fn sends_left(&self, node: usize, cell: f64) -> bool {
        let own = self.node(node);
        let key = if own.is_on_levels() { node::level_key(cell) } else { node::number_key(cell) };
        !own.decide(node::high(key)).unwrap_or_else(|| self.sends_right(node, key))
    }

    /// The decision of a split on a whole key, for when its high half does not tell.
    #[inline(never)]
    pub(super) fn sends_right(&self, node: usize, key: u64) -> bool {
        self.condition(node).sends_right(key)
    }

    #[inline(always)]
    pub(super) fn is_split(&self, node: usize) -> bool {
        assert!(node < self.n_nodes(), "the tree has no such node");
        self.split_bits[node / 64] >> (node % 64) & 1 != 0
    }

    /// A node that is a split.
    #[inline(always)]
    pub(super) fn node(&self, node: usize) -> Node {
        Node::from_bits(self.nodes[node])
    }

    /// The left child of the split `own`, which has this number.
    #[inline(always)]
    pub(super) fn left_child(&self, node: usize, own: Node) -> usize {
        match own.distance(self.feature_bits) {
            0 => self.far_child(node),
            distance => node + distance as usize,
        }
    }

    #[cold]
    fn far_child(&self, node: usize) -> usize {
        let at = self.far_children.partition_point(|&(parent, _)| (parent as usize) < node);
        self.far_children[at].1 as usize
    }

    /// That of a node that is a split.
    #[inline(always)]
    pub(super) fn condition(&self, node: usize) -> Condition<'_> {
        let own = self.node(node);
        let low = self.low_halves.get(self.left_child(node, own) / 2) as u32;
        let level_lists = &self.level_lists;
        Condition { payload: node::join(own.high, low), flags: own.link, level_lists }
    }

    pub(super) fn n_leaves(&self) -> usize {
        self.n_nodes().div_ceil(2)
    }

    /// Each leaf's prediction and size, in node order.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = (Leaf<'_>, Size)> {
        let nodes = (0..self.n_nodes()).filter(|&node| !self.is_split(node));
        nodes.enumerate().map(|(at, node)| (self.leaf(node), self.leaf_size(at)))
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
        for (node, values) in (0..self.n_nodes()).zip(values.chunks_exact(outcome.width())) {
            if !self.is_split(node) {
                self.nodes[node] = self.leaves.push_values(values);
            }
        }
        // They were those of the old values.
        (self.leaf_deviances, self.split_medians) = Default::default();
        self
    }

    /// The memory that it takes.
    pub(crate) fn n_bytes(&self) -> usize {
        let packed = [&self.low_halves, &self.leaf_draws, &self.leaf_weights, &self.leaf_deviances];
        size_of::<Self>()
            + size_of_val(&*self.nodes)
            + self.leaves.n_bytes()
            + size_of_val(&*self.split_bits)
            + size_of_val(&*self.far_children)
            + size_of_val(&*self.level_lists)
            + packed.map(PackedWords::n_bytes).iter().sum::<usize>()
            + size_of_val(&*self.split_medians)
    }

    /// Fails if [`stats`](Self::stats), which hold every class at every node, cannot fit in memory.
    pub(crate) fn check_memory_for_stats(&self) -> Result<()> {
        let (n_nodes, width) = (self.n_nodes(), self.width());
        let bytes = n_nodes as u128 * (width * size_of::<f64>()) as u128;
        memory::check_available(bytes, || format!("summing up {n_nodes} nodes of {width} classes"))
    }

    /// The weight of the `leaf`th leaf, in node order.
    #[inline]
    pub(super) fn leaf_weight(&self, leaf: usize) -> f64 {
        match self.is_weighted {
            true => f64::from_bits(self.leaf_weights.get(leaf)),
            false => f64::from(self.leaf_draws.get(leaf) as u32),
        }
    }

    /// The size of the `leaf`th leaf, in node order.
    #[inline]
    pub(super) fn leaf_size(&self, leaf: usize) -> Size {
        let deviance = f64::from_bits(self.leaf_deviances.get(leaf));
        Size { draws: self.leaf_draws.get(leaf) as u32, weight: self.leaf_weight(leaf), deviance }
    }

    /// Whether every leaf lists every output.
    pub(crate) fn has_dense_leaves(&self) -> bool {
        self.leaves.is_dense()
    }

    /// Adds each leaf's prediction to a row of `sums`.
    #[inline]
    pub(crate) fn add_leaves(&self, leaves: &[u32], sums: &mut [f64]) {
        self.leaves.add_each(leaves.iter().map(|&leaf| self.nodes[leaf as usize]), sums);
    }

    /// The prediction of a node that is a leaf.
    #[inline(always)]
    pub(crate) fn leaf(&self, node: usize) -> Leaf<'_> {
        debug_assert!(!self.is_split(node));
        self.leaves.get(self.nodes[node])
    }
}
