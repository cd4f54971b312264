//! A column of a sparse matrix, as the storage of a table's column.

use std::sync::Arc;

use super::matrix::{Entry, SparseMatrix};
use crate::data::{Column, Table, Unit, Values, limits};
use crate::{Error, Result};

/// A column that is zero but for a few cells.
///
/// ```
/// use weald::data::Sparse;
/// use weald::{Column, Table};
///
/// let column = |cells: [(usize, f64); 2]| Column::numbers("x", Sparse::new(3, cells));
/// assert_eq!(column([(2, 5.0), (0, 1.0)]).to_vec(), [1.0, 0.0, 5.0]);
/// let error = Table::new([column([(3, 5.0), (0, 1.0)])]).unwrap_err();
/// assert!(error.to_string().contains("has a cell in row 3, but only 3 rows"));
/// ```
#[derive(Clone)]
pub struct Sparse {
    pub(in crate::data) matrix: Arc<SparseMatrix>,
    pub(in crate::data) column: usize,
}

impl Sparse {
    /// Takes `(row, value)` pairs in any order. Values of one row add up. A [`Table`] refuses the
    /// column if a row is not below `n_rows`, or those are over [`limits::SPARSE_ROWS`].
    pub fn new(n_rows: usize, cells: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let (mut entries, mut stray_row) = (Vec::new(), None);
        for (row, value) in cells {
            match u32::try_from(row) {
                Ok(short) if row < n_rows => entries.push(Entry::new(short, value)),
                _ => stray_row = stray_row.or(Some(row)),
            }
        }
        let mut matrix = SparseMatrix::new(n_rows, vec![0, entries.len()], entries).tidied();
        matrix.stray_row = stray_row;
        Self { matrix: Arc::new(matrix), column: 0 }
    }

    /// Fails unless the column called `name` holds every cell that it was given.
    pub(in crate::data) fn check(&self, name: &str) -> Result<()> {
        let n_rows = self.n_rows();
        limits::SPARSE_ROWS.check(format_args!("column '{name}'"), n_rows)?;
        let Some(row) = self.matrix.stray_row else { return Ok(()) };
        let problem = format!("has a cell in row {row}, but only {n_rows} rows; rows count from 0");
        Err(Error::column(name, problem))
    }

    /// Where a row is among the [`entries`](Self::entries), unless it has a 0.
    #[inline]
    pub(crate) fn find(&self, row: u32) -> Option<usize> {
        self.matrix.lookup(self.column).find(row)
    }

    #[inline]
    pub(crate) fn entries(&self) -> &[Entry] {
        self.matrix.column(self.column)
    }
}

impl Values for Sparse {
    fn n_rows(&self) -> usize {
        self.matrix.shape()[0]
    }

    fn read(&self, start: usize, out: &mut [f64]) {
        self.matrix.read(self.column, start, out);
    }

    fn as_sparse(&self) -> Option<&Sparse> {
        Some(self)
    }
}

impl SparseMatrix {
    /// One column, which keeps the matrix alive.
    pub(crate) fn table_column(
        self: &Arc<Self>,
        column: usize,
        name: &str,
        unit: Unit,
    ) -> Column<'static> {
        Column::measures(name, Sparse { matrix: Arc::clone(self), column }, unit)
    }

    /// All its columns, to be matched by position.
    pub(crate) fn table(self: &Arc<Self>, unit: Unit) -> Result<Table<'static>> {
        Table::positional((0..self.shape()[1]).map(|at| self.table_column(at, "", unit)))
    }
}

impl Table<'static> {
    /// Takes a [`SparseMatrix`], whose columns are matched by position.
    pub fn from_sparse(matrix: impl Into<Arc<SparseMatrix>>) -> Result<Self> {
        matrix.into().table(Unit::Number)
    }
}
