//! Random forests: sampling, training, prediction and out-of-bag error.

mod bags;
mod class_weight;
mod codec;
mod importance;
mod layout;
mod memory_check;
mod merge;
mod model;
mod one_row;
mod origin;
mod out_of_bag;
mod packed;
mod plan;
mod predict;
mod residuals;
mod sampling;
mod scoring;
mod settings;
#[cfg(feature = "python")]
mod shards;
mod train;
mod truncation;
mod union;
mod weights;

pub(crate) use bags::Bags;
pub use class_weight::ClassWeight;
pub(crate) use codec::SavedForest;
pub use model::Forest;
pub use one_row::RowPredictor;
pub(crate) use origin::Origin;
pub use out_of_bag::{OutOfBag, Votes};
pub(crate) use residuals::{Residuals, score_scale, weight_fractions};
pub use sampling::{SampleSize, Sampling, Strata};
pub use settings::ForestSettings;
#[cfg(feature = "python")]
pub(crate) use shards::TargetMoments;
pub(crate) use train::check_count;
pub use truncation::Truncation;
#[cfg(feature = "python")]
pub(crate) use union::ClassUnion;
