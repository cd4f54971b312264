//! The fitted isolation forest, and its scores.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::rarity::{Rarity, shortened};
use super::settings::IsolationSettings;
use crate::analysis::{Routing, expected_value, shap_values};
use crate::data::{Outcome, Rows, Schema, TableRows};
use crate::float::ROUNDING;
use crate::tree::{Block, Tree};
use crate::{Result, Table};

/// The score of a row whose path is as long as that of a random tree's average row.
pub(super) const USUAL_OFFSET: f64 = -0.5;
const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;

/// A fitted isolation forest, which finds outliers. It keeps no training cells.
///
/// ```
/// use weald::{Column, IsolationForest, IsolationSettings, Table};
///
/// let table = |kg: Vec<f64>, coats: Vec<&str>| {
///     Table::new([Column::numbers("kg", kg), Column::text("coat", coats)])
/// };
/// let kg = (0..400).map(|n| 3.0 + f64::from(n % 20 + n / 20) / 20.0).collect();
/// let cats = table(kg, ["tabby", "black"].repeat(200))?;
/// let forest = IsolationForest::fit(&cats, &IsolationSettings::default())?;
///
/// let new = table(vec![4.0, 40.0, 4.0, f64::NAN], vec!["tabby", "tabby", "scales", "black"])?;
/// assert_eq!(forest.is_outlier(&forest.rows(&new)?)?, [false, true, true, true]);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct IsolationForest {
    pub(super) schema: Arc<Schema>,
    pub(super) settings: IsolationSettings,
    pub(super) trees: Vec<Tree>,
    /// One for each tree, all of one size.
    pub(super) samples: Vec<Sample>,
    pub(super) rarity: Rarity,
    pub(super) offset: f64,
}

/// What one tree drew, ascending.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sample {
    pub rows: Vec<u32>,
    /// `None` for all.
    pub features: Option<Vec<u32>>,
}

impl IsolationForest {
    /// The features.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The settings that it was last grown with.
    pub fn settings(&self) -> &IsolationSettings {
        &self.settings
    }

    /// The trees, whose leaves hold path lengths.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// The number of rows that each tree drew.
    pub fn sample_size(&self) -> usize {
        self.samples[0].rows.len()
    }

    /// For each tree, the training rows that it drew, ascending.
    pub fn drawn_rows(&self) -> impl Iterator<Item = &[u32]> {
        self.samples.iter().map(|sample| &sample.rows[..])
    }

    /// For each tree, the features that it could split on, ascending.
    pub fn drawn_features(&self) -> impl Iterator<Item = Cow<'_, [u32]>> {
        let all = || self.schema.candidates().into();
        self.samples.iter().map(move |sample| sample.features.as_ref().map_or_else(all, Cow::from))
    }

    /// The score under which a row is an outlier.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// Matches a table to the forest's features, by column name and level label.
    pub fn rows<'t>(&self, table: &Table<'t>) -> Result<TableRows<'t>> {
        TableRows::new(&self.schema, table)
    }

    /// The number of splits that it takes to isolate each row, on average over the trees.
    pub fn path_lengths(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        self.map_path_lengths(rows, |length| length)
    }

    /// Each row's score, from -1 for the clearest outlier up to 0: `-2^(-h / c)` for a path length
    /// of `h`, where `c` is the mean path length in a random tree of the sample's size.
    pub fn score_samples(&self, rows: &dyn Rows) -> Result<Vec<f64>> {
        let usual = mean_path_length(self.sample_size() as f64);
        self.map_path_lengths(rows, |length| {
            // Where all training rows are alike, rounding must not make outliers of them.
            let is_usual = (length - usual).abs() <= ROUNDING * usual * self.trees.len() as f64;
            if is_usual { USUAL_OFFSET } else { -(-length / usual).exp2() }
        })
    }

    /// Whether each row scores under the [offset](Self::offset).
    pub fn is_outlier(&self, rows: &dyn Rows) -> Result<Vec<bool>> {
        Ok(self.score_samples(rows)?.into_iter().map(|score| score < self.offset).collect())
    }

    /// What each feature adds to each row's [path length](Self::path_lengths), beyond the
    /// [expected one](Self::expected_value): rows x features. These are the SHAP values of the
    /// trees, and what rare values take off a path is divided among them by their rarity.
    pub fn shap_values(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        self.schema.expect_own(rows)?;
        let values = shap_values(&self.trees, &Outcome::Number, rows, Routing::Splits)?;
        let mut values = values.remove_axis(Axis(2));
        let lengths = values.sum_axis(Axis(1)) + self.expected_value();
        let (all, mut chances) = (0..rows.n_rows(), vec![0.0; rows.n_rows()]);
        self.rarity.for_each(rows, all.clone(), |_, row, chance| chances[row] += chance)?;
        self.rarity.for_each(rows, all, |feature, row, chance| {
            let change = shortened(lengths[row], chances[row]) - lengths[row];
            values[[row, feature]] += change * chance / chances[row];
        })?;
        Ok(values)
    }

    /// The mean over trees of the mean path length of each one's own sample.
    pub fn expected_value(&self) -> f64 {
        expected_value(&self.trees)[0]
    }

    fn map_path_lengths(
        &self,
        rows: &dyn Rows,
        map: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        self.schema.expect_own(rows)?;
        let mut answers = vec![0.0; rows.n_rows()];
        Block::fill(rows, &mut answers, |block, sums| {
            block.add_predictions(&self.trees, sums)?;
            let (first, mut chances) = (block.rows().start, vec![0.0; sums.len()]);
            let add = |_, row: usize, chance| chances[row - first] += chance;
            self.rarity.for_each(rows, block.rows(), add)?;
            for (sum, chance) in sums.iter_mut().zip(chances) {
                *sum = map(shortened(*sum / self.trees.len() as f64, chance));
            }
            Ok(())
        })?;
        Ok(answers)
    }
}

/// The mean depth at which a random tree isolates each of so many rows, with the harmonic number
/// approximated as in the paper.
pub(super) fn mean_path_length(n_rows: f64) -> f64 {
    match n_rows {
        ..=2.0 => n_rows - 1.0,
        _ => 2.0 * ((n_rows - 1.0).ln() + EULER_GAMMA) - 2.0 * (n_rows - 1.0) / n_rows,
    }
}
