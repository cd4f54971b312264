//! Imputation by the median or the mode.

use std::sync::Arc;

use rayon::prelude::*;

use super::filled::Filled;
use crate::analysis::centre::{median, middle, mode, weighted_median};
use crate::data::{Kind, Rows, Schema, Unit, check_weights};
use crate::{Result, job};

/// Whole numbers of no more values than this are codes, grades or counts.
const FEW_VALUES: usize = 20;

/// Fills missing values with a column's median, or for labels and truth values its most frequent
/// one. A column of few whole numbers is filled with one of them: the lower, where the median is
/// between two.
///
/// ```
/// use weald::impute::RoughImputer;
/// use weald::{Column, Dataset, Table};
///
/// let table = Table::new([Column::numbers("age", vec![30.0, f64::NAN, 40.0, 90.0])])?;
/// let rows = Dataset::new(&table)?;
/// assert_eq!(RoughImputer::fit(&rows)?.transform(&rows)?.into_fills()[0].values, [40.0]);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RoughImputer {
    pub(crate) schema: Arc<Schema>,
    /// By feature. NaN for one that had no values.
    pub(crate) values: Vec<f64>,
}

impl RoughImputer {
    /// Finds each feature's median or mode. A tie goes to the level that the schema lists first.
    pub fn fit(rows: &dyn Rows) -> Result<Self> {
        Self::fit_weighted(rows, None)
    }

    /// The same, where rows count by their weights.
    pub fn fit_weighted(rows: &dyn Rows, weights: Option<&[f64]>) -> Result<Self> {
        weights.map(|weights| check_weights(weights, rows.n_rows())).transpose()?;
        let schema = Arc::clone(rows.schema());
        let typical = |feature: usize| {
            job::checkpoint()?;
            let mut cells = vec![0.0; rows.n_rows()];
            rows.read(feature, 0, &mut cells);
            let kind = &schema.features[feature].kind;
            let is_discrete = is_discrete(kind, cells.iter());
            if weights.is_none() && is_averaged(kind) && !is_discrete {
                cells.retain(|cell| !cell.is_nan());
                return Ok(if cells.is_empty() { f64::NAN } else { median(&mut cells) });
            }
            let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
            let votes = cells.iter().enumerate().map(|(row, &cell)| (cell, weight(row)));
            let mut votes: Vec<_> = votes.filter(has_vote).collect();
            let typical = match is_averaged(kind) {
                true if is_discrete => middle(&mut votes).map(|[lower, _]| lower),
                true => weighted_median(&mut votes),
                false => mode(&mut votes),
            };
            Ok(typical.unwrap_or(f64::NAN))
        };
        let values = (0..schema.features.len()).into_par_iter().map(typical);
        Ok(Self { values: values.collect::<Result<_>>()?, schema })
    }

    /// The features, by which [`TableRows`](crate::data::TableRows) reads a later table.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Fills the missing values in `rows`.
    pub fn transform<'a>(&self, rows: &'a dyn Rows) -> Result<Filled<'a>> {
        self.schema.expect_own(rows)?;
        Ok(Filled::with(rows, &self.values))
    }
}

/// Whether a value between two of a feature's values means anything.
pub(super) fn is_averaged(kind: &Kind) -> bool {
    matches!(kind, Kind::Numeric(unit) if *unit != Unit::Boolean)
}

/// Whether a feature holds a few whole numbers, of which some recur.
pub(super) fn is_discrete<'a>(kind: &Kind, cells: impl Iterator<Item = &'a f64>) -> bool {
    let (mut values, mut recur) = (Vec::new(), false);
    let mut observed = cells.filter(|cell| !cell.is_nan());
    let is_one_of_few = |&cell: &f64| {
        match values.contains(&cell) {
            true => recur = true,
            false => values.push(cell),
        }
        cell.fract() == 0.0 && values.len() <= FEW_VALUES
    };
    *kind == Kind::Numeric(Unit::Number) && observed.all(is_one_of_few) && recur
}

/// Whether a (value, weight) pair has a say in a fill.
pub(super) fn has_vote(&(value, weight): &(f64, f64)) -> bool {
    !value.is_nan() && weight > 0.0
}
