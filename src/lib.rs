//! Decision trees and random forests on exact splits, with native categories and missing values.

pub mod data;
mod error;
pub mod job;

pub use data::{Column, Dataset, Table, Target};
pub use error::{Error, Result};
