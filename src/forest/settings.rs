//! The settings of a forest.

use serde::{Deserialize, Serialize};

use super::sampling::{Sampling, Strata};
use crate::data::Schema;
use crate::literal::literal;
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

    /// Names the first setting that would make trees of another kind on the features of `schema`,
    /// with both its values.
    pub(super) fn difference(&self, other: &Self, schema: &Schema) -> Option<String> {
        // Automatic strata are uniform on most tables, so the two make trees of one kind.
        let is_plain = |own: &Self| matches!(own.sampling.strata, Strata::Auto | Strata::Uniform);
        let compares_strata = !(is_plain(self) && is_plain(other));
        let [own, others] = [self, other].map(|settings| {
            let strata = ("`sampling.strata`", literal(&settings.sampling.strata));
            settings.literals(schema).into_iter().chain(compares_strata.then_some(strata))
        });
        let ((name, own), (_, others)) = own.zip(others).find(|(own, others)| own != others)?;
        Some(format!("{name} ({own:.100} against {others:.100})"))
    }

    /// The name and value of each setting that shapes the trees or their answers, but for the
    /// strata. Two ways to say one thing give one value.
    fn literals(&self, schema: &Schema) -> [(&'static str, String); 16] {
        // No pattern has a `..`, so the compiler asks about each new setting.
        let Self { growth, sampling, costs, n_trees: _, out_of_bag: _, seed: _ } = self;
        let Sampling { replace, size, class_weight, strata: _ } = sampling;
        let Growth {
            criterion,
            splitter,
            max_features: _,
            min_samples_split,
            min_samples_leaf,
            max_depth,
            max_leaf_nodes,
            min_impurity_decrease,
            monotonic_cst,
            min_weight_fraction_leaf,
            ccp_alpha,
            feature_weights,
        } = growth;
        [
            ("criterion", literal(criterion)),
            ("splitter", literal(splitter)),
            ("feature_weights", literal(feature_weights)),
            ("max_features", literal(&self.features_per_split(schema))),
            ("min_samples_split", literal(min_samples_split)),
            ("min_samples_leaf", literal(min_samples_leaf)),
            ("max_depth", literal(max_depth)),
            ("max_leaf_nodes", literal(max_leaf_nodes)),
            ("min_impurity_decrease", literal(min_impurity_decrease)),
            ("monotonic_cst", literal(monotonic_cst)),
            ("min_weight_fraction_leaf", literal(min_weight_fraction_leaf)),
            ("ccp_alpha", literal(&ccp_alpha.unwrap_or(0.0))),
            ("`sampling.replace`", literal(replace)),
            ("`sampling.size`", literal(size)),
            ("class_weight", literal(class_weight)),
            ("costs", literal(costs)),
        ]
    }

    fn of(growth: Growth) -> Self {
        let sampling = Sampling::default();
        Self { n_trees: 500, growth, sampling, out_of_bag: true, costs: None, seed: 0 }
    }
}
