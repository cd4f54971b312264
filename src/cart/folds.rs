//! The rows that each round of cross-validation holds out.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::Target;
use crate::random::Stream;
use crate::{Error, Result};

/// How the rows are divided for cross-validation. Rows of weight 0 take no part.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Folds {
    /// Into this many folds of equal size, shuffled by the tree's seed and stratified by class.
    /// 0 skips cross-validation.
    Random(usize),
    /// By a fold number for each row.
    Given(Vec<u32>),
    /// For each round, the rows to grow on and the rows to score. They need not cover the table.
    Splits(Vec<[Vec<u32>; 2]>),
}

/// Checked folds.
pub(super) enum Rounds<'a> {
    Folds { of_row: Cow<'a, [u32]>, numbers: Vec<u32> },
    Splits(&'a [[Vec<u32>; 2]]),
}

impl Folds {
    pub(super) fn resolve(&self, target: &Target, key: u64) -> Result<Rounds<'_>> {
        let n_rows = target.n_rows();
        let of_row = match self {
            Self::Random(0) => return Ok(Rounds::Splits(&[])),
            Self::Random(1) => return Err(Error::setting("folds", 1, "use 2 or more folds, or 0")),
            &Self::Random(count) => Cow::Owned(random_folds(target, count, Stream::new(key))),
            Self::Given(of_row) if of_row.len() != n_rows => {
                let given = of_row.len();
                return Err(Error::Data(format!(
                    "`folds` has {given} fold numbers for {n_rows} rows"
                )));
            }
            Self::Given(of_row) if of_row.iter().all(|&fold| fold == of_row[0]) => {
                return Err(Error::Data(
                    "`folds` puts every row in one fold; use 2 or more".into(),
                ));
            }
            Self::Given(of_row) => Cow::Borrowed(&of_row[..]),
            Self::Splits(splits) => {
                return match splits.iter().flatten().flatten().find(|&&row| row as usize >= n_rows)
                {
                    Some(row) => {
                        Err(Error::Data(format!("`folds` lists row {row} of {n_rows} rows")))
                    }
                    None => Ok(Rounds::Splits(splits)),
                };
            }
        };
        let mut numbers = of_row.to_vec();
        numbers.sort_unstable();
        numbers.dedup();
        Ok(Rounds::Folds { of_row, numbers })
    }
}

/// Shuffles the rows that have weight, and gives those of each class to the folds in turn.
fn random_folds(target: &Target, count: usize, mut stream: Stream) -> Vec<u32> {
    let mut of_row = vec![0; target.n_rows()];
    let mut rows: Vec<_> = (0..of_row.len()).filter(|&row| target.weight(row) > 0.0).collect();
    for at in 0..rows.len() {
        let pick = at + stream.below(rows.len() - at);
        rows.swap(at, pick);
    }
    if target.outcome().labels().is_some() {
        rows.sort_by_key(|&row| target.values()[row] as u32);
    }
    rows.iter().enumerate().for_each(|(at, &row)| of_row[row] = (at % count) as u32);
    of_row
}

impl Rounds<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Folds { numbers, .. } => numbers.len(),
            Self::Splits(splits) => splits.len(),
        }
    }

    /// How often a round grows on each row, and how often it scores it.
    pub fn counts(&self, round: usize, n_rows: usize) -> [Vec<u32>; 2] {
        match self {
            Self::Folds { of_row, numbers } => [false, true].map(|held_out| {
                of_row.iter().map(|&fold| u32::from((fold == numbers[round]) == held_out)).collect()
            }),
            Self::Splits(splits) => splits[round].each_ref().map(|rows| {
                let mut counts = vec![0; n_rows];
                rows.iter().for_each(|&row| counts[row as usize] += 1);
                counts
            }),
        }
    }
}
