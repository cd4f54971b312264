//! What fitted trees have learned.

mod correlation;
mod dependence;
mod permutation;
mod shap;
mod single_tree;

pub use correlation::correlated_groups;
pub use dependence::Axis;
pub use permutation::{PermutationImportance, ScoredRows};

/// Trees are summed in this many runs, so that the sum is the same on any number of threads.
const RUNS: usize = 16;
