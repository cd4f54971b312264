//! A table as a model sees it: the model's features, in the model's order and coding.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::matching::{Reader, pair_columns};
use super::schema::Schema;
use super::sparse::{Sparse, SparseMatrix, collect_nonzeros, sparse_form};
use super::table::Table;
use super::warning::Warning;
use crate::Result;
use crate::simd::dispatch;

/// In fewer rows than this, a column may well have no value by chance.
const LARGE_BATCH: usize = 100;
/// These bits are set in a fingerprint that is of a table's nonzeros.
const SPARSE_MARK: u64 = (1 << 20) - 1;

/// Rows coded by a schema. Every model method that takes data takes these.
pub trait Rows: Sync {
    /// The schema that coded them.
    fn schema(&self) -> &Arc<Schema>;

    /// The number of rows.
    fn n_rows(&self) -> usize;

    /// Fills `out` with a feature's cells from row `start` on: the number, or the level's position
    /// in the schema. A missing value or a level that training never met is NaN.
    fn read(&self, feature: usize, start: usize, out: &mut [f64]);

    /// One cell, as [`read`](Self::read) gives it.
    fn cell(&self, feature: usize, row: usize) -> f64 {
        let mut cell = [0.0];
        self.read(feature, row, &mut cell);
        cell[0]
    }

    /// Whether a cell is read as NaN because training never met its level, and is not missing.
    fn is_unseen(&self, _feature: usize, _row: usize) -> bool {
        false
    }

    /// Whether [`read_row`](Self::read_row) is the faster way to read many rows.
    fn is_stored_by_row(&self) -> bool {
        false
    }

    /// Fills `out` with one row's cell for each feature.
    fn read_row(&self, row: usize, out: &mut [f64]) {
        for (feature, cell) in out.chunks_mut(1).enumerate() {
            self.read(feature, row, cell);
        }
    }

    /// The cells that are not 0, if the rows are stored that way and those are few. Trees are then
    /// walked by them alone.
    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        None
    }

    /// A hash of the cells, by which a model recognises its training table.
    fn fingerprint(&self) -> u64 {
        sparse_form(self).map_or_else(|| hash_every_cell(self), |matrix| hash_nonzeros(&matrix))
    }

    /// Whether a model that has kept this [`fingerprint`](Self::fingerprint) was fitted on these
    /// rows.
    fn has_fingerprint(&self, kept: u64) -> bool {
        let own = self.fingerprint();
        // Older files hold a hash of every cell, even of a sparse table.
        own == kept
            || (is_of_nonzeros(own) && !is_of_nonzeros(kept) && hash_every_cell(self) == kept)
    }
}

/// Whether a fingerprint is that of a sparse table's nonzeros.
pub(crate) fn is_of_nonzeros(fingerprint: u64) -> bool {
    fingerprint & SPARSE_MARK == SPARSE_MARK
}

pub(super) fn hash_nonzeros(matrix: &SparseMatrix) -> u64 {
    matrix.fingerprint() | SPARSE_MARK
}

fn hash_every_cell(rows: &(impl Rows + ?Sized)) -> u64 {
    let hash = |cells: &mut Vec<f64>, feature| {
        rows.read(feature, 0, cells);
        hash_cells(cells)
    };
    let features = (0..rows.schema().features.len()).into_par_iter();
    combine_hashes(&features.map_init(|| vec![0.0; rows.n_rows()], hash).collect::<Vec<_>>())
}

impl Schema {
    /// Fails unless `rows` are coded by this schema.
    pub(crate) fn expect_own(&self, rows: &dyn Rows) -> Result<()> {
        // Comparing by value alone would read every level on every call.
        if std::ptr::eq(self, &**rows.schema()) || *self == **rows.schema() {
            return Ok(());
        }
        let message = "these rows were coded for another model; get them from `rows`";
        Err(crate::Error::Data(message.into()))
    }
}

/// Hashes cells, after giving zeros and NaNs one bit pattern each.
pub(super) fn hash_cells(cells: &mut [f64]) -> u64 {
    dispatch!(fearless_simd::Level::new(), _simd => for cell in cells.iter_mut() {
        *cell = if cell.is_nan() { f64::NAN } else { *cell + 0.0 };
    });
    xxh3_64(bytemuck::cast_slice(cells))
}

pub(super) fn combine_hashes(hashes: &[u64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(hashes))
}

/// A [`Table`] matched to a schema by column name and level label.
pub struct TableRows<'a> {
    schema: Arc<Schema>,
    readers: Vec<Reader<'a>>,
    n_rows: usize,
    nonzeros: OnceLock<Option<Arc<SparseMatrix>>>,
}

impl<'a> TableRows<'a> {
    /// Matches `table` to `schema`. Column order is irrelevant and extra columns are ignored,
    /// unless this table or the training one is [positional](Table::positional).
    pub fn new(schema: &Arc<Schema>, table: &Table<'a>) -> Result<Self> {
        let pairs = schema.features.iter().zip(pair_columns(schema, table)?);
        let readers = pairs.map(|(feature, column)| Reader::new(feature, column));
        let readers = readers.collect::<Result<_>>()?;
        Ok(Self {
            schema: Arc::clone(schema),
            readers,
            n_rows: table.n_rows(),
            nonzeros: OnceLock::new(),
        })
    }

    /// Names the levels that occur here but not in training, if there are any.
    pub fn unseen_levels(&self) -> Option<Warning> {
        let pairs = self.schema.features.iter().zip(&self.readers);
        let unseen: Vec<_> = pairs.filter_map(|(feature, reader)| reader.unseen(feature)).collect();
        (!unseen.is_empty()).then_some(Warning::UnseenLevels(unseen))
    }

    /// Names the features that often had a value in training, but have none in this large batch.
    pub fn empty_columns(&self) -> Option<Warning> {
        let Schema { features, provenance, .. } = &*self.schema;
        let is_emptied = |&at: &usize| {
            features[at].kind.is_read()
                && provenance.mostly_missing.binary_search(&at).is_err()
                && self.readers[at].is_empty()
        };
        let positions = (self.n_rows >= LARGE_BATCH).then_some(0..features.len())?;
        let names: Vec<_> =
            positions.filter(is_emptied).map(|at| features[at].name.clone()).collect();
        (!names.is_empty()).then_some(Warning::EmptyColumns(names))
    }
}

impl Rows for TableRows<'_> {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.readers[feature].read(&self.schema.features[feature].kind, start, out);
    }

    fn is_unseen(&self, feature: usize, row: usize) -> bool {
        self.readers[feature].has_value(row) && self.cell(feature, row).is_nan()
    }

    fn nonzeros(&self) -> Option<&Arc<SparseMatrix>> {
        let (sparse, n_features) = (|at: usize| self.readers[at].as_sparse(), self.readers.len());
        let find = || {
            let columns = || (0..n_features).filter_map(sparse);
            let matrix = &columns().next()?.matrix;
            let is_in_place = |at| {
                sparse(at).is_some_and(|own| Arc::ptr_eq(&own.matrix, matrix) && own.column == at)
            };
            if matrix.shape()[1] == n_features && (0..n_features).all(is_in_place) {
                return matrix.if_sparse().cloned();
            }
            let is_mostly_sparse = 2 * columns().count() > n_features;
            is_mostly_sparse
                .then(|| collect_nonzeros(self, |at| sparse(at).map(Sparse::entries)))?
        };
        // Parallel work inside the lock could take up a task that waits for it.
        if self.nonzeros.get().is_none() {
            let _ = self.nonzeros.set(find());
        }
        self.nonzeros.get()?.as_ref()
    }
}
