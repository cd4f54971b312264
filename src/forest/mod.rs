//! Random forests: sampling, training, prediction and out-of-bag error.

mod bags;
mod drawable;
mod importance;
mod merge;
mod model;
mod origin;
mod out_of_bag;
mod packed;
mod predict;
mod sampler;
mod sampling;
mod settings;
mod shares;
mod train;
mod urn;

pub use bags::{Bags, RowSet};
pub use model::Forest;
pub use out_of_bag::{OutOfBag, Votes};
pub use sampling::{ClassWeight, SampleSize, Sampling, Strata};
pub use settings::ForestSettings;
pub use shares::Scored;
