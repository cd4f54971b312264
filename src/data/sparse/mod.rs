//! Tables whose cells are nearly all 0, in time and memory that follow the others.
//!
//! What a training table holds decides whether it is ranked this way, and never the form in which
//! it came. So a sparse matrix and its dense form take one path, and give one model.

mod column;
mod content;
mod lookup;
mod matrix;
mod ranks;

pub use column::Sparse;
pub(crate) use content::{SparseRows, altered_nonzeros, collect_nonzeros, sparse_form};
pub(crate) use matrix::Entry;
pub use matrix::SparseMatrix;
pub(crate) use ranks::{Expander, SparseRanks};
