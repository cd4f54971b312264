//! The settings of an isolation forest.

use serde::{Deserialize, Serialize};

use crate::data::Schema;
use crate::forest::check_count;
use crate::tree::MaxFeatures;
use crate::{Error, Result};

/// How an [`IsolationForest`](super::IsolationForest) is grown. The defaults are scikit-learn's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IsolationSettings {
    /// The number of trees.
    pub n_trees: usize,
    /// The rows that each tree draws. It draws no more than the table has.
    pub max_samples: usize,
    /// Whether a tree may draw a row more than once.
    pub replace: bool,
    /// The features that each tree draws. Identifiers and empty columns are not counted.
    pub max_features: MaxFeatures,
    /// The fraction of the training rows to call outliers. With `None`, they are those that score
    /// under -0.5.
    pub contamination: Option<f64>,
    /// One seed gives the same forest on any number of threads.
    pub seed: u64,
}

impl Default for IsolationSettings {
    fn default() -> Self {
        Self {
            n_trees: 100,
            max_samples: 256,
            replace: false,
            max_features: MaxFeatures::All,
            contamination: None,
            seed: 0,
        }
    }
}

impl IsolationSettings {
    pub(super) fn check(&self, schema: &Schema) -> Result<()> {
        check_count(self.n_trees)?;
        self.max_features.check(schema.features.len())?;
        if self.max_samples == 0 {
            return Err(Error::setting("max_samples", 0, "a tree needs at least one row"));
        }
        match self.contamination {
            Some(fraction) if !(fraction > 0.0 && fraction <= 0.5) => {
                Err(Error::setting("contamination", fraction, "use above 0 and at most 0.5"))
            }
            _ => Ok(()),
        }
    }
}
