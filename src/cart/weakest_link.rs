//! Weakest-link pruning of a single tree: on risk for `cp`, and on impurity for `ccp_alpha`.

use super::fit::Fit;
use super::model::DecisionTree;
use super::split::{SplitDetails, locate};
use super::{prune, risk};
use crate::tree::{PruningStep, Tree, survives};

/// The complexity of each split, as a fraction of `root_risk`.
pub(super) fn complexities(tree: &Tree, risks: &[f64], root_risk: f64) -> Vec<f64> {
    by_split(tree, tree.complexities(|node| risk::saving(tree, risks, node), root_risk))
}

fn by_split(tree: &Tree, by_node: Vec<f64>) -> Vec<f64> {
    let mut by_split = vec![0.0; tree.n_nodes() / 2];
    for (node, value) in by_node.into_iter().enumerate() {
        locate(tree, node).inspect(|&(at, _)| by_split[at] = value);
    }
    by_split
}

impl Fit<'_> {
    /// What `ccp_alpha` leaves of a grown tree. The complexities of its splits are yet to be set.
    pub fn pruned_on_impurity(
        &self,
        tree: Tree,
        mut splits: Vec<SplitDetails>,
    ) -> (Tree, Vec<SplitDetails>) {
        let growth = &self.settings.growth;
        let Some(alpha) = growth.pruning_alpha() else { return (tree, splits) };
        let stats = tree.stats(growth.criterion);
        let alphas = by_split(&tree, growth.alphas(&tree, &stats, self.target.outcome()));
        splits.iter_mut().zip(alphas).for_each(|(split, alpha)| split.complexity = alpha);
        prune::cut(&tree, &stats, splits, |split| survives(split.complexity, alpha))
    }
}

impl DecisionTree {
    /// The subtrees that a rising [`ccp_alpha`](crate::tree::Growth::ccp_alpha) would leave, from
    /// this whole tree to its root alone.
    pub fn pruning_path(&self) -> Vec<PruningStep> {
        self.settings.growth.pruning_path(&self.tree, &self.grown_stats(), &self.outcome)
    }
}
