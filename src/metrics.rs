//! How well predictions match a target.

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::data::{Outcome, Target};
use crate::{Error, Result, memory};

/// Weighted measures of error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
        /// Mean squared error of the probabilities, summed over classes and halved if there are two.
        brier: f64,
        /// The weight of each true class (rows) by predicted class (columns).
        #[serde(with = "crate::codec::matrix")]
        confusion: Array2<f64>,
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
        target.expect_rows(predictions.nrows())?;
        let (given, width) = (predictions.ncols(), target.outcome().width());
        if given != width {
            let problem = format!("the predictions have {given} columns, but y needs {width}");
            return Err(Error::Data(format!("{problem}: one for a number, or one for each class")));
        }
        let scored = || {
            let rows = predictions.outer_iter().zip(target.values()).enumerate();
            rows.map(|(row, (prediction, &truth))| (prediction, truth, target.weight(row)))
                .filter(|(prediction, ..)| !prediction[0].is_nan())
        };
        let total: f64 = scored().map(|(.., weight)| weight).sum();
        let mean = |loss: &dyn Fn(ArrayView1<f64>, f64) -> f64| {
            scored().map(|(guess, truth, weight)| weight * loss(guess, truth)).sum::<f64>() / total
        };
        Ok(match target.outcome() {
            Outcome::Number => {
                let mse = mean(&|guess, truth| (guess[0] - truth).powi(2));
                let centre = mean(&|_, truth| truth);
                let variance = mean(&|_, truth| (truth - centre).powi(2));
                // A constant target is either matched or not, as in scikit-learn.
                let r2 = if variance == 0.0 { (mse == 0.0).into() } else { 1.0 - mse / variance };
                Self::Regression { mse, mae: mean(&|guess, truth| (guess[0] - truth).abs()), r2 }
            }
            Outcome::Classes(labels) => {
                let mut confusion = memory::zeros([labels.len(); 2], "the confusion matrix")?;
                for (probabilities, truth, weight) in scored() {
                    confusion[[truth as usize, likeliest(probabilities)]] += weight;
                }
                let squares = mean(&|probabilities, truth| {
                    let hit = |class| f64::from(class == truth as usize);
                    probabilities
                        .indexed_iter()
                        .map(|(class, probability)| (probability - hit(class)).powi(2))
                        .sum()
                });
                Self::Classification {
                    error: mean(&|probabilities, truth| {
                        (likeliest(probabilities) != truth as usize).into()
                    }),
                    log_loss: mean(&|probabilities, truth| {
                        -probabilities[truth as usize].max(f64::EPSILON).ln()
                    }),
                    brier: if labels.len() == 2 { squares / 2.0 } else { squares },
                    confusion,
                }
            }
        })
    }

    /// Scores a model that knows only the target's first classes, and gives the rest no probability.
    pub(crate) fn of_first_classes(predictions: ArrayView2<f64>, target: &Target) -> Result<Self> {
        let ((n_rows, known), width) = (predictions.dim(), target.outcome().width());
        if known >= width {
            return Self::of(predictions, target);
        }
        let mut probabilities = memory::zeros([n_rows, width], "the predictions")?;
        probabilities.slice_mut(s![.., ..known]).assign(&predictions);
        Self::of(probabilities.view(), target)
    }

    /// Mean squared error, or the fraction misclassified.
    pub fn error(&self) -> f64 {
        match self {
            Self::Regression { mse, .. } => *mse,
            Self::Classification { error, .. } => *error,
        }
    }

    /// R², or accuracy.
    pub fn score(&self) -> f64 {
        match self {
            Self::Regression { r2, .. } => *r2,
            Self::Classification { error, .. } => 1.0 - error,
        }
    }
}

/// The position of the largest probability. The first wins a tie.
pub fn likeliest<'a>(probabilities: impl IntoIterator<Item = &'a f64>) -> usize {
    let higher = |best: (usize, f64), (class, &probability)| {
        if probability > best.1 { (class, probability) } else { best }
    };
    probabilities.into_iter().enumerate().fold((0, f64::NEG_INFINITY), higher).0
}
