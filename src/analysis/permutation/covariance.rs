//! How much of the covariance of predictions with the target a shuffle destroys.
//!
//! The rise in squared error is twice this, plus a change in the variance of the predictions.
//! Shuffling a correlated column makes rows unlike any real one, which changes that variance
//! whether or not the column says anything about the target. So that term is left out.

use std::f64::consts::SQRT_2;

use ndarray::{Array1, Array2};
use rayon::prelude::*;

use super::decreases::{BlockDecreases, Decreases};
use super::shuffled::{Shuffled, donor_pool};
use super::{ScoredRows, check_groups, disjoint_runs, no_rows_to_score, whole_table};
use crate::data::{Outcome, Rows, Target};
use crate::forest::{Bags, Residuals, score_scale, weight_fractions};
use crate::random::{self, Stream};
use crate::tree::{Block, PermutedTraversal};
use crate::{DecisionTree, Error, Forest, Result, job, memory};

/// A small forest shuffles each tree several times, to have this many shuffles in all.
const FEWEST_SHUFFLES: usize = 32;

/// For each group of features, the covariance over rows of the target with (the prediction - the
/// prediction once the group is shuffled). Its unit is that of the mean squared error or the Brier
/// score. It is zero on average for noise, and so can be negative.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CovarianceImportance {
    /// The covariance.
    pub importance: Array1<f64>,
    /// Its standard error over rows, or over groups of rows where there are any. NaN for one.
    pub std_error: Array1<f64>,
}

impl Forest {
    /// Shuffles each group of features in turn, and scores the forest as a whole.
    ///
    /// A group lists positions in the schema, and groups may overlap. Rows of weight 0, in `target`
    /// or in training, are left out. The shuffles follow from the forest's seed.
    ///
    /// ```
    /// use weald::analysis::ScoredRows;
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let cycle = |period: u32| (0..60).map(|row| f64::from(row % period)).collect::<Vec<_>>();
    /// let table = Table::new([Column::numbers("a", cycle(5)), Column::numbers("b", cycle(3))])?;
    /// let (rows, target) = (Dataset::new(&table)?, Target::numbers(cycle(3))?);
    /// let forest = Forest::fit(&rows, &target, &ForestSettings::regression())?;
    ///
    /// let found = forest.covariance_importance(&rows, &target, &[vec![1]], ScoredRows::OutOfBag)?;
    /// assert!(found.importance[0] > 3.0 * found.std_error[0]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn covariance_importance(
        &self,
        rows: &dyn Rows,
        target: &Target,
        groups: &[Vec<usize>],
        scored: ScoredRows,
    ) -> Result<CovarianceImportance> {
        self.expect_schema(rows)?;
        check_groups(groups, rows)?;
        let target = &*self.own_target(rows, target)?;
        let bags = self.scored_bags(rows, target, scored)?;
        let target = &*target.truths();
        let undrawn = bags.as_ref().map(Bags::undrawn_rows).transpose()?;
        let drawable = bags.as_ref().and_then(|_| self.drawable_rows());
        let mut weights = weight_fractions(target, drawable.as_deref());
        if !weights.iter().any(|&weight| weight > 0.0) {
            return Err(no_rows_to_score());
        }
        let (residuals, pool) =
            (Residuals::new(&self.outcome, target, &weights), donor_pool(&weights));
        let (table, passes) =
            (whole_table(rows)?, disjoint_runs(groups, self.schema.features.len()));
        let length = Block::length(rows, rayon::current_num_threads());
        let n_repeats = FEWEST_SHUFFLES.div_ceil(self.trees.len());

        // Each row's sums run over the trees in order, and its donors follow from its number. So
        // nothing depends on how rows are divided among threads.
        let score_block =
            |(at, (mut decreases, weights)): (usize, (BlockDecreases, &mut [f64]))| {
                let block = at * length..at * length + weights.len();
                let mut walks =
                    Vec::from_iter(passes.iter().map(|own| PermutedTraversal::new(&table, own)));
                let (mut n_shuffles, mut rows) = (vec![0.0; block.len()], Vec::new());
                for (number, tree) in self.trees.iter().enumerate() {
                    let counted =
                        |at: usize| (weights[at] > 0.0).then_some((block.start + at) as u32);
                    rows.clear();
                    match &undrawn {
                        Some(sets) => {
                            rows.extend(sets[number].within(block.clone()).filter_map(counted))
                        }
                        None => rows.extend((0..block.len()).filter_map(counted)),
                    }
                    for repeat in 0..n_repeats {
                        let key =
                            random::derive(random::derive(self.keys[number], 3), repeat as u64);
                        let donor = |&row: &u32| {
                            n_shuffles[row as usize - block.start] += 1.0;
                            pool[Stream::new(random::derive(key, row.into())).below(pool.len())]
                        };
                        let (donors, mut first_group) = (Vec::from_iter(rows.iter().map(donor)), 0);
                        for (walk, groups) in walks.iter_mut().zip(&passes) {
                            walk.walk(tree, &rows, &donors, |row, group, from, to| {
                                let product = |leaf| residuals.times(row, tree.leaf(leaf));
                                let decrease = product(from) - product(to);
                                decreases.add(row - block.start, first_group + group, decrease);
                            })?;
                            first_group += groups.len();
                        }
                    }
                }
                for (row, (weight, count)) in weights.iter_mut().zip(n_shuffles).enumerate() {
                    decreases.divide(row, f64::max(count, 1.0));
                    *weight *= f64::from(count > 0.0);
                }
                Ok::<_, Error>(())
            };
        let mut decreases = Decreases::zeros(rows, groups.len())?;
        let blocks = decreases.blocks(length).into_par_iter();
        blocks.zip(weights.par_chunks_mut(length)).enumerate().try_for_each(score_block)?;

        let row_groups = bags.as_ref().map_or(target.groups(), Bags::groups);
        let mut found = summarise(&self.outcome, decreases, &weights, row_groups)?;
        if bags.is_some() {
            // Out of bag, each of two neighbouring rows predicts the other. So each product of two
            // targets occurs twice, which doubles the variance that independent rows would give.
            found.std_error *= SQRT_2;
        }
        Ok(found)
    }

    /// Predicts altered training rows, each by the trees that did not draw it, or else as NaN.
    #[cfg(feature = "python")]
    pub(crate) fn predict_altered_out_of_bag(
        &self,
        (rows, target): (&dyn Rows, &Target),
        altered: &dyn Rows,
    ) -> Result<Array2<f64>> {
        let bags =
            self.scored_bags(rows, &*self.own_target(rows, target)?, ScoredRows::OutOfBag)?;
        let undrawn = bags.expect("rows are scored out of bag").undrawn_rows()?;
        let width = self.outcome.width();
        let means = memory::zeros([rows.n_rows(), width], "the predictions")?;
        let means = self.fill(altered, means, |block, sums| {
            let mut counts = vec![0.0; block.rows().len()];
            for (tree, undrawn) in self.trees.iter().zip(&undrawn) {
                block.walk(tree, undrawn.within(block.rows()), |row, leaf| {
                    counts[row] += 1.0;
                    tree.leaf(leaf).add_to(&mut sums[row * width..]);
                })?;
            }
            for (sums, count) in sums.chunks_mut(width).zip(counts) {
                sums.iter_mut().for_each(|sum| *sum /= count);
            }
            Ok(())
        })?;
        if means.iter().all(|mean| mean.is_nan()) { Err(no_rows_to_score()) } else { Ok(means) }
    }
}

impl DecisionTree {
    /// As [`Forest::covariance_importance`], on held-out rows. Each group is shuffled `n_repeats`
    /// times.
    pub fn covariance_importance(
        &self,
        rows: &dyn Rows,
        target: &Target,
        groups: &[Vec<usize>],
        n_repeats: usize,
    ) -> Result<CovarianceImportance> {
        let predict = |rows: &dyn Rows| self.predict(rows);
        held_out_importance(self.outcome(), predict, rows, target, groups, n_repeats)
    }
}

/// The measure for any model that can `predict`, which it does `n_repeats` times for each group.
pub(crate) fn held_out_importance(
    outcome: &Outcome,
    predict: impl Fn(&dyn Rows) -> Result<Array2<f64>>,
    rows: &dyn Rows,
    target: &Target,
    groups: &[Vec<usize>],
    n_repeats: usize,
) -> Result<CovarianceImportance> {
    if n_repeats == 0 {
        return Err(Error::setting("n_repeats", n_repeats, "shuffle at least once"));
    }
    target.expect_rows(rows.n_rows())?;
    let (target, predictions) = (&*target.coded_as(outcome)?, predict(rows)?);
    let weights = weight_fractions(target, None);
    let residuals = Residuals::new(outcome, target, &weights);
    let mut decreases = memory::zeros([rows.n_rows(), groups.len()], "the rows' importances")?;
    for (at, group) in groups.iter().enumerate() {
        for repeat in 0..n_repeats as u64 {
            job::checkpoint()?;
            let changes = &predictions - predict(&Shuffled::new(rows, group, &weights, repeat)?)?;
            for ((row, output), change) in changes.indexed_iter() {
                decreases[[row, at]] += change * residuals.at(row, output) / n_repeats as f64;
            }
        }
    }
    summarise(outcome, Decreases::Dense(decreases), &weights, target.groups())
}

/// The weighted mean of each column of `decreases`, and its standard error.
fn summarise(
    outcome: &Outcome,
    decreases: Decreases,
    weights: &[f64],
    row_groups: Option<&[u32]>,
) -> Result<CovarianceImportance> {
    let total: f64 = weights.iter().sum();
    if total == 0.0 {
        return Err(no_rows_to_score());
    }
    let unit = |row: usize| row_groups.map_or(row, |groups| groups[row] as usize);
    let fractions: Vec<_> = weights.iter().map(|weight| weight / total).collect();
    let [means, spreads] = decreases.means_and_spreads(&fractions, unit)?;
    let mut is_counted = vec![false; weights.len()];
    weights.iter().enumerate().for_each(|(row, weight)| is_counted[unit(row)] |= *weight > 0.0);
    let n_units = is_counted.iter().filter(|&&is_counted| is_counted).count() as f64;
    let correction = if n_units > 1.0 { (n_units / (n_units - 1.0)).sqrt() } else { f64::NAN };
    let scale = score_scale(outcome);
    Ok(CovarianceImportance { importance: means * scale, std_error: spreads * scale * correction })
}
