//! A node's risk: the loss, summed over its rows, from making it a leaf.

use serde::{Deserialize, Serialize};

use super::rates::Prior;
use super::settings::TreeSettings;
use crate::metrics::likeliest;
use crate::split::{Draw, Problem, Summary};
use crate::tree::{NodeStats, Tree};

/// Sums of weights are known to about this fraction of their size.
const ROUNDING: f64 = 1e-12;

/// The loss on which a classification tree is pruned and cross-validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Risk {
    /// Misclassification, unless one class has over 85% of the weight, or no split would survive at
    /// a `cp` of 0.01 or more where some survive under the Brier score. Then the Brier score.
    Auto,
    /// The weight that is not of the predicted class, as in rpart. A split that changes
    /// probabilities but no predicted class saves nothing.
    Misclassification,
    /// The squared error of the probabilities, which is halved for two classes.
    Brier,
}

impl Risk {
    /// The risk of a node, from the weight of each class in it.
    fn of_classes(&self, n_classes: usize, weights: impl Iterator<Item = f64> + Clone) -> f64 {
        match self {
            // The smaller classes are added up, as subtracting the largest would cancel.
            Self::Auto | Self::Misclassification => {
                let step = |(most, wrong): (f64, f64), weight: f64| {
                    (most.max(weight), wrong + most.min(weight))
                };
                let wrong = weights.fold((0.0, 0.0), step).1;
                // Counts come back from probabilities as whole numbers.
                if (wrong - wrong.round()).abs() < ROUNDING * wrong { wrong.round() } else { wrong }
            }
            // The Gini impurity, as a sum over pairs of classes, which cannot cancel either.
            Self::Brier => {
                let total: f64 = weights.clone().sum();
                let step = |(earlier, pairs): (f64, f64), weight: f64| {
                    (earlier + weight, pairs + earlier * (weight / total))
                };
                2.0 * weights.fold((0.0, 0.0), step).1 * brier_scale(n_classes)
            }
        }
    }

    /// The loss on a row of each class, in a node with these probabilities.
    fn losses(&self, probabilities: &[f64]) -> Vec<f64> {
        let n_classes = probabilities.len();
        match self {
            Self::Auto | Self::Misclassification => {
                let predicted = likeliest(probabilities);
                (0..n_classes).map(|class| f64::from(class != predicted)).collect()
            }
            Self::Brier => {
                let squares: f64 = probabilities.iter().map(|p| p * p).sum();
                let loss = |own: &f64| (1.0 - own).powi(2) + (squares - own * own);
                probabilities.iter().map(|own| loss(own) * brier_scale(n_classes)).collect()
            }
        }
    }
}

fn brier_scale(n_classes: usize) -> f64 {
    if n_classes == 2 { 0.5 } else { 1.0 }
}

/// The risk of a node that is being grown.
pub(super) fn of_draws(
    problem: &Problem,
    summary: &Summary,
    draws: &[Draw],
    risk: &Risk,
    prior: Option<Prior>,
) -> f64 {
    if let Some(n_classes) = problem.n_classes {
        return risk.of_classes(n_classes as usize, summary.classes().iter().map(|class| class.1));
    }
    let added = prior.map_or(0.0, |prior| prior.shrink(summary.mean(), summary.weight).1);
    summary.deviance(problem, draws) + added
}

/// A tree's statistics as its user knows them: values are shrunken, and deviances are risks.
pub(super) fn of_nodes(
    mut stats: NodeStats,
    settings: &TreeSettings,
    prior: Option<Prior>,
) -> NodeStats {
    let nodes = stats.values.outer_iter_mut().zip(&stats.weights).zip(&mut stats.deviances);
    for ((mut value, &weight), risk) in nodes {
        if let Some(prior) = prior {
            let (shrunken, added) = prior.shrink(value[0], weight);
            (value[0], *risk) = (shrunken, *risk + added);
        } else if settings.growth.criterion.is_for_classes() {
            *risk = settings.risk.of_classes(value.len(), value.iter().map(|p| p * weight));
        }
    }
    stats
}

/// The fall in risk from a node's own split, which is negative where shrinking undoes it.
pub(super) fn saving(tree: &Tree, risks: &[f64], node: usize) -> f64 {
    let saving = |[left, right]: [usize; 2]| risks[node] - risks[left] - risks[right];
    let is_real = |saving: &f64| saving.abs() > ROUNDING * risks[node];
    tree.children(node).map(saving).filter(is_real).unwrap_or(0.0)
}

/// The risk per unit of weight of predicting a node's value for each of some targets.
pub(super) fn loss(settings: &TreeSettings, value: &[f64]) -> impl Fn(f64) -> f64 {
    let criterion = settings.growth.criterion;
    let by_class = criterion.is_for_classes().then(|| settings.risk.losses(value));
    move |target| match &by_class {
        Some(losses) => losses[target as usize],
        None => criterion.divergence(&[target], value),
    }
}
