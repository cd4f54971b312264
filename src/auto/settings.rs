//! The few things that an AutoForest is told.

use serde::{Deserialize, Serialize};

use crate::{Costs, Error, Result};

/// How many parts are tried, and how finely they are fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    /// Two ridge regressions, a random forest and three kinds of boosted trees.
    #[default]
    Standard,
    /// One ridge regression, and boosted trees that start from it.
    Quick,
}

/// How an [`AutoForest`](super::AutoForest) is fitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AutoForestSettings {
    /// How much is tried.
    pub effort: Effort,
    /// In about this many seconds, fitting gives the best model so far.
    pub max_time: Option<f64>,
    /// As [`Growth::monotonic_cst`](crate::tree::Growth::monotonic_cst).
    pub monotonic_cst: Vec<i8>,
    /// What errors cost. They decide the predicted class, and change no probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// Without `max_time`, one seed gives the same bits on any number of threads.
    pub seed: u64,
}

impl AutoForestSettings {
    pub(super) fn check(&self) -> Result<()> {
        match self.max_time {
            Some(seconds) if seconds.is_nan() || seconds <= 0.0 => {
                Err(Error::setting("max_time", seconds, "give a number of seconds above 0"))
            }
            _ => Ok(()),
        }
    }
}
