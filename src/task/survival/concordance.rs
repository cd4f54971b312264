//! Harrell's concordance, in n log n.

use std::iter::successors;

use crate::data::Target;

/// Among pairs in which one row was at risk at the other's event and outlived it, the weighted
/// fraction in which it has the lower risk. Equal risks count half, and rows whose risk is NaN are
/// left out. NaN if there is no such pair.
pub(crate) fn concordance(risks: &[f64], target: &Target) -> f64 {
    let rows = target.order_by_time().into_iter().map(|row| row as usize);
    let rows: Vec<_> =
        rows.filter(|&row| target.weight(row) > 0.0 && !risks[row].is_nan()).collect();
    let mut distinct: Vec<_> = rows.iter().map(|&row| risks[row]).collect();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    let rank = |row: usize| distinct.partition_point(|&risk| risk < risks[row]);
    let heaviest = rows.iter().map(|&row| target.weight(row)).fold(0.0, f64::max);
    let weight = |row: usize| target.weight(row) / heaviest;
    let mut by_entry = if target.has_entries() { rows.clone() } else { Vec::new() };
    by_entry.sort_by(|&a, &b| target.spell(a).entry.total_cmp(&target.spell(b).entry));

    let (mut longer, mut n_longer) = (FenwickTree(vec![0.0; distinct.len() + 1]), 0);
    let (mut agreeing, mut pairs) = (0.0, 0.0);
    let ending = |row: usize| (target.spell(row).time, target.spell(row).cause > 0);
    for tied in rows.chunk_by(|&a, &b| ending(a) == ending(b)).rev() {
        let (time, is_event) = ending(tied[0]);
        while let Some(row) = by_entry.pop_if(|row| target.spell(*row).entry >= time) {
            longer.add(rank(row), -weight(row));
            n_longer -= 1;
        }
        // The count tells an empty tree from one that holds only errors of rounding.
        for &row in tied.iter().filter(|_| is_event && n_longer > 0) {
            let rank = rank(row);
            agreeing += weight(row) * longer.sum_below(rank).midpoint(longer.sum_below(rank + 1));
            pairs += weight(row) * longer.sum_below(distinct.len());
        }
        tied.iter().for_each(|&row| longer.add(rank(row), weight(row)));
        n_longer += tied.len();
    }
    agreeing / pairs
}

/// Weights by rank.
struct FenwickTree(Vec<f64>);

impl FenwickTree {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut at = rank + 1;
        while let Some(sum) = self.0.get_mut(at) {
            *sum += weight;
            at += 1 << at.trailing_zeros();
        }
    }

    fn sum_below(&self, rank: usize) -> f64 {
        successors(Some(rank), |&at| (at > 0).then(|| at & (at - 1))).map(|at| self.0[at]).sum()
    }
}
