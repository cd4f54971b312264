//! A table held row by row, as donors are read and missing values are filled.

use std::sync::Arc;

use ndarray::{Array2, s};
use xxhash_rust::xxh3::xxh3_128;

use crate::data::{Rows, Schema};
use crate::{Result, job, memory};

/// Rows are copied a stretch at a time, which stays in the cache until all its columns are in.
const ROWS_AT_ONCE: usize = 256;

/// Copies rows into an array of rows x features, in which zeros and NaNs each have one bit pattern.
pub(super) fn copy(rows: &dyn Rows) -> Result<Array2<f64>> {
    let (n_rows, n_features) = (rows.n_rows(), rows.schema().features.len());
    let mut cells = memory::zeros([n_rows, n_features], "a copy of the table")?;
    let mut buffer = [0.0; ROWS_AT_ONCE];
    for start in (0..n_rows).step_by(ROWS_AT_ONCE) {
        job::checkpoint()?;
        let buffer = &mut buffer[..ROWS_AT_ONCE.min(n_rows - start)];
        for feature in 0..n_features {
            rows.read(feature, start, buffer);
            for (cell, &value) in cells.slice_mut(s![start.., feature]).iter_mut().zip(&*buffer) {
                *cell = if value.is_nan() { f64::NAN } else { value + 0.0 };
            }
        }
    }
    Ok(cells)
}

/// A hash of each row of a [`copy`], long enough to stand for it.
pub(super) fn identities(cells: &Array2<f64>) -> impl DoubleEndedIterator<Item = u128> {
    let hash = |row: ndarray::ArrayView1<f64>| {
        xxh3_128(bytemuck::cast_slice(row.as_slice().expect("rows are contiguous")))
    };
    cells.outer_iter().map(hash)
}

/// An array of rows x features, as a model reads it.
pub(super) struct Cells<'a>(pub &'a Arc<Schema>, pub &'a Array2<f64>);

impl Rows for Cells<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.0
    }

    fn n_rows(&self) -> usize {
        self.1.nrows()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        let column = self.1.slice(s![start.., feature]);
        out.iter_mut().zip(column).for_each(|(cell, &value)| *cell = value);
    }
}
