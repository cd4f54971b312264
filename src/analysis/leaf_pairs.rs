//! Exact sums of squared proximities, in time that does not depend on the sizes of leaves.
//!
//! The square of the number of leaves that two rows share is the number of ordered pairs of trees
//! in both of which they share one. So the sum of those squares over other rows is the sum, over
//! pairs of trees, of the rows that are in both of a row's leaves.

use super::leaf_table::LeafTable;
use super::leaves::LeafLists;
use super::tree_sums::sum_over_trees;
use crate::{Result, job};

/// A leaf's rows are counted in this many other trees at once, which is two cache lines of leaves.
const TREES_AT_ONCE: usize = 32;

/// Whether counting by pairs of trees takes fewer steps than going through each row's leaves.
pub(super) fn is_cheaper(lists: &LeafLists) -> bool {
    let leaves = lists.trees.iter().flat_map(|tree| tree.leaves());
    let n_steps: f64 = leaves.map(|leaf| (leaf.rows.len() as f64).powi(2)).sum();
    n_steps > lists.n_rows as f64 * (lists.trees.len() as f64).powi(2) / 2.0
}

/// For each row, the weighted sum over its class of the squared number of shared leaves. Every row
/// is listed in every tree, and the rows of a class are consecutive.
pub(super) fn sums_of_squares(
    lists: &LeafLists,
    classes: &[u32],
    weights: &[f64],
) -> Result<Vec<f64>> {
    let (table, n_trees) = (LeafTable::new(lists, false)?, lists.trees.len());
    let stride = lists.trees.iter().map(|tree| tree.starts.len()).max().unwrap_or(0);
    let start = || vec![0.0; TREES_AT_ONCE * stride];
    sum_over_trees(n_trees, lists.n_rows, start, |counts, tree, sums| {
        let same_class = |a: &u32, b: &u32| classes[*a as usize] == classes[*b as usize];
        for rows in lists.trees[tree].leaves().flat_map(|leaf| leaf.rows.chunk_by(same_class)) {
            job::checkpoint()?;
            let total: f64 = rows.iter().map(|&row| weights[row as usize]).sum();
            rows.iter().for_each(|&row| sums[row as usize] += total);
            for first in (tree + 1..n_trees).step_by(TREES_AT_ONCE) {
                let later = first..n_trees.min(first + TREES_AT_ONCE);
                let cells = |row: u32| {
                    let leaves = table.leaves(row)[later.clone()].iter().enumerate();
                    leaves.map(|(at, &leaf)| at * stride + leaf as usize)
                };
                for &row in rows {
                    let weight = weights[row as usize];
                    cells(row).for_each(|cell| counts[cell] += weight);
                }
                for &row in rows {
                    sums[row as usize] += 2.0 * cells(row).map(|cell| counts[cell]).sum::<f64>();
                }
                if rows.len() > stride / 4 {
                    counts[..later.len() * stride].fill(0.0);
                } else {
                    rows.iter().for_each(|&row| cells(row).for_each(|cell| counts[cell] = 0.0));
                }
            }
        }
        Ok(())
    })
}
