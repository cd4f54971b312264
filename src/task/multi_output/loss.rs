//! Each target is scored as it would be alone.

use ndarray::{ArrayView2, s};

use super::{MultiClassification, MultiRegression};
use crate::data::{Outcome, Target};
use crate::metrics::{Metrics, ScoredPredictions};
use crate::split::{Draw, Problem, Summary, medians_of};
use crate::task::{Classification, Leaf, Loss, Regression, Risk, likeliest};
use crate::{Criterion, Result};

impl Loss for MultiRegression {
    #[inline(always)]
    fn loss(self, sums: &[f64], n_trees: u32, truth: &[f64]) -> f64 {
        let per_tree = f64::from(n_trees).recip();
        let squares = sums.iter().zip(truth).map(|(sum, truth)| (sum * per_tree - truth).powi(2));
        squares.sum::<f64>() / self.0 as f64
    }

    #[inline(always)]
    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64 {
        Regression.leaf_loss(leaf, truth) / self.0 as f64
    }

    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics> {
        let own = |at| {
            Regression
                .metrics(predictions.slice(s![.., at..=at]), &target.column(at, Outcome::Number))
        };
        let targets = (0..self.0).map(own).collect::<Result<_>>()?;
        Ok(Metrics::MultiOutput { targets, subset_accuracy: None })
    }

    fn could_give(self, metrics: &Metrics) -> bool {
        let Metrics::MultiOutput { targets, subset_accuracy: None } = metrics else { return false };
        targets.len() == self.0 && targets.iter().all(|own| Regression.could_give(own))
    }

    fn risk_of_draws(self, _: &Risk, problem: &Problem, summary: &Summary, draws: &[Draw]) -> f64 {
        Self::deviance(problem, summary, draws)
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

impl MultiRegression {
    /// The deviance of a measured node about what it would predict.
    pub(super) fn deviance(problem: &Problem, summary: &Summary, draws: &[Draw]) -> f64 {
        if problem.criterion == Criterion::AbsoluteError {
            return medians_of(problem, draws).1;
        }
        let (target, means) = (problem.target, &*summary.columns.means);
        let loss = |draw: &Draw| problem.criterion.divergence(target.row(draw.row as usize), means);
        draws.iter().map(|draw| problem.weight(draw) * loss(draw)).sum()
    }
}

impl Loss for MultiClassification<'_> {
    fn loss(self, sums: &[f64], _: u32, truth: &[f64]) -> f64 {
        let wrong = self
            .ranges()
            .zip(truth)
            .filter(|(own, truth)| likeliest(&sums[own.clone()]) as f64 != **truth);
        wrong.count() as f64 / self.0.len() as f64
    }

    fn leaf_loss(self, leaf: Leaf, truth: &[f64]) -> f64 {
        let Leaf::Probabilities(classes) = leaf else { unreachable!("every target has a class") };
        let predicted = self.by_target(classes).map(|(start, own)| {
            own[likeliest(own.iter().map(|class| &class.1))].0 as usize - start
        });
        let wrong = predicted.zip(truth).filter(|&(class, &truth)| class as f64 != truth);
        wrong.count() as f64 / self.0.len() as f64
    }

    fn metrics(self, predictions: ArrayView2<f64>, target: &Target) -> Result<Metrics> {
        let columns = self.0.iter().zip(self.ranges()).zip(target.class_columns());
        let targets = columns.map(|((labels, own), column)| {
            Classification(labels).metrics(predictions.slice(s![.., own]), &column)
        });
        let all_right = ScoredPredictions::new(predictions, target).mean(|guess, truth| {
            let mut targets = self.ranges().zip(truth);
            targets.all(|(own, &truth)| likeliest(guess.slice(s![own])) as f64 == truth).into()
        });
        Ok(Metrics::MultiOutput {
            targets: targets.collect::<Result<_>>()?,
            subset_accuracy: Some(all_right),
        })
    }

    fn could_give(self, metrics: &Metrics) -> bool {
        let Metrics::MultiOutput { targets, subset_accuracy: Some(_) } = metrics else {
            return false;
        };
        let suits = |(labels, own): (&Vec<String>, _)| Classification(labels).could_give(own);
        targets.len() == self.0.len() && self.0.iter().zip(targets).all(suits)
    }

    fn risk_of_draws(self, risk: &Risk, _: &Problem, summary: &Summary, _: &[Draw]) -> f64 {
        let targets = self.0.iter().zip(self.by_target(summary.classes()));
        targets
            .map(|(labels, (_, own))| {
                risk.of_classes(labels.len(), own.iter().map(|class| class.1))
            })
            .sum()
    }

    fn risk_of_node(self, risk: &Risk, value: &[f64], weight: f64, _: f64) -> f64 {
        let targets = self.0.iter().zip(self.ranges());
        targets
            .map(|(labels, own)| {
                Classification(labels).risk_of_node(risk, &value[own], weight, 0.0)
            })
            .sum()
    }

    fn risk_of_row(self, _: Criterion, risk: &Risk, value: &[f64]) -> impl Fn(&[f64]) -> f64 {
        let losses: Vec<_> = self.ranges().map(|own| risk.losses(&value[own])).collect();
        move |truth| losses.iter().zip(truth).map(|(losses, &class)| losses[class as usize]).sum()
    }
}
