#![doc = include_str!("../docs/rust.md")]

pub mod analysis;
pub mod auto;
mod bits;
mod builders;
pub mod cart;
mod codec;
pub mod data;
mod error;
mod float;
pub mod forest;
pub mod format;
pub mod impute;
mod isolation;
pub mod job;
mod literal;
mod memory;
pub mod metrics;
mod onnx;
mod pages;
mod predictor;
#[cfg(feature = "python")]
mod python;
pub mod quantiles;
mod random;
mod scratch;
pub mod selection;
mod simd;
mod sort;
mod split;
pub mod survival;
mod task;
pub mod tree;
mod unsupervised;

use data::limits;

pub use auto::{AutoForest, AutoForestSettings};
pub use cart::{DecisionTree, TreeSettings};
pub use data::{Column, Dataset, Table, Target};
pub use error::{Error, Result};
pub use forest::{Forest, ForestSettings};
pub use isolation::{IsolationForest, IsolationSettings};
pub use ndarray;
pub use predictor::Predictor;
pub use split::{Criterion, Splitter};
pub use task::Costs;
