//! One tree: how it is grown, stored and walked.
//!
//! Forests and pruned trees are both built from the [`Tree`] here, which knows features only by
//! position and holds no names.

mod builder;
mod features;
mod grow;
mod model;
mod node;
mod partition;
mod settings;
mod stats;
mod walk;

pub(crate) use grow::Grower;
pub use model::{Leaf, Rule, Split, Tree};
pub use settings::{Growth, MaxFeatures};
pub use stats::NodeStats;
pub(crate) use walk::Block;
