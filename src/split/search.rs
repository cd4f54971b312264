//! Gives each feature to the cheapest exact kernel, and keeps the best split.

mod sparse;

use fearless_simd::{Level, Simd};

use self::sparse::SparseSearch;
use super::best::{BestSoFar, BestSplit};
use super::bounds::Bounds;
use super::constant::ConstantFeatures;
use super::criterion::Criterion;
use super::groups::{Grouper, Span};
use super::histogram::{self, HistogramSearch};
use super::lanes::{self, Lanes};
use super::levels::Levels;
use super::problem::{Draw, Problem, Role, Splitter};
use super::random;
use super::summary::Summary;
use super::sweep::Sweeper;
use super::terms::NodeTerms;
use crate::data::{Gather, Ranked};
use crate::random::Stream;
use crate::scratch::Scratch;
use crate::simd::{dispatch, dispatch_wide};
use crate::{Result, job};

/// What a kernel is given: one feature of one node.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub node: &'a NodeTerms,
    pub draws: &'a [Draw],
    pub feature: u32,
}

impl<'a> Search<'a> {
    #[inline(always)]
    pub fn column(&self) -> &'a Ranked {
        self.problem.column(self.feature)
    }

    /// The feature's ranks at the node's listed rows.
    #[inline(always)]
    pub fn ranks(&self) -> Gather<'a> {
        self.node.ranks(self.problem, self.feature)
    }

    #[inline(always)]
    pub fn has_many_levels(&self) -> bool {
        self.column().has_many_levels
    }
}

/// Vectors are sorted and swept in nodes of up to this many rows, and put in histograms in others.
const MOST_ROWS_SWEPT: usize = 64;

/// What the current node is searched on.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    /// The one that each draw carries.
    Own,
    /// One that a split rule gave each draw, and a weight too if `weighted`.
    Relabelled { criterion: Criterion, weighted: bool },
    /// Several that a split rule gave each draw, or under absolute error any number of targets.
    Vectors,
    /// Several that a split rule gave each draw, with a weight, under squared error.
    ReweightedVectors,
    /// A split rule gave every draw the same one, so no split gains.
    Constant,
}

impl Labels {
    /// The problem and the draws as the kernels are to see them.
    fn apply<'a>(
        self,
        problem: &Problem<'a>,
        draws: &'a [Draw],
        relabelled: Option<&'a Relabelled>,
    ) -> (Problem<'a>, &'a [Draw]) {
        match (self, relabelled) {
            (Self::Relabelled { criterion, weighted }, Some(node)) => {
                let weights = weighted.then_some(&node.weights[..]);
                (Problem { criterion, weights, ..*problem }, &node.draws)
            }
            (Self::ReweightedVectors, Some(node)) => {
                let (criterion, weights) = (Criterion::SquaredError, Some(&node.weights[..]));
                (Problem { criterion, weights, ..*problem }, draws)
            }
            _ => (*problem, draws),
        }
    }
}

/// A node's draws with the labels and weights that a split rule gave them.
#[derive(Default)]
struct Relabelled {
    draws: Scratch<Draw>,
    /// By row of the table. Only those of the node are current.
    weights: Vec<f64>,
    summary: Summary,
}

impl Relabelled {
    /// Returns whether any weight is not 1.
    #[inline(always)]
    fn fill(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        mut relabel: impl FnMut(&Draw) -> (f64, f64),
    ) -> bool {
        self.weights.resize(problem.n_rows() as usize, 0.0);
        let (weights, mut weighted) = (&mut self.weights[..], false);
        for (relabelled, draw) in self.draws.take(draws.len()).iter_mut().zip(draws) {
            let (target, weight) = relabel(draw);
            weights[draw.row as usize] = weight;
            weighted |= weight.to_bits() != 1f64.to_bits();
            *relabelled = Draw { target, ..*draw };
        }
        weighted
    }
}

/// The kernels and their working memory. A task's split rule starts it on a node with one of the
/// `begin_` methods.
pub(crate) struct Searcher {
    level: Level,
    node: NodeTerms,
    labels: Labels,
    in_lanes: bool,
    /// Whether the node's terms are listed, for the kernels other than `lanes`.
    is_listed: bool,
    lanes: Box<Lanes>,
    histogram: HistogramSearch,
    grouper: Grouper,
    sweeper: Sweeper,
    levels: Levels,
    relabelled: Option<Box<Relabelled>>,
    sparse: Option<Box<SparseSearch>>,
    /// Whether the sparse kernel has yet to see the node.
    is_new_node: bool,
}

impl Searcher {
    pub fn new(level: Level) -> Self {
        let (node, lanes, histogram, grouper, sweeper, levels, relabelled) = Default::default();
        let (labels, in_lanes) = (Labels::Own, false);
        Self {
            level,
            node,
            labels,
            in_lanes,
            is_listed: false,
            lanes,
            histogram,
            grouper,
            sweeper,
            levels,
            relabelled,
            sparse: None,
            is_new_node: true,
        }
    }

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
            self.node.describe(problem, summary, draws);
            self.in_lanes = self.lanes.node.load(simd, problem, (&self.node, summary), draws);
            let has_levels = || problem.by_row.is_some_and(|by_row| by_row.has_many_levels);
            self.is_listed = !self.in_lanes || has_levels() && !self.lanes.orders_levels();
            if self.is_listed {
                self.node.list(simd, problem, summary, draws);
            }
        });
    }

    /// Turns to a node, to search it by `criterion` on the label and the positive weight that
    /// `relabel` gives each draw. `measure` sums up draws with such labels. Sizes still count draws.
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

    /// Turns to a node that is not pure, to search it on the `n_labels` that `label` writes for each
    /// draw, with zeros to fill the last quad. `unit` turns a gain on them into the criterion's own.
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
    /// Its deviance stands in for the squares. One degree of freedom then gains by chance about what
    /// it would there: a half to one times the mean absolute error, from peaked noise to uniform.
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

    /// Replaces the [`chance_gain`](Self::chance_gain) of the node that was just begun.
    pub fn set_chance_gain(&mut self, gain: f64) {
        if self.chance_gain() > 0.0 {
            self.node.chance_factor *= gain / self.chance_gain();
        }
    }

    /// Ends the search of a node, and lends out the memory of its terms.
    #[inline(always)]
    pub fn spare(&mut self) -> (Level, &mut Scratch<[f64; 2]>) {
        (self.level, &mut self.node.terms)
    }

    /// The features that searches have seen to be constant, since these were last set.
    #[inline(always)]
    pub fn constant_features(&mut self) -> &mut ConstantFeatures {
        &mut self.lanes.constant
    }

    /// What one degree of freedom gains by chance in the current node.
    #[inline(always)]
    pub fn chance_gain(&self) -> f64 {
        match self.labels {
            Labels::Constant => 0.0,
            _ => self.node.chance_gain(1) * self.node.gain_unit,
        }
    }

    /// The best split of the current node on any of `features`. The first of them wins a tie.
    #[inline(always)]
    pub fn search(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        // Most nodes are small ones of a forest, whose split is kept out of memory on its way back.
        if self.labels == Labels::Own && !self.is_listed && features.len() <= lanes::MOST_FEATURES {
            let found = self.lanes.search(self.level, (problem, &self.node), features);
            let unit = self.node.gain_unit;
            return Ok(found.map(|(feature, gain, cut)| BestSplit {
                feature,
                cut,
                gain: gain * unit,
            }));
        }
        let found = self.search_any(problem, draws, features, stream)?;
        Ok(found)
    }

    #[inline(never)]
    fn search_any(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        if let Some(table) = problem.sparse {
            return self.search_sparse((problem, table), draws, features, stream);
        }
        let relabelled = self.relabelled.take();
        let (problem, draws) = self.labels.apply(problem, draws, relabelled.as_deref());
        let found = self.search_batches(&problem, draws, features, stream);
        self.relabelled = relabelled;
        found
    }

    fn search_batches(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let has_vectors = match self.labels {
            Labels::Own | Labels::Relabelled { .. } => false,
            Labels::Vectors | Labels::ReweightedVectors => true,
            Labels::Constant => return Ok(None),
        };
        let mut best = BestSoFar::new(&self.node);
        if self.in_lanes {
            for batch in features.chunks(lanes::MOST_FEATURES) {
                let found = self.lanes.search(self.level, (problem, &self.node), batch);
                if let Some((feature, gain, cut)) = found {
                    best.offer(feature, gain, || cut);
                }
            }
        }
        if has_vectors || self.is_listed {
            for (at, batch) in features.chunks(histogram::MOST_FEATURES).enumerate() {
                best.turn = at * histogram::MOST_FEATURES;
                job::checkpoint()?;
                if has_vectors {
                    dispatch!(self.level, simd => self.search_vectors(simd, problem, draws, batch, stream, &mut best));
                } else {
                    dispatch!(self.level, simd => self.search_listed(simd, problem, draws, batch, stream, &mut best));
                }
            }
        }
        Ok(best.choice)
    }

    #[inline(always)]
    fn search_vectors<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
        best: &mut BestSoFar,
    ) {
        let node = &self.node;
        let is_precise = problem.weights.is_none() || problem.role == Role::Ensemble;
        let fits_histogram = node.is_squares && is_precise && draws.len() > MOST_ROWS_SWEPT;
        for (&feature, turn) in features.iter().zip(best.turn..) {
            best.turn = turn;
            let search = Search { problem, node, draws, feature };
            if problem.splitter == Splitter::Random {
                random::search(simd, search, (&mut self.grouper, &mut self.sweeper), stream, best);
            } else if problem.criterion == Criterion::AbsoluteError {
                if let Some(span) = Span::gather(simd, search, &mut self.grouper.ranks) {
                    self.sweeper.medians.search(search, &self.grouper.ranks, span, best);
                }
            } else if fits_histogram && !search.has_many_levels() {
                self.histogram.search_edges::<S, true>(simd, search, best);
            } else {
                self.sweeper.vectors.search(simd, search, best);
            }
        }
        self.histogram.refine_bins::<S, true>(
            simd,
            Search { problem, node, draws, feature: 0 },
            best,
        );
    }

    #[inline(always)]
    fn search_listed<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &[Draw],
        features: &[u32],
        stream: &mut Stream,
        best: &mut BestSoFar,
    ) {
        let node = &self.node;
        // The excess of a dominant class is only good to 1e-16 of the node's weight, which real
        // weights can make too coarse for a lone tree.
        let is_precise =
            node.n_classes == 1 || problem.weights.is_none() || problem.role == Role::Ensemble;
        let fits_histogram =
            node.is_squares && is_precise && node.n_classes <= histogram::MOST_CLASSES;
        for (&feature, turn) in features.iter().zip(best.turn..) {
            best.turn = turn;
            let search = Search { problem, node, draws, feature };
            if self.in_lanes && !search.has_many_levels() {
                continue;
            } else if problem.splitter == Splitter::Random {
                random::search(simd, search, (&mut self.grouper, &mut self.sweeper), stream, best);
            } else if fits_histogram && !search.has_many_levels() && problem.direction(feature) == 0
            {
                let is_constant = self.histogram.search_edges::<S, false>(simd, search, best);
                self.lanes.constant.note(feature, is_constant);
            } else if let Some(groups) = self.grouper.group(simd, search) {
                if search.has_many_levels() {
                    self.levels.search(search, groups, &mut self.sweeper, best);
                } else {
                    self.sweeper.search(search, groups, best);
                }
            }
        }
        self.histogram.refine_bins::<S, false>(
            simd,
            Search { problem, node, draws, feature: 0 },
            best,
        );
    }
}
