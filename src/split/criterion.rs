//! The impurities that splits reduce.

use serde::{Deserialize, Serialize};

use crate::Error;

/// The impurity that splits reduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Criterion {
    /// The variance of a number.
    SquaredError,
    /// The Poisson deviance of a count or rate.
    Poisson,
    /// The chance that two rows differ in class.
    Gini,
    /// The entropy of the classes, in bits.
    Entropy,
    /// For survival times in a forest, a log-rank statistic. It is no impurity, so the deviance of
    /// a grown tree is that of its risk scores, under squared error.
    LogRank,
    /// The mean distance of a number from its median, which a leaf then predicts.
    AbsoluteError,
}

impl Criterion {
    /// Whether it applies to classes rather than numbers.
    pub fn is_for_classes(self) -> bool {
        match self {
            Self::Gini | Self::Entropy => true,
            Self::SquaredError | Self::AbsoluteError | Self::Poisson | Self::LogRank => false,
        }
    }

    /// Whether it is a sum of squared residuals, which the fast kernels need.
    #[inline(always)]
    pub(crate) fn is_squares(self) -> bool {
        match self {
            Self::SquaredError | Self::Gini => true,
            Self::AbsoluteError | Self::Poisson | Self::Entropy | Self::LogRank => false,
        }
    }

    /// The error for a target that it does not suit.
    pub(crate) fn refusal(self, remedy: &str) -> Error {
        let name = match self {
            Self::SquaredError => "squared_error",
            Self::AbsoluteError => "absolute_error",
            Self::Poisson => "poisson",
            Self::Gini => "gini",
            Self::Entropy => "entropy",
            Self::LogRank => "log_rank",
        };
        Error::setting("criterion", format!("'{name}'"), remedy)
    }

    /// The impurity of class probabilities.
    pub(crate) fn impurity(self, probabilities: &[f64]) -> f64 {
        let term = |&probability: &f64| match self {
            Self::Entropy => -x_ln_ratio(probability, 1.0) / std::f64::consts::LN_2,
            Self::Gini => probability * (1.0 - probability),
            Self::SquaredError | Self::AbsoluteError | Self::Poisson | Self::LogRank => {
                unreachable!("leaves of numbers keep a deviance")
            }
        };
        probabilities.iter().map(term).sum::<f64>() + 0.0
    }

    /// The loss per unit of weight from predicting `whole` for rows whose own value is `part`.
    /// A split's gain is the weighted sum of this over its children, except under absolute error,
    /// where it holds only for a `part` of one row.
    #[inline]
    pub(crate) fn divergence(self, part: &[f64], whole: &[f64]) -> f64 {
        let term = |(&part, &whole): (&f64, &f64)| match self {
            Self::SquaredError | Self::Gini | Self::LogRank => (part - whole).powi(2),
            Self::AbsoluteError => (part - whole).abs(),
            Self::Poisson => 2.0 * (x_ln_ratio(part, whole) - (part - whole)),
            Self::Entropy => x_ln_ratio(part, whole) / std::f64::consts::LN_2,
        };
        part.iter().zip(whole).map(term).sum::<f64>().max(0.0)
    }
}

/// `x ln(x / y)`, which tends to 0 with `x`.
#[inline]
pub(super) fn x_ln_ratio(x: f64, y: f64) -> f64 {
    if x > 0.0 && y > 0.0 { x * (x / y).ln() } else { 0.0 }
}
