//! The ways in which a task's split rule starts the searcher on a node.

use super::Searcher;
use super::labels::Labels;
use crate::simd::{dispatch, dispatch_wide};
use crate::split::{Bounds, Criterion, Draw, Problem, Summary};

impl Searcher {
    /// Turns to a node that is not pure, to search it on the targets that its draws carry.
    #[inline(always)]
    pub fn begin_own(
        &mut self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        bounds: Bounds,
    ) {
        (self.labels, self.is_new_node) = (Labels::Own, true);
        self.node.bounds = bounds;
        self.load(problem, summary, draws);
    }

    #[inline(never)]
    fn load(&mut self, problem: &Problem, summary: &Summary, draws: &[Draw]) {
        dispatch_wide!(self.level, simd => {
            self.node.describe(problem, summary, draws.len());
            self.in_lanes = self.lanes.node.load(simd, problem, (&self.node, summary), draws);
            let has_levels = || problem.by_row.is_some_and(|by_row| by_row.has_many_levels);
            self.is_listed = !self.in_lanes || has_levels() && !self.lanes.orders_levels();
            if self.is_listed {
                self.node.list(simd, problem, summary, draws);
            }
        });
    }

    /// Turns to a node, to search it by `criterion` on the label and the positive weight that
    /// `relabel` gives each draw. `measure` sums up draws with such labels. Sizes still count
    /// draws.
    #[inline(always)]
    pub fn begin_relabelled(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        criterion: Criterion,
        relabel: impl FnMut(&Draw) -> (f64, f64),
        measure: impl FnOnce(&Problem, &[Draw], &mut Summary),
    ) {
        let mut node = self.relabelled.take().unwrap_or_default();
        let weighted = node.fill(problem, draws, relabel) || problem.min_leaf_fraction > 0.0;
        let problem = Problem { criterion, weights: weighted.then_some(&node.weights), ..*problem };
        measure(&problem, &node.draws, &mut node.summary);
        self.labels = Labels::Constant;
        if !node.summary.is_pure() {
            self.begin_own(&problem, &node.summary, &node.draws, Bounds::FREE);
            self.labels = Labels::Relabelled { criterion, weighted };
        }
        self.relabelled = Some(node);
    }

    /// Turns to a node that is not pure, to search it on the `n_labels` that `label` writes for
    /// each draw, with zeros to fill the last quad. `unit` turns a gain on them into the
    /// criterion's own.
    #[inline(always)]
    pub fn begin_vectors(
        &mut self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        (n_labels, unit): (usize, f64),
        label: impl FnMut(&Draw, &mut [[f64; 4]]),
    ) {
        (self.labels, self.in_lanes, self.is_new_node) = (Labels::Vectors, false, true);
        dispatch!(self.level, simd => {
            self.node.list_weights(simd, problem, summary, draws);
            self.node.list_vectors(simd, draws, n_labels, label);
        });
        self.node.gain_unit *= unit;
    }

    /// Like [`begin_vectors`](Self::begin_vectors), for residuals under squared error, with the
    /// weights that `relabel` gives. Both closures see each draw once, in order.
    pub fn begin_reweighted_vectors(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        relabel: impl FnMut(&Draw) -> (f64, f64),
        n_labels: usize,
        label: impl FnMut(&Draw, &mut [[f64; 4]]),
    ) {
        let mut node = self.relabelled.take().unwrap_or_default();
        node.fill(problem, draws, relabel);
        let (criterion, weights) = (Criterion::SquaredError, Some(&node.weights[..]));
        let problem = Problem { criterion, weights, ..*problem };
        node.summary.measure_numbers(&problem, &node.draws);
        self.begin_vectors(&problem, &node.summary, draws, (n_labels, 1.0), label);
        (self.labels, self.relabelled) = (Labels::ReweightedVectors, Some(node));
    }

    /// Turns to a node that is not pure, to search it by the absolute error of all its targets.
    ///
    /// Its deviance stands in for the squares. One degree of freedom then gains by chance about
    /// what it would there: a half to one times the mean absolute error, from peaked noise to
    /// uniform.
    #[inline(never)]
    pub fn begin_medians(
        &mut self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        bounds: Bounds,
    ) {
        (self.labels, self.in_lanes, self.is_new_node) = (Labels::Vectors, false, true);
        dispatch!(self.level, simd => self.node.list_weights(simd, problem, summary, draws));
        self.node.squares = self.sweeper.medians.begin(problem, &self.node, draws);
        self.node.bounds = bounds;
    }
}
