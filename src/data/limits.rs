//! The largest input that is accepted.

use super::schema::{Feature, Schema};
use crate::{Error, Result, memory};

/// A bound on one dimension of a problem.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The largest count that is accepted.
    pub most: usize,
    counts: &'static str,
    remedy: &'static str,
}

/// Training rows. A tree may have two nodes for each. Prediction takes any number.
pub const ROWS: Limit = Limit {
    most: 2_000_000_000,
    counts: "rows",
    remedy: "fit on a sample, or fit forests on parts and merge them",
};
/// Rows of a sparse matrix, in training or prediction.
pub const SPARSE_ROWS: Limit =
    Limit { most: u32::MAX as usize, counts: "rows", remedy: "give it in parts" };
/// Features. A node holds a feature's position in at most 24 bits.
pub const FEATURES: Limit =
    Limit { most: 10_000_000, counts: "columns", remedy: "select columns or reduce them first" };
/// Levels of one categorical or ordinal feature.
pub const LEVELS: Limit =
    Limit { most: 100_000_000, counts: "levels", remedy: "merge rare levels, or drop the column" };
/// Classes.
pub const CLASSES: Limit = Limit {
    most: 65_536,
    counts: "classes",
    remedy: "if it is continuous use a regressor, or else merge rare classes",
};
/// Targets of one model. The classes of all its targets together count towards [`CLASSES`].
pub const TARGETS: Limit =
    Limit { most: 65_536, counts: "targets", remedy: "fit several models, each on some of them" };
/// Causes of the event in a survival forest.
pub const CAUSES: Limit = Limit { most: 31, counts: "causes", remedy: "merge rare causes" };

/// Rounds of proximity imputation.
pub const ROUNDS: Limit = Limit { most: 1000, counts: "rounds", remedy: "five are usually enough" };

impl Limit {
    /// Fails if `owner` has more than the limit.
    pub(crate) fn check(self, owner: impl std::fmt::Display, count: usize) -> Result<()> {
        let Self { most, counts, remedy } = self;
        if count <= most {
            return Ok(());
        }
        Err(Error::Data(format!("{owner} has {count} {counts}, but the limit is {most}; {remedy}")))
    }
}

/// What ranking a column, or growing a tree, holds for each row besides the ranks.
pub(crate) const WORKING_BYTES_PER_ROW: usize = 40;

/// Fails if a training table of this shape is empty.
pub(crate) fn expect_cells(n_rows: usize, n_features: usize) -> Result<()> {
    if n_rows == 0 || n_features == 0 {
        let shape = format!("X has {n_rows} rows and {n_features} features");
        return Err(Error::Data(format!("{shape}; fitting needs at least one of each")));
    }
    Ok(())
}

/// Fails unless a training table of this shape is within the limits, and might fit in memory.
/// `n_dense` of its features store a rank for every row.
pub(crate) fn check_table(n_rows: usize, n_features: usize, n_dense: usize) -> Result<()> {
    ROWS.check("X", n_rows)?;
    FEATURES.check("X", n_features)?;
    // A cell's rank takes at least a byte.
    let bytes = n_rows as u128 * (n_dense + WORKING_BYTES_PER_ROW) as u128;
    memory::check_available(bytes, || format!("fitting on a table of {n_rows} x {n_features}"))
}

/// Fails unless each feature's levels are within the limit.
pub(crate) fn check_levels(schema: &Schema) -> Result<()> {
    schema.features.iter().try_for_each(|Feature { name, kind }| {
        LEVELS.check(format_args!("column '{name}'"), kind.n_levels())
    })
}
