//! Random forests: sampling, training, prediction and out-of-bag error.

mod importance;
mod model;
mod out_of_bag;
mod predict;
mod sampling;
mod settings;
mod train;

pub use model::Forest;
pub use out_of_bag::{OutOfBag, Votes};
pub use sampling::{ClassWeight, SampleSize, Sampling};
pub use settings::ForestSettings;
