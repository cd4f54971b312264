//! The table of a tree's best subtrees, and the choice of one.

use serde::{Deserialize, Serialize};

use super::fork::{Fork, locate};
use super::model::DecisionTree;
use super::risk;
use super::settings::check_cp;
use super::weakest_link::survives;
use crate::tree::{NodeStats, Tree};
use crate::{Error, Result};

/// The best subtree for a range of prices. Errors are shares of the root's risk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CpRow {
    /// The least price per split that gives this subtree. The row before has the end of its range.
    pub cp: f64,
    /// Its number of splits.
    pub n_splits: usize,
    /// Its risk on the training rows.
    pub rel_error: f64,
    /// Its cross-validated risk, if there were folds.
    pub cv_error: Option<f64>,
    /// The standard error of that.
    pub cv_std: Option<f64>,
}

/// Which subtree to keep.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pruning {
    /// The smallest that is best at this price per split.
    Cp(f64),
    /// The smallest of those with the least cross-validated error.
    Minimum,
    /// The smallest within one standard error of that.
    OneStandardError,
}

impl DecisionTree {
    /// A copy with fewer splits. A price below the one that it was fitted at changes nothing.
    pub fn prune(&self, pruning: Pruning) -> Result<Self> {
        let cp = match pruning {
            Pruning::Cp(cp) => check_cp(cp)?,
            Pruning::Minimum => self.smallest_within(0.0)?.cp,
            Pruning::OneStandardError => self.smallest_within(1.0)?.cp,
        };
        let cp = cp.max(self.settings.cp.unwrap_or(0.0));
        let mut cp_table = self.cp_table.clone();
        let last = cp_table.partition_point(|row| survives(row.cp, cp));
        cp_table.truncate(last + 1);
        cp_table.last_mut().into_iter().for_each(|row| row.cp = cp);

        let (grown, prior) = self.grown();
        let stats = grown.stats(self.settings.growth.criterion);
        // A row's splits go together, though their complexities may differ in the last bits.
        let least = last.checked_sub(1).map_or(f64::INFINITY, |row| self.cp_table[row].cp);
        let keeps = |fork: &Fork| !survives(least, fork.complexity);
        let (tree, forks) = cut(grown, &stats, self.forks.clone(), keeps);
        let mut pruned = Self::new(&self.schema, &self.outcome, &self.settings, tree, forks, prior);
        (pruned.settings.cp, pruned.cp_table) = (Some(cp), cp_table);
        Ok(pruned)
    }

    fn smallest_within(&self, standard_errors: f64) -> Result<&CpRow> {
        let errors = self.cp_table.iter().filter_map(|row| row.cv_error.zip(row.cv_std));
        let least = errors.min_by(|a, b| a.0.total_cmp(&b.0));
        let bar = least.map(|(error, spread)| error + standard_errors * spread);
        let is_within = |row: &&CpRow| row.cv_error.zip(bar).is_some_and(|(a, b)| !survives(a, b));
        self.cp_table.iter().find(is_within).ok_or_else(|| {
            let problem = "this tree has no cross-validated errors to prune by";
            Error::Data(format!("{problem}; fit it with cv=10, or prune at a value of cp"))
        })
    }
}

/// A tree and its forks without the splits that fail `keeps`, numbered from the root down.
pub(super) fn cut(
    tree: &Tree,
    stats: &NodeStats,
    forks: Vec<Fork>,
    keeps: impl Fn(&Fork) -> bool,
) -> (Tree, Vec<Fork>) {
    let mut forks: Vec<_> = forks.into_iter().map(Some).collect();
    let mut kept = Vec::new();
    let cut = tree.cut(stats, |node, _| {
        let fork = locate(tree, node).and_then(|(fork, _)| forks[fork].take()).filter(&keeps);
        fork.map(|fork| kept.push(fork)).is_some()
    });
    (cut, kept)
}

/// One row for each distinct complexity, from the root alone to the subtree at `cp`.
pub(super) fn cp_table(tree: &Tree, forks: &[Fork], risks: &[f64], cp: f64) -> Vec<CpRow> {
    let link =
        |node| Some((forks[locate(tree, node)?.0].complexity, risk::saving(tree, risks, node)));
    let mut links: Vec<_> = (0..tree.n_nodes()).filter_map(link).collect();
    links.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let row = |cp, n_splits| CpRow { cp, n_splits, rel_error: 1.0, cv_error: None, cv_std: None };
    let mut rows: Vec<CpRow> = Vec::new();
    let mut n_splits = 0;
    for &(complexity, _) in links.iter().take_while(|link| survives(link.0, cp)) {
        if rows.last().is_none_or(|last| survives(last.cp, complexity)) {
            rows.push(row(complexity, n_splits));
        }
        n_splits += 1;
    }
    rows.push(row(cp, n_splits));

    // Adding up from the leaves keeps small errors exact, where subtracting from 1 would not.
    let leaves = (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none());
    let mut risk: f64 = leaves.map(|node| risks[node]).sum();
    for row in rows[1..].iter_mut().rev() {
        risk += links.drain(row.n_splits..).map(|link| link.1).sum::<f64>();
        row.rel_error = risk / risks[0];
    }
    rows
}
