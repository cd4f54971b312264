//! Risk scores are measured by concordance. That is no sum over rows, so where a row needs a loss
//! of its own, it is the Poisson deviance of its event, given the events that its score expects.

use std::borrow::Cow;

use ndarray::ArrayView2;

use super::{Survival, concordance};
use crate::data::{Outcome, Target};
use crate::metrics::Metrics;
use crate::split::{Draw, Problem, Summary};
use crate::task::{Leaf, Loss, Regression, Risk};
use crate::{Criterion, Result};

/// Of a row whose hazard is that of all rows times e to the `score`.
#[inline(always)]
fn deviance(score: f64, truth: &[f64]) -> f64 {
    let &[_, event, expected, log_expected] = truth else { unreachable!("from `truths`") };
    2.0 * (expected * score.exp() - event * (1.0 + score + log_expected))
}

impl Loss for Survival {
    /// The martingale residual, the event flag, the events expected, and the log of those.
    fn truths(self, target: &Target) -> Cow<'_, Target> {
        let columns = |(row, expected): (usize, f64)| {
            let event = f64::from(target.spell(row).cause > 0);
            [event - expected, event, expected, expected.max(f64::MIN_POSITIVE).ln()]
        };
        let expected = target.expected_events(&target.order_by_time());
        let values = expected.into_iter().enumerate().flat_map(columns).collect();
        Cow::Owned(target.with_values(Outcome::MultiNumber(4), values, 4))
    }

    #[inline(always)]
    fn loss(self, sums: &[f64], n_trees: u32, truth: &[f64]) -> f64 {
        deviance(sums[0] / f64::from(n_trees), truth)
    }

    #[inline(always)]
    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64 {
        let mut loss = 0.0;
        leaf.for_each(|_, score| loss += deviance(score, truth));
        loss
    }

    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics> {
        Ok(Metrics::Survival { concordance: concordance(&predictions.column(0).to_vec(), target) })
    }

    fn could_give(self, metrics: &Metrics) -> bool {
        matches!(metrics, Metrics::Survival { .. })
    }

    fn risk_of_draws(self, _: &Risk, _: &Problem, _: &Summary, _: &[Draw]) -> f64 {
        unreachable!("a single tree refuses this task")
    }

    fn risk_of_row(
        self,
        criterion: Criterion,
        risk: &Risk,
        value: &[f64],
    ) -> impl Fn(&[f64]) -> f64 {
        Regression.risk_of_row(criterion, risk, value)
    }
}
