//! Gives each feature to the cheapest exact kernel, and keeps the best split.

use fearless_simd::{Level, Simd};

use super::bounds::Bounds;
use super::buckets::{self, Buckets};
use super::groups::Grouper;
use super::lanes::{self, Lanes};
use super::levels::Levels;
use super::node::Node;
use super::problem::{Draw, Problem, Role, Splitter};
use super::random;
use super::summary::Summary;
use super::sweep::Sweeper;
use crate::data::{Gather, MISSING, Ranked};
use crate::random::Stream;
use crate::simd::dispatch;
use crate::{Result, job};

/// Gains that differ by less than this share of the node's impurity are tied: sums of the same
/// rows in another order can differ by nearly as much.
const TIE: f64 = 1e-11;

/// A node's split.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub feature: u32,
    pub cut: Cut,
    /// The fall in weighted impurity, less any charge for chance.
    pub gain: f64,
}

/// A division of one feature's ranks.
#[derive(Clone, Debug)]
pub(crate) enum Cut {
    Rank(RankCut),
    /// Whether each rank in the node goes right. A rank may be listed more than once.
    Levels(Vec<(u32, bool)>),
}

/// Ranks up to `at` go left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RankCut {
    pub at: u32,
    pub missing_left: bool,
    /// For a random cut, how far its threshold lies from the value of `at` to the next.
    pub share: Option<f64>,
}

impl Cut {
    #[inline]
    pub(super) fn after(rank: u32, missing_left: bool) -> Self {
        // Missing against the rest is stated with the rest on the left, as a threshold can say that.
        let (at, missing_left) =
            if rank == MISSING { (u32::MAX, false) } else { (rank, missing_left) };
        Self::Rank(RankCut { at, missing_left, share: None })
    }
}

/// The best split so far. Gains are offered in the units of the node's terms.
pub(super) struct Best {
    choice: Option<Choice>,
    /// The gain that a split must exceed to take the lead. The earlier one wins a tie.
    pub bar: f64,
    pub tie: f64,
    gain_unit: f64,
}

impl Best {
    /// A split that gains nothing is still taken, since its children may gain.
    #[inline(always)]
    fn new(node: &Node) -> Self {
        Self {
            choice: None,
            bar: -0.5 * node.squares,
            tie: TIE * node.squares,
            gain_unit: node.gain_unit,
        }
    }

    /// Runs a late search of a feature, in which it wins a tie against any later column.
    #[inline(always)]
    pub fn revisit(&mut self, feature: u32, search: impl FnOnce(&mut Self)) {
        let (bar, is_later) =
            (self.bar, |best: &Self| best.choice.as_ref().is_some_and(|c| c.feature > feature));
        if is_later(self) {
            self.bar -= 2.0 * self.tie;
        }
        search(self);
        if is_later(self) {
            self.bar = bar;
        }
    }

    #[inline(always)]
    pub fn offer(&mut self, feature: u32, gain: f64, cut: impl FnOnce() -> Cut) {
        if gain > self.bar {
            self.choice =
                Some(Choice { feature, cut: cut(), gain: gain.max(0.0) * self.gain_unit });
            self.bar = gain.max(0.0) + self.tie;
        }
    }
}

/// One feature of one node.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub node: &'a Node,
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
        self.column().has_many_levels()
    }
}

/// The kernels and their working memory.
pub(crate) struct Searcher {
    level: Level,
    node: Node,
    in_lanes: bool,
    lanes: Box<Lanes>,
    buckets: Buckets,
    grouper: Grouper,
    sweeper: Sweeper,
    levels: Levels,
}

impl Searcher {
    pub fn new(level: Level) -> Self {
        let (node, lanes, buckets, grouper, sweeper, levels) = Default::default();
        Self { level, node, in_lanes: false, lanes, buckets, grouper, sweeper, levels }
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
    ) -> Result<Option<Choice>> {
        let mut best = Best::new(&self.node);
        if self.in_lanes {
            let search = Search { problem, node: &self.node, draws, feature: 0 };
            for hand in features.chunks(lanes::MOST_FEATURES) {
                dispatch!(self.level, simd => self.lanes.search(simd, search, hand, &mut best));
            }
        }
        if !self.in_lanes || self.node.n_classes > 1 {
            for hand in features.chunks(buckets::MOST_FEATURES) {
                job::checkpoint()?;
                dispatch!(self.level, simd => self.search_listed(simd, problem, draws, hand, stream, &mut best));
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
        best: &mut Best,
    ) {
        let node = &self.node;
        // The excess of a dominant class is only good to 1e-16 of the node's weight, which real
        // weights can make too coarse for a lone tree.
        let is_precise =
            node.n_classes == 1 || problem.weights.is_none() || problem.role == Role::Ensemble;
        let fits_buckets = node.is_squares
            && problem.weight_tells_size()
            && is_precise
            && node.n_classes <= buckets::MOST_CLASSES;
        for &feature in features {
            let search = Search { problem, node, draws, feature };
            if self.in_lanes && !search.has_many_levels() {
                continue;
            } else if problem.splitter == Splitter::Random {
                random::search(simd, search, (&mut self.grouper, &mut self.sweeper), stream, best);
            } else if fits_buckets && !search.has_many_levels() && problem.direction(feature) == 0 {
                self.buckets.search_edges(simd, search, best);
            } else if let Some(groups) = self.grouper.group(simd, search) {
                if search.has_many_levels() {
                    self.levels.search(search, groups, &mut self.sweeper, best);
                } else {
                    self.sweeper.search(search, groups, best);
                }
            }
        }
        self.buckets.search_insides(simd, Search { problem, node, draws, feature: 0 }, best);
    }
}
