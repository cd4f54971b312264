//! What the blend asks of each thing that it may include, and what is reported of it.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::additive::Additive;
use super::blend::{Blend, Stack};
use super::link::Link;
use super::training::Training;
use crate::Result;

/// A fitted candidate for the blend. Its scores are measured from the baseline.
pub(super) trait Part: Send + Sync {
    /// The scores of the held-out rows, each from a copy that was fitted without it.
    fn held_out_scores(&self) -> ArrayView2<'_, f64>;

    /// Each feature's [importance](super::importance) in those scores.
    fn importance(&self, training: &Training) -> Result<Vec<f64>>;

    /// The part as it enters the model with `weight`, though not yet multiplied by it.
    fn finish(
        self: Box<Self>,
        training: &Training,
        weight: f64,
    ) -> Result<(Additive, PartSettings)>;
}

/// A kind of part, and the settings that it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PartSettings {
    /// A ridge regression.
    Linear {
        /// Whether a number's effect is a broken line, rather than a straight one.
        splines: bool,
        /// The number of coefficients for each score.
        n_terms: usize,
        /// The penalty that was chosen.
        penalty: f64,
    },
    /// A random forest.
    Forest {
        /// The number of trees.
        n_trees: usize,
        /// The features drawn at each split.
        max_features: usize,
        /// The node size that was chosen.
        min_samples_split: u32,
    },
    /// The mean of several copies of gradient-boosted trees.
    Boosting {
        /// The number of copies.
        n_copies: usize,
        /// The trees in each copy, as chosen by early stopping.
        n_rounds: usize,
        /// The depth of each tree.
        max_depth: u32,
        /// The factor on each tree's Newton step.
        learning_rate: f64,
        /// The fraction of the trees that have random splits.
        random_fraction: f64,
        /// The factor on the ridge regression that the trees start from, or 0 for none.
        linear_start: f64,
    },
}

/// A part that was kept. Errors are mean squared errors of held-out rows, or Brier scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Component {
    /// What it is.
    pub settings: PartSettings,
    /// Its weight in the blend.
    pub weight: f64,
    /// Its error on its own.
    pub error: f64,
    /// The fall in error when it joins the parts before it, or for the first, from the constant.
    pub gain: f64,
}

/// Puts a least-squares estimate of the responses, less their means, on the scale of the link.
#[derive(Clone)]
pub(super) struct Calibration(Blend);

impl Calibration {
    /// Fits the slope, and for classes the intercept, that best suit the held-out rows.
    pub fn fit(training: &Training, estimates: ArrayView2<f64>) -> Self {
        let Training { objective, folds, .. } = *training;
        // At even odds, this is the slope at which the two scales agree.
        let slope = objective.link.largest_hessian().recip();
        let scores = &estimates * slope;
        let has_intercept = objective.link != Link::Identity;
        let mut blend = Stack { objective, folds, parts: vec![scores.view()], has_intercept }.fit();
        blend.weights *= slope;
        Self(blend)
    }

    pub fn slope(&self) -> f64 {
        self.0.weights[0]
    }

    pub fn of_estimates(&self, estimates: ArrayView2<f64>) -> Array2<f64> {
        self.0.apply(&[estimates], estimates.nrows())
    }

    pub fn of_additive(&self, additive: Additive) -> Additive {
        additive.scaled(self.slope()).shifted(&self.0.intercept)
    }
}
