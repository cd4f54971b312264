//! Python's arrays and frames as columns, read where they lie.

mod arrow;
mod matrix;
mod scalar;

pub use arrow::read_arrow;
pub use matrix::Matrix;
