//! Breiman's outlier scores: how far each row is from the rest of its class.

use rayon::prelude::*;

use super::centre::{mean, weighted_median};
use super::neighbours::{LARGE_LEAF, NeighbourIndex};
use super::{EXACT_ROWS, Proximity};
use crate::data::{Rows, Target};
use crate::{Error, Forest, Result};

/// These turn a median and a mean absolute deviation into the standard deviation of a normal law.
const PER_MEDIAN_DEVIATION: f64 = 1.4826;
const PER_MEAN_DEVIATION: f64 = 1.2533;
/// Squared proximities are summed as whole numbers of about this many bits.
const SQUARE_BITS: i32 = 48;

impl Forest {
    /// How far each row is from the rows of its class, or without classes, from all rows.
    ///
    /// The raw score is the inverse of the sum of a row's squared proximities to those rows, itself
    /// included. Within each class, it is then centred on the median and divided by the median
    /// absolute deviation, or where that is 0 by the mean one.
    ///
    /// The proximities are [`Proximity::Auto`]. The target's weights, relative to their class's
    /// mean, count in the sum over the other rows and in the medians.
    ///
    /// In a class of over 5,000 rows, the sum of a row of large leaves is estimated from a sample.
    pub fn outlier_scores(&self, rows: &dyn Rows, target: Option<&Target>) -> Result<Vec<f64>> {
        self.outlier_scores_by(rows, target, Proximity::Auto)
    }

    /// The [outlier scores](Self::outlier_scores) by a symmetric kind of proximity.
    pub fn outlier_scores_by(
        &self,
        rows: &dyn Rows,
        target: Option<&Target>,
        kind: Proximity,
    ) -> Result<Vec<f64>> {
        target.map(|target| target.expect_rows(rows.n_rows())).transpose()?;
        if target.is_some_and(|target| target.outcome().class_lists().len() > 1) {
            let problem = "outlier scores compare a row with its class, but y has several targets";
            return Err(Error::Data(format!("{problem}; pass one of them, or none")));
        }
        let classes: Vec<_> = match target.filter(|target| target.outcome().labels().is_some()) {
            Some(target) => target.values().iter().map(|&class| class as u32).collect(),
            None => vec![0; rows.n_rows()],
        };
        let mut by_class: Vec<_> = (0..rows.n_rows()).collect();
        by_class.sort_by_key(|&row| classes[row]);
        let members = || by_class.chunk_by(|&a, &b| classes[a] == classes[b]);
        let mut weights = vec![1.0; rows.n_rows()];
        if let Some(given) = target.and_then(Target::weights) {
            for members in members().filter(|rows| rows.iter().any(|&row| given[row] > 0.0)) {
                let counted = members.iter().map(|&row| given[row]).filter(|&weight| weight > 0.0);
                let mean = counted.clone().sum::<f64>() / counted.count() as f64;
                members.iter().for_each(|&row| weights[row] = given[row] / mean);
            }
        }

        // Rows are numbered class by class, so that a class is a run within each leaf's list.
        let kind = self.symmetric_proximity(kind, rows)?;
        let leaves = self.leaves_by(kind, rows)?.reordered(&by_class);
        let mut index = match kind {
            Proximity::Oob => NeighbourIndex::over_common_trees(self, &leaves)?,
            _ => NeighbourIndex::over_all_trees(self, &leaves)?,
        };
        let is_bounded = members().any(|rows| rows.len() > EXACT_ROWS)
            && index.prepare_for_leaves_above(LARGE_LEAF)?;
        let mut class_ranges = Vec::new();
        for members in members() {
            let (start, end) = (class_ranges.len(), class_ranges.len() + members.len());
            class_ranges.resize(end, start as u32..end as u32);
        }
        let own_weights: Vec<_> = by_class.iter().map(|&row| weights[row]).collect();
        let weight = |row: u32| own_weights[row as usize];
        // Whole units add up exactly, so rows that tie are not told apart by rounding.
        let most_shared = (self.trees.len() as f64).powi(2);
        let own_square = most_shared * 2f64.powi(SQUARE_BITS - most_shared.log2() as i32);
        let mut sums = vec![0.0; rows.n_rows()];
        index.for_each(&leaves, sums.par_iter_mut().enumerate(), |row, search, sum| {
            let (class, row) = (&class_ranges[row], row as u32);
            search.keep_within(class);
            if is_bounded && class.len() > EXACT_ROWS && search.has_leaves_above(LARGE_LEAF) {
                // A proximity times an unbiased estimate of it is one of its square.
                let estimates = search.sampled(search.sample_size()).clone();
                let mut exact = estimates.clone();
                search.measure(&mut exact);
                let squares = exact.iter().zip(estimates).map(|(a, b)| a.1 * b.1 * weight(a.0));
                *sum = own_square * (squares.sum::<f64>() - weight(row)).max(0.0);
                return;
            }
            let square = |&(other, proximity): &(u32, f64)| {
                let units = own_square * proximity * proximity * weight(other);
                if other == row { 0 } else { (units + 0.5) as u128 }
            };
            *sum = search.all().iter().map(square).sum::<u128>() as f64;
        })?;
        let mut scores = vec![0.0; rows.n_rows()];
        by_class.iter().zip(sums).for_each(|(&row, sum)| scores[row] = (own_square + sum).recip());
        for members in members() {
            let pairs = members.iter().map(|&row| (scores[row], weights[row]));
            let (centre, spread) = centre_and_spread(pairs.filter(|pair| pair.1 > 0.0).collect());
            members.iter().for_each(|&row| scores[row] = (scores[row] - centre) / spread);
        }
        Ok(scores)
    }
}

/// Of (score, weight) pairs.
fn centre_and_spread(mut pairs: Vec<(f64, f64)>) -> (f64, f64) {
    let centre = weighted_median(&mut pairs).unwrap_or(0.0);
    pairs.iter_mut().for_each(|(score, _)| *score = (*score - centre).abs());
    let spreads = [
        weighted_median(&mut pairs).map(|median| PER_MEDIAN_DEVIATION * median),
        mean(&pairs).map(|mean| PER_MEAN_DEVIATION * mean),
    ];
    (centre, spreads.into_iter().flatten().find(|&spread| spread > 0.0).unwrap_or(1.0))
}
