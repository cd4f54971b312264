//! The leaves of each listed row, side by side, which gives the proximity of any one pair quickly.

use std::hint::{black_box, select_unpredictable};

use fearless_simd::{prelude::*, u32x8};
use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;

use super::leaves::{LeafLists, NO_LEAF};

use crate::{Result, job, memory, pages};

/// A row's leaves are padded to whole vectors of this many.
const LANES: usize = 8;
/// Trees are written this many at a time, which is a cache line of leaves.
const TREES_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(super) struct LeafTable {
    /// Rows x trees, with padding. Each is the leaf plus one, or 0 where the row is not listed.
    leaves: Array2<u32>,
    pub n_trees: usize,
    /// Each row's fraction of that leaf, if fractions count. Not padded.
    fractions: Option<Array2<f64>>,
}

impl LeafTable {
    pub fn new(lists: &LeafLists, with_fractions: bool) -> Result<Self> {
        let n_trees = lists.trees.len();
        let leaves = by_row(lists, n_trees.next_multiple_of(LANES), |tree, column| {
            for (leaf, members) in (1..).zip(lists.trees[tree].leaves()) {
                members.rows.iter().for_each(|&row| column[row as usize] = leaf);
            }
        })?;
        let add_fractions = |tree: usize, column: &mut [f64]| {
            lists.trees[tree].leaves().for_each(|members| members.add_fractions_in_place(column));
        };
        let fractions =
            with_fractions.then(|| by_row(lists, n_trees, add_fractions)).transpose()?;
        Ok(Self { leaves, n_trees, fractions })
    }

    /// The number of trees in which a listed row is in one of `leaves`, and the number that count
    /// for both.
    #[inline(always)]
    pub fn overlap<S: Simd>(&self, simd: S, leaves: &[u32], row: u32) -> [u32; 2] {
        let (mut shared, mut common) = (0, 0);
        for (own, theirs) in leaves.as_chunks().0.iter().zip(self.leaves(row).as_chunks().0) {
            let own = u32x8::load_array_ref(simd, own);
            let theirs = u32x8::load_array_ref(simd, theirs);
            shared += own.simd_eq(theirs).to_bitmask().count_ones();
            common += (own.simd_ne(NO_LEAF) & theirs.simd_ne(0)).to_bitmask().count_ones();
        }
        [shared, common]
    }

    /// A listed row's fractions of `leaves`, added in the order of the trees as in a tile.
    #[inline(always)]
    pub fn total_fraction(&self, leaves: &[u32], row: u32) -> f64 {
        let cells =
            leaves.iter().zip(self.leaves(row)).zip(self.fractions(row).unwrap_or_default());
        cells.map(|((own, theirs), &part)| select_unpredictable(own == theirs, part, 0.0)).sum()
    }

    /// Reads each cache line of some rows in a bare loop, in which the misses overlap.
    pub fn prefetch(&self, rows: &[u32]) {
        let touch = |&row: &u32| {
            let (leaves, fractions) = (self.leaves(row), self.fractions(row).unwrap_or_default());
            let leaves = leaves.iter().step_by(16).chain(leaves.last()).map(|&leaf| leaf.into());
            let fractions = fractions.iter().step_by(8).chain(fractions.last());
            leaves.chain(fractions.map(|part| part.to_bits())).fold(0u64, |any, bits| any | bits)
        };
        black_box(rows.iter().map(touch).fold(0, |any, bits| any | bits));
    }

    /// The rows that are listed in any tree.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        let is_listed = |&row: &u32| self.leaves(row).iter().any(|&leaf| leaf != 0);
        (0..self.leaves.nrows() as u32).filter(is_listed)
    }

    /// For each tree, the row's fraction of its leaf, if fractions count.
    #[inline(always)]
    pub fn fractions(&self, row: u32) -> Option<&[f64]> {
        self.fractions.as_ref().map(|fractions| line(fractions, row))
    }

    /// For each tree, the row's leaf plus one, or 0 where it is not listed.
    #[inline(always)]
    pub fn leaves(&self, row: u32) -> &[u32] {
        line(&self.leaves, row)
    }

    /// Puts a row's leaves in the form that `overlap` and `total_fraction` take.
    pub fn code(&self, leaves: ArrayView1<u32>, coded: &mut Vec<u32>) {
        coded.clear();
        coded.extend(leaves.iter().map(|leaf| leaf.saturating_add(1)));
        coded.resize(self.leaves.ncols(), NO_LEAF);
    }
}

#[inline(always)]
fn line<T>(table: &Array2<T>, row: u32) -> &[T] {
    table.row(row as usize).to_slice().expect("rows are contiguous")
}

/// Rows x `width`, where `fill` writes the column of one tree.
fn by_row<T: bytemuck::Pod + Send + Sync>(
    lists: &LeafLists,
    width: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Array2<T>> {
    let (n_trees, what) = (lists.trees.len(), "the table of leaves");
    let mut table = memory::zeros([lists.n_rows, width], what)?;
    pages::prefer_huge(table.as_slice_mut().expect("a new array"));
    let parts: Vec<_> = table.axis_chunks_iter_mut(Axis(1), TREES_AT_ONCE).collect();
    parts.into_par_iter().enumerate().try_for_each(|(at, mut part)| {
        job::checkpoint()?;
        let trees = at * TREES_AT_ONCE..n_trees.min((at + 1) * TREES_AT_ONCE);
        let mut by_tree = memory::zeros([trees.len(), lists.n_rows], what)?;
        for (tree, column) in trees.clone().zip(by_tree.rows_mut()) {
            fill(tree, column.into_slice().expect("a new array"));
        }
        for (mut cells, column) in part.rows_mut().into_iter().zip(by_tree.columns()) {
            cells.iter_mut().zip(column).for_each(|(cell, &value)| *cell = value);
        }
        Ok(())
    })?;
    Ok(table)
}
