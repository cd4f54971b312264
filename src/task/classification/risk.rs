//! The losses by which a single tree of classes can be pruned.

use serde::{Deserialize, Serialize};

use super::likeliest;
use crate::float::whole_if_near;

/// The loss on which a classification tree is pruned and cross-validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Risk {
    /// Misclassification, unless one class has over 85% of the weight, or no split would survive at
    /// a `cp` of 0.01 or more where some survive under the Brier score. Then the Brier score.
    Auto,
    /// The weight that is not of the predicted class, as in rpart. A split that changes
    /// probabilities but no predicted class saves nothing. With [costs](crate::Costs), it is the
    /// cost of the errors, and `Auto` always chooses it.
    Misclassification,
    /// The squared error of the probabilities, which is halved for two classes.
    Brier,
}

impl Risk {
    /// The risk of a node, from the weight of each class in it.
    pub(in crate::task) fn of_classes(
        &self,
        n_classes: usize,
        weights: impl Iterator<Item = f64> + Clone,
    ) -> f64 {
        match self {
            // The smaller classes are added up, as subtracting the largest would cancel.
            Self::Auto | Self::Misclassification => {
                let step = |(most, wrong): (f64, f64), weight: f64| {
                    (most.max(weight), wrong + most.min(weight))
                };
                whole_if_near(weights.fold((0.0, 0.0), step).1)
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
    pub(in crate::task) fn losses(&self, probabilities: &[f64]) -> Vec<f64> {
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
