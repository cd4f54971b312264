//! Cuts a tree back to one of its best subtrees.

use serde::{Deserialize, Serialize};

use super::cp_table::CpRow;
use super::model::DecisionTree;
use super::settings::check_cp;
use super::split::{SplitDetails, locate};
use crate::tree::{NodeStats, Tree, survives};
use crate::{Error, Result};

/// Which subtree to keep.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pruning {
    /// The smallest that is best at this complexity parameter.
    Cp(f64),
    /// The smallest of those with the least cross-validated error.
    Minimum,
    /// The smallest within one standard error of that.
    OneStandardError,
}

impl DecisionTree {
    /// A copy with fewer splits. A `cp` below the one that it was fitted at changes nothing.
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

        let (settings, stats) = (&self.settings, self.grown_stats());
        // A row's splits go together, though their complexities may differ in the last bits.
        let least = last.checked_sub(1).map_or(f64::INFINITY, |row| self.cp_table[row].cp);
        let keeps = |split: &SplitDetails| !survives(least, split.complexity);
        let (tree, splits) = cut(&self.tree, &stats, self.splits.clone(), keeps);
        let mut pruned =
            Self::new(&self.schema, &self.outcome, settings, tree, splits, self.prior());
        (pruned.settings.cp, pruned.cp_table) = (Some(cp), cp_table);
        pruned.class_counts =
            self.class_counts.as_ref().map(|counts| counts.pruned(&self.tree, &pruned.tree));
        Ok(pruned)
    }

    fn smallest_within(&self, standard_errors: f64) -> Result<&CpRow> {
        let errors = self.cp_table.iter().filter_map(|row| row.cv_error.zip(row.cv_std));
        let least = errors.min_by(|a, b| a.0.total_cmp(&b.0));
        let bar = least.map(|(error, spread)| error + standard_errors * spread);
        let is_within = |row: &&CpRow| row.cv_error.zip(bar).is_some_and(|(a, b)| !survives(a, b));
        self.cp_table.iter().find(is_within).ok_or_else(|| {
            let problem = "this tree has no cross-validated errors to prune by";
            Error::Data(format!(
                "{problem}; fit it with `Folds::Random(10)`, or prune at a value of cp"
            ))
        })
    }
}

/// A tree and its details without the splits that fail `keeps`, numbered from the root down.
pub(super) fn cut(
    tree: &Tree,
    stats: &NodeStats,
    splits: Vec<SplitDetails>,
    keeps: impl Fn(&SplitDetails) -> bool,
) -> (Tree, Vec<SplitDetails>) {
    let mut splits: Vec<_> = splits.into_iter().map(Some).collect();
    let mut kept = Vec::new();
    let cut = tree.cut(stats, |node, _| {
        let split = locate(tree, node).and_then(|(at, _)| splits[at].take()).filter(&keeps);
        split.map(|split| kept.push(split)).is_some()
    });
    (cut, kept)
}
