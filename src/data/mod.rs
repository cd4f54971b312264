//! From a user's columns to what trees are grown on.
//!
//! A [`Table`] borrows columns as they are. A [`Schema`] says what each one means to a model, and
//! reads any later table the same way. A [`Dataset`] is a table reduced to ranks, ready for growing.

mod dataset;
mod ranks;
mod rows;
mod schema;
mod table;
mod target;

pub use dataset::Dataset;
pub(crate) use ranks::{MISSING, Ranked};
pub use rows::{Rows, TableRows, UnseenLevels};
pub use schema::{Feature, Kind, Levels, Schema};
pub use table::{Column, Table, Unit, Values};
pub use target::{Outcome, Target};
