//! Decision trees and random forests on exact splits, with native categories and missing values.

pub mod data;
mod error;
pub mod job;
#[cfg(feature = "python")]
mod python;

pub use data::{Column, Dataset, Table, Target};
pub use error::{Error, Result};
