//! A tree for people to read, as tables and as rules.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use serde::Serialize;

use super::condition::{Condition, Path};
use super::level_set::FEW_LEVELS;
use super::model::DecisionTree;
use super::split::sum_below;
use crate::data::Schema;
use crate::tree::Rule;
use crate::{Result, job};

/// A tree's nodes in preorder, as the columns of a table. Those of a split are `None` at a leaf.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outline {
    /// Its number, by which [`DecisionTree::stats`] and [`DecisionTree::apply`] know it.
    pub node: Vec<usize>,
    /// Its parent's number.
    pub parent: Vec<Option<usize>>,
    /// Its distance from the root.
    pub depth: Vec<usize>,
    /// The side of its parent's split that leads to it, in words. Over 100 levels are shortened.
    pub condition: Vec<Option<String>>,
    /// The name of the feature that it splits on.
    pub feature: Vec<Option<String>>,
    /// Values up to this go left. Times are in microseconds, and ordered levels are positions.
    pub threshold: Vec<Option<f64>>,
    /// The levels that go left. `None` for over 100 ordered levels, and in a forest's tree for a
    /// side that takes all but a few of very many.
    pub left_levels: Vec<Option<Vec<String>>>,
    /// The levels that go right, likewise.
    pub right_levels: Vec<Option<Vec<String>>>,
    /// Whether a row goes left when neither the split nor a surrogate can place it.
    pub missing_left: Vec<Option<bool>>,
    /// The leaves in its branch, whether or not they are listed.
    pub n_leaves: Vec<usize>,
}

/// A tree's surrogates, best first within each split, as the columns of a table.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SurrogateTable {
    /// The number of the split's node.
    pub node: Vec<usize>,
    /// The name of the feature that stands in.
    pub feature: Vec<String>,
    /// What sends a row left, in words.
    pub condition: Vec<String>,
    /// See [`Surrogate::agreement`](super::Surrogate::agreement).
    pub agreement: Vec<f64>,
    /// See [`Surrogate::adjusted`](super::Surrogate::adjusted).
    pub adjusted: Vec<f64>,
}

/// A node as a walk from the root meets it.
#[derive(Default)]
pub(super) struct Visit {
    pub node: usize,
    pub depth: usize,
    /// Its parent, and the step from there.
    from: Option<(usize, Condition)>,
    pub path: Path,
}

impl Visit {
    /// The step from its parent, in words. A list of over `most_levels` levels is shortened.
    pub fn condition(&self, schema: &Schema, most_levels: usize) -> Option<String> {
        self.from.as_ref().map(|(_, step)| step.text(schema, most_levels))
    }
}

impl DecisionTree {
    /// The root, and the children of each node that passes `opens(node, depth)`.
    pub(super) fn preorder(
        &self,
        opens: impl Fn(usize, usize) -> bool,
    ) -> impl Iterator<Item = Visit> {
        let mut pending = vec![Visit::default()];
        iter::from_fn(move || {
            let visit = pending.pop()?;
            if opens(visit.node, visit.depth) {
                pending.extend(self.children(&visit).into_iter().flatten().rev());
            }
            Some(visit)
        })
    }

    fn children(&self, &Visit { node, depth, ref path, .. }: &Visit) -> Option<[Visit; 2]> {
        let (children, split) = (self.tree.children(node)?, self.tree.split(node)?);
        let details = self.split_details(node)?;
        Some([0, 1].map(|side| {
            let mut path = path.clone();
            let step = path.push(Condition::of_split(&split, details, side == 0), &self.schema);
            Visit { node: children[side], depth: depth + 1, from: Some((node, step)), path }
        }))
    }

    /// Describes every node.
    pub fn outline(&self) -> Result<Outline> {
        self.outline_within(usize::MAX, usize::MAX)
    }

    /// Describes the top of the tree: of the splits above `max_depth`, the `max_splits` with the
    /// most rows, and their children. No text or list is made for any other node.
    pub fn outline_within(&self, max_depth: usize, max_splits: usize) -> Result<Outline> {
        let (mut outline, schema) = (Outline::default(), &*self.schema);
        let is_open = self.largest_splits(max_depth, max_splits);
        let n_leaves = sum_below(&self.tree, iter::repeat(1));
        for visit in self.preorder(|node, _| is_open[node]) {
            job::checkpoint()?;
            let (split, children) = (self.tree.split(visit.node), self.children(&visit));
            let feature = split.as_ref().map(|split| split.feature);
            let levels = |side: usize| children.as_ref()?[side].path.labels(schema, feature?);
            outline.node.push(visit.node);
            outline.parent.push(visit.from.as_ref().map(|(parent, _)| *parent));
            outline.depth.push(visit.depth);
            outline.condition.push(visit.condition(schema, FEW_LEVELS));
            outline.feature.push(feature.map(|feature| schema.features[feature].name.clone()));
            outline.threshold.push(split.as_ref().and_then(|split| match split.rule {
                Rule::AtMost(threshold) => Some(threshold),
                Rule::Apart(_) => None,
            }));
            outline.left_levels.push(levels(0));
            outline.right_levels.push(levels(1));
            outline.missing_left.push(split.map(|split| split.missing_left));
            outline.n_leaves.push(n_leaves[visit.node]);
        }
        Ok(outline)
    }

    /// Marks, by node, the `count` splits above `max_depth` that have the most draws.
    fn largest_splits(&self, max_depth: usize, count: usize) -> Vec<bool> {
        let draws = sum_below(&self.tree, self.tree.leaves().map(|(_, size)| size.draws as usize));
        let (mut is_marked, mut n_marked) = (vec![false; draws.len()], 0);
        let mut queue = BinaryHeap::from([(draws[0], Reverse(0), 0)]);
        while let Some((_, Reverse(node), depth)) = queue.pop().filter(|_| n_marked < count) {
            if let Some(children) = self.tree.children(node).filter(|_| depth < max_depth) {
                (is_marked[node], n_marked) = (true, n_marked + 1);
                queue.extend(children.map(|child| (draws[child], Reverse(child), depth + 1)));
            }
        }
        is_marked
    }

    /// Describes every surrogate.
    pub fn surrogates(&self) -> Result<SurrogateTable> {
        let mut table = SurrogateTable::default();
        for Visit { node, .. } in self.preorder(|_, _| true) {
            job::checkpoint()?;
            for surrogate in self.split_details(node).iter().flat_map(|split| &split.surrogates) {
                let condition = Condition::of_surrogate(surrogate, true);
                table.node.push(node);
                table.feature.push(self.schema.features[surrogate.split.feature].name.clone());
                table.condition.push(condition.text(&self.schema, FEW_LEVELS));
                table.agreement.push(surrogate.agreement);
                table.adjusted.push(surrogate.adjusted);
            }
        }
        Ok(table)
    }
}
