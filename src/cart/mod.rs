//! Single trees that are pruned and read: classification and regression trees in the manner of
//! Breiman, Friedman, Olshen and Stone, with the defaults and extensions of R's rpart.
//!
//! A tree is grown on impurity but judged on *risk*: its sum of squares, its misclassified weight
//! or its Poisson deviance. A split's *complexity* is the highest price per split, as a share of the
//! root's risk, at which the best subtree still holds it.

mod agreement;
mod codec;
mod condition;
mod cp_table;
mod cross_validation;
mod fit;
mod folds;
mod fork;
mod from_forest;
mod gaps;
mod grow;
mod model;
mod outline;
mod policy;
mod predict;
mod prune;
mod risk;
mod settings;
mod surrogates;
pub mod survival;
mod train;
mod weakest_link;

pub(crate) use codec::SavedTree;
pub use cp_table::CpRow;
pub use folds::Folds;
pub use fork::{Fork, Question, Surrogate, Test};
pub use model::DecisionTree;
pub use outline::{Outline, SurrogateTable};
pub use prune::Pruning;
pub use settings::{Missing, TreeSettings};
#[cfg(feature = "python")]
pub(crate) use train::check_exposure;
