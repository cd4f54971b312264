//! The leaves of each listed row, side by side, which gives the proximity of any one pair quickly.

use fearless_simd::Level;
use ndarray::{Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use super::leaves::{LeafLists, NO_LEAF};
use crate::simd::dispatch;
use crate::{Result, job, memory};

/// Trees are written and compared this many at a time, which is a cache line of leaves.
const LANES: usize = 16;

#[derive(Debug)]
pub(super) struct LeafTable {
    /// Rows x trees, with padding. Each is the leaf plus one, or 0 where the row is not listed.
    leaves: Array2<u32>,
    /// Each row's share of that leaf, if shares count.
    shares: Option<Array2<f64>>,
}

impl LeafTable {
    pub fn new(lists: &LeafLists, with_shares: bool) -> Result<Self> {
        let leaves = by_row(lists, |tree, column| {
            for (leaf, members) in (1..).zip(lists.trees[tree].leaves()) {
                members.rows.iter().for_each(|&row| column[row as usize] = leaf);
            }
        })?;
        let add_shares = |tree: usize, column: &mut [f64]| {
            lists.trees[tree].leaves().for_each(|members| members.add_shares_in_place(column));
        };
        Ok(Self { leaves, shares: with_shares.then(|| by_row(lists, add_shares)).transpose()? })
    }

    /// Sets each of (listed row, sum) to the number of `leaves` that the row is in, or to its total
    /// share of them.
    pub fn compare(&self, leaves: &[u32], others: &mut [(u32, f64)]) {
        let own = leaves.as_chunks::<LANES>().0;
        dispatch!(Level::new(), _simd => for (other, sum) in others {
            let theirs = in_lanes(&self.leaves, *other);
            *sum = if let Some(shares) = &self.shares {
                let mut sums = [0.0; LANES];
                for ((own, theirs), shares) in own.iter().zip(theirs).zip(in_lanes(shares, *other)) {
                    for at in 0..LANES {
                        sums[at] += if own[at] == theirs[at] { shares[at] } else { 0.0 };
                    }
                }
                sums.iter().sum()
            } else {
                let pairs = leaves.iter().zip(theirs.as_flattened());
                pairs.map(|(own, theirs)| u32::from(own == theirs)).sum::<u32>().into()
            };
        });
    }

    /// Puts a row's leaves in the form that `compare` takes.
    pub fn code(&self, leaves: ArrayView1<u32>, coded: &mut Vec<u32>) {
        coded.clear();
        coded.extend(leaves.iter().map(|leaf| leaf.saturating_add(1)));
        coded.resize(self.leaves.ncols(), NO_LEAF);
    }
}

#[inline(always)]
fn in_lanes<T>(table: &Array2<T>, row: u32) -> &[[T; LANES]] {
    table.row(row as usize).to_slice().expect("rows are contiguous").as_chunks().0
}

/// Rows x trees, where `fill` writes the column of one tree.
fn by_row<T: bytemuck::Pod + Send + Sync>(
    lists: &LeafLists,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Array2<T>> {
    let (n_trees, what) = (lists.trees.len(), "the table of leaves");
    let mut table = memory::zeros([lists.n_rows, n_trees.next_multiple_of(LANES)], what)?;
    let parts: Vec<_> = table.axis_chunks_iter_mut(Axis(1), LANES).collect();
    parts.into_par_iter().enumerate().try_for_each(|(at, mut part)| {
        job::checkpoint()?;
        let trees = at * LANES..n_trees.min((at + 1) * LANES);
        let mut by_tree = memory::zeros([trees.len(), lists.n_rows], what)?;
        for (tree, column) in trees.clone().zip(by_tree.rows_mut()) {
            fill(tree, column.into_slice().expect("a new array"));
        }
        part.slice_mut(s![.., ..trees.len()]).assign(&by_tree.t());
        Ok(())
    })?;
    Ok(table)
}
