//! Gives each feature to the cheapest exact kernel, and keeps the best split.

use fearless_simd::{Level, Simd};

use super::best::{BestSoFar, BestSplit};
use super::bounds::Bounds;
use super::groups::Grouper;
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

/// The kernels and their working memory.
pub(crate) struct Searcher {
    level: Level,
    node: NodeTerms,
    in_lanes: bool,
    lanes: Box<Lanes>,
    histogram: HistogramSearch,
    grouper: Grouper,
    sweeper: Sweeper,
    levels: Levels,
}

impl Searcher {
    pub fn new(level: Level) -> Self {
        let (node, lanes, histogram, grouper, sweeper, levels) = Default::default();
        Self { level, node, in_lanes: false, lanes, histogram, grouper, sweeper, levels }
    }

    /// Turns to a node that is not pure.
    #[inline]
    pub fn begin(&mut self, problem: &Problem, summary: &Summary, draws: &[Draw], bounds: Bounds) {
        dispatch!(self.level, simd => {
            self.node.describe(problem, summary, draws, bounds);
            self.in_lanes = self.lanes.node.load(simd, problem, &self.node, draws);
            if !self.in_lanes || self.node.n_classes > 1 {
                self.node.list(simd, problem, summary, draws);
                if self.in_lanes {
                    self.lanes.node.count_classes(&self.node, summary);
                }
            }
        });
    }

    /// Ends the search of a node, and lends out the memory of its terms.
    #[inline(always)]
    pub fn spare(&mut self) -> (Level, &mut Scratch<[f64; 2]>) {
        (self.level, &mut self.node.terms)
    }

    /// What one degree of freedom gains by chance in the current node.
    #[inline(always)]
    pub fn chance_gain(&self) -> f64 {
        self.node.chance_gain(1) * self.node.gain_unit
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
        let mut best = BestSoFar::new(&self.node);
        if self.in_lanes {
            let search = Search { problem, node: &self.node, draws, feature: 0 };
            for batch in features.chunks(lanes::MOST_FEATURES) {
                dispatch!(self.level, simd => self.lanes.search(simd, search, batch, &mut best));
            }
        }
        if !self.in_lanes || self.node.n_classes > 1 {
            for (at, batch) in features.chunks(histogram::MOST_FEATURES).enumerate() {
                best.turn = at * histogram::MOST_FEATURES;
                job::checkpoint()?;
                dispatch!(self.level, simd => self.search_listed(simd, problem, draws, batch, stream, &mut best));
            }
        }
        Ok(best.choice)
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
                self.histogram.search_edges(simd, search, best);
            } else if let Some(groups) = self.grouper.group(simd, search) {
                if search.has_many_levels() {
                    self.levels.search(search, groups, &mut self.sweeper, best);
                } else {
                    self.sweeper.search(search, groups, best);
                }
            }
        }
        self.histogram.refine_bins(simd, Search { problem, node, draws, feature: 0 }, best);
    }
}
