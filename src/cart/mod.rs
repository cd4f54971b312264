//! Single trees that are pruned and read: classification and regression trees in the manner of
//! Breiman, Friedman, Olshen and Stone, with the defaults and extensions of R's rpart.
//!
//! A tree is grown on impurity but pruned on *risk*, which is the loss summed over a node's rows:
//! its sum of squares, its Poisson deviance, or a [`Risk`] for classes. Cost-complexity pruning
//! adds a penalty for each split: the complexity parameter `cp`, times the root's risk. A split's
//! *complexity* is the least `cp` that prunes it.

mod agreement;
mod auto_risk;
mod class_counts;
mod codec;
mod condition;
mod cp_table;
mod cross_validation;
mod digits;
mod fit;
mod folds;
mod from_forest;
mod level_set;
mod many_levels;
mod missing;
mod model;
mod outline;
mod policy;
mod predict;
mod priors;
mod prune;
mod rates;
mod risk;
mod rules;
mod settings;
mod sparse_surrogates;
mod split;
mod surrogates;
pub mod survival;
#[cfg(test)]
mod tests;
mod text;
mod weakest_link;

pub(crate) use codec::SavedTree;
pub use cp_table::CpRow;
pub use folds::Folds;
#[cfg(feature = "python")]
pub(crate) use level_set::FEW_LEVELS;
pub use model::DecisionTree;
pub use outline::{Outline, SurrogateTable};
pub use prune::Pruning;
#[cfg(feature = "python")]
pub(crate) use rates::check_exposure;
pub use risk::Risk;
pub use settings::{Missing, TreeSettings};
pub use split::{SplitDetails, Surrogate};

use crate::tree::TIE;
