//! What fitted trees have learned.

mod centre;
mod correlation;
mod dependence;
mod distribution;
mod impute;
mod leaves;
mod neighbours;
mod outliers;
mod permutation;
mod proximity;
mod quantiles;
mod scaling;
mod shap;
mod single_tree;
mod tally;
mod unsupervised;

pub use correlation::correlated_groups;
pub use dependence::Axis;
pub use impute::{Filled, Fills, ProximityImputer, RoughImputer};
pub(crate) use leaves::{LeafLists, TreeLists};
pub use permutation::{PermutationImportance, ScoredRows};
pub use proximity::{Nearest, Proximity};
pub use quantiles::Quantiles;
pub use scaling::Scaling;

/// Trees are summed in this many runs, so that the sum is the same on any number of threads.
const RUNS: usize = 16;
