//! A table with its missing cells filled in.

use std::sync::Arc;

use rayon::prelude::*;

use crate::data::{Rows, Schema};

/// Rows whose missing values are filled. Models are fitted on them and predict for them as for any
/// others.
pub struct Filled<'a> {
    pub(super) rows: &'a dyn Rows,
    pub(super) fills: Vec<Fills>,
}

/// What fills the missing values of one feature.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fills {
    /// The rows that were missing or held an unknown level, ascending.
    pub rows: Vec<u32>,
    /// For each of them a number, or a level's position in the schema.
    pub values: Vec<f64>,
}

impl<'a> Filled<'a> {
    /// Fills each feature's missing values with its one value, unless that is NaN.
    pub(super) fn with(rows: &'a dyn Rows, values: &[f64]) -> Self {
        let fill = |cells: &mut Vec<f64>, (feature, &value): (usize, &f64)| {
            rows.read(feature, 0, cells);
            let missing = (0..).zip(&*cells).filter(|(_, cell)| cell.is_nan() && !value.is_nan());
            let rows: Vec<_> = missing.map(|(row, _)| row).collect();
            Fills { values: vec![value; rows.len()], rows }
        };
        let fills = values.par_iter().enumerate().map_init(|| vec![0.0; rows.n_rows()], fill);
        Self { rows, fills: fills.collect() }
    }

    /// The fills of each feature. One that had no values in training has none.
    pub fn into_fills(self) -> Vec<Fills> {
        self.fills
    }
}

impl Rows for Filled<'_> {
    fn schema(&self) -> &Arc<Schema> {
        self.rows.schema()
    }

    fn n_rows(&self) -> usize {
        self.rows.n_rows()
    }

    fn read(&self, feature: usize, start: usize, out: &mut [f64]) {
        self.rows.read(feature, start, out);
        let Fills { rows, values } = &self.fills[feature];
        let first = rows.partition_point(|&row| (row as usize) < start);
        for (&row, &value) in rows[first..].iter().zip(&values[first..]) {
            let Some(cell) = out.get_mut(row as usize - start) else { break };
            *cell = value;
        }
    }
}
