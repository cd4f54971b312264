//! Quantile regression forests (Meinshausen), with intervals calibrated out of bag.

mod codec;
mod distribution;

use ndarray::Array2;
use rayon::prelude::*;

pub(crate) use self::codec::SavedQuantileForest;
use self::distribution::Distribution;
use crate::analysis::leaves::{LeafLists, Leaves};
use crate::data::{Outcome, Rows, Target};
use crate::{Error, Forest, Result, job, memory};

/// The training targets in each leaf of a regression forest, from which it predicts quantiles.
///
/// A row's distribution gives each target the weight that it has in the forest's mean for that row.
/// Storage is four bytes for each draw and each node, and eight more per draw if rows have weights.
///
/// ```
/// use weald::quantiles::Quantiles;
/// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
///
/// let towns = Dataset::new(&Table::new([Column::text("town", ["Rye", "Hove"].repeat(30))])?)?;
/// let prices = Target::numbers([4.0, 10.0, 5.0, 20.0, 6.0, 30.0].repeat(10))?;
/// let forest = Forest::fit(&towns, &prices, &ForestSettings::regression())?;
///
/// let quantiles = Quantiles::fit(&forest, &towns, &prices)?;
/// let predicted = quantiles.predict(&forest, &towns, &[0.1, 0.5, 0.9])?;
/// assert_eq!(predicted.row(1).to_vec(), [10.0, 20.0, 30.0]);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quantiles {
    /// Ascending.
    pub(crate) targets: Vec<f64>,
    /// Of positions in `targets`.
    pub(crate) lists: LeafLists,
    /// For each row that was ever out of bag, the [depth](Distribution::depth) of its target, and
    /// the weight of it and all before it. The deepest comes first.
    pub(crate) depths: Vec<(f64, f64)>,
}

impl Quantiles {
    /// Sorts the table and target that `forest` was fitted on into its leaves.
    pub fn fit(forest: &Forest, rows: &dyn Rows, target: &Target) -> Result<Self> {
        if forest.outcome != Outcome::Number {
            let noun = forest.outcome.noun();
            return Err(Error::Data(format!(
                "this forest predicts {noun}, which have no quantiles"
            )));
        }
        let target = &*forest.own_target(rows, target)?;
        let bags = forest.bags(rows)?;
        bags.expect_target(target)?;
        forest.expect_weights(&bags, target.weights())?;
        let values = target.values();
        let mut order: Vec<_> = (0..values.len() as u32).collect();
        order.par_sort_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
        let targets: Vec<_> = order.iter().map(|&row| values[row as usize]).collect();
        let mut leaves = Leaves::of(forest, rows)?;
        let lists = LeafLists::in_bag(forest, &bags, &mut leaves, &order, target.weights())?;

        let measure = |distribution: &mut Distribution, row: usize| {
            job::checkpoint()?;
            let counts = distribution.mix(leaves.of_row(row)) && target.weight(row) > 0.0;
            Ok(counts.then(|| (distribution.depth(values[row]), target.weight(row))))
        };
        let rows = (0..values.len()).into_par_iter();
        let depths = rows.map_init(|| Distribution::new(&targets, &lists), measure);
        let mut depths: Vec<_> = depths.filter_map(Result::transpose).collect::<Result<_>>()?;
        depths.par_sort_by(|a, b| b.0.total_cmp(&a.0));
        (1..depths.len()).for_each(|at| depths[at].1 += depths[at - 1].1);
        Ok(Self { targets, lists, depths })
    }

    /// Each row's quantile at each of `levels`: the least target at or below which lies at least
    /// that fraction of the row's distribution. `forest` is the one that was given to `fit`.
    pub fn predict(&self, forest: &Forest, rows: &dyn Rows, levels: &[f64]) -> Result<Array2<f64>> {
        if let Some(level) = levels.iter().find(|level| !(0.0..=1.0).contains(*level)) {
            return Err(Error::setting("levels", level, "quantiles run from 0 to 1"));
        }
        let quantiles = memory::zeros([rows.n_rows(), levels.len()], "the quantiles")?;
        forest.fill(rows, quantiles, |block, quantiles| {
            let mut distribution = Distribution::new(&self.targets, &self.lists);
            self.lists.fill_rows(forest, block, quantiles, |leaves, quantiles| {
                distribution.mix(leaves);
                distribution.quantiles(levels, quantiles);
            })
        })
    }

    /// Whether any training row was out of bag, without which intervals are plain quantiles.
    pub fn is_calibrated(&self) -> bool {
        !self.depths.is_empty()
    }

    /// The two ends of an interval for each row, which should hold its target with probability
    /// `coverage`.
    ///
    /// They are the quantiles at `tail` and `1 - tail`, for the largest `tail` at which that
    /// fraction of the training rows was covered out of bag. Where even the least and greatest
    /// targets in a row's leaves cover too few, every interval is widened by one margin.
    pub fn intervals(
        &self,
        forest: &Forest,
        rows: &dyn Rows,
        coverage: f64,
    ) -> Result<Array2<f64>> {
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::setting("coverage", coverage, "use a fraction between 0 and 1"));
        }
        let depth = self.depths.last().map_or((1.0 - coverage) / 2.0, |&(least, total)| {
            // The new row is one more among those ranked.
            let needed = coverage * total * (1.0 + 1.0 / self.depths.len() as f64);
            let enough = self.depths.partition_point(|&(_, covered)| covered < needed);
            self.depths.get(enough).map_or(least, |&(depth, _)| depth)
        });
        let mut ends = self.predict(forest, rows, &Distribution::levels_at(depth))?;
        ends += &ndarray::arr1(&[depth.min(0.0), -depth.min(0.0)]);
        Ok(ends)
    }
}
