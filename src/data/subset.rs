//! Some of the rows of a training table, for one side of a split.

use std::ops::Deref;
use std::sync::Arc;

use super::dataset::Dataset;
use super::rows::Rows;
use super::schema::Schema;
use super::sparse::{SparseMatrix, SparseRanks};
use super::target::Target;
use crate::{Error, Result};

/// Rows of a [`Dataset`], in a given order. [`Dataset::from_rows`] ranks them among themselves, so
/// that a model fitted on them owes nothing to the others.
pub struct Subset<D> {
    dataset: D,
    rows: Vec<u32>,
    nonzeros: Option<Arc<SparseMatrix>>,
}

impl<D: Deref<Target = Dataset>> Subset<D> {
    /// Picks rows by position. They may repeat.
    pub fn new(dataset: D, rows: Vec<u32>) -> Result<Self> {
        expect_within(&rows, dataset.n_rows())?;
        let pick = |sparse: &SparseRanks| sparse.take_rows(dataset.columns(), &rows).map(Arc::new);
        let nonzeros = dataset.sparse().map(pick).transpose()?;
        Ok(Self { dataset, rows, nonzeros })
    }
}

impl<D: Deref<Target = Dataset> + Sync> Rows for Subset<D> {
    fn schema(&self) -> &Arc<Schema> {
        self.dataset.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.len()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        if let Some(matrix) = &self.nonzeros {
            return matrix.read(feature, start, out);
        }
        let column = &self.dataset.columns()[feature];
        for (cell, &row) in out.iter_mut().zip(&self.rows[start..]) {
            *cell = column.cell(row);
        }
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        self.nonzeros.as_ref()?.if_sparse()
    }
}

impl Target {
    /// The targets, weights and groups of some rows. It keeps every class.
    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        fn pick<T: Copy>(cells: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| cells[row as usize]).collect()
        }
        expect_within(rows, self.n_rows())?;
        let values = rows.iter().flat_map(|&row| self.row(row as usize)).copied().collect();
        let mut part = Self::new(self.outcome().clone(), values, self.n_columns());
        if let Some(weights) = self.weights() {
            part = part.weighted(pick(weights, rows))?;
        }
        match self.groups() {
            Some(groups) => part.grouped(&pick(groups, rows)),
            None => Ok(part),
        }
    }
}

fn expect_within(rows: &[u32], n_rows: usize) -> Result<()> {
    match rows.iter().find(|&&row| row as usize >= n_rows) {
        Some(row) => Err(Error::Data(format!("row {row} is beyond the {n_rows} rows of X"))),
        None => Ok(()),
    }
}
