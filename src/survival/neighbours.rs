//! The training rows that share leaves with a row, and their weights.

use std::mem::take;

use ndarray::ArrayView1;

use super::Curves;
use crate::analysis::leaves::Members;
use crate::analysis::{EXACT_ROWS, Precision};
use crate::scratch::Scratch;
use crate::task::RiskSets;

/// Sorting one member of a leaf takes about as long as looking through this many training rows.
const ROWS_PER_SORTED_MEMBER: usize = 12;
/// A row takes thinned leaves once its own hold this many times the rows of one kind in those.
const LEAST_THINNING: usize = 4;

/// Reused from row to row.
pub(super) struct Neighbours<'a> {
    curves: &'a Curves,
    n_causes: usize,
    may_thin: bool,
    leaves: Vec<Members<'a>>,
    /// By position among the outcomes. All zero between rows.
    sums: Vec<f64>,
    /// The positions that have weight, ascending.
    weights: Scratch<(u32, f64)>,
}

impl<'a> Neighbours<'a> {
    pub fn new(curves: &'a Curves, n_causes: usize, precision: Precision) -> Self {
        // With delayed entry, an early risk set can be small even in a large leaf.
        let may_thin = precision == Precision::Bounded
            && curves.lists.n_rows > EXACT_ROWS
            && !curves.outcomes.has_entries();
        let sums = vec![0.0; curves.lists.n_rows];
        Self { curves, n_causes, may_thin, leaves: Vec::new(), sums, weights: Scratch::default() }
    }

    /// Those of the neighbours of the row that has these leaves.
    pub fn risk_sets(&mut self, leaves: ArrayView1<u32>) -> RiskSets {
        let (Curves { outcomes, lists, .. }, sums) = (self.curves, &mut self.sums[..]);
        lists.find(leaves, &mut self.leaves);
        let count = |leaves: &[Members]| leaves.iter().map(|leaf| leaf.rows.len()).sum::<usize>();
        if self.may_thin
            && count(&self.leaves) > LEAST_THINNING * self.curves.thinned_size() * lists.trees.len()
        {
            self.curves.thinned_lists().find(leaves, &mut self.leaves);
        }
        self.leaves.iter().for_each(|leaf| leaf.add_fractions_in_place(sums));
        let n_members = count(&self.leaves);
        let (weights, mut length) = (self.weights.take(n_members.min(sums.len()) + 1), 0);
        let mut collect = |position: u32, sum: &mut f64| {
            weights[length] = (position, *sum);
            length += usize::from(take(sum).to_bits() != 0);
        };
        if n_members * ROWS_PER_SORTED_MEMBER < sums.len() {
            let members = self.leaves.iter().flat_map(|leaf| leaf.rows);
            members.for_each(|&position| collect(position, &mut sums[position as usize]));
            weights[..length].sort_unstable_by_key(|&(position, _)| position);
        } else {
            (0..).zip(sums).for_each(|(position, sum)| collect(position, sum));
        }
        let row = |at: usize| (outcomes.spell(weights[at].0 as usize), weights[at].1);
        RiskSets::new(self.n_causes, outcomes.has_entries(), length, row)
    }
}
