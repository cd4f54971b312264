//! From a user's columns to what trees are grown on.
//!
//! A [`Table`] borrows columns as they are. A [`Schema`] says what each one means to a model, and
//! reads any later table the same way. A [`Dataset`] is a table reduced to ranks, ready for
//! growing.

mod by_row;
mod cell;
mod dataset;
mod gather;
#[cfg(feature = "python")]
mod grids;
mod identifiers;
mod integers;
pub mod limits;
mod matching;
mod ranks;
mod repeated_rows;
mod resolution;
mod rows;
mod schema;
mod sparse;
mod spelling;
mod subset;
#[cfg_attr(not(feature = "python"), expect(dead_code))]
mod survey;
mod table;
mod target;
mod time_range;
mod unit;
mod values;
mod warning;

pub(crate) use by_row::RanksByRow;
pub use cell::Cell;
pub use dataset::Dataset;
pub(crate) use gather::{Gather, ListedRows, Reader, RowList};
#[cfg(feature = "python")]
pub(crate) use integers::EXACT_INTEGERS;
pub(crate) use ranks::{MISSING, Ranked};
pub(crate) use rows::is_of_nonzeros;
pub use rows::{Rows, TableRows};
pub use schema::{Feature, Kind, Levels, Provenance, Schema};
pub(crate) use sparse::{Entry, Expander, SparseRanks, SparseRows, altered_nonzeros, sparse_form};
pub use sparse::{Sparse, SparseMatrix};
pub(crate) use subset::Subset;
#[cfg(feature = "python")]
pub(crate) use survey::Survey;
pub(crate) use survey::join_kinds;
pub use table::{Column, Table};
#[cfg(feature = "python")]
pub(crate) use table::{Content, Role, intern};
pub(crate) use target::{LARGEST_TARGET, check_weights, expect_length, refuse};
pub use target::{Outcome, Target};
pub use time_range::TimeRange;
pub(crate) use unit::MICROSECONDS_PER_SECOND;
pub use unit::Unit;
pub use values::{Number, Values};
pub(crate) use warning::listing;
pub use warning::{UnseenLevels, Warning};
