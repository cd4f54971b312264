//! The settings that shape one tree.

use serde::{Deserialize, Serialize};

use crate::data::{Dataset, Outcome, Rows, Target};
use crate::split::{Problem, Role};
use crate::task::with_task;
use crate::{Criterion, Error, Result, Splitter};

/// How many features are drawn and searched at each node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MaxFeatures {
    /// Every feature, which makes a forest bagging.
    All,
    /// The square root of their number, rounded down.
    Sqrt,
    /// The base-2 logarithm of their number, rounded down.
    Log2,
    /// This fraction of them, rounded down.
    Fraction(f64),
    /// This many.
    Count(usize),
}

impl MaxFeatures {
    /// The count that this means among `n_features`: at least one, and at most all.
    pub fn resolve(self, n_features: usize) -> usize {
        let count = match self {
            Self::All => n_features,
            Self::Sqrt => n_features.isqrt(),
            Self::Log2 => n_features.max(1).ilog2() as usize,
            Self::Fraction(fraction) => (fraction * n_features as f64) as usize,
            Self::Count(count) => count,
        };
        count.max(1).min(n_features)
    }
}

/// How a tree is grown. Sizes count draws: a row that was drawn twice counts twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    /// The impurity that splits reduce.
    pub criterion: Criterion,
    /// Whether each feature offers its best split or a random one.
    pub splitter: Splitter,
    /// The features searched at each node. Identifiers and empty columns are not counted.
    pub max_features: MaxFeatures,
    /// Smaller nodes are not split.
    pub min_samples_split: u32,
    /// No split leaves a smaller child.
    pub min_samples_leaf: u32,
    /// Nodes this far below the root are not split.
    pub max_depth: Option<u32>,
    /// Grows the best splits first, and stops at this many leaves.
    pub max_leaf_nodes: Option<u32>,
    /// The least fall in impurity for a split, weighted by its node's fraction of the sample.
    pub min_impurity_decrease: f64,
    /// For each feature, whether predictions may only rise (1) or only fall (-1) with it, or are
    /// free (0). Empty where all are free. With two classes it governs the second one's probability.
    pub monotonic_cst: Vec<i8>,
}

impl Growth {
    /// Growth on all features until every leaf is pure.
    pub fn full(criterion: Criterion) -> Self {
        Self {
            criterion,
            splitter: Splitter::Best,
            max_features: MaxFeatures::All,
            min_samples_split: 2,
            min_samples_leaf: 1,
            max_depth: None,
            max_leaf_nodes: None,
            min_impurity_decrease: 0.0,
            monotonic_cst: Vec::new(),
        }
    }

    /// Fails unless these settings can grow a tree on this data.
    pub(crate) fn check(&self, dataset: &Dataset, target: &Target) -> Result<()> {
        target.expect_rows(dataset.n_rows())?;
        target.outcome().check(self.criterion)?;
        with_task!(target.outcome(), task => task.check_target(self.criterion, target))?;
        let limits = [
            ("min_samples_leaf", Some(self.min_samples_leaf), 1),
            ("min_samples_split", Some(self.min_samples_split), 2),
            ("max_leaf_nodes", self.max_leaf_nodes, 2),
        ];
        for (name, value, least) in limits {
            if let Some(value) = value.filter(|&value| value < least) {
                return Err(Error::setting(name, value, format!("use {least} or more")));
            }
        }
        let decrease = self.min_impurity_decrease;
        if decrease.is_nan() || decrease < 0.0 {
            return Err(Error::setting("min_impurity_decrease", decrease, "use 0 or more"));
        }
        let n_features = dataset.schema().features.len();
        match self.max_features {
            MaxFeatures::Fraction(fraction) if !(fraction > 0.0 && fraction <= 1.0) => {
                Err(Error::setting(
                    "max_features",
                    fraction,
                    "a fraction must be above 0 and at most 1",
                ))
            }
            MaxFeatures::Count(count) if !(1..=n_features).contains(&count) => {
                let remedy = format!("X has {n_features} features, so use 1 to {n_features}");
                Err(Error::setting("max_features", count, remedy))
            }
            _ => self.check_monotonic(dataset, target.outcome()),
        }
    }

    pub(crate) fn problem<'a>(
        &'a self,
        dataset: &'a Dataset,
        target: &'a Target,
        role: Role,
    ) -> Problem<'a> {
        Problem {
            columns: dataset.columns(),
            by_row: None,
            target,
            weights: target.weights(),

            criterion: self.criterion,
            splitter: self.splitter,
            min_leaf: self.min_samples_leaf,
            monotonic: &self.monotonic_cst,
            role,
        }
    }

    fn check_monotonic(&self, dataset: &Dataset, outcome: &Outcome) -> Result<()> {
        let (signs, features) = (&self.monotonic_cst, &dataset.schema().features);
        let refuse =
            |remedy: String| Err(Error::setting("monotonic_cst", format!("{signs:?}"), remedy));
        if !signs.is_empty() && signs.len() != features.len() {
            return refuse(format!("give one value for each of the {} features", features.len()));
        }
        for (sign, feature) in signs.iter().zip(features).filter(|(sign, _)| **sign != 0) {
            if sign.unsigned_abs() > 1 {
                return refuse(format!("use 1, 0 or -1 for column '{}'", feature.name));
            } else if feature.kind.is_categorical() {
                return refuse(format!("column '{}' has no order; make it ordinal", feature.name));
            } else if let Some(obstacle) = with_task!(outcome, task => task.monotonic_obstacle()) {
                return refuse(obstacle);
            }
        }
        Ok(())
    }
}
