//! How well predictions match a target.

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::data::{Outcome, Target};
pub use crate::task::likeliest;
use crate::task::{Classification, CostMatrix, with_task};
use crate::{Costs, Error, Result};

/// Weighted measures of error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metrics {
    /// For a numeric target.
    Regression {
        /// Mean squared error.
        mse: f64,
        /// Mean absolute error.
        mae: f64,
        /// The fraction of variance explained.
        r2: f64,
    },
    /// For classes.
    Classification {
        /// The fraction misclassified.
        error: f64,
        /// Mean negative log of the true class's probability, which is floored at machine epsilon.
        log_loss: f64,
        /// Mean squared error of the probabilities, summed over classes and halved if there are
        /// two.
        brier: f64,
        /// The weight of each true class (rows) by predicted class (columns).
        #[serde(with = "crate::codec::matrix")]
        confusion: Array2<f64>,
    },
    /// For survival times.
    Survival {
        /// Harrell's concordance: among pairs in which one row is known to have outlived the other,
        /// the fraction in which it has the lower risk. NaN if there is no such pair.
        concordance: f64,
    },
    /// For several targets.
    MultiOutput {
        /// Those of each one.
        targets: Vec<Metrics>,
        /// For classes, the fraction of rows on which every target is right.
        subset_accuracy: Option<f64>,
    },
}

impl Metrics {
    /// Scores one prediction per row. Rows whose prediction is NaN are not counted.
    ///
    /// ```
    /// use weald::ndarray::array;
    /// use weald::{Target, metrics::Metrics};
    ///
    /// let pets = Target::labels(&["cat", "dog"]);
    /// assert_eq!(Metrics::of(array![[0.9, 0.1], [0.6, 0.4]].view(), &pets)?.error(), 0.5);
    /// assert!(Metrics::of(array![[0.0], [1.0]].view(), &pets).is_err());
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn of(predictions: ArrayView2<f64>, target: &Target) -> Result<Self> {
        Self::of_model(target.outcome(), None, predictions, target)
    }

    /// Scores the predictions of a model of `outcome` and `costs`, on a target in its coding.
    pub(crate) fn of_model(
        outcome: &Outcome,
        costs: Option<&Costs>,
        predictions: ArrayView2<f64>,
        target: &Target,
    ) -> Result<Self> {
        target.expect_rows(predictions.nrows())?;
        let (given, width) = (predictions.ncols(), outcome.width());
        if given != width {
            let problem = format!("the predictions have {given} columns, but y needs {width}");
            return Err(Error::Data(format!("{problem}: one for a number, or one for each class")));
        }
        if let Some((costs, labels)) = CostMatrix::of(costs, outcome).zip(outcome.labels()) {
            return Classification(labels).metrics_by(
                &|row| costs.decide(row),
                predictions,
                target,
            );
        }
        with_task!(outcome, task => task.metrics(predictions, target))
    }

    /// Mean squared error, the fraction misclassified, or 1 less the concordance. With several
    /// targets, the mean of theirs.
    pub fn error(&self) -> f64 {
        match self {
            Self::Regression { mse, .. } => *mse,
            Self::Classification { error, .. } => *error,
            Self::Survival { concordance } => 1.0 - concordance,
            Self::MultiOutput { targets, .. } => mean(targets, Self::error),
        }
    }

    /// R², accuracy or concordance. With several targets, their mean R² or their subset accuracy,
    /// as in scikit-learn.
    pub fn score(&self) -> f64 {
        match self {
            Self::Regression { r2, .. } => *r2,
            Self::Classification { error, .. } => 1.0 - error,
            Self::Survival { concordance } => *concordance,
            Self::MultiOutput { targets, subset_accuracy } => {
                subset_accuracy.unwrap_or_else(|| mean(targets, Self::score))
            }
        }
    }

    /// The figures by name. With several targets, each is the mean of theirs.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        match *self {
            Self::Regression { mse, mae, r2 } => {
                vec![("rmse", mse.sqrt()), ("mae", mae), ("r2", r2)]
            }
            Self::Classification { error, log_loss, brier, .. } => {
                vec![("error", error), ("log_loss", log_loss), ("brier", brier)]
            }
            Self::Survival { concordance } => vec![("concordance", concordance)],
            Self::MultiOutput { ref targets, subset_accuracy } => {
                let names = targets.first().map(Self::figures).unwrap_or_default().into_iter();
                let means = names
                    .enumerate()
                    .map(|(at, (name, _))| (name, mean(targets, |own| own.figures()[at].1)));
                means.chain(subset_accuracy.map(|all| ("subset_accuracy", all))).collect()
            }
        }
    }

    /// Those of each target.
    pub fn by_target(&self) -> &[Self] {
        match self {
            Self::Regression { .. } | Self::Classification { .. } | Self::Survival { .. } => {
                std::slice::from_ref(self)
            }
            Self::MultiOutput { targets, .. } => targets,
        }
    }

    /// Those of all rows together, from those of disjoint parts of them with the fraction of the
    /// weight that each has. `variances` are those of each target, over all the rows.
    #[cfg(feature = "python")]
    pub(crate) fn pool(parts: &[(&Self, f64)], variances: &[f64]) -> Self {
        let mean = |figure: &dyn Fn(&Self) -> f64| {
            parts.iter().map(|(part, fraction)| fraction * figure(part)).sum::<f64>()
        };
        let figure = |part: &Self, at: usize| part.figures().get(at).map_or(0.0, |own| own.1);
        let [second, third] = [1, 2].map(|at| mean(&|part| figure(part, at)));
        match parts[0].0 {
            // Only pairs within a part count.
            Self::Survival { .. } => Self::Survival { concordance: mean(&Self::score) },
            Self::Regression { .. } => {
                let mse = mean(&Self::error);
                // A constant target has an R² of 0 or 1 in every part.
                let r2 = if variances[0] == 0.0 { third } else { 1.0 - mse / variances[0] };
                Self::Regression { mse, mae: second, r2 }
            }
            Self::Classification { confusion, .. } => {
                let confusion =
                    parts[1..].iter().fold(confusion.clone(), |sum, part| match part.0 {
                        Self::Classification { confusion, .. } => sum + confusion,
                        _ => sum,
                    });
                Self::Classification {
                    error: mean(&Self::error),
                    log_loss: second,
                    brier: third,
                    confusion,
                }
            }
            Self::MultiOutput { targets, subset_accuracy } => {
                let pool = |at: usize| {
                    let own =
                        parts.iter().map(|&(part, fraction)| (&part.by_target()[at], fraction));
                    Self::pool(&own.collect::<Vec<_>>(), &variances[at..])
                };
                let subset_accuracy = subset_accuracy.map(|_| mean(&Self::score));
                Self::MultiOutput {
                    targets: (0..targets.len()).map(pool).collect(),
                    subset_accuracy,
                }
            }
        }
    }
}

fn mean(targets: &[Metrics], figure: impl Fn(&Metrics) -> f64) -> f64 {
    targets.iter().map(figure).sum::<f64>() / targets.len() as f64
}

/// The rows that have a prediction.
pub(crate) struct ScoredPredictions<'p, 't> {
    predictions: ArrayView2<'p, f64>,
    target: &'t Target,
    weight: f64,
}

impl<'p, 't> ScoredPredictions<'p, 't> {
    pub fn new(predictions: ArrayView2<'p, f64>, target: &'t Target) -> Self {
        let rows = Self { predictions, target, weight: 0.0 };
        Self { weight: rows.iter().map(|(.., weight)| weight).sum(), ..rows }
    }

    /// Each one's prediction, truth and weight.
    pub fn iter(&self) -> impl Iterator<Item = (ArrayView1<'_, f64>, &[f64], f64)> {
        let rows =
            self.predictions.outer_iter().enumerate().filter(|(_, guess)| !guess[0].is_nan());
        rows.map(|(row, guess)| (guess, self.target.row(row), self.target.weight(row)))
    }

    /// The weighted mean of `loss(prediction, truth)`.
    pub fn mean(&self, loss: impl Fn(ArrayView1<f64>, &[f64]) -> f64) -> f64 {
        self.iter().map(|(guess, truth, weight)| weight * loss(guess, truth)).sum::<f64>()
            / self.weight
    }
}
