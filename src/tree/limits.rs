//! The limits on size that can be applied to a tree after it is grown.

use serde::Deserialize;

use super::settings::Growth;
use crate::{Criterion, Error, Result, Target};

/// Where growth stops. Tighter limits give the top of the tree that looser ones give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Limits {
    /// Nodes with fewer draws are not split.
    pub min_samples_split: u32,
    /// Nodes this far below the root are not split.
    pub max_depth: Option<u32>,
}

impl Limits {
    /// Whether a node of this size and depth may be split.
    #[inline]
    pub(crate) fn allow(self, draws: u32, depth: u32) -> bool {
        (draws >= self.min_samples_split) & (depth < self.max_depth.unwrap_or(u32::MAX))
    }
}

impl Growth {
    /// Its limits on node size and depth.
    pub fn limits(&self) -> Limits {
        Limits { min_samples_split: self.min_samples_split, max_depth: self.max_depth }
    }

    /// Whether cutting back trees of these settings gives the same answers as growing them under
    /// tighter [`Limits`]. `reweighted` says that the target's rows are yet to be given weights.
    pub fn can_be_truncated(&self, target: &Target, reweighted: bool) -> bool {
        // Under weights, a cut node's probabilities are rounded otherwise, which could break a tie.
        let is_weighted = reweighted || target.weights().is_some();
        let ties_may_break = is_weighted && !target.outcome().class_lists().is_empty();
        self.truncation_obstacle().is_none() && !ties_may_break
    }

    fn truncation_obstacle(&self) -> Option<&'static str> {
        if self.max_leaf_nodes.is_some() {
            Some("under max_leaf_nodes they would have spent their leaves elsewhere")
        } else if self.pruning_alpha().is_some() {
            Some("under ccp_alpha they would have been pruned otherwise")
        } else if self.criterion == Criterion::LogRank {
            Some("the risk score of a node does not follow from those of its leaves")
        } else {
            let is_constrained = self.monotonic_cst.iter().any(|&sign| sign != 0);
            is_constrained.then_some("under monotonic_cst their leaves are clipped")
        }
    }

    /// Fails unless cutting these trees back gives the ones that `limits` would have grown.
    pub(crate) fn expect_to_hold(&self, limits: Limits) -> Result<()> {
        let depth = |limit: Option<u32>| limit.unwrap_or(u32::MAX);
        let problem = if limits == self.limits() {
            return Ok(());
        } else if let Some(obstacle) = self.truncation_obstacle() {
            obstacle
        } else if limits.min_samples_split < self.min_samples_split
            || depth(limits.max_depth) > depth(self.max_depth)
        {
            "they were not grown that far"
        } else {
            return Ok(());
        };
        Err(Error::Data(format!("cannot cut these trees back to {limits:?}: {problem}")))
    }
}
