//! Breiman's outlier scores: how far each row is from the rest of its class.

use std::ops::Range;

use ndarray::Array1;
use rayon::prelude::*;

use super::centre::{mean, weighted_median};
use super::leaves::{LeafLists, Leaves};
use super::neighbours::{NeighbourIndex, Search};
use super::{EXACT_ROWS, Precision, Proximity, leaf_pairs};
use crate::data::{Rows, Target};
use crate::{Error, Forest, Result};

/// These turn a median and a mean absolute deviation into the standard deviation of a normal law.
const PER_MEDIAN_DEVIATION: f64 = 1.4826;
const PER_MEAN_DEVIATION: f64 = 1.2533;
/// Leaves above this mean size are sampled.
const SAMPLED_LEAF: usize = 32;
/// The work for each row and tree that then goes into making the least sums exact.
const EXACT_STEPS_PER_TREE: usize = 4;
/// Squared proximities are summed as whole numbers of about this many bits, and with their
/// weights of at most this many.
const SQUARE_BITS: i32 = 48;
const WEIGHTED_BITS: i32 = 60;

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
    /// Out of bag and in a class of over 5,000 rows, the sum of a row of large leaves may be
    /// estimated from a sample.
    pub fn outlier_scores(&self, rows: &dyn Rows, target: Option<&Target>) -> Result<Vec<f64>> {
        self.outlier_scores_by(rows, target, Proximity::Auto, Precision::default())
    }

    /// The [outlier scores](Self::outlier_scores) by a symmetric kind of proximity. Those by
    /// [`Proximity::All`] are exact at either precision.
    pub fn outlier_scores_by(
        &self,
        rows: &dyn Rows,
        target: Option<&Target>,
        kind: Proximity,
        precision: Precision,
    ) -> Result<Vec<f64>> {
        target.map(|target| target.expect_rows(rows.n_rows())).transpose()?;
        if target.is_some_and(|target| target.outcome().class_lists().len() > 1) {
            let problem = "outlier scores compare a row with its class, but y has several targets";
            return Err(Error::Data(format!("{problem}; pass one of them, or none")));
        }
        let (kind, classes) =
            (self.symmetric_proximity(kind, rows)?, Classes::new(self, rows, target)?);
        let leaves = self.leaves_by(kind, rows)?.select(&classes.order)?;
        let lists = LeafLists::new(self, &leaves)?;
        let sums = if kind == Proximity::Oob {
            classes.sums(NeighbourIndex::over_common_trees(lists, &leaves), &leaves, precision)?
        } else if leaf_pairs::is_cheaper(&lists) {
            classes.sums_by_pairs_of_trees(&lists)?
        } else {
            classes.sums(NeighbourIndex::over_all_trees(lists), &leaves, Precision::Exact)?
        };

        let mut scores = vec![0.0; rows.n_rows()];
        for class in &classes.ranges {
            let raw = |at: usize| (classes.unit + sums[at]).recip();
            let pairs = class.clone().map(|at| (raw(at), classes.weights[at]));
            let (centre, spread) = centre_and_spread(pairs.filter(|pair| pair.1 > 0.0).collect());
            class.clone().for_each(|at| scores[classes.order[at]] = (raw(at) - centre) / spread);
        }
        Ok(scores)
    }
}

/// The rows, numbered class by class so that a class is a run within each leaf's list.
struct Classes {
    /// Each one's row in the table.
    order: Vec<usize>,
    /// Each one's class, as a position in `ranges`.
    positions: Vec<u32>,
    ranges: Vec<Range<usize>>,
    /// Relative to the mean of the class.
    weights: Vec<f64>,
    /// What a squared proximity of 1 adds to a sum. Whole units add up exactly, so rows that tie
    /// are not told apart by rounding.
    unit: f64,
}

impl Classes {
    fn new(forest: &Forest, rows: &dyn Rows, target: Option<&Target>) -> Result<Self> {
        let labelled = target.filter(|target| target.outcome().labels().is_some());
        let class = |row: usize| labelled.map_or(0, |target| target.values()[row] as u32);
        // Rows that are near in one tree are near in the others, and so read the same memory.
        let first_leaves = forest.fill(rows, Array1::zeros(rows.n_rows()), |block, leaves| {
            block.walk_all(&forest.trees[0], |row, leaf| leaves[row] = leaf as u32)
        })?;
        let mut order: Vec<_> = (0..rows.n_rows()).collect();
        order.par_sort_by_cached_key(|&row| (class(row), first_leaves[row]));

        let given = |row: &usize| target.map_or(1.0, |target| target.weight(*row));
        let (mut positions, mut ranges, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for members in order.chunk_by(|&a, &b| class(a) == class(b)) {
            let counted = members.iter().map(given).filter(|&weight| weight > 0.0);
            let mean = counted.clone().sum::<f64>() / counted.count() as f64;
            let start = weights.len();
            weights
                .extend(members.iter().map(|row| if mean > 0.0 { given(row) / mean } else { 1.0 }));
            positions.resize(weights.len(), ranges.len() as u32);
            ranges.push(start..weights.len());
        }
        let most_shared = (forest.trees.len() as f64).powi(2);
        let heaviest = weights.iter().copied().fold(1.0, f64::max);
        let bits = SQUARE_BITS.min(WEIGHTED_BITS - heaviest.log2() as i32);
        let unit = most_shared * 2f64.powi(bits - most_shared.log2() as i32);
        Ok(Self { order, positions, ranges, weights, unit })
    }

    /// Each row's weighted sum of squared proximities to the others of its class, in units.
    fn sums(
        &self,
        mut index: NeighbourIndex,
        leaves: &Leaves,
        precision: Precision,
    ) -> Result<Vec<f64>> {
        let is_bounded = precision == Precision::Bounded
            && self.ranges.iter().any(|class| class.len() > EXACT_ROWS)
            && index.prepare_for_leaves_above(SAMPLED_LEAF)?;
        // Beside an estimated sum are the steps that the exact one would take.
        let mut sums = vec![(0.0, None); leaves.n_rows()];
        let jobs = sums.par_iter_mut().enumerate();
        index.for_each_in_order(leaves, jobs, |row, search, sum| {
            let is_large = self.keep_own_class(row, search) > EXACT_ROWS;
            *sum = if is_bounded && is_large && search.has_leaves_above(SAMPLED_LEAF) {
                (self.estimated_sum(row, search), Some(search.n_members()))
            } else {
                (self.exact_sum(row, search), None)
            };
        })?;

        let mut is_chosen = vec![false; sums.len()];
        for class in &self.ranges {
            let budget = EXACT_STEPS_PER_TREE * class.len() * leaves.n_trees();
            least_estimates(&sums, class.clone(), budget).for_each(|row| is_chosen[row] = true);
        }
        let jobs = sums.par_iter_mut().enumerate().filter(|&(row, _)| is_chosen[row]);
        index.for_each_in_order(leaves, jobs, |row, search, (sum, _)| {
            self.keep_own_class(row, search);
            *sum = self.exact_sum(row, search);
        })?;
        Ok(sums.into_iter().map(|(sum, _)| sum).collect())
    }

    /// The same, where every tree counts for every row.
    fn sums_by_pairs_of_trees(&self, lists: &LeafLists) -> Result<Vec<f64>> {
        let most_shared = (lists.trees.len() as f64).powi(2);
        let sums = leaf_pairs::sums_of_squares(lists, &self.positions, &self.weights)?;
        let of_others = |(sum, own_weight): (f64, &f64)| {
            (self.unit / most_shared * (sum - own_weight * most_shared)).max(0.0).round()
        };
        Ok(sums.into_iter().zip(&self.weights).map(of_others).collect())
    }

    /// Narrows a search to the row's class, and returns the size of that.
    fn keep_own_class(&self, row: usize, search: &mut Search) -> usize {
        let class = &self.ranges[self.positions[row] as usize];
        search.keep_within(&(class.start as u32..class.end as u32));
        class.len()
    }

    fn exact_sum(&self, row: usize, search: &mut Search) -> f64 {
        let square = |&(other, proximity): &(u32, f64)| {
            let units = self.unit * proximity * proximity * self.weights[other as usize];
            if other as usize == row { 0 } else { i128::from((units + 0.5) as i64) }
        };
        search.all().iter().map(square).sum::<i128>() as f64
    }

    fn estimated_sum(&self, row: usize, search: &mut Search) -> f64 {
        let weight = |other| if other as usize == row { 0.0 } else { self.weights[other as usize] };
        self.unit * search.estimated_sum_of_squares(weight)
    }
}

/// The rows of a class whose estimated sums are least, as many as `budget` steps can make exact.
/// They have the highest scores, which are those that get read.
fn least_estimates(
    sums: &[(f64, Option<usize>)],
    class: Range<usize>,
    mut budget: usize,
) -> impl Iterator<Item = usize> {
    let estimated = class.filter_map(|row| Some((sums[row].0.to_bits(), row, sums[row].1?)));
    let mut estimated: Vec<_> = estimated.collect();
    estimated.par_sort_unstable();
    estimated.into_iter().map_while(move |(_, row, n_steps)| {
        budget = budget.checked_sub(n_steps)?;
        Some(row)
    })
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
