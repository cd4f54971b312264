//! Rows that are copies of each other. A row that is held out is then still in the training sample.

use rustc_hash::FxHashMap;

use super::dataset::Dataset;
use super::ranks::Ranked;
use super::rows::Rows;
use super::target::Target;
use crate::random;

/// Real tables have some copies. They matter once one row in this many has one with its target.
const ROWS_PER_COPIED_ROW: usize = 3;
/// Or once this fraction has one with any target, as where each subject is measured several times.
const NEARLY_ALL: f64 = 0.8;
/// A number with more values than this counts as continuous.
const FEW_VALUES: usize = 20;
/// Of a larger table, about this many rows are compared.
const MOST_ROWS_COMPARED: usize = 20_000;
/// Copies are put down to chance if independent columns would give a row this many.
const COPIES_BY_CHANCE: f64 = 0.1;

impl Dataset {
    /// The fraction of rows that equal another in every feature, if that is large, the table has a
    /// continuous feature, and chance does not explain it. It is estimated in a large table.
    pub fn repeated_fraction(&self, target: &Target) -> Option<f64> {
        let n_rows = self.n_rows();
        target.expect_rows(n_rows).ok()?;
        let numbers = self.columns().iter().filter(|column| !column.categorical);
        let finest = numbers.max_by_key(|column| column.n_values())?;
        // Copies share a value, and each repeat of a value adds at most two rows that have a copy.
        let most_copied = 2 * (n_rows - finest.n_values());
        if finest.n_values() <= FEW_VALUES || most_copied * ROWS_PER_COPIED_ROW < n_rows {
            return None;
        }
        // Copies share a value, so picking rows by value keeps them together.
        let step = (n_rows / MOST_ROWS_COMPARED).clamp(1, finest.n_values() / FEW_VALUES) as u32;
        let picks = (0..n_rows as u32).filter(|&row| finest.rank(row).is_multiple_of(step));
        let mut hashes: Vec<_> = picks.map(|row| (row, 0)).collect();
        if let Some(sparse) = self.sparse() {
            for (row, hash) in &mut hashes {
                let cells = sparse
                    .row(*row)
                    .iter()
                    .map(|own| u64::from(own.at) << 32 | u64::from(own.rank));
                *hash = cells.fold(0, random::derive);
            }
        } else {
            for column in self.columns() {
                for (row, hash) in &mut hashes {
                    *hash = random::derive(*hash, column.rank(*row).into());
                }
            }
        }
        let with_target = |&(row, hash): &(u32, u64)| {
            let values = target.row(row as usize).iter();
            values.fold(hash, |hash, value| random::derive(hash, value.to_bits()))
        };
        let fraction = fraction_copied(hashes.iter().map(|&(_, hash)| hash));
        let is_large = fraction >= NEARLY_ALL
            || fraction_copied(hashes.iter().map(with_target)) * ROWS_PER_COPIED_ROW as f64 >= 1.0;
        let chance = || self.columns().iter().map(chance_of_tie).product::<f64>();
        (is_large && chance() * (n_rows as f64) < COPIES_BY_CHANCE).then_some(fraction)
    }
}

fn fraction_copied(hashes: impl ExactSizeIterator<Item = u64>) -> f64 {
    let (n_rows, mut counts) = (hashes.len(), FxHashMap::default());
    hashes.for_each(|hash| *counts.entry(hash).or_insert(0) += 1);
    counts.into_values().filter(|&count| count > 1).sum::<usize>() as f64 / n_rows as f64
}

/// The chance that two rows, drawn with replacement, have the same value.
fn chance_of_tie(column: &Ranked) -> f64 {
    let mut counts = vec![0.0; column.n_values() + 1];
    if column.is_sparse() {
        column.nonzero_ranks().for_each(|rank| counts[rank as usize] += 1.0);
        counts[column.zero_rank() as usize] +=
            f64::from(column.n_rows()) - column.nonzeros().len() as f64;
    } else {
        (0..column.n_rows()).for_each(|row| counts[column.rank(row) as usize] += 1.0);
    }
    counts.iter().map(|count| (count / f64::from(column.n_rows())).powi(2)).sum()
}
