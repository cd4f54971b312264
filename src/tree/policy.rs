//! The steps of growth in which one kind of tree may differ from another.

use super::features::NodeSearch;
use super::partition::{Partition, Partitioner};
use crate::Result;
use crate::data::SparseRanks;
use crate::random::Stream;
use crate::split::{BestSplit, Bounds, Draw, Problem, Searcher, Summary};

/// A measured node that is not pure.
#[derive(Clone, Copy)]
pub(crate) struct NodeContext<'a> {
    pub problem: &'a Problem<'a>,
    pub summary: &'a Summary,
    pub draws: &'a [Draw],
    pub bounds: Bounds,
}

/// The grower asks its policy at each step. The defaults are a forest's, and cost it nothing.
pub(crate) trait Policy {
    /// Whether every step keeps its default, so that the grower need not ask in a small branch.
    const IS_PLAIN: bool = false;

    /// Whether to look for a split. The node's children inherit what is left in `allowance`, which
    /// is infinite at the root.
    #[inline(always)]
    fn is_worth_searching(&self, _context: NodeContext, _allowance: &mut f64) -> bool {
        true
    }

    /// The best split on any of `features`, given a searcher that has begun on the node.
    #[inline(always)]
    fn search(
        &mut self,
        searcher: &mut Searcher,
        context: NodeContext,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        searcher.search(context.problem, context.draws, features, stream)
    }

    /// Moves the draws that go left to the front, in order.
    #[inline(always)]
    fn divide(
        &mut self,
        partitioner: &mut Partitioner,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &BestSplit,
    ) -> Result<Partition> {
        Ok(partitioner.apply(problem, draws, choice))
    }
}

/// A forest's policy.
pub(crate) struct Plain;

impl Policy for Plain {
    const IS_PLAIN: bool = true;
}

/// A node that is searched as its tree's policy says.
pub(super) struct PolicySearch<'a, P> {
    pub policy: &'a mut P,
    pub searcher: &'a mut Searcher,
    pub context: NodeContext<'a>,
}

impl<P: Policy> NodeSearch for PolicySearch<'_, P> {
    #[inline(always)]
    fn n_rows(&self) -> usize {
        self.context.draws.len()
    }

    #[inline(always)]
    fn sparse(&self) -> Option<(&SparseRanks, &[Draw])> {
        self.context.problem.sparse.map(|table| (table, self.context.draws))
    }

    #[inline(always)]
    fn varies(&self, feature: u32) -> bool {
        self.context.problem.varies(feature, self.context.draws)
    }

    #[inline(always)]
    fn chance_gain(&self) -> f64 {
        self.searcher.chance_gain()
    }

    #[inline(always)]
    fn search(&mut self, features: &[u32], stream: &mut Stream) -> Result<Option<BestSplit>> {
        self.policy.search(self.searcher, self.context, features, stream)
    }
}
