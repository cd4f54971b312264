//! Predictions are scored by squared error, and single trees are pruned by their own deviance.

use ndarray::ArrayView2;

use super::Regression;
use crate::data::Target;
use crate::metrics::{Metrics, ScoredPredictions};
use crate::split::{Draw, Problem, Summary, medians_of};
use crate::task::{Leaf, Loss, Risk};
use crate::{Criterion, Result};

impl Loss for Regression {
    #[inline(always)]
    fn loss(self, sums: &[f64], n_trees: u32, truth: &[f64]) -> f64 {
        (sums[0] / f64::from(n_trees) - truth[0]).powi(2)
    }

    #[inline(always)]
    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64 {
        let mut loss = 0.0;
        leaf.for_each(|output, mean| loss += (mean - truth[output]).powi(2));
        loss
    }

    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics> {
        let rows = ScoredPredictions::new(predictions, target);
        let mse = rows.mean(|guess, truth| (guess[0] - truth[0]).powi(2));
        let mae = rows.mean(|guess, truth| (guess[0] - truth[0]).abs());
        let centre = rows.mean(|_, truth| truth[0]);
        let variance = rows.mean(|_, truth| (truth[0] - centre).powi(2));
        // A constant target is either matched or not, as in scikit-learn.
        let r2 = if variance == 0.0 { (mse == 0.0).into() } else { 1.0 - mse / variance };
        Ok(Metrics::Regression { mse, mae, r2 })
    }

    fn could_give(self, metrics: &Metrics) -> bool {
        matches!(metrics, Metrics::Regression { .. })
    }

    #[inline]
    fn risk_of_draws(self, _: &Risk, problem: &Problem, summary: &Summary, draws: &[Draw]) -> f64 {
        Self::deviance(problem, summary, draws)
    }

    fn risk_of_row(self, criterion: Criterion, _: &Risk, value: &[f64]) -> impl Fn(&[f64]) -> f64 {
        move |truth| criterion.divergence(truth, value)
    }
}

impl Regression {
    /// The deviance of a measured node about what it would predict.
    #[inline]
    pub(super) fn deviance(problem: &Problem, summary: &Summary, draws: &[Draw]) -> f64 {
        if problem.criterion == Criterion::SquaredError {
            return summary.sum_of_squares();
        } else if problem.criterion == Criterion::AbsoluteError {
            return medians_of(problem, draws).1;
        }
        let loss = |draw: &Draw| problem.criterion.divergence(&[draw.target], &[summary.mean()]);
        draws.iter().map(|draw| problem.weight(draw) * loss(draw)).sum()
    }
}
