//! Survival forests: curves of survival, cumulative hazard and incidence, and their Brier score.
//!
//! A [`Forest`] that is fitted to [`Target::survival`] predicts a risk score, and is measured by
//! concordance. [`Curves`] adds what it needs to predict curves.

mod brier;
mod codec;
mod curve;
mod neighbours;
#[cfg(test)]
mod tests;
mod thinning;

use std::sync::OnceLock;

use ndarray::{Array1, Array3};

pub use self::brier::integrated_brier;
pub(crate) use self::codec::SavedSurvivalForest;
use self::curve::Grid;
pub use self::curve::{Curve, curves_by_group};
use self::neighbours::Neighbours;
use crate::analysis::Precision;
use crate::analysis::leaves::{LeafLists, Leaves};
use crate::data::{Rows, Target};
use crate::{Forest, Result, memory};

/// The training rows in each leaf of a survival forest, from which it predicts curves.
///
/// Each tree divides an equal weight among the draws in a row's leaf. The row's curves are the
/// usual estimates from the training rows under those weights. No curve is stored: it takes four
/// bytes for each draw and each node, and eight more per draw if weights are left over from
/// drawing.
///
/// With over 5,000 training rows and no delayed entry, large leaves are thinned to some rows at
/// even steps of time, so that a curve takes bounded work. [`Precision::Exact`] turns that off.
///
/// ```
/// use weald::survival::{Curve, Curves};
/// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
///
/// let arms = Dataset::new(&Table::new([Column::text("arm", ["drug", "placebo"].repeat(50))])?)?;
/// let outcomes = Target::survival(&[9.0, 2.0].repeat(50), &[0.0, 1.0].repeat(50), None)?;
/// let forest = Forest::fit(&arms, &outcomes, &ForestSettings::survival())?;
/// assert_eq!(forest.evaluate(&arms, &outcomes)?.score(), 1.0);
///
/// let curves = Curves::fit(&forest, &arms, &outcomes)?;
/// let alive = curves.predict(&forest, &arms, Curve::Survival, &[1.0, 5.0])?;
/// assert_eq!([alive[[0, 1, 0]], alive[[1, 0, 0]], alive[[1, 1, 0]]], [1.0, 1.0, 0.0]);
/// assert_eq!(curves.median_times(&forest, &arms)?[1], 2.0);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Curves {
    /// The training target in order of time, without weights.
    outcomes: Target,
    n_causes: usize,
    /// Of positions in `outcomes`.
    lists: LeafLists,
    /// Made when a row first has large leaves.
    thinned: OnceLock<LeafLists>,
}

impl Curves {
    /// Sorts the table and target that `forest` was fitted on into its leaves.
    pub fn fit(forest: &Forest, rows: &dyn Rows, target: &Target) -> Result<Self> {
        let (n_causes, target) = (target.expect_causes()?, &*forest.own_target(rows, target)?);
        let bags = forest.bags(rows)?;
        bags.expect_target(target)?;
        forest.expect_weights(&bags, target.weights())?;
        let (order, mut leaves) = (target.order_by_time(), Leaves::of(forest, rows)?);
        let lists = LeafLists::in_bag(forest, &bags, &mut leaves, &order, target.weights())?;
        let values = order.iter().flat_map(|&row| target.row(row as usize)).copied().collect();
        let outcomes = Target::new(forest.outcome.clone(), values, target.n_columns());
        Ok(Self { outcomes, n_causes, lists, thinned: OnceLock::new() })
    }

    /// The number of causes of an event.
    pub fn n_causes(&self) -> usize {
        self.n_causes
    }

    /// The distinct times at which a training row had an event, ascending. Curves change only
    /// there.
    pub fn event_times(&self) -> Vec<f64> {
        let spells = (0..self.outcomes.n_rows()).map(|row| self.outcomes.spell(row));
        let mut times: Vec<_> = spells.filter(|row| row.cause > 0).map(|row| row.time).collect();
        times.dedup();
        times
    }

    /// The entry of each training row, if the fit had entries and `target` is its target without
    /// them.
    #[cfg(feature = "python")]
    pub(crate) fn restore_entries(&self, target: &Target) -> Option<Vec<f64>> {
        let own = &self.outcomes;
        target.expect_causes().ok()?;
        (own.has_entries() && target.n_rows() == own.n_rows()).then_some(())?;
        let mut entries = vec![0.0; own.n_rows()];
        for (at, row) in target.order_by_time().into_iter().enumerate() {
            (own.row(at)[..2] == *target.row(row as usize)).then_some(())?;
            entries[row as usize] = own.spell(at).entry;
        }
        Some(entries)
    }

    /// Rows x `times` x causes, where only incidence has more than one cause. The times may be in
    /// any order. `forest` is the one that was given to `fit`.
    pub fn predict(
        &self,
        forest: &Forest,
        rows: &dyn Rows,
        curve: Curve,
        times: &[f64],
    ) -> Result<Array3<f64>> {
        self.predict_with(forest, rows, curve, times, Precision::default())
    }

    /// The same, at a chosen precision.
    pub fn predict_with(
        &self,
        forest: &Forest,
        rows: &dyn Rows,
        curve: Curve,
        times: &[f64],
        precision: Precision,
    ) -> Result<Array3<f64>> {
        let grid = Grid::new(curve, self.n_causes, times)?;
        let values = memory::zeros([rows.n_rows(), times.len(), grid.n_causes], "the curves")?;
        forest.fill(rows, values, |block, values| {
            let mut neighbours = Neighbours::new(self, grid.n_causes, precision);
            self.lists.fill_rows(forest, block, values, |leaves, values| {
                grid.trace(&neighbours.risk_sets(leaves), values);
            })
        })
    }

    /// The first time at which each row's survival is at most a half, or infinity if it never is.
    pub fn median_times(&self, forest: &Forest, rows: &dyn Rows) -> Result<Array1<f64>> {
        self.median_times_with(forest, rows, Precision::default())
    }

    /// The same, at a chosen precision.
    pub fn median_times_with(
        &self,
        forest: &Forest,
        rows: &dyn Rows,
        precision: Precision,
    ) -> Result<Array1<f64>> {
        forest.fill(rows, memory::zeros(rows.n_rows(), "the medians")?, |block, medians| {
            let mut neighbours = Neighbours::new(self, 1, precision);
            self.lists.fill_rows(forest, block, medians, |leaves, median| {
                median[0] = curve::median_time(&neighbours.risk_sets(leaves));
            })
        })
    }
}
