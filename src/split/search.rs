//! Gives each feature to the cheapest exact kernel, and keeps the best split.

mod begin;
mod labels;
mod octet;
mod sparse;

use fearless_simd::{Level, Simd};

use self::labels::{Labels, Relabelled};
use self::sparse::SparseSearch;
use super::best::{BestSoFar, BestSplit};
use super::constant::ConstantFeatures;
use super::criterion::Criterion;
use super::groups::{Grouper, Span};
use super::histogram::{self, HistogramSearch};
use super::lanes::{self, Lanes};
use super::levels::Levels;
use super::problem::{Draw, Problem, Role, Splitter};
use super::random;
use super::sweep::Sweeper;
use super::terms::NodeTerms;
use crate::data::{Gather, Ranked};
use crate::random::Stream;
use crate::scratch::Scratch;
use crate::simd::dispatch;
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

/// The kernels and their working memory. A task's split rule starts it on a node with one of the
/// `begin_` methods.
pub(crate) struct Searcher {
    level: Level,
    node: NodeTerms,
    labels: Labels,
    /// Whether the `lanes` kernel has taken the node.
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
