//! The scale on which a model's parts are added.

use serde::{Deserialize, Serialize};

/// How the sum of a model's parts, its *score*, becomes a prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Link {
    /// The score is the prediction: a number, or a probability.
    Identity,
    /// The one score is the log-odds of the second of two classes.
    Logit,
    /// Each class has a score, which is the log of its probability but for a shared constant.
    Softmax,
}

impl Link {
    /// Turns one row's scores into its expected responses.
    #[inline(always)]
    pub(super) fn invert(self, scores: &mut [f64]) {
        match self {
            Self::Identity => {}
            Self::Logit => scores[0] = 1.0 / (1.0 + (-scores[0]).exp()),
            Self::Softmax => {
                let highest = scores.iter().copied().fold(f64::MIN, f64::max);
                scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
                let scale = scores.iter().sum::<f64>().recip();
                scores.iter_mut().for_each(|score| *score *= scale);
            }
        }
    }

    /// The second derivative of the loss in a score, where the expected response is `mean`.
    #[inline(always)]
    pub(super) fn hessian(self, mean: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Logit | Self::Softmax => mean * (1.0 - mean),
        }
    }

    /// The largest [`hessian`](Self::hessian).
    pub(super) fn largest_hessian(self) -> f64 {
        self.hessian(0.5)
    }
}
