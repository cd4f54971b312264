//! Which tables count as sparse, and their nonzeros.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::matrix::{Entry, SparseMatrix};
use crate::data::{Rows, Schema, limits};
use crate::job;

/// A sparse table has at least this many cells for each nonzero. About there, the two ways to fit
/// take equal time and memory.
const CELLS_PER_NONZERO: usize = 32;
/// A narrower table, or a smaller one, costs little as it is.
const FEWEST_FEATURES: usize = 128;
const FEWEST_TRAINING_CELLS: usize = 1 << 20;
/// Neighbouring columns are read together, so that a row-major matrix is fetched once.
const COLUMNS_AT_ONCE: usize = 8;
const ROWS_AT_ONCE: usize = 256;

/// The most nonzeros that a sparse table of this shape has, unless none is sparse.
fn most_nonzeros([n_rows, n_features]: [usize; 2]) -> Option<usize> {
    (n_features >= FEWEST_FEATURES && n_rows <= limits::SPARSE_ROWS.most)
        .then(|| n_rows.saturating_mul(n_features) / CELLS_PER_NONZERO)
}

impl SparseMatrix {
    /// Itself, if it is wide and empty enough for work on its nonzeros to pay.
    pub(crate) fn if_sparse(self: &Arc<Self>) -> Option<&Arc<Self>> {
        (self.n_nonzeros() <= most_nonzeros(self.shape())?).then_some(self)
    }
}

/// The nonzeros of a training table that is large and sparse, however it is stored.
pub(crate) fn sparse_form(rows: &(impl Rows + ?Sized)) -> Option<Arc<SparseMatrix>> {
    if rows.n_rows().saturating_mul(rows.schema().features.len()) < FEWEST_TRAINING_CELLS {
        return None;
    }
    rows.nonzeros().cloned().or_else(|| collect_nonzeros(rows, |_| None))
}

/// The nonzeros of `rows`, unless they turn out too many. Only the features whose entries are not
/// `known` are read.
pub(crate) fn collect_nonzeros<'a>(
    rows: &(impl Rows + ?Sized),
    known: impl Fn(usize) -> Option<&'a [Entry]> + Sync,
) -> Option<Arc<SparseMatrix>> {
    let (n_rows, n_features) = (rows.n_rows(), rows.schema().features.len());
    let (most, n_found) = (most_nonzeros([n_rows, n_features])?, AtomicUsize::new(0));
    let count = |more: usize| (n_found.fetch_add(more, Relaxed) + more <= most).then_some(());
    let collect_group = |first: usize| {
        job::checkpoint().ok()?;
        let features = first..n_features.min(first + COLUMNS_AT_ONCE);
        let unless_known = |feature| known(feature).map_or(Cow::Owned(Vec::new()), Cow::Borrowed);
        let mut columns: Vec<_> = features.map(unless_known).collect();
        count(columns.iter().map(|column| column.len()).sum())?;
        let any_unknown = columns.iter().any(|column| matches!(column, Cow::Owned(_)));
        let mut buffer = [0.0; ROWS_AT_ONCE];
        for start in (0..n_rows).step_by(ROWS_AT_ONCE).take_while(|_| any_unknown) {
            let (cells, mut n_new) = (&mut buffer[..ROWS_AT_ONCE.min(n_rows - start)], 0);
            for (column, feature) in columns.iter_mut().zip(first..) {
                let Cow::Owned(entries) = column else { continue };
                rows.read(feature, start, cells);
                for (&cell, row) in cells.iter().zip(start..).filter(|(cell, _)| **cell != 0.0) {
                    entries.push(Entry::new(row as u32, cell));
                    n_new += 1;
                }
            }
            count(n_new)?;
        }
        Some(columns)
    };
    // A few rows are predicted outside any pool, and rayon's global one does not survive a fork.
    let groups: Vec<_> = if n_rows <= ROWS_AT_ONCE {
        (0..n_features).step_by(COLUMNS_AT_ONCE).map(collect_group).collect::<Option<_>>()?
    } else {
        let firsts = (0..n_features).into_par_iter().step_by(COLUMNS_AT_ONCE);
        firsts.map(collect_group).collect::<Option<_>>()?
    };
    let columns: Vec<_> = groups.into_iter().flatten().collect();
    Some(Arc::new(SparseMatrix::from_columns(n_rows, &columns)))
}

/// The nonzeros of `altered`, which differs from `rows` only in the features that `is_altered`.
pub(crate) fn altered_nonzeros(
    rows: &dyn Rows,
    altered: &dyn Rows,
    is_altered: impl Fn(usize) -> bool + Sync,
) -> Option<Arc<SparseMatrix>> {
    let matrix = rows.nonzeros()?;
    collect_nonzeros(altered, |feature| (!is_altered(feature)).then(|| matrix.column(feature)))
}

/// A matrix whose cells are already in a schema's order and coding.
pub(crate) struct SparseRows {
    pub schema: Arc<Schema>,
    pub matrix: Arc<SparseMatrix>,
}

impl Rows for SparseRows {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.matrix.shape()[0]
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.matrix.read(feature, start, out);
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        self.matrix.if_sparse()
    }
}
