//! Weakest-link pruning: the exact sequence of subtrees that a rising penalty on splits leaves.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::model::Tree;
use super::settings::Growth;
use super::stats::NodeStats;
use crate::data::Outcome;
use crate::{Criterion, Result};

/// Gains, agreements and complexities are tied when they differ by less than this fraction. Equal
/// sums that were added up in another order are closer.
pub(crate) const TIE: f64 = 1e-9;

/// Whether a split of this complexity outlives pruning at `penalty`.
pub(crate) fn survives(complexity: f64, penalty: f64) -> bool {
    complexity > penalty * (1.0 + TIE)
}

/// Splits that are pruned at one stroke.
#[derive(PartialEq)]
struct Link {
    saving: f64,
    n_splits: f64,
}

impl Link {
    fn strength(&self) -> f64 {
        self.saving / self.n_splits
    }
}

impl Ord for Link {
    fn cmp(&self, other: &Self) -> Ordering {
        self.strength().total_cmp(&other.strength())
    }
}

impl PartialOrd for Link {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Eq for Link {}

impl Tree {
    /// By node, the least penalty that prunes its split, in multiples of `unit`. It is 0 at a leaf.
    ///
    /// A split lasts as long as the best mean saving of any subtree that starts at it. That subtree
    /// takes in the strongest links below for as long as they raise its mean. Each link is taken
    /// once and the smaller heap joins the larger, so even a chain costs only `n log n`.
    pub(crate) fn complexities(&self, saving: impl Fn(usize) -> f64, unit: f64) -> Vec<f64> {
        let mut complexities = vec![0.0; self.n_nodes()];
        let mut links: Vec<BinaryHeap<Link>> = (0..self.n_nodes()).map(|_| [].into()).collect();
        let splits = || (0..self.n_nodes()).filter_map(|node| Some((node, self.children(node)?)));
        for (node, children) in splits().rev() {
            let mut below = BinaryHeap::new();
            for child in children {
                below.append(&mut std::mem::take(&mut links[child]));
            }
            let mut link = Link { saving: saving(node), n_splits: 1.0 };
            while let Some(strongest) = below.peek().filter(|&strongest| *strongest > link) {
                link.saving += strongest.saving;
                link.n_splits += strongest.n_splits;
                below.pop();
            }
            complexities[node] = (link.strength() / unit).max(0.0);
            below.push(link);
            links[node] = below;
        }
        for (node, children) in splits() {
            for child in children {
                complexities[child] = complexities[child].min(complexities[node]);
            }
        }
        complexities
    }
}

/// One of the subtrees that a rising [`ccp_alpha`](Growth::ccp_alpha) leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PruningStep {
    /// The least value that prunes the tree this far.
    pub ccp_alpha: f64,
    /// The mean impurity of its leaves, by weight.
    pub impurity: f64,
}

impl Growth {
    /// `ccp_alpha`, if it prunes anything.
    pub(crate) fn pruning_alpha(&self) -> Option<f64> {
        self.ccp_alpha.filter(|&alpha| alpha > 0.0)
    }

    /// The deviance, for each unit of weight, that scikit-learn calls an impurity of 1. Its
    /// impurity is a mean over the targets, and half of a Poisson deviance.
    pub(crate) fn impurity_unit(&self, outcome: &Outcome) -> f64 {
        outcome.n_targets() as f64 * if self.criterion == Criterion::Poisson { 2.0 } else { 1.0 }
    }

    /// By node, the least `ccp_alpha` that prunes its split.
    pub(crate) fn alphas(&self, tree: &Tree, stats: &NodeStats, outcome: &Outcome) -> Vec<f64> {
        tree.complexities(|node| stats.gains[node], stats.weights[0] * self.impurity_unit(outcome))
    }

    /// What `ccp_alpha` leaves of a grown tree.
    pub(super) fn pruned(&self, tree: Tree, outcome: &Outcome) -> Result<Tree> {
        let Some(alpha) = self.pruning_alpha() else { return Ok(tree) };
        tree.check_memory_for_stats()?;
        let stats = tree.stats(self.criterion);
        let alphas = self.alphas(&tree, &stats, outcome);
        Ok(tree.cut(&stats, |node, _| survives(alphas[node], alpha)))
    }

    /// The subtrees of a grown tree, from the whole of it to the root alone.
    pub(crate) fn pruning_path(
        &self,
        tree: &Tree,
        stats: &NodeStats,
        outcome: &Outcome,
    ) -> Vec<PruningStep> {
        let unit = stats.weights[0] * self.impurity_unit(outcome);
        let mut links: Vec<_> = self.alphas(tree, stats, outcome).into_iter().zip(0..).collect();
        links.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut path, mut step) = (Vec::new(), PruningStep { ccp_alpha: 0.0, impurity: 0.0 });
        for (alpha, node) in links {
            if survives(alpha, step.ccp_alpha) {
                path.push(step);
                step.ccp_alpha = alpha;
            }
            let is_leaf = tree.children(node).is_none();
            step.impurity += if is_leaf { stats.deviances[node] } else { stats.gains[node] } / unit;
        }
        path.push(step);
        path
    }
}
