//! A model that tunes itself: a link over a linear part plus weighted trees.
//!
//! Several *parts* are fitted on one encoding of the table: ridge regressions, a random forest, and
//! boosted trees, most of which start from a ridge regression. Each gives scores to rows that it
//! was not fitted on. Those alone decide its penalty, node size or number of rounds, and then its
//! weight in the blend. `docs/auto.md` gives the recipe and the reasons for it.

mod additive;
mod bagging;
mod blend;
mod boosting;
mod codec;
mod folds;
mod importance;
mod inspection;
mod intervals;
mod linear;
mod link;
mod model;
mod objective;
mod onnx;
mod part;
mod recipe;
mod selection;
mod settings;
#[cfg(test)]
mod tests;
mod time;
mod train;
mod training;

pub(crate) use codec::SavedAutoForest;
pub use link::Link;
pub use model::{AutoForest, Validation};
pub use part::{Component, PartSettings};
pub use settings::{AutoForestSettings, Effort};
