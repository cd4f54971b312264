//! The steps of growth in which one kind of tree may differ from another.

use super::partition::{Partition, Partitioner};
use crate::Result;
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

impl Policy for Plain {}
