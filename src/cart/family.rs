//! Trees that differ only in node size and depth, and so are parts of the largest.

use super::fit::{Fit, Grown};
use super::folds::Folds;
use super::fork::locate;
use super::risk::Prior;
use super::settings::TreeSettings;
use crate::Result;
use crate::data::{Dataset, Target};
use crate::tree::Limits;

impl Fit<'_> {
    /// The part of `grown` that is within `limits`. Its splits are priced afresh, as one that has
    /// lost some of its branch is worth less.
    pub(super) fn cut_back(
        &self,
        grown: Grown,
        limits: Limits,
        unit: f64,
        prior: Option<Prior>,
    ) -> Grown {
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
}

impl TreeSettings {
    /// Fails as [`fit_with`](super::DecisionTree::fit_with) would on these settings and folds, but grows nothing.
    pub fn check(&self, dataset: &Dataset, target: &Target, folds: &Folds) -> Result<()> {
        self.growth.check(dataset, target)?;
        self.class_weight.as_ref().map(|weights| weights.resolve(target)).transpose()?;
        folds.resolve(target, self.seed).map(drop)
    }

    pub(super) fn within(&self, Limits { min_samples_split, max_depth }: Limits) -> Self {
        let mut settings = self.clone();
        (settings.growth.min_samples_split, settings.growth.max_depth) =
            (min_samples_split, max_depth);
        settings
    }
}
