//! Permutation importance: what a model loses once some features are shuffled among the rows.

mod covariance;
mod decreases;
mod per_tree;
mod shuffled;

pub use self::covariance::CovarianceImportance;
#[cfg(feature = "python")]
pub(crate) use self::covariance::held_out_importance;
pub use self::per_tree::PermutationImportance;
#[cfg(feature = "python")]
pub(crate) use self::shuffled::Shuffled;
use crate::data::{Rows, Target};
use crate::forest::Bags;
use crate::tree::Block;
use crate::{Error, Forest, Result, memory};

/// The rows on which each tree is scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoredRows {
    /// Those that it did not draw, of the training table.
    OutOfBag,
    /// All of them, as suits a held-out table.
    All,
}

impl Forest {
    /// The bags, if rows are scored out of bag. `target` is in the forest's coding.
    fn scored_bags(
        &self,
        rows: &dyn Rows,
        target: &Target,
        scored: ScoredRows,
    ) -> Result<Option<Bags<'_>>> {
        if scored == ScoredRows::All {
            return Ok(None);
        }
        let bags = self.bags(rows).map_err(|cause| match cause {
            Error::Data(cause) => {
                Error::Data(format!("{cause} (held-out rows need `ScoredRows::All`)"))
            }
            other => other,
        })?;
        bags.expect_target(target)?;
        Ok(Some(bags))
    }
}

fn no_rows_to_score() -> Error {
    Error::Data(
        "no tree has a row to be scored on; fit with `sampling.replace = true` or a smaller \
         `sampling.size`, or give held-out rows with `ScoredRows::All`"
            .into(),
    )
}

fn check_groups(groups: &[Vec<usize>], rows: &dyn Rows) -> Result<()> {
    let n_features = rows.schema().features.len();
    groups.iter().flatten().find(|&&feature| feature >= n_features).map_or(Ok(()), |feature| {
        Err(Error::setting("groups", feature, format!("list positions below {n_features}")))
    })
}

/// All rows at once, since any can be a donor.
fn whole_table(rows: &dyn Rows) -> Result<Block> {
    if let Some(block) = Block::sparse(rows, 0..rows.n_rows()) {
        return Ok(block);
    }
    // Asking first turns an abort into an error.
    let shape = [rows.n_rows(), rows.schema().features.len() + 1];
    memory::zeros::<u64, _>(shape, "the table to shuffle")?;
    Ok(Block::by_row(rows, 0..rows.n_rows()))
}

/// Cuts the list of groups into runs within which no two share a feature.
fn disjoint_runs(groups: &[Vec<usize>], n_features: usize) -> Vec<&[Vec<usize>]> {
    let (mut runs, mut start, mut taken) = (Vec::new(), 0, vec![false; n_features]);
    for (at, group) in groups.iter().enumerate() {
        if group.iter().any(|&feature| taken[feature]) {
            runs.push(&groups[start..at]);
            start = at;
            taken.fill(false);
        }
        group.iter().for_each(|&feature| taken[feature] = true);
    }
    runs.push(&groups[start..]);
    runs
}
