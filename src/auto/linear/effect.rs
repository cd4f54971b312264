//! What one feature adds to a row's scores.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::data::Schema;

/// A function of one feature: a broken line through some knots, or a table by level.
///
/// It is flat beyond its outer knots, so no value, however wild, can take it out of its range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub feature: usize,
    /// At least two, finite and ascending. A category has none.
    pub knots: Vec<f64>,
    /// Its outputs at each knot or level, and then at a missing value.
    #[serde(with = "crate::codec::matrix")]
    pub values: Array2<f64>,
}

impl Effect {
    pub fn width(&self) -> usize {
        self.values.ncols()
    }

    /// Whether it has a value for each knot or level of a feature of `schema`.
    pub fn suits(&self, schema: &Schema) -> bool {
        let n_points = match schema.features.get(self.feature).map(|feature| &feature.kind) {
            Some(kind) if kind.is_categorical() && self.knots.is_empty() => kind.n_levels(),
            Some(_) if self.knots.len() >= 2 && self.knots.is_sorted_by(|a, b| a < b) => {
                self.knots.len()
            }
            _ => return false,
        };
        self.values.nrows() == n_points + 1
    }

    /// Adds its outputs at a cell, as [`Rows::read`](crate::data::Rows::read) gives it.
    #[inline(always)]
    pub fn add_to(&self, cell: f64, sums: &mut [f64]) {
        let (n_points, width) = self.values.dim();
        let values = self.values.as_slice().expect("rows are contiguous");
        let point = |at: usize| &values[at * width..][..width];
        match self.knots[..] {
            [first, ref inner @ .., last] if !cell.is_nan() => {
                let cell = cell.clamp(first, last);
                let at = inner.iter().filter(|&&knot| knot <= cell).count();
                let along = fraction_between(self.knots[at], self.knots[at + 1], cell);
                for ((sum, low), high) in sums.iter_mut().zip(point(at)).zip(point(at + 1)) {
                    *sum += low + (high - low) * along;
                }
            }
            _ => {
                let at = if cell.is_nan() { n_points } else { cell as usize }.min(n_points - 1);
                sums.iter_mut().zip(point(at)).for_each(|(sum, value)| *sum += value);
            }
        }
    }
}

/// How far `value` lies from `low` towards `high`. Halving keeps their difference finite.
#[inline(always)]
pub(super) fn fraction_between(low: f64, high: f64, value: f64) -> f64 {
    (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)
}
