//! The settings of a forest.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::sampling::{Sampling, Strata};
use crate::data::Schema;
use crate::tree::{Growth, MaxFeatures};
use crate::{Costs, Criterion};

/// How a forest is grown. Start from [`regression`](Self::regression) or
/// [`classification`](Self::classification).
///
/// ```
/// use weald::ForestSettings;
/// use weald::tree::MaxFeatures;
///
/// let mut settings = ForestSettings { n_trees: 100, seed: 7, ..ForestSettings::regression() };
/// settings.growth.max_features = MaxFeatures::Sqrt;
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForestSettings {
    /// The number of trees.
    pub n_trees: usize,
    /// How each tree is grown.
    pub growth: Growth,
    /// How each tree's rows are drawn.
    pub sampling: Sampling,
    /// Whether fitting also scores each row on the trees that did not draw it.
    pub out_of_bag: bool,
    /// What errors cost. They decide the predicted class, and change no probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub costs: Option<Costs>,
    /// One seed gives the same bits on any number of threads.
    pub seed: u64,
}

impl ForestSettings {
    /// Breiman's defaults for numbers: 500 trees, a third of the features, nodes of 5 left unsplit.
    pub fn regression() -> Self {
        Self::of(Growth {
            max_features: MaxFeatures::Fraction(1.0 / 3.0),
            min_samples_split: 6,
            ..Growth::full(Criterion::SquaredError)
        })
    }

    /// Breiman's defaults for classes: 500 trees, the square root of the features, pure leaves.
    /// Draws from a small table are [stratified](Strata::Auto).
    pub fn classification() -> Self {
        let growth = Growth { max_features: MaxFeatures::Sqrt, ..Growth::full(Criterion::Gini) };
        Self {
            sampling: Sampling { strata: Strata::Auto, ..Sampling::default() },
            ..Self::of(growth)
        }
    }

    /// For survival times: 500 trees, the square root of the features, and leaves of 10 draws.
    pub fn survival() -> Self {
        Self::of(Growth {
            max_features: MaxFeatures::Sqrt,
            min_samples_leaf: 10,
            ..Growth::full(Criterion::LogRank)
        })
    }

    /// The number of features that are drawn at each node, among those of `schema`.
    pub fn features_per_split(&self, schema: &Schema) -> usize {
        self.growth.features_per_split(schema)
    }

    /// Names the first setting that would make trees of another kind, with both its values.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        macro_rules! compare {
            ($($name:literal: $($field:ident).+),+) => {$(
                let (own, others) = (&self.$($field).+, &other.$($field).+);
                if own != others {
                    return Some(format!("{} ({} against {})", $name, plain(own), plain(others)));
                }
            )+};
        }
        compare!(
            "criterion": growth.criterion,
            "splitter": growth.splitter,
            "max_features": growth.max_features,
            "min_samples_split": growth.min_samples_split,
            "min_samples_leaf": growth.min_samples_leaf,
            "max_depth": growth.max_depth,
            "max_leaf_nodes": growth.max_leaf_nodes,
            "min_impurity_decrease": growth.min_impurity_decrease,
            "monotonic_cst": growth.monotonic_cst,
            "min_weight_fraction_leaf": growth.min_weight_fraction_leaf,
            "ccp_alpha": growth.ccp_alpha,
            "feature_weights": growth.feature_weights,
            "`sampling.replace`": sampling.replace,
            "`sampling.size`": sampling.size,
            "class_weight": sampling.class_weight
        );
        if self.costs != other.costs {
            return Some("costs".into());
        }
        // Automatic strata are uniform on most tables, so the two make trees of one kind.
        let is_plain = |own: &Self| matches!(own.sampling.strata, Strata::Auto | Strata::Uniform);
        if !(is_plain(self) && is_plain(other)) {
            compare!("`sampling.strata`": sampling.strata);
        }
        (self.growth != other.growth).then(|| "how trees are grown".into())
    }

    fn of(growth: Growth) -> Self {
        let sampling = Sampling::default();
        Self { n_trees: 500, growth, sampling, out_of_bag: true, costs: None, seed: 0 }
    }
}

/// A setting's value without the variants around it: `Some(3)` is 3.
fn plain(value: &impl Debug) -> String {
    let text = format!("{value:?}");
    text[text.rfind('(').map_or(0, |at| at + 1)..].trim_end_matches(')').into()
}
