//! Prediction intervals, by normalised conformal prediction on the held-out residuals.
//!
//! A small forest learns the size of the residuals from the features. An interval is the prediction
//! plus that size times two quantiles of the residuals that were divided by it, out of bag.

use ndarray::{Array1, ArrayView1};

use super::additive::{Additive, Ensemble};
use super::training::{Purpose, Training};
use crate::data::{Rows, Target};
use crate::float::interpolate;
use crate::forest::SampleSize;
use crate::{Error, Forest, ForestSettings, Result};

const N_TREES: usize = 24;
const MOST_DRAWS: f64 = 4000.0;
/// The size of residuals is a noisy thing to learn, so leaves are large.
const LEAST_LEAF: u32 = 15;
/// This much of each row's size is the mean over all rows, which keeps it from nearing zero.
const POOLING: f64 = 0.1;
/// The quantiles that are kept, at even steps from the least to the greatest.
const N_QUANTILES: usize = 1001;

#[derive(Clone, Debug)]
pub(crate) struct Intervals {
    /// The expected absolute residual of a row, in the units of the target.
    pub size: Additive,
    /// Of the residuals over their sizes.
    pub quantiles: Vec<f64>,
}

impl Intervals {
    /// Takes the standardised predictions of the held-out rows.
    pub(super) fn fit(training: &Training, predictions: ArrayView1<f64>) -> Result<Self> {
        let Training { dataset, objective, folds, seed, .. } = *training;
        let rows = &folds.held_out;
        let residuals: Vec<_> = (rows.iter().zip(predictions))
            .map(|(&row, prediction)| objective.targets[row as usize] - prediction)
            .collect();
        let mean = objective.average(rows, residuals.iter().map(|residual| residual.abs()));

        let mut sizes = vec![0.0; dataset.n_rows()];
        rows.iter()
            .zip(&residuals)
            .for_each(|(&row, residual)| sizes[row as usize] = residual.abs());
        let mut settings = ForestSettings::regression();
        (settings.n_trees, settings.seed) = (N_TREES, Purpose::Intervals.key(seed));
        settings.growth.min_samples_leaf = LEAST_LEAF;
        settings.sampling.size = SampleSize::Fraction((MOST_DRAWS / rows.len() as f64).min(1.0));
        let forest =
            Forest::fit(dataset, &training.restrict(Target::numbers(sizes)?, rows)?, &settings)?;

        let learned =
            forest.out_of_bag().and_then(|results| Some(results.votes.as_ref()?.predictions()));
        let size = |row: u32| {
            let own =
                learned.as_ref().map(|sizes| sizes[[row as usize, 0]]).filter(|own| !own.is_nan());
            (POOLING * mean + (1.0 - POOLING) * own.unwrap_or(mean)).max(f64::MIN_POSITIVE)
        };
        let ratio = |(&row, residual): (&u32, &f64)| {
            (residual / size(row), objective.weights[row as usize])
        };
        let quantiles = quantiles(rows.iter().zip(&residuals).map(ratio).collect());

        let mut size = Additive::constant(Array1::from_elem(1, POOLING * mean));
        let (outcome, trees) = (forest.outcome().clone(), forest.trees().to_vec());
        size.ensembles.push(Ensemble { outcome, weight: 1.0 - POOLING, trees });
        Ok(Self { size: size.scaled(objective.unit), quantiles })
    }

    /// What multiplies a row's size at the two ends of an interval.
    pub(super) fn factors(&self, coverage: f64) -> Result<[f64; 2]> {
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::setting("coverage", coverage, "use a fraction between 0 and 1"));
        }
        Ok([1.0 - coverage, 1.0 + coverage].map(|twice_the_level| {
            interpolate(&self.quantiles, twice_the_level / 2.0 * (self.quantiles.len() - 1) as f64)
        }))
    }
}

/// Quantiles of (value, weight) pairs, such that a new value is below each as often as its level
/// says. For equal weights, the `k`th of `n` values has the level `k / (n + 1)`.
fn quantiles(mut pairs: Vec<(f64, f64)>) -> Vec<f64> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = pairs.iter().map(|pair| pair.1).sum();
    // The new value's own weight is taken for a typical one, and half of it lies on each side.
    let new = pairs.iter().map(|pair| pair.1 * pair.1).sum::<f64>() / total;
    let mut below = new / 2.0;
    let level = |&(_, weight): &(f64, f64)| {
        below += weight;
        (below - weight / 2.0) / (total + new)
    };
    let levels: Vec<_> = pairs.iter().map(level).collect();
    let quantile = |step: usize| {
        let level = step as f64 / (N_QUANTILES - 1) as f64;
        let after = levels.partition_point(|&other| other < level);
        let [low, high] = [after.saturating_sub(1), after.min(levels.len() - 1)];
        let along =
            if low == high { 0.0 } else { (level - levels[low]) / (levels[high] - levels[low]) };
        pairs[low].0 + (pairs[high].0 - pairs[low].0) * along
    };
    (0..N_QUANTILES).map(quantile).collect()
}
