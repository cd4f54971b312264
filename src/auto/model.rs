//! The fitted model, and its answers for new rows.

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::additive::Additive;
use super::intervals::Intervals;
use super::link::Link;
use super::part::Component;
use super::settings::AutoForestSettings;
use crate::data::{Outcome, Rows, Schema};
use crate::metrics::Metrics;
use crate::tree::Tree;
use crate::{Error, Result};

/// A blend of a linear part and trees, in which everything was chosen on held-out rows.
///
/// ```
/// use weald::{AutoForest, AutoForestSettings, Column, Dataset, Table, Target};
///
/// let area: Vec<f64> = (0..300).map(|row| f64::from(40 + row / 3)).collect();
/// let town = ["Rye", "Hove", "Deal"].repeat(100);
/// let price: Vec<f64> = (0..300).map(|row| area[row] * [2.0, 5.0, 3.0][row % 3]).collect();
/// let homes = Dataset::new(&Table::new([Column::numbers("area", area), Column::text("town", town)])?)?;
///
/// let model = AutoForest::fit(&homes, &Target::numbers(price)?, &AutoForestSettings::default())?;
/// assert!(model.validation().metrics.score() > 0.99);
/// assert!((model.predict(&homes)?[[151, 0]] - 450.0).abs() < 10.0);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AutoForest {
    pub(super) schema: Arc<Schema>,
    pub(super) outcome: Outcome,
    pub(super) settings: AutoForestSettings,
    pub(super) link: Link,
    pub(super) additive: Additive,
    pub(super) components: Vec<Component>,
    pub(super) importance: Vec<f64>,
    pub(super) validation: Validation,
    /// A model of classes has none.
    pub(super) intervals: Option<Intervals>,
}

/// How a model did on the rows that its parts were fitted without.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Validation {
    /// The rows of the training table.
    pub n_training_rows: usize,
    /// Those that were scored: all of a small table, a fifth of a large one, or the latest.
    pub n_held_out_rows: usize,
    /// Whether they were the latest.
    pub is_by_time: bool,
    /// Their errors. Each is scored by a blend whose weights were also fitted without it.
    pub metrics: Metrics,
    /// The mean squared error or Brier score that the constant prediction has on them.
    pub constant_error: f64,
    /// The features that were left out because they only track time.
    pub left_out: Vec<usize>,
    /// Whether `max_time` cut the fit short.
    pub ran_out_of_time: bool,
}

impl AutoForest {
    /// The features.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// What it predicts.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The settings that it was fitted with.
    pub fn settings(&self) -> &AutoForestSettings {
        &self.settings
    }

    /// The scale on which its parts, and its SHAP values, add up.
    pub fn link(&self) -> Link {
        self.link
    }

    /// The parts that were kept, the heaviest first. There are none if nothing beat the constant.
    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// How it did on held-out rows.
    pub fn validation(&self) -> &Validation {
        &self.validation
    }

    /// For each feature, the covariance of its contribution to the scores with what the others
    /// leave unexplained, on held-out rows. That of a feature which is only noise is zero on
    /// average.
    pub fn importance(&self) -> &[f64] {
        &self.importance
    }

    /// The trees of all its parts.
    pub fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.additive.ensembles.iter().flat_map(|ensemble| &ensemble.trees)
    }

    /// Rows x 1 for numbers, rows x classes for probabilities.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        self.schema.expect_own(rows)?;
        Ok(self.predictions(self.additive.scores(rows)?))
    }

    /// Each row's likeliest or least costly class.
    pub fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>> {
        self.outcome.predicted_labels(self.predict(rows)?.view(), self.settings.costs.as_ref())
    }

    /// The two ends of an interval for each row, which should hold its target with probability
    /// `coverage`. It is wider where the held-out residuals were larger.
    pub fn predict_interval(&self, rows: &dyn Rows, coverage: f64) -> Result<Array2<f64>> {
        let intervals = self.intervals.as_ref().ok_or_else(|| {
            Error::Data("this model predicts classes, which have no intervals".into())
        })?;
        let factors = intervals.factors(coverage)?;
        let (centres, sizes) = (self.predict(rows)?, intervals.size.scores(rows)?);
        let end = |(row, side): (usize, usize)| centres[[row, 0]] + factors[side] * sizes[[row, 0]];
        Ok(Array2::from_shape_fn([rows.n_rows(), 2], end))
    }

    pub(super) fn predictions(&self, mut scores: Array2<f64>) -> Array2<f64> {
        let width = scores.ncols();
        let rows = scores.as_slice_mut().expect("rows are contiguous").chunks_exact_mut(width);
        rows.for_each(|scores| self.link.invert(scores));
        to_predictions(scores, &self.outcome)
    }
}

/// Expected responses as predictions. Of two classes, only the second has a response.
pub(super) fn to_predictions(mut means: Array2<f64>, outcome: &Outcome) -> Array2<f64> {
    if outcome.labels().is_some() {
        // A forest's probabilities can leave the range by a rounding error.
        means.mapv_inplace(|probability| probability.clamp(0.0, 1.0));
    }
    if means.ncols() == outcome.width() {
        return means;
    }
    Array2::from_shape_fn([means.nrows(), 2], |(row, class)| {
        [1.0 - means[[row, 0]], means[[row, 0]]][class]
    })
}
