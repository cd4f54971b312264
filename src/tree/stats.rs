//! The size, value and impurity of every node, derived from the leaves.

use ndarray::Array2;

use super::builder::Builder;
use super::model::Tree;
use crate::Criterion;
use crate::task::Size;

/// What the training sample looked like at each node of a tree. All are indexed by node.
#[derive(Clone, Debug)]
pub struct NodeStats {
    /// The rows that reached it, counting each as often as it was drawn.
    pub draws: Vec<u32>,
    /// Their total weight.
    pub weights: Vec<f64>,
    /// Their mean, their median under absolute error, or their probability of each class: nodes x
    /// outputs.
    pub values: Array2<f64>,
    /// Their impurity times their weight.
    pub deviances: Vec<f64>,
    /// The fall in deviance that its split brings; 0 at a leaf.
    pub gains: Vec<f64>,
}

impl NodeStats {
    /// A node's mean, or its probability of each class.
    pub fn value(&self, node: usize) -> &[f64] {
        self.values.row(node).to_slice().expect("rows are contiguous")
    }
}

impl Tree {
    /// The weight of the training sample at each node.
    pub(crate) fn covers(&self) -> Vec<f64> {
        let mut covers = vec![0.0; self.n_nodes()];
        let mut leaf = self.n_leaves();
        for node in (0..self.n_nodes()).rev() {
            covers[node] = match self.children(node) {
                Some([left, right]) => covers[left] + covers[right],
                None => {
                    leaf -= 1;
                    self.leaf_weight(leaf)
                }
            };
        }
        covers
    }

    /// Derives the statistics of every node, for the criterion that the tree was grown on.
    pub(crate) fn stats(&self, criterion: Criterion) -> NodeStats {
        let (n_nodes, width) = (self.n_nodes(), self.width());
        let mut draws = vec![0u32; n_nodes];
        let (weights, [mut deviances, mut gains]) =
            (self.covers(), [(); 2].map(|()| vec![0.0; n_nodes]));
        let mut values = vec![0.0; n_nodes * width];
        let mut leaf = self.n_leaves();
        for node in (0..n_nodes).rev() {
            let (before, after) = values.split_at_mut((node + 1) * width);
            let value = &mut before[node * width..];
            let Some([left, right]) = self.children(node) else {
                leaf -= 1;
                self.leaf(node).add_to(value);
                let size = self.leaf_size(leaf);
                draws[node] = size.draws;
                deviances[node] = match self.has_dense_leaves() {
                    true => size.deviance,
                    false => weights[node] * criterion.impurity(value),
                };
                continue;
            };
            let [left_value, right_value] =
                [left, right].map(|child| &after[(child - node - 1) * width..][..width]);
            draws[node] = draws[left].saturating_add(draws[right]);
            if let Some((medians, deviance)) = self.medians(node) {
                value.copy_from_slice(medians);
                gains[node] = (deviance - deviances[left] - deviances[right]).max(0.0);
                deviances[node] = deviance;
                continue;
            }
            for ((value, &a), &b) in value.iter_mut().zip(left_value).zip(right_value) {
                *value = self.leaves.pool([(a, weights[left]), (b, weights[right])], weights[node]);
            }
            gains[node] = weights[left] * criterion.divergence(left_value, value)
                + weights[right] * criterion.divergence(right_value, value);
            deviances[node] = deviances[left] + deviances[right] + gains[node];
        }
        let values = Array2::from_shape_vec((n_nodes, width), values).expect("one row per node");
        NodeStats { draws, weights, values, deviances, gains }
    }

    /// A copy in which only the nodes that pass `keeps_split(node, depth)` stay split.
    pub(crate) fn cut(
        &self,
        stats: &NodeStats,
        mut keeps_split: impl FnMut(usize, u32) -> bool,
    ) -> Self {
        let mut builder = Builder::like(self, self.leaves.emptied());
        let mut pending = vec![(Builder::ROOT, Builder::ROOT, 0)];
        while let Some((node, copy, depth)) = pending.pop() {
            let parts = self.children(node).filter(|_| keeps_split(node, depth));
            if let Some(([left, right], split)) = parts.and_then(|to| Some((to, self.split(node)?)))
            {
                let copies = builder.split(copy, split);
                if let Some((medians, deviance)) = self.medians(node) {
                    builder.push_medians(medians, deviance);
                }
                pending.extend([(right, copies[1], depth + 1), (left, copies[0], depth + 1)]);
                continue;
            }
            let (draws, weight) = (stats.draws[node], stats.weights[node]);
            let size = Size { draws, weight, deviance: stats.deviances[node] };
            builder.leaf_of_values(copy, stats.value(node), size);
        }
        builder.finish()
    }

    /// Adds the gain of each split to the sum of its feature.
    pub(crate) fn add_importance(&self, stats: &NodeStats, sums: &mut [f64]) {
        for (node, gain) in stats.gains.iter().enumerate() {
            self.feature(node).inspect(|&feature| sums[feature] += gain);
        }
    }
}
