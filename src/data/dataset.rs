//! A training table, ranked once and shared by every tree, fold and tuning candidate.

use std::sync::Arc;

use rayon::prelude::*;

use super::cell::Cell;
use super::ranks::Ranked;
use super::resolution::resolution;
use super::rows::{Rows, TableRows, combine_hashes, hash_cells, hash_nonzeros};
use super::schema::Schema;
use super::sparse::{SparseMatrix, SparseRanks, sparse_form};
use super::table::{Column, Content, Table};
use crate::{Result, job, limits, memory};

/// Neighbouring columns are read together, a stretch of rows at a time, so that each cache line of
/// a row-major matrix is fetched once.
const COLUMNS_AT_ONCE: usize = 8;
const ROWS_AT_ONCE: usize = 256;
const CELLS_AT_ONCE: usize = 1 << 19;

/// A table in the form that trees are grown on.
pub struct Dataset {
    schema: Arc<Schema>,
    columns: Vec<Ranked>,
    n_rows: usize,
    fingerprint: u64,
    /// Where nearly all cells are 0, in which case every column keeps only its other ranks.
    sparse: Option<SparseRanks>,
}

impl Dataset {
    /// Learns a table's schema and ranks its columns.
    pub fn new(table: &Table) -> Result<Self> {
        let dense = table.columns().iter().filter(|column| column.values.as_sparse().is_none());
        limits::check_table(table.n_rows(), table.columns().len(), dense.count())?;
        let mut dataset = Self::from_rows(&TableRows::new(&Arc::new(Schema::of(table)), table)?)?;
        let resolutions = dataset.columns.par_iter().map(resolution).collect();
        Arc::make_mut(&mut dataset.schema).provenance.resolutions = resolutions;
        Ok(dataset)
    }

    /// Ranks rows whose schema is already settled.
    pub fn from_rows(rows: &dyn Rows) -> Result<Self> {
        let (schema, n_rows) = (Arc::clone(rows.schema()), rows.n_rows());
        let n_features = schema.features.len();
        limits::expect_cells(n_rows, n_features)?;
        limits::check_table(n_rows, n_features, rows.nonzeros().map_or(n_features, |_| 0))?;
        limits::check_levels(&schema)?;
        if let Some(matrix) = sparse_form(rows) {
            let fingerprint = hash_nonzeros(&matrix);
            let (columns, sparse) = SparseRanks::new(&schema, matrix)?;
            return Ok(Self { schema, columns, n_rows, fingerprint, sparse: Some(sparse) });
        }
        let per_task = n_features / (4 * rayon::current_num_threads());
        let group = (CELLS_AT_ONCE / n_rows).min(per_task).clamp(1, COLUMNS_AT_ONCE);
        let check_available = || {
            // The cells, their ranks and distinct values, and the sorting of one column.
            let what = || format!("ranking a table of {n_rows} x {n_features}");
            memory::check_available_per_thread(n_rows * (20 * group + 40), what)
        };
        check_available()?;
        let rank_group = |cells: &mut Vec<f64>, features: Vec<usize>| {
            job::checkpoint()?;
            check_available()?;
            for start in (0..n_rows).step_by(ROWS_AT_ONCE) {
                let end = n_rows.min(start + ROWS_AT_ONCE);
                for (&feature, column) in features.iter().zip(cells.chunks_mut(n_rows)) {
                    rows.read(feature, start, &mut column[start..end]);
                }
            }
            let rank = |(&feature, column): (&usize, &mut [f64])| {
                let hash = hash_cells(column);
                Ok((Ranked::new(column, schema.features[feature].kind.is_categorical())?, hash))
            };
            features.iter().zip(cells.chunks_mut(n_rows)).map(rank).collect()
        };
        let groups: Vec<Vec<_>> = (0..n_features)
            .into_par_iter()
            .chunks(group)
            .map_init(|| vec![0.0; group * n_rows], rank_group)
            .collect::<Result<_>>()?;
        let (columns, hashes): (_, Vec<_>) = groups.into_iter().flatten().unzip();
        Ok(Self { schema, columns, n_rows, fingerprint: combine_hashes(&hashes), sparse: None })
    }

    /// The shape of a table without its cells, for a grower whose policy reads those itself. Only
    /// the first column exists, to give the number of rows.
    pub(crate) fn unranked(schema: &Arc<Schema>, n_rows: usize) -> Result<Self> {
        let (schema, columns) = (Arc::clone(schema), vec![Ranked::new(&vec![0.0; n_rows], false)?]);
        Ok(Self { schema, columns, n_rows, fingerprint: 0, sparse: None })
    }

    /// The names of the features that have this column's value on every row, as a leaked copy of
    /// the target does.
    pub fn copies_of(&self, column: &Column) -> Vec<&str> {
        let cells = column.to_vec();
        let value = |cell: f64| match &column.content {
            _ if cell.is_nan() => Cell::Missing,
            Content::Text(labels, _) => Cell::Label(&labels[cell as usize]),
            _ => Cell::Number(cell),
        };
        let features = self.schema.features.iter().zip(&self.columns);
        let copies = features.filter(|(feature, ranked)| {
            let agrees = |(&cell, row)| feature.kind.code(value(cell)) == Some(ranked.cell(row));
            cells.len() == self.n_rows && cells.iter().zip(0..).all(agrees)
        });
        copies.map(|(feature, _)| feature.name.as_str()).collect()
    }

    pub(crate) fn columns(&self) -> &[Ranked] {
        &self.columns
    }

    pub(crate) fn sparse(&self) -> Option<&SparseRanks> {
        self.sparse.as_ref()
    }
}

impl Rows for Dataset {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        if let Some(matrix) = self.nonzeros() {
            return matrix.read(feature, start, out);
        }
        let column = &self.columns[feature];
        for (cell, row) in out.iter_mut().zip(start as u32..) {
            *cell = column.cell(row);
        }
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        Some(&self.sparse.as_ref()?.matrix)
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}
