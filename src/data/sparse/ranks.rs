//! The ranks of a sparse table's nonzeros, by column for large nodes and by row for small ones.

use std::sync::Arc;

use rayon::prelude::*;

use super::column::Sparse;
use super::matrix::{Entry, SparseMatrix};
use crate::data::gather::{self, PackedRanks};
use crate::data::{Ranked, Schema, limits};
use crate::sort::Sorter;
use crate::{Result, job, memory};

/// Its rank in three places, and its value.
const BYTES_PER_NONZERO: usize = 28;
const BYTES_PER_FEATURE: usize = 400;
/// Looking up one row in a column takes about as long as going through this many of its entries.
const ENTRIES_PER_LOOKUP: usize = 8;

/// A nonzero's rank, with its row where they are listed by column, or else with its feature.
#[derive(Clone, Copy, Default)]
pub(crate) struct RankAt {
    pub at: u32,
    pub rank: u32,
}

pub(crate) struct SparseRanks {
    pub matrix: Arc<SparseMatrix>,
    /// Each column's are in order of rank, so that no large node sorts.
    by_column: Vec<RankAt>,
    by_row: Vec<RankAt>,
    row_starts: Vec<usize>,
    /// By feature. It means nothing for a column without a 0.
    zero_ranks: Vec<u32>,
    /// Whether any column has levels to order.
    pub has_many_levels: bool,
}

impl SparseRanks {
    /// Ranks the columns, and indexes their nonzeros.
    pub fn new(schema: &Schema, matrix: Arc<SparseMatrix>) -> Result<(Vec<Ranked>, Self)> {
        let ([n_rows, n_features], n_nonzeros) = (matrix.shape(), matrix.n_nonzeros());
        let bytes = n_nonzeros * BYTES_PER_NONZERO
            + n_features * BYTES_PER_FEATURE
            + n_rows * limits::WORKING_BYTES_PER_ROW;
        let what = || format!("fitting on {n_rows} x {n_features} with {n_nonzeros} nonzeros");
        memory::check_available(bytes as u128, what)?;

        let mut by_column = vec![RankAt::default(); n_nonzeros];
        let mut rest = &mut by_column[..];
        let part = |at| rest.split_off_mut(..matrix.range(at).len()).expect("one for each entry");
        let parts: Vec<_> = (0..n_features).map(part).collect();
        let rank = |sorter: &mut Sorter, (column, sorted): (usize, &mut [RankAt])| {
            job::checkpoint()?;
            let cells = Sparse { matrix: Arc::clone(&matrix), column };
            let ranked = Ranked::sparse(cells, schema.features[column].kind.is_categorical())?;
            let (entries, ranks) = (matrix.column(column), ranked.nonzero_ranks());
            for (own, item) in sorted.iter_mut().zip(sorter.sort(ranks, ranked.n_values() as u32)) {
                *own = RankAt { at: entries[item.place as usize].row, rank: item.key };
            }
            Ok(ranked)
        };
        let columns = parts.into_par_iter().enumerate().map_init(Sorter::default, rank);
        let columns: Vec<_> = columns.collect::<Result<_>>()?;

        // Each row is filled from its end, which leaves its start.
        let mut row_starts = vec![0; n_rows + 1];
        by_column.iter().for_each(|entry| row_starts[entry.at as usize] += 1);
        (0..n_rows).for_each(|row| row_starts[row + 1] += row_starts[row]);
        let mut by_row = vec![RankAt::default(); n_nonzeros];
        for feature in (0..n_features).rev() {
            job::checkpoint()?;
            for &RankAt { at: row, rank } in &by_column[matrix.range(feature)] {
                row_starts[row as usize] -= 1;
                by_row[row_starts[row as usize]] = RankAt { at: feature as u32, rank };
            }
        }
        let zero_ranks = columns.iter().map(Ranked::zero_rank).collect();
        let has_many_levels = columns.iter().any(|column| column.has_many_levels);
        Ok((columns, Self { matrix, by_column, by_row, row_starts, zero_ranks, has_many_levels }))
    }

    /// A feature's nonzeros, by rank and then by row.
    #[inline]
    pub fn column(&self, feature: u32) -> &[RankAt] {
        &self.by_column[self.matrix.range(feature as usize)]
    }

    /// A row's nonzeros, by feature.
    #[inline]
    pub fn row(&self, row: u32) -> &[RankAt] {
        &self.by_row[self.row_starts[row as usize]..self.row_starts[row as usize + 1]]
    }

    #[inline]
    pub fn zero_rank(&self, feature: u32) -> u32 {
        self.zero_ranks[feature as usize]
    }

    #[inline]
    pub fn n_features(&self) -> usize {
        self.zero_ranks.len()
    }

    /// The cells of some rows, given the table's `columns`.
    pub fn take_rows(&self, columns: &[Ranked], rows: &[u32]) -> Result<SparseMatrix> {
        let cells = rows.iter().enumerate().flat_map(|(place, &row)| {
            self.row(row).iter().map(move |&RankAt { at, rank }| {
                (place, at as usize, columns[at as usize].value(rank))
            })
        });
        SparseMatrix::from_triplets([rows.len(), self.n_features()], cells)
    }

    /// Whether `rows` have fewer nonzeros than `bound`. It reads no more of them than it must.
    #[inline]
    pub fn has_fewer(&self, mut rows: impl Iterator<Item = u32>, bound: usize) -> bool {
        let mut count = 0;
        rows.all(|row| {
            // An empty row costs a step too.
            count += self.row(row).len().max(1);
            count < bound
        })
    }
}

/// Gives a sparse column the dense form that the other kernels read.
#[derive(Default)]
pub(crate) struct Expander {
    column: Option<Ranked>,
    /// Memory for ranks of each width.
    spare: [Option<PackedRanks>; 4],
}

impl Expander {
    /// A dense column that has the ranks of `column` at `rows`, and any at all elsewhere.
    pub fn expand(&mut self, column: &Ranked, rows: impl ExactSizeIterator<Item = u32>) -> &Ranked {
        let slot = |column: &Ranked| gather::width(column.n_values()) as usize - 1;
        if let Some(last) = self.column.take() {
            let at = slot(&last);
            self.spare[at] = Some(last.into_ranks());
        }
        let (n_rows, entries): (_, &[Entry]) = (column.n_rows() as usize, column.nonzeros());
        let mut ranks = self.spare[slot(column)].take().unwrap_or_else(|| {
            PackedRanks::new(n_rows, [column.n_values()].into_iter(), |_, _, _| ())
        });
        if entries.len() > ENTRIES_PER_LOOKUP * rows.len() {
            ranks.scatter(rows.map(|row| (row, column.rank(row))));
        } else {
            ranks.fill(rows, column.zero_rank());
            ranks.scatter(entries.iter().map(|entry| entry.row).zip(column.nonzero_ranks()));
        }
        self.column.insert(column.with_ranks(ranks))
    }
}
