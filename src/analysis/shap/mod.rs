//! Exact path-dependent SHAP values.
//!
//! For a leaf and a feature on its path, let `z` be the fraction of the training weight that passes
//! that feature's splits, and `s` be 1 if the row passes them all, or else 0. The Shapley weights
//! are Beta integrals, so with `f(t) = z (1 - t) + s t` the leaf gives feature `i`
//!
//! ```text
//! value * integral over [0, 1] of (s_i - z_i) / f_i(t) * (the product of every feature's f(t))
//! ```
//!
//! The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly. Every `f`
//! lies in [0, 1], so nothing cancels badly at any depth. The method is Quadrature-TreeSHAP
//! (Wettenstein, Mitchell and Yu).

mod batch;
mod pairs;
mod quadrature;
mod sweep;

use fearless_simd::Level;
use ndarray::{Array1, Array3, Array4, Axis, s};
use rayon::prelude::*;

pub(crate) use self::batch::Routing;
use self::batch::{BATCH, Batch};
use self::quadrature::Point;
use self::sweep::Sweep;
use super::tree_sums::RUNS;
use crate::data::{Outcome, Rows};
use crate::simd::dispatch_wide;
use crate::task::{likeliest, with_task};
use crate::tree::Tree;
use crate::{Forest, Result, job, memory};

impl Forest {
    /// What each feature adds to each prediction: rows x features x outputs. Summed over features
    /// and added to the [expected value](Self::expected_value), they give the prediction.
    ///
    /// ```
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let table = Table::new([Column::numbers("rooms", [1.0, 2.0].repeat(30))])?;
    /// let target = Target::numbers([5.0, 9.0].repeat(30))?;
    /// let forest = Forest::fit(&Dataset::new(&table)?, &target, &ForestSettings::regression())?;
    ///
    /// let values = forest.shap_values(&forest.rows(&table)?)?;
    /// assert!((forest.expected_value()[0] + values[[1, 0, 0]] - 9.0).abs() < 1e-12);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        self.expect_schema(rows)?;
        shap_values(&self.trees, &self.outcome, rows, Routing::Splits)
    }

    /// The [SHAP values](Self::shap_values), divided among pairs of features: rows x features x
    /// features x outputs. Each of `(i, j)` and `(j, i)` holds half of the pair's Shapley
    /// interaction index, and `(i, i)` holds the rest of the SHAP value of `i`.
    ///
    /// ```
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let x = Column::numbers("x", [0.0, 0.0, 1.0, 1.0].repeat(10));
    /// let rows = Dataset::new(&Table::new([x, Column::numbers("y", [0.0, 1.0].repeat(20))])?)?;
    /// let both = Target::numbers([0.0, 0.0, 0.0, 8.0].repeat(10))?;
    /// let mut settings = ForestSettings::regression();
    /// settings.sampling.replace = false;
    ///
    /// let values = Forest::fit(&rows, &both, &settings)?.shap_interaction_values(&rows)?;
    /// assert_eq!([values[[3, 0, 0, 0]], values[[3, 0, 1, 0]]].map(f64::round), [2.0, 1.0]);
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn shap_interaction_values(&self, rows: &dyn Rows) -> Result<Array4<f64>> {
        self.expect_schema(rows)?;
        interaction_values(&self.trees, &self.outcome, rows, Routing::Splits)
    }

    /// The mean over trees of each one's mean prediction on its own sample, for each output.
    pub fn expected_value(&self) -> Array1<f64> {
        expected_value(&self.trees)
    }
}

pub(crate) fn expected_value(trees: &[Tree]) -> Array1<f64> {
    let means: Vec<_> = trees.par_iter().map(|tree| mean(tree, &tree.covers())).collect();
    let sum = means.iter().fold(Array1::zeros(trees[0].width()), |sum, mean| sum + mean);
    sum / trees.len() as f64
}

pub(crate) fn shap_values(
    trees: &[Tree],
    outcome: &Outcome,
    rows: &dyn Rows,
    routing: Routing,
) -> Result<Array3<f64>> {
    let shape = [rows.n_rows(), rows.schema().features.len(), trees[0].width()];
    let values = memory::zeros(shape, "the SHAP values")?.insert_axis(Axis(2));
    Ok(fill(values, trees, outcome, rows, routing)?.remove_axis(Axis(2)))
}

pub(crate) fn interaction_values(
    trees: &[Tree],
    outcome: &Outcome,
    rows: &dyn Rows,
    routing: Routing,
) -> Result<Array4<f64>> {
    fill(no_interactions(rows, trees[0].width())?, trees, outcome, rows, routing)
}

/// Zeros in the shape of the interaction values, if there is room for them.
pub(crate) fn no_interactions(rows: &dyn Rows, width: usize) -> Result<Array4<f64>> {
    let n_features = rows.schema().features.len();
    memory::zeros([rows.n_rows(), n_features, n_features, width], "the SHAP interaction values")
}

/// Fills zeros of rows x features x partners x outputs. With one partner, they are SHAP values.
fn fill(
    mut values: Array4<f64>,
    trees: &[Tree],
    outcome: &Outcome,
    rows: &dyn Rows,
    routing: Routing,
) -> Result<Array4<f64>> {
    let ((_, n_features, n_partners, width), scale) = (values.dim(), 1.0 / trees.len() as f64);
    let plans: Vec<_> =
        trees.par_iter().map(|tree| Plan::new(tree, n_features)).collect::<Result<_>>()?;
    let runs: Vec<_> = plans.chunks(plans.len().div_ceil(RUNS)).collect();
    // Class probabilities add up to 1, so one class's values follow from the others'.
    let implied =
        with_task!(outcome, task => task.sums_to_one()).then(|| likeliest(&plans[0].mean));
    let batches: Vec<_> = values.axis_chunks_iter_mut(Axis(0), BATCH).collect();
    // Threads share the trees of a batch only where batches are few, as each run takes memory.
    let runs_at_once = (2 * rayon::current_num_threads()).div_ceil(batches.len().max(1));
    batches.into_par_iter().with_max_len(1).enumerate().try_for_each(|(at, mut values)| {
        let n_rows = values.len_of(Axis(0));
        let batch = Batch::read(rows, at * BATCH..at * BATCH + n_rows, routing);
        let sum_run = |&plans: &&[Plan]| {
            let mut sweep =
                Sweep::new(&batch, [n_rows, n_features, width], implied, n_partners > 1)?;
            for plan in plans {
                dispatch_wide!(Level::new(), simd => sweep.add_tree(simd, plan))?;
            }
            Ok(sweep)
        };
        for runs in runs.chunks(runs_at_once) {
            for sweep in runs.par_iter().with_max_len(1).map(sum_run).collect::<Result<Vec<_>>>()? {
                let Some(pairs) = &sweep.pairs else {
                    values.index_axis_mut(Axis(2), 0).scaled_add(scale, &sweep.values());
                    continue;
                };
                for (feature, own) in sweep.values().axis_iter(Axis(1)).enumerate() {
                    values.slice_mut(s![.., feature, feature, ..]).scaled_add(scale, &own);
                }
                pairs.add_to(values.view_mut(), scale);
            }
        }
        if let Some(implied) = implied {
            values.lanes_mut(Axis(3)).into_iter().for_each(|mut all| all[implied] -= all.sum());
        }
        Ok(())
    })?;
    Ok(values)
}

/// What the sweep needs to know of a tree, whatever the rows.
struct Plan<'a> {
    tree: &'a Tree,
    covers: Vec<f64>,
    mean: Array1<f64>,
    points: Vec<Point>,
}

impl<'a> Plan<'a> {
    fn new(tree: &'a Tree, n_features: usize) -> Result<Self> {
        job::checkpoint()?;
        let covers = tree.covers();
        let points = quadrature::points_needed(most_features_on_a_path(tree, n_features));
        Ok(Self { tree, mean: mean(tree, &covers), covers, points: quadrature::rule(points) })
    }
}

fn mean(tree: &Tree, covers: &[f64]) -> Array1<f64> {
    let mut mean = Array1::zeros(tree.width());
    for leaf in (0..tree.n_nodes()).filter(|&node| tree.children(node).is_none()) {
        let fraction = covers[leaf] / covers[0];
        tree.leaf(leaf).for_each(|output, value| mean[output] += fraction * value);
    }
    mean
}

fn most_features_on_a_path(tree: &Tree, n_features: usize) -> usize {
    let (mut on_path, mut distinct, mut most) = (vec![false; n_features], Vec::new(), 0);
    // Each node waits with the number of distinct features above it.
    let mut waiting = vec![(0, 0)];
    while let Some((node, above)) = waiting.pop() {
        let Some((feature, children)) = tree.feature(node).zip(tree.children(node)) else {
            continue;
        };
        distinct.drain(above..).for_each(|passed: usize| on_path[passed] = false);
        if !std::mem::replace(&mut on_path[feature], true) {
            distinct.push(feature);
        }
        most = most.max(distinct.len());
        waiting.extend(children.map(|child| (child, distinct.len())));
    }
    most
}
