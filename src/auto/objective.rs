//! The target as every part sees it, and the error by which parts are compared.

use ndarray::{Array1, ArrayView2};

use super::link::Link;
use crate::data::{Outcome, Target};
use crate::{Error, Result};

/// A class that has no weight still needs a finite score.
const LEAST_PROBABILITY: f64 = 1e-12;

/// A response for each row and score: a standardised number, or 1 for the row's class and else 0.
pub(super) struct Objective {
    pub link: Link,
    /// The scores of one row. Two classes need only one.
    pub width: usize,
    /// Each row's standardised number, or its class.
    pub targets: Vec<f64>,
    /// They average 1 where they are not 0, so that a penalty counts rows whatever their unit.
    pub weights: Vec<f64>,
    /// The mean response.
    pub means: Array1<f64>,
    /// The scores of the constant prediction, from which those of every part are measured.
    pub baseline: Array1<f64>,
    /// A score of `s` stands for `centre + unit * s`.
    pub centre: f64,
    pub unit: f64,
}

impl Objective {
    pub fn new(target: &Target) -> Result<Self> {
        let (link, width) = link_and_width(target.outcome())?;
        let mut targets = target.values().to_vec();
        let weights = rescaled((0..targets.len()).map(|row| target.weight(row)).collect());
        let total: f64 = weights.iter().sum();
        let (centre, unit) = match link {
            Link::Identity => standardise(&mut targets, &weights),
            Link::Logit | Link::Softmax => (0.0, 1.0),
        };
        let mut means = Array1::<f64>::zeros(width);
        for (&target, &weight) in targets.iter().zip(&weights) {
            match link {
                Link::Identity => {}
                Link::Logit => means[0] += target * weight / total,
                Link::Softmax => means[target as usize] += weight / total,
            }
        }
        let log = |probability: f64| probability.max(LEAST_PROBABILITY).ln();
        let baseline = means.mapv(|mean| match link {
            Link::Identity => mean,
            Link::Logit => log(mean) - log(1.0 - mean),
            Link::Softmax => log(mean),
        });
        Ok(Self { link, width, targets, weights, means, baseline, centre, unit })
    }

    #[inline(always)]
    pub fn response(&self, row: usize, output: usize) -> f64 {
        match self.link {
            Link::Identity | Link::Logit => self.targets[row],
            Link::Softmax => f64::from(self.targets[row] as usize == output),
        }
    }

    /// The expected responses of a row whose scores are `offsets` above the baseline.
    #[inline(always)]
    pub fn expect(&self, offsets: &[f64], means: &mut [f64]) {
        let baseline = self.baseline.as_slice().expect("a new array");
        for ((mean, offset), base) in means.iter_mut().zip(offsets).zip(baseline) {
            *mean = base + offset;
        }
        self.link.invert(means);
    }

    /// The squared error of a row's expected responses, which for classes is the Brier score.
    #[inline(always)]
    pub fn squared_error(&self, row: usize, means: &[f64]) -> f64 {
        let errors = means.iter().enumerate().map(|(at, mean)| self.response(row, at) - mean);
        errors.map(|error| error * error).sum()
    }

    /// The loss that parts are fitted to, of a row's expected responses.
    #[inline(always)]
    pub fn negative_log_likelihood(&self, row: usize, means: &[f64]) -> f64 {
        let probability = match (self.link, self.targets[row]) {
            (Link::Identity, target) => return (target - means[0]).powi(2) / 2.0,
            (Link::Logit, 0.0) => 1.0 - means[0],
            (Link::Logit, _) => means[0],
            (Link::Softmax, class) => means[class as usize],
        };
        -probability.max(LEAST_PROBABILITY).ln()
    }

    /// The squared error of each of `rows`, from its scores above the baseline.
    pub fn errors(&self, rows: &[u32], offsets: ArrayView2<f64>) -> Vec<f64> {
        let mut means = vec![0.0; self.width];
        let offsets = offsets.as_slice().expect("rows are contiguous").chunks_exact(self.width);
        let error = |(&row, offsets): (&u32, &[f64])| {
            self.expect(offsets, &mut means);
            self.squared_error(row as usize, &means)
        };
        rows.iter().zip(offsets).map(error).collect()
    }

    /// The weighted mean of one value for each of `rows`.
    pub fn average(&self, rows: &[u32], values: impl IntoIterator<Item = f64>) -> f64 {
        let weights = || rows.iter().map(|&row| self.weights[row as usize]);
        weights().zip(values).map(|(weight, value)| weight * value).sum::<f64>()
            / weights().sum::<f64>()
    }

    pub fn mean_error(&self, rows: &[u32], offsets: ArrayView2<f64>) -> f64 {
        self.average(rows, self.errors(rows, offsets))
    }
}

/// The link that suits an outcome, and the number of scores that it needs.
pub(super) fn link_and_width(outcome: &Outcome) -> Result<(Link, usize)> {
    match (outcome, outcome.labels()) {
        (Outcome::Number, _) => Ok((Link::Identity, 1)),
        (_, Some([_, _])) => Ok((Link::Logit, 1)),
        (_, Some(labels)) => Ok((Link::Softmax, labels.len())),
        (_, None) => Err(Error::Data(format!(
            "an AutoForest predicts one number or one class, but y holds {}; fit one for each \
             target, or use a random forest",
            outcome.noun()
        ))),
    }
}

fn rescaled(mut weights: Vec<f64>) -> Vec<f64> {
    let count = weights.iter().filter(|&&weight| weight > 0.0).count();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight = *weight / total * count as f64);
    weights
}

/// Gives `values` a weighted mean of 0 and variance of 1, and returns their old mean and deviation.
fn standardise(values: &mut [f64], weights: &[f64]) -> (f64, f64) {
    let total: f64 = weights.iter().sum();
    let pairs = || values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    // Measured from one of them, equal values have exactly their own mean.
    let pivot = pairs().next().map_or(0.0, |(value, _)| *value);
    let mean = pivot + pairs().map(|(y, weight)| (y - pivot) * (weight / total)).sum::<f64>();
    let range = pairs().map(|(y, _)| (y - mean).abs()).fold(f64::MIN_POSITIVE, f64::max);
    let squares = pairs().map(|(y, weight)| ((y - mean) / range).powi(2) * (weight / total));
    let unit = Some(range * squares.sum::<f64>().sqrt()).filter(|&unit| unit > 0.0).unwrap_or(1.0);
    for (value, &weight) in values.iter_mut().zip(weights) {
        *value = if weight > 0.0 { (*value - mean) / unit } else { 0.0 };
    }
    (mean, unit)
}
