//! What fitted trees have learned.

mod correlation;
mod dependence;
mod permutation;
mod shap;

pub use correlation::correlated_groups;
pub use dependence::Axis;
pub use permutation::{PermutationImportance, ScoredRows};
