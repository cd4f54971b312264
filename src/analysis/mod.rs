//! What fitted trees have learned.

mod background;
pub(crate) mod centre;
mod correlation;
mod dependence;
mod leaf_table;
pub(crate) mod leaves;
mod leaves_codec;
mod nearest;
pub(crate) mod neighbours;
mod outliers;
mod permutation;
mod proximity;
mod reasons;
mod runs;
mod scaling;
mod shap;
mod single_tree;
pub(crate) mod tally;

pub(crate) use background::Background;
pub use correlation::correlated_groups;
pub use dependence::Axis;
pub(crate) use dependence::{Grid, individual_curves, relative_weights};
pub use permutation::{CovarianceImportance, PermutationImportance, ScoredRows};
#[cfg(feature = "python")]
pub(crate) use permutation::{Shuffled, held_out_importance};
pub use proximity::{Nearest, Proximity};
pub use reasons::{Reasons, leading_reasons};
pub(crate) use runs::Run;
pub use scaling::Scaling;
pub(crate) use shap::{Routing, expected_value, interaction_values, no_interactions, shap_values};

#[doc(no_inline)]
pub use crate::impute::{Filled, Fills, ProximityImputer, RoughImputer};
#[doc(no_inline)]
pub use crate::quantiles::Quantiles;

/// Work that would grow faster than the table is exact up to this many rows, and bounded beyond.
pub(crate) const EXACT_ROWS: usize = 5_000;

/// Trees are summed in this many runs, so that the sum is the same on any number of threads.
const RUNS: usize = 16;
