//! A second copy of the ranks, row by row, for the small nodes of a forest.
//!
//! In a column, each row of a small node lies on a cache line of its own, and the node's next
//! feature needs other lines again. By row, a branch's few lines hold every feature, and stay in
//! cache until the branch is grown.

use rayon::prelude::*;

use super::gather::{self, ListedRows, PackedRanks, Reader, RowList};
use super::ranks::Ranked;
use crate::{Result, job, memory};

/// Rows that are copied together. They stay in cache from one column to the next.
const RUN: usize = 64;
/// A node is read by row once it has no more than this fraction of the table's rows...
const LARGEST_FRACTION: usize = 16;
/// ...and they take no more than this many bytes.
const LARGEST_BYTES: usize = 2 << 20;

pub(crate) struct RanksByRow {
    ranks: PackedRanks,
    largest_node: usize,
    /// Whether any column has many levels.
    pub has_many_levels: bool,
    /// The highest rank of any column.
    pub most_values: usize,
}

impl RanksByRow {
    pub fn new(columns: &[Ranked]) -> Result<Self> {
        if columns[0].is_sparse() {
            // Such a table has its own index by row, and this one suits no node.
            let ranks = PackedRanks::new(1, [0].into_iter(), |_, _, _| ());
            return Ok(Self { ranks, largest_node: 0, has_many_levels: false, most_values: 0 });
        }
        let (n_rows, highest) =
            (columns[0].n_rows() as usize, columns.iter().map(Ranked::n_values));
        let stride: usize = highest.clone().map(|highest| gather::width(highest) as usize).sum();
        let what = || format!("fitting on a table of {n_rows} x {}", columns.len());
        memory::check_available(n_rows as u128 * stride as u128, what)?;
        let mut copied = Ok(());
        let ranks = PackedRanks::new(n_rows, highest, |bytes, stride, fields| {
            copied = bytes.par_chunks_mut(RUN * stride).enumerate().try_for_each(|(run, bytes)| {
                let rows = (RUN * run) as u32..(RUN * run + bytes.len() / stride) as u32;
                for (column, field) in columns.iter().zip(fields) {
                    field.write(bytes, stride, column.reader().run(rows.clone()));
                }
                job::checkpoint()
            });
        });
        let largest_node = (n_rows / LARGEST_FRACTION).min(LARGEST_BYTES / stride);
        let has_many_levels = columns.iter().any(|column| column.has_many_levels);
        let most_values = columns.iter().map(Ranked::n_values).fold(0, usize::max);
        copied.map(|()| Self { ranks, largest_node, has_many_levels, most_values })
    }

    /// Whether a node of this many rows is read faster from here than from the columns.
    #[inline(always)]
    pub fn suits(&self, n_rows: usize) -> bool {
        n_rows <= self.largest_node
    }

    /// What a [`RowList`] must multiply its rows by, for [`Self::at`].
    #[inline(always)]
    pub fn stride(&self) -> u32 {
        self.ranks.stride()
    }

    #[inline(always)]
    pub fn reader(&self, feature: u32) -> Reader<'_> {
        self.ranks.reader(feature as usize)
    }

    #[inline(always)]
    pub fn at<'a>(&'a self, rows: &'a RowList) -> ListedRows<'a> {
        self.ranks.at(rows)
    }
}
