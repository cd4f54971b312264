//! Predictions are scored by the weight that is misclassified.

use std::hint::select_unpredictable;

use ndarray::{ArrayView1, ArrayView2};

use super::Classification;
use crate::data::Target;
use crate::metrics::{Metrics, ScoredPredictions};
use crate::split::{Draw, Problem, Summary};
use crate::task::{Leaf, Loss, Risk};
use crate::{Criterion, Result, memory};

/// The position of the largest probability. The first wins a tie.
pub fn likeliest<'a>(probabilities: impl IntoIterator<Item = &'a f64>) -> usize {
    let higher = |best: (usize, f64), (class, &own)| if own > best.1 { (class, own) } else { best };
    probabilities.into_iter().enumerate().fold((0, f64::NEG_INFINITY), higher).0
}

impl Classification<'_> {
    /// Scores probabilities, and the classes that `decide` picks from them.
    pub(crate) fn metrics_by(
        self,
        decide: &dyn Fn(ArrayView1<f64>) -> usize,
        predictions: ArrayView2<f64>,
        target: &Target,
    ) -> Result<Metrics> {
        let (rows, n_classes) =
            (ScoredPredictions::new(predictions, target), target.outcome().width());
        let mut confusion = memory::zeros([n_classes; 2], "the confusion matrix")?;
        for (guess, truth, weight) in rows.iter() {
            confusion[[truth[0] as usize, decide(guess)]] += weight;
        }
        let squares = rows.mean(|guess, truth| {
            let hit = |class| f64::from(class == truth[0] as usize);
            let known: f64 =
                guess.indexed_iter().map(|(class, own)| (own - hit(class)).powi(2)).sum();
            known + f64::from(truth[0] as usize >= guess.len())
        });
        Ok(Metrics::Classification {
            error: rows.mean(|guess, truth| (decide(guess) != truth[0] as usize).into()),
            log_loss: rows.mean(|guess, truth| {
                -guess.get(truth[0] as usize).map_or(0.0, |&own| own).max(f64::EPSILON).ln()
            }),
            brier: if n_classes == 2 { squares / 2.0 } else { squares },
            confusion,
        })
    }
}

impl Loss for Classification<'_> {
    #[inline(always)]
    fn loss(self, sums: &[f64], _: u32, truth: &[f64]) -> f64 {
        f64::from(likeliest(sums) as f64 != truth[0])
    }

    #[inline(always)]
    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64 {
        let mut best = (0, f64::NEG_INFINITY);
        leaf.for_each(|class, own| best = if own > best.1 { (class as u32, own) } else { best });
        f64::from(f64::from(best.0) != truth[0])
    }

    /// Only a class that gains can become the likeliest.
    #[inline(always)]
    fn add_and_score(
        self,
        leaf: Leaf,
        (sums, largest): (&mut [f64], &mut usize),
        _: u32,
        truth: &[f64],
    ) -> f64 {
        leaf.for_each(|class, probability| {
            sums[class] += probability;
            let (own, lead) = (sums[class], sums[*largest]);
            let leads = (own > lead) | (own == lead) & (class < *largest);
            *largest = select_unpredictable(leads, class, *largest);
        });
        f64::from(*largest as f64 != truth[0])
    }

    /// The target may have classes beyond those predicted, which get a probability of 0.
    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics> {
        self.metrics_by(&|guess| likeliest(guess), predictions, target)
    }

    fn could_give(self, metrics: &Metrics) -> bool {
        matches!(metrics, Metrics::Classification { confusion, .. } if confusion.shape() == [self.0.len(); 2])
    }

    fn risk_of_draws(self, risk: &Risk, _: &Problem, summary: &Summary, _: &[Draw]) -> f64 {
        risk.of_classes(self.0.len(), summary.classes().iter().map(|class| class.1))
    }

    fn risk_of_node(self, risk: &Risk, value: &[f64], weight: f64, _: f64) -> f64 {
        risk.of_classes(value.len(), value.iter().map(|probability| probability * weight))
    }

    fn risk_of_row(self, _: Criterion, risk: &Risk, value: &[f64]) -> impl Fn(&[f64]) -> f64 {
        let losses = risk.losses(value);
        move |truth| losses[truth[0] as usize]
    }
}
