//! Samples of a large table, on which partial dependence is estimated.
//!
//! A tree of more rows has more splits on the chosen features, so each row reaches more of its
//! leaves, and exact work grows much faster than the table.

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Chunk, EXACT_ROWS};
use crate::Result;
use crate::data::{Rows, Schema, check_weights};
use crate::float::ordered_bits;
use crate::random::Stream;
use crate::task::likeliest;

/// A table's rows in order of their predictions. Evenly spaced draws from it hold the right
/// fraction of each class, however rare, and have nearly the table's mean prediction.
pub(crate) struct Background<'a> {
    table: &'a dyn Rows,
    /// Each row of some weight, with the weight of it and all before it.
    order: Vec<(u32, f64)>,
}

impl<'a> Background<'a> {
    /// `None` if the table is to be used whole, as it is small, or sparse and so has few splits on
    /// any one feature. `predict` gives `width` outputs.
    pub fn new(
        table: &'a dyn Rows,
        weights: Option<&[f64]>,
        width: usize,
        predict: impl Fn(&dyn Rows) -> Result<Array2<f64>>,
    ) -> Result<Option<Self>> {
        weights.map(|weights| check_weights(weights, table.n_rows())).transpose()?;
        let weight = |row: usize| weights.map_or(1.0, |all| all[row]);
        let n_rows = (0..table.n_rows()).filter(|&row| weight(row) > 0.0).count();
        if n_rows <= EXACT_ROWS || table.nonzeros().is_some() {
            return Ok(None);
        }
        let (mut keyed, mut stream) = (Vec::with_capacity(n_rows), Stream::new(0));
        for chunk in Chunk::all(table, width) {
            for (row, outputs) in chunk.rows().zip(predict(&chunk)?.outer_iter()) {
                // Ties are broken at random, as the table's own order may have a period.
                let (leading, tie) = (likeliest(outputs), stream.key() as u32);
                let key = (leading as u128) << 96
                    | u128::from(ordered_bits(outputs[leading])) << 32
                    | u128::from(tie);
                keyed.extend((weight(row) > 0.0).then_some((key, row)));
            }
        }
        keyed.par_sort_unstable();
        let mut total = 0.0;
        let add = |(_, row)| {
            total += weight(row);
            (row as u32, total)
        };
        Ok(Some(Self { table, order: keyed.into_iter().map(add).collect() }))
    }

    /// The number of samples that hold every row between them.
    pub fn n_samples(&self) -> usize {
        self.order.len().div_ceil(EXACT_ROWS)
    }

    /// One of `count` interleaved samples, drawn in proportion to the rows' weights.
    pub fn sample(&self, at: usize, count: usize) -> Sample<'a> {
        let (size, last) = (self.order.len().div_ceil(count).min(EXACT_ROWS), self.order.len() - 1);
        let (step, offset) = (self.order[last].1 / size as f64, (at as f64 + 0.5) / count as f64);
        let draw = |draw: usize| {
            let place = self.order.partition_point(|row| row.1 < (draw as f64 + offset) * step);
            self.order[place.min(last)].0
        };
        let mut rows: Vec<_> = (0..size).map(draw).collect();
        rows.sort_unstable();
        Sample { table: self.table, rows }
    }
}

pub(crate) struct Sample<'a> {
    table: &'a dyn Rows,
    rows: Vec<u32>,
}

impl Rows for Sample<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.table.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.len()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        for (cell, &row) in out.chunks_mut(1).zip(&self.rows[start..]) {
            self.table.read(feature, row as usize, cell);
        }
    }
}
