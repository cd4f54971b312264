//! Imputation by the median or the mode.

use std::sync::Arc;

use rayon::prelude::*;

use super::filled::Filled;
use crate::analysis::centre::{median, mode};
use crate::data::{Kind, Rows, Schema, Unit};
use crate::{Result, job};

/// Fills gaps with a column's median, or for labels and truth values its most frequent one.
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
        let schema = Arc::clone(rows.schema());
        let typical = |feature: usize| {
            job::checkpoint()?;
            let mut cells = vec![0.0; rows.n_rows()];
            rows.read(feature, 0, &mut cells);
            cells.retain(|cell| !cell.is_nan());
            if is_averaged(&schema.features[feature].kind) && !cells.is_empty() {
                return Ok(median(&mut cells));
            }
            let mut votes: Vec<_> = cells.into_iter().map(|cell| (cell, 1.0)).collect();
            Ok(mode(&mut votes).unwrap_or(f64::NAN))
        };
        let values = (0..schema.features.len()).into_par_iter().map(typical);
        Ok(Self { values: values.collect::<Result<_>>()?, schema })
    }

    /// The features, by which [`TableRows`](crate::data::TableRows) reads a later table.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Fills the gaps in `rows`.
    pub fn transform<'a>(&self, rows: &'a dyn Rows) -> Result<Filled<'a>> {
        self.schema.expect_own(rows)?;
        Ok(Filled::with(rows, &self.values))
    }
}

/// Whether a value between two of a feature's values means anything.
pub(super) fn is_averaged(kind: &Kind) -> bool {
    matches!(kind, Kind::Numeric(unit) if *unit != Unit::Boolean)
}
