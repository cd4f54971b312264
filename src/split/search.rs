//! What a kernel is given.

use super::node::Node;
use super::problem::{Draw, Problem};
use crate::data::{Gather, Ranked};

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
        self.column().has_many_levels
    }
}
