//! Random forests: sampling, training, prediction and out-of-bag error.

mod bags;
mod importance;
mod merge;
mod model;
mod one_row;
mod origin;
mod out_of_bag;
mod packed;
mod predict;
mod room;
mod sampler;
mod sampling;
mod scoring;
mod settings;
mod shares;
mod train;
mod truncation;
mod urn;

pub(crate) use bags::Bags;
pub use model::Forest;
pub use one_row::RowPredictor;
pub(crate) use origin::{Fingerprint, Origin};
pub use out_of_bag::{OutOfBag, Votes};
pub(crate) use packed::Packed;
pub(crate) use sampler::Sampler;
pub use sampling::{ClassWeight, SampleSize, Sampling, Strata};
pub use settings::ForestSettings;
pub use shares::Scored;
pub use truncation::Truncation;
