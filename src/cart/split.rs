//! What a single tree knows about its splits beyond what a [`Tree`] holds, and how it routes a row.

use super::settings::Missing;
use crate::split::Draw;
use crate::tree::{Split, Tree};

/// A split on another feature that imitates a node's own.
#[derive(Clone, Debug, PartialEq)]
pub struct Surrogate {
    /// It places no missing value, so its `missing_left` only says which side its levels are on.
    pub split: Split,
    /// Whether rows go to the opposite side from the one that `split` gives.
    pub reversed: bool,
    /// As [`SplitDetails::other_levels`].
    pub other_levels: Option<Vec<u32>>,
    /// The fraction of the node's weight that it sends the same way.
    pub agreement: f64,
    /// The fraction of the lighter side's weight by which it beats sending all to the heavier.
    pub adjusted: f64,
}

/// What growing and pruning learned about one split.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SplitDetails {
    /// The levels that the node met and its rule does not list, ascending. A level in neither list
    /// counts as missing. `None` for a threshold, and in a forest's tree, which does not record
    /// them.
    pub other_levels: Option<Vec<u32>>,
    /// Whether the side for missing values was learned from missing values.
    pub met_missing: bool,
    /// No value that it met is nearer to its threshold than this.
    pub margin: f64,
    /// The fall in impurity among the rows on which it was chosen.
    pub gain: f64,
    /// The least `cp` that prunes it. It is never above its parent's.
    pub complexity: f64,
    /// Best first.
    pub surrogates: Vec<Surrogate>,
}

impl SplitDetails {
    /// Whether a row goes left: by the split's own `rule` on `feature` if that can place it, then
    /// by the first surrogate that can, and else with the missing values. `cell` gives the row's
    /// value of a feature, as [`Rows::read`](crate::data::Rows::read) does.
    #[inline]
    pub(super) fn sends_left(
        &self,
        feature: usize,
        rule: impl Fn(f64) -> bool,
        missing: Missing,
        cell: impl Fn(usize) -> f64,
    ) -> bool {
        let value = cell(feature);
        if missing == Missing::Learn {
            return rule(value);
        }
        let by_surrogate = |Surrogate { split, reversed, other_levels, .. }: &Surrogate| {
            place(|value| split.sends_left(value), other_levels, cell(split.feature))
                .map(|left| left != *reversed)
        };
        place(&rule, &self.other_levels, value)
            .or_else(|| self.surrogates.iter().find_map(by_surrogate))
            .unwrap_or_else(|| rule(f64::NAN))
    }
}

/// Whether a rule sends a value left. `None` if it is missing, or a level that the node never met.
#[inline]
fn place(rule: impl Fn(f64) -> bool, other_levels: &Option<Vec<u32>>, value: f64) -> Option<bool> {
    let left = rule(value);
    let is_new = |others: &Vec<u32>| {
        left == rule(f64::NAN) && others.binary_search(&(value as u32)).is_err()
    };
    (!value.is_nan() && !other_levels.as_ref().is_some_and(is_new)).then_some(left)
}

/// The child to which a row goes from a node, unless that is a leaf.
#[inline]
pub(super) fn route(
    (tree, splits): (&Tree, &[SplitDetails]),
    missing: Missing,
    node: usize,
    cell: impl Fn(usize) -> f64,
) -> Option<usize> {
    let ((at, [left, right]), feature) = locate(tree, node).zip(tree.feature(node))?;
    let rule = |value| tree.sends_left(node, value);
    Some(if splits[at].sends_left(feature, rule, missing, cell) { left } else { right })
}

/// The position of a node's split among those of its tree, and its children, unless it is a leaf.
/// Splits are in the order of their children, which are numbered in pairs from 1.
#[inline]
pub(super) fn locate(tree: &Tree, node: usize) -> Option<(usize, [usize; 2])> {
    tree.children(node).map(|children| (children[0] / 2, children))
}

/// A tree's leaves, in node order.
pub(super) fn leaves(tree: &Tree) -> impl Iterator<Item = usize> {
    (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none())
}

/// Each leaf, in node order, with its part of the `sample` that growth left sorted by leaf.
pub(super) fn leaf_rows<'s>(
    tree: &Tree,
    sample: &'s [Draw],
) -> impl Iterator<Item = (usize, &'s [Draw])> {
    // A row may be drawn several times, so positions in the sample are not counts of draws.
    let ends = sample.iter().scan(0, |n, draw| {
        *n += draw.count as usize;
        Some(*n)
    });
    let ends: Vec<_> = ends.collect();
    let n_draws = sum_below(tree, tree.leaves().map(|(_, size)| size.draws as usize));
    let mut starts = vec![0; tree.n_nodes()];
    for node in 0..tree.n_nodes() {
        if let Some([left, right]) = tree.children(node) {
            (starts[left], starts[right]) = (starts[node], starts[node] + n_draws[left]);
        }
    }
    leaves(tree).map(move |leaf| {
        let place = |draws| ends.partition_point(|&end| end <= draws);
        (leaf, &sample[place(starts[leaf])..place(starts[leaf] + n_draws[leaf])])
    })
}

/// For each node, the sum of a count over the leaves below it. `counts` are in the leaves' order.
pub(super) fn sum_below(tree: &Tree, counts: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut sums = vec![0; tree.n_nodes()];
    leaves(tree).zip(counts).for_each(|(leaf, count)| sums[leaf] = count);
    for node in (0..tree.n_nodes()).rev() {
        if let Some([left, right]) = tree.children(node) {
            sums[node] = sums[left] + sums[right];
        }
    }
    sums
}
