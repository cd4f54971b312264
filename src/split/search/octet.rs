//! The search of a node whose draws are in one octet, as those of a small branch are.

use fearless_simd::{prelude::*, u32x8};

use super::Searcher;
use super::labels::Labels;
use crate::data::Outcome;
use crate::split::lanes::{MOST_FEATURES, suited_ranks};
use crate::split::{BestSplit, Cut, MOST_CLASSES_COUNTED, Octet, Problem, Summary};

impl Searcher {
    /// Eight rows that were each drawn this often have a count that fits in a byte.
    pub const MOST_DRAWS_PER_LANE: i64 = 31;

    /// Whether the `lanes` kernel alone can search every octet of the problem.
    pub fn takes_octets(problem: &Problem) -> bool {
        let suits_task = |has_many_levels: bool| match problem.target.outcome() {
            Outcome::Number => true,
            Outcome::Classes(labels) if has_many_levels => labels.len() <= 2,
            Outcome::Classes(labels) => labels.len() <= MOST_CLASSES_COUNTED,
            _ => false,
        };
        problem.weights.is_none()
            && suited_ranks(problem).is_some_and(|by_row| suits_task(by_row.has_many_levels))
    }

    /// Turns to a node that is not pure, and has `n_rows` of the lanes.
    #[inline(always)]
    pub fn begin_octet<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        summary: &Summary,
        (octet, n_rows): (Octet<S>, usize),
    ) {
        let by_row = problem.by_row.expect("the problem takes octets");
        self.node.describe(problem, summary, n_rows);
        self.in_lanes =
            self.lanes.node.pack_counts(simd, (problem, by_row, octet), (&self.node, summary));
        debug_assert!(self.in_lanes);
        (self.labels, self.is_listed) = (Labels::Own, false);
    }

    /// Like [`search`](Self::search), for the octet that was begun.
    #[inline(always)]
    pub fn search_octet<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        features: &[u32],
    ) -> Option<BestSplit> {
        let mut best: Option<(u32, f64, Cut)> = None;
        for batch in features.chunks(MOST_FEATURES) {
            let found = self.lanes.search_octet(simd, (problem, &self.node), batch);
            if found.as_ref().map(|found| found.1) > best.as_ref().map(|best| best.1) {
                best = found;
            }
        }
        best.map(|(feature, gain, cut)| BestSplit {
            feature,
            cut,
            gain: gain * self.node.gain_unit,
        })
    }

    /// A feature's ranks in the octet that was begun.
    #[inline(always)]
    pub fn octet_of_ranks<S: Simd>(&self, simd: S, problem: &Problem, feature: u32) -> u32x8<S> {
        self.lanes.octet_of_ranks(simd, problem, feature)
    }
}
