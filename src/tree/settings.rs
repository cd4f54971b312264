//! The settings that shape one tree.

use serde::{Deserialize, Serialize};

use crate::data::{Dataset, Outcome, Rows, Schema, Target};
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

    /// Fails unless a table of `n_features` can have it.
    pub(crate) fn check(self, n_features: usize) -> Result<()> {
        match self {
            Self::Fraction(fraction) if !(fraction > 0.0 && fraction <= 1.0) => {
                Err(Error::setting(
                    "max_features",
                    fraction,
                    "a fraction must be above 0 and at most 1",
                ))
            }
            Self::Count(count) if !(1..=n_features).contains(&count) => {
                let remedy = format!("X has {n_features} features, so use 1 to {n_features}");
                Err(Error::setting("max_features", count, remedy))
            }
            _ => Ok(()),
        }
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
    /// The least fall in impurity for a split, weighted by its node's fraction of the sample. As in
    /// scikit-learn, a Poisson impurity is half of the deviance.
    pub min_impurity_decrease: f64,
    /// For each feature, whether predictions may only rise (1) or only fall (-1) with it, or are
    /// free (0). Empty where all are free. With two classes it governs the second one's
    /// probability.
    pub monotonic_cst: Vec<i8>,
    /// No split leaves a child with less than this fraction of the weight of the tree's sample.
    #[serde(default)]
    pub min_weight_fraction_leaf: f64,
    /// Prunes the grown tree by scikit-learn's cost complexity, in place of a single tree's `cp`: a
    /// split must lower the sample's mean impurity by more than this, on average over its branch.
    /// 0 prunes nothing.
    #[serde(default)]
    pub ccp_alpha: Option<f64>,
    /// For each feature, its odds of being drawn at a node. One of 0 is never drawn, and one of
    /// infinity is searched at every node, besides those drawn. Neither counts in `max_features`.
    /// Empty where all are equal.
    #[serde(default)]
    pub feature_weights: Vec<f64>,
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
            min_weight_fraction_leaf: 0.0,
            ccp_alpha: None,
            feature_weights: Vec::new(),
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
        let amounts = [
            ("min_impurity_decrease", self.min_impurity_decrease),
            ("ccp_alpha", self.ccp_alpha.unwrap_or(0.0)),
        ];
        for (name, amount) in amounts {
            if amount.is_nan() || amount < 0.0 {
                return Err(Error::setting(name, amount, "use 0 or more"));
            }
        }
        let fraction = self.min_weight_fraction_leaf;
        if !(0.0..=0.5).contains(&fraction) {
            return Err(Error::setting("min_weight_fraction_leaf", fraction, "use 0 to 0.5"));
        }
        self.check_log_rank(target)?;
        self.check_feature_weights(dataset.schema())?;
        self.max_features.check(dataset.schema().features.len())?;
        self.check_monotonic(dataset, target.outcome())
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
            sparse: dataset.sparse(),
            target,
            weights: target.weights(),
            criterion: self.criterion,
            splitter: self.splitter,
            min_leaf: self.min_samples_leaf,
            min_leaf_fraction: 0.0,
            monotonic: &self.monotonic_cst,
            role,
        }
    }

    fn check_log_rank(&self, target: &Target) -> Result<()> {
        if self.criterion != Criterion::LogRank {
            return Ok(());
        }
        if let Some(alpha) = self.pruning_alpha() {
            let remedy = "a log-rank statistic is no impurity to prune by; use min_samples_leaf";
            return Err(Error::setting("ccp_alpha", alpha, remedy));
        }
        // The kernels see weights that the split rule has multiplied by the expected events.
        let fraction = self.min_weight_fraction_leaf;
        if fraction > 0.0 && target.weights().is_some() {
            let remedy = "a survival forest with weights cannot apply it; use min_samples_leaf";
            return Err(Error::setting("min_weight_fraction_leaf", fraction, remedy));
        }
        Ok(())
    }

    fn check_feature_weights(&self, schema: &Schema) -> Result<()> {
        let (weights, features) = (&self.feature_weights, &schema.features);
        let refuse = |value: String, remedy| Err(Error::setting("feature_weights", value, remedy));
        let has_weight = |&feature: &u32| weights[feature as usize] > 0.0;
        let is_invalid = |weight: &f64| weight.is_nan() || *weight < 0.0;
        if weights.is_empty() {
            Ok(())
        } else if weights.len() != features.len() {
            let remedy = format!("give one for each of the {} features", features.len());
            refuse(format!("[{} weights]", weights.len()), remedy)
        } else if let Some(at) = weights.iter().position(is_invalid) {
            refuse(weights[at].to_string(), format!("use 0 or more for '{}'", features[at].name))
        } else if !schema.candidates().iter().any(has_weight) {
            refuse("0".into(), "give a positive weight to a feature that can be split".into())
        } else {
            Ok(())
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
