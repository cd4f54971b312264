//! One tree: how it is grown, stored and walked.
//!
//! Forests and pruned trees are both built from the [`Tree`] here, which knows features only by
//! position and holds no names.

mod block;
mod branches;
mod builder;
mod columns;
mod feature_weights;
mod features;
mod grow;
mod importance;
mod limits;
mod model;
mod mover;
mod node;
mod packed;
mod partition;
mod paths;
mod permuted;
mod policy;
mod present;
mod pruning;
mod queue;
mod recode;
mod row;
mod settings;
mod sparse_walk;
mod stats;
#[cfg(test)]
mod tests;
mod threshold;
mod top;
mod walk;

pub(crate) use block::Block;
#[cfg(feature = "python")]
pub(crate) use block::SMALLEST_BLOCK;
pub(crate) use branches::Branches;
pub(crate) use builder::Builder;
pub(crate) use columns::ColumnKeys;
pub(crate) use grow::Grower;
pub(crate) use importance::ClassInLeaf;
pub use limits::Limits;
pub use model::{Rule, Split, Tree};
pub(crate) use node::key;
pub(crate) use partition::{Partition, Partitioner, PendingSplit};
pub use paths::Paths;
pub(crate) use permuted::PermutedTraversal;
pub(crate) use policy::{NodeContext, Policy};
pub use pruning::PruningStep;
pub(crate) use pruning::{TIE, survives};
pub(crate) use row::{FEW_ROWS, Row};
pub use settings::{Growth, MaxFeatures};
pub use stats::NodeStats;
pub(crate) use threshold::between;
