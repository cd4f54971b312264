//! The table of a tree's best subtrees.

use serde::{Deserialize, Serialize};

use super::risk;
use super::split::{SplitDetails, leaves, locate};
use crate::tree::{Tree, survives};

/// The best subtree for a range of `cp`. Errors are fractions of the root's risk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CpRow {
    /// The least complexity parameter that gives this subtree. The row before has the end of its
    /// range.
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

/// One row for each distinct complexity, from the root alone to the subtree at `cp`.
pub(super) fn cp_table(tree: &Tree, splits: &[SplitDetails], risks: &[f64], cp: f64) -> Vec<CpRow> {
    let link =
        |node| Some((splits[locate(tree, node)?.0].complexity, risk::saving(tree, risks, node)));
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
    let mut risk: f64 = leaves(tree).map(|node| risks[node]).sum();
    for row in rows[1..].iter_mut().rev() {
        risk += links.drain(row.n_splits..).map(|link| link.1).sum::<f64>();
        row.rel_error = risk / risks[0];
    }
    rows
}
