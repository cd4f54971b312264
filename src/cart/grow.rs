//! Grows one tree of a fit, and prices its splits.

use super::fit::Fit;
use super::fork::{Fork, locate};
use super::policy::{Cart, Purpose};
use super::risk::{self, Prior};
use super::weakest_link::complexities;
use crate::split::Draw;
use crate::tree::{Branches, Limits, NodeStats, Tree};
use crate::{Result, random};

/// A tree before it is cut at `cp`.
#[derive(Clone)]
pub(super) struct Grown {
    pub tree: Tree,
    pub forks: Vec<Fork>,
    /// As the tree derives them: of impurity, and not shrunken.
    pub stats: NodeStats,
}

impl Fit<'_> {
    /// Grows all that pruning at `cp` could keep. Complexities, like `cp`, are shares of `unit`.
    pub fn grow(
        &self,
        sample: &mut [Draw],
        cp: Option<f64>,
        unit: f64,
        prior: Option<Prior>,
        purpose: Purpose,
    ) -> Result<Grown> {
        let Self { dataset, target, settings, .. } = *self;
        let growth = &settings.growth;
        // Stopping early must not free leaves of a limited number for other branches.
        let price = cp.filter(|_| growth.max_leaf_nodes.is_none()).map(|cp| cp * unit);
        let new_policy = || Cart::new(self, price, prior, purpose);
        let threads = if purpose == Purpose::Keep { rayon::current_num_threads() } else { 1 };
        let branches = Branches { dataset, target, growth, threads, new_policy };
        let (tree, policies) = branches.grow(sample, random::derive(settings.seed, 1))?;
        let forks = policies.into_iter().flat_map(|policy| policy.forks).collect();
        tree.expect_room_for_stats()?;
        Ok(self.priced(tree, forks, unit, prior))
    }

    /// The part of `grown` that is within `limits`. Its splits are priced afresh, as one that has
    /// lost some of its branch is worth less.
    pub fn cut_back(&self, grown: Grown, limits: Limits, unit: f64, prior: Option<Prior>) -> Grown {
        if limits == self.settings.growth.limits() {
            return grown;
        }
        let Grown { tree, forks, stats } = grown;
        let mut kept = Vec::new();
        let cut = tree.cut(&stats, |node, depth| {
            let fork = locate(&tree, node).filter(|_| limits.allow(stats.draws[node], depth));
            fork.map(|(fork, _)| kept.push(forks[fork].clone())).is_some()
        });
        self.priced(cut, kept, unit, prior)
    }

    /// Works out each fork's complexity, as a share of `unit`.
    fn priced(&self, tree: Tree, mut forks: Vec<Fork>, unit: f64, prior: Option<Prior>) -> Grown {
        let criterion = self.settings.growth.criterion;
        let stats = tree.stats(criterion);
        let risks = risk::of_nodes(stats.clone(), criterion, prior).deviances;
        for (fork, complexity) in forks.iter_mut().zip(complexities(&tree, &risks, unit)) {
            fork.complexity = complexity;
        }
        Grown { tree, forks, stats }
    }
}
