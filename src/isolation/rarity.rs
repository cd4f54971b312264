//! Levels and missing values that are too rare for the trees to judge.
//!
//! A number beyond a sample's range lands at the edge of each tree, where paths are short. A level
//! or a missing value that the sample lacks has no such edge to land at. Yet had its row been in
//! the sample, a node that drew its feature could have isolated it. So each value has a rarity from
//! 0 to 1, learned from the whole table, which is taken as the chance of that.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Entry, Rows, Schema};
use crate::{Result, job};

/// Rarity falls from 1 to 0 as a value, with those that are about as rare, comes to cover this
/// fraction of the rows. Values above it are in nearly every sample. In a column whose levels are
/// all infrequent, none is rare.
const COMMON: f64 = 0.02;
/// A value is about as rare as those that are up to this many times as frequent.
const ABOUT_AS_RARE: f64 = 2.0;
/// The rows that a value which training never met is taken to have. It is then about as rare as
/// those met once, whose number tells how often to expect a new one (Good and Turing).
const UNSEEN_ROWS: f64 = 0.5;
/// Cells are read in tiles that stay in the nearest cache, however the table is stored.
const FEATURES_AT_ONCE: usize = 8;
const ROWS_AT_ONCE: usize = 256;

/// The rarity of each value of each feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Rarity {
    /// By feature: that of each level, or one for all numbers; then that of a missing value; and
    /// last that of a level which the schema lacks.
    features: Vec<Vec<f64>>,
}

/// Where a feature's list has the rarity of a missing value.
fn missing_slot(schema: &Schema, feature: usize) -> usize {
    schema.features[feature].kind.n_levels().max(1)
}

/// Calls `visit(feature, row, slot)` for each cell that is a level or is missing.
fn for_each_slot(
    rows: &dyn Rows,
    features: &[u32],
    range: Range<usize>,
    mut visit: impl FnMut(usize, usize, usize),
) -> Result<()> {
    let has_levels = |feature: usize| rows.schema().features[feature].kind.n_levels() > 0;
    let mut features: Vec<_> = features.iter().map(|&feature| feature as usize).collect();
    if let Some(matrix) = rows.nonzeros() {
        let has_missing = |feature| {
            let entries = Entry::from_row(matrix.column(feature), range.start).iter();
            entries.take_while(|own| (own.row as usize) < range.end).any(|own| own.value.is_nan())
        };
        features.retain(|&feature| has_levels(feature) || has_missing(feature));
    }
    let mut buffer = [0.0; ROWS_AT_ONCE];
    for start in range.clone().step_by(ROWS_AT_ONCE) {
        job::checkpoint()?;
        let cells = &mut buffer[..ROWS_AT_ONCE.min(range.end - start)];
        for &feature in &features {
            let has_levels = has_levels(feature);
            rows.read(feature, start, cells);
            if !has_levels && !cells.iter().fold(false, |any, cell| any | cell.is_nan()) {
                continue;
            }
            let missing = missing_slot(rows.schema(), feature);
            for (&cell, row) in cells.iter().zip(start..) {
                if cell.is_nan() {
                    let is_unseen = has_levels && rows.is_unseen(feature, row);
                    visit(feature, row, missing + usize::from(is_unseen));
                } else if has_levels {
                    visit(feature, row, cell as usize);
                }
            }
        }
    }
    Ok(())
}

impl Rarity {
    /// Counts the values of a training table.
    pub fn learn(rows: &dyn Rows, weights: Option<&[f64]>) -> Result<Self> {
        let (schema, n_rows) = (rows.schema(), rows.n_rows());
        // Weights are scaled to a mean of 1, so that they count rows.
        let (n_counted, scale) = weights.map_or((n_rows as f64, 1.0), |weights| {
            let n_positive = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
            (n_positive, weights.iter().sum::<f64>() / n_positive)
        });
        let empty = |feature| vec![0.0; missing_slot(schema, feature) + 2];
        let mut features: Vec<_> = (0..schema.features.len()).map(empty).collect();
        let groups = features.par_chunks_mut(FEATURES_AT_ONCE).enumerate();
        groups.try_for_each(|(group, counts)| {
            let first = group * FEATURES_AT_ONCE;
            let own: Vec<_> = (first as u32..).take(counts.len()).collect();
            for_each_slot(rows, &own, 0..n_rows, |feature, row, slot| {
                counts[feature - first][slot] += weights.map_or(1.0, |all| all[row] / scale);
            })?;
            for (counts, feature) in counts.iter_mut().zip(&schema.features[first..]) {
                if feature.kind.n_levels() == 0 {
                    counts[0] = n_counted - counts[1];
                }
                let missing = counts.len() - 2;
                let had_missing = counts[missing] > 0.0;
                to_rarities(counts, n_counted);
                if !had_missing {
                    // Levels that were met once are a reason to expect new ones, but not this.
                    counts[missing] = 1.0;
                }
            }
            Ok(())
        })?;
        Ok(Self { features })
    }

    /// Calls `visit(feature, row, chance)` for each rare cell, with the chance that a node draws
    /// its feature and isolates the row by it.
    pub fn for_each(
        &self,
        rows: &dyn Rows,
        range: Range<usize>,
        mut visit: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let features = rows.schema().candidates();
        for_each_slot(rows, &features, range, |feature, row, slot| {
            let rarity = self.features[feature][slot];
            if rarity > 0.0 {
                visit(feature, row, rarity / features.len() as f64);
            }
        })
    }

    /// Whether it could have been learned from a table of this schema.
    pub fn suits(&self, schema: &Schema) -> bool {
        let suits = |(feature, rarities): (usize, &Vec<f64>)| {
            rarities.len() == missing_slot(schema, feature) + 2
                && rarities.iter().all(|rarity| (0.0..=1.0).contains(rarity))
        };
        self.features.len() == schema.features.len() && self.features.iter().enumerate().all(suits)
    }
}

/// Replaces the count of each of a feature's values with its rarity.
fn to_rarities(counts: &mut [f64], n_rows: f64) {
    let mut ascending = counts.to_vec();
    ascending.sort_unstable_by(f64::total_cmp);
    let mut covered = vec![0.0];
    ascending.iter().for_each(|count| covered.push(covered[covered.len() - 1] + count));
    for count in counts {
        // Weights of one size must count as whole rows, however their scale was rounded.
        let most = ABOUT_AS_RARE * count.max(UNSEEN_ROWS) * (1.0 + 1e-9);
        let fraction = covered[ascending.partition_point(|&other| other <= most)] / n_rows;
        *count = (1.0 - fraction / COMMON).clamp(0.0, 1.0);
    }
}

/// The expected length of a path that each of its steps may end with this `chance`.
pub(super) fn shortened(length: f64, chance: f64) -> f64 {
    if chance == 0.0 {
        return length;
    }
    let ends_early = -(length * (-chance.min(1.0)).ln_1p()).exp_m1();
    (ends_early / chance).min(length)
}
