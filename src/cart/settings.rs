//! The settings of a single tree.

use serde::{Deserialize, Serialize};

use super::risk::Risk;
use crate::forest::ClassWeight;
use crate::tree::{Growth, Limits};
use crate::{Costs, Criterion, Error, Result};

pub(super) const DEFAULT_CP: f64 = 0.01;

/// What a tree does with a row that lacks the feature of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// Each split learns a side for such rows, as in a forest.
    Learn,
    /// Each split is chosen on the rows that have its feature. The others follow the first
    /// surrogate whose feature they have, or else the majority.
    Surrogate,
}

/// How a single tree is grown and pruned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeSettings {
    /// The criterion, and the limits on size.
    pub growth: Growth,
    /// The complexity parameter: the fraction of the root's risk (its summed loss) that a split
    /// must save, on average over its branch, to be kept. `None` keeps every split. It is ignored
    /// if `growth.ccp_alpha` is set.
    pub cp: Option<f64>,
    /// What a classification tree is pruned on. A fitted one holds what [`Risk::Auto`] chose.
    #[serde(default = "risk_of_older_files")]
    pub risk: Risk,
    /// How missing values are routed.
    pub missing: Missing,
    /// The most surrogates kept for a split. 0 saves the search for them.
    pub max_surrogates: usize,
    /// Multiplies each row's weight. Given weights are divided by the least that is above 0.
    pub class_weight: Option<ClassWeight>,
    /// What errors cost, as rpart's loss matrix. They shape growth and pruning, and decide each
    /// node's class. Its probabilities stay the fractions of its rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// Decides random folds, and any random features and splits.
    pub seed: u64,
}

impl TreeSettings {
    /// rpart's defaults, apart from [`Risk::Auto`].
    pub fn new(criterion: Criterion) -> Self {
        let growth = Growth {
            min_samples_split: 20,
            min_samples_leaf: 7,
            max_depth: Some(30),
            ..Growth::full(criterion)
        };
        let (cp, risk, missing) = (Some(DEFAULT_CP), Risk::Auto, Missing::Learn);
        Self {
            growth,
            cp,
            risk,
            missing,
            max_surrogates: 5,
            class_weight: None,
            costs: None,
            seed: 0,
        }
    }

    pub(super) fn within(&self, Limits { min_samples_split, max_depth }: Limits) -> Self {
        let mut settings = self.clone();
        (settings.growth.min_samples_split, settings.growth.max_depth) =
            (min_samples_split, max_depth);
        settings
    }
}

fn risk_of_older_files() -> Risk {
    Risk::Misclassification
}

pub(super) fn check_cp(cp: f64) -> Result<f64> {
    if cp >= 0.0 { Ok(cp) } else { Err(Error::setting("cp", cp, "use 0 or more")) }
}
