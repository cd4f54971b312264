//! Surrogates on the numeric features of a sparse table, from their nonzeros alone.

use super::agreement::{FEWEST_ROWS, PrimarySplit};
use super::split::Surrogate;
use crate::data::{Dataset, Ranked, SparseRanks};
use crate::sort::Keyed;
use crate::split::Draw;

const NOT_DRAWN: u32 = u32::MAX;

/// Some draws of a sparse table.
pub(super) struct SparseSample<'a> {
    table: &'a SparseRanks,
    /// By row, its place among the draws.
    places: Vec<u32>,
}

impl<'a> SparseSample<'a> {
    pub fn of(dataset: &'a Dataset, draws: &[Draw]) -> Option<Self> {
        let table = dataset.sparse()?;
        let mut places = vec![NOT_DRAWN; table.matrix.shape()[0]];
        draws.iter().zip(0..).for_each(|(draw, place)| places[draw.row as usize] = place);
        Some(Self { table, places })
    }

    /// A feature's nonzeros among the draws, keyed and sorted by rank. Levels are scored row by
    /// row, so a categorical feature gives `None`.
    pub fn nonzeros(&self, (feature, column): (u32, &Ranked)) -> Option<Vec<Keyed>> {
        let entries = self.table.column(feature).iter();
        let entries =
            entries.map(|own| Keyed { key: own.rank, place: self.places[own.at as usize] });
        (!column.categorical).then(|| entries.filter(|own| own.place != NOT_DRAWN).collect())
    }
}

impl PrimarySplit<'_> {
    /// As [`best_surrogate`](Self::best_surrogate), given only the `nonzeros` of the placed rows,
    /// of which `n_rows` went each way. A few weighted entries stand for each side's zeros.
    pub fn best_sparse_surrogate(
        &self,
        (feature, column): (u32, &Ranked),
        (nonzeros, n_rows): (&[Keyed], [usize; 2]),
        found: &[Surrogate],
        most: usize,
    ) -> Option<Surrogate> {
        let (taken, counts) = self.tally(nonzeros);
        let zeros = [0, 1].map(|side| self.totals[side] - taken[side]);
        // The zeros go one way together, so it cannot beat the majority if they lose as much.
        if zeros[0].min(zeros[1]) >= self.totals[0].min(self.totals[1]) {
            return None;
        }
        let (middle, zero) = (nonzeros.len() + FEWEST_ROWS, column.zero_rank());
        let (mut entries, mut weights) = (Vec::new(), vec![0.0; 2 * middle]);
        let mut add = |key: u32, place: usize, weight: f64| {
            entries.push(Keyed { key, place: place as u32 });
            weights[place] = weight;
        };
        for (at, entry) in nonzeros.iter().enumerate() {
            add(entry.key, self.side(entry) * middle + at, self.weight(entry));
        }
        for side in 0..2 {
            for at in 0..FEWEST_ROWS.min(n_rows[side] - counts[side]) {
                add(
                    zero,
                    side * middle + nonzeros.len() + at,
                    if at == 0 { zeros[side] } else { 0.0 },
                );
            }
        }
        entries.sort_by_key(|entry| entry.key);
        let merged = PrimarySplit { middle: middle as u32, weights: Some(&weights), ..*self };
        merged.best_surrogate((feature, column), &entries, found, most)
    }
}
