//! The parts from which each model builds its form in a [file](crate::format).
//!
//! A model's folder has a `codec.rs` with a `Saved…` struct, which serde writes by field name. Its
//! `encode` borrows from the model. Its `decode` checks all that the model later indexes or
//! allocates by, since a file may hold anything. A file is read piece by piece, so nothing can be
//! borrowed from it.
//!
//! Field and variant names are part of the format, in these structs and in every type within them.
//! A new field needs a default, and a renamed one keeps its old name with `#[serde(rename)]`.

mod arrays;
mod schema;
mod streams;
mod thresholds;
mod trees;

pub(crate) use arrays::{Floats, matrix};
pub(crate) use schema::{SavedSchema, check_outcome};
pub(crate) use streams::Streams;
pub(crate) use thresholds::CommonThresholds;
pub(crate) use trees::TreeCodec;

use crate::{Error, Result};

/// What a file keeps besides the model itself.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SaveOptions {
    pub oob_predictions: bool,
}

pub(crate) fn damaged(part: &str) -> Error {
    Error::File(format!("the file is damaged: {part} cannot be right"))
}

/// Fails, naming the part at fault, unless `holds`.
pub(crate) fn ensure(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(part)) }
}
