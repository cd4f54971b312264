//! What fitted trees have learned.

mod background;
pub(crate) mod centre;
mod chunks;
mod correlation;
mod dependence;
mod leaf_pairs;
mod leaf_table;
pub(crate) mod leaves;
mod leaves_codec;
mod lsh_forest;
mod nearest;
pub(crate) mod neighbours;
mod outliers;
mod permutation;
mod proximity;
mod reasons;
mod scaling;
mod shap;
mod single_tree;
pub(crate) mod tally;
mod tile;
mod tree_sums;

pub(crate) use background::Background;
pub(crate) use chunks::Chunk;
pub use correlation::correlated_groups;
pub use dependence::Axis;
pub(crate) use dependence::{Grid, individual_curves, relative_weights};
pub use nearest::Nearest;
pub use permutation::{CovarianceImportance, PermutationImportance, ScoredRows};
#[cfg(feature = "python")]
pub(crate) use permutation::{Shuffled, held_out_importance};
pub use proximity::Proximity;
pub use reasons::{Reasons, leading_reasons};
pub use scaling::Scaling;
pub(crate) use shap::{Routing, expected_value, interaction_values, no_interactions, shap_values};

#[doc(no_inline)]
pub use crate::impute::{Filled, Fills, ProximityImputer, RoughImputer};
#[doc(no_inline)]
pub use crate::quantiles::Quantiles;

/// Work that would grow faster than the table is exact up to this many rows, and bounded beyond.
pub(crate) const EXACT_ROWS: usize = 5_000;

/// What to do where leaves are so large that an exact answer takes time quadratic in the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// In a table of over 5,000 rows, bound the work for each row. The answer is then an estimate,
    /// which is the same on every run.
    #[default]
    Bounded,
    /// Take as long as it needs.
    Exact,
}
