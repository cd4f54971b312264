//! Trees that differ only in node size and depth.

use super::folds::Folds;
use super::model::DecisionTree;
use super::settings::TreeSettings;
use crate::Result;
use crate::data::{Dataset, Target};
use crate::tree::Limits;

impl DecisionTree {
    /// What [`fit_with`](Self::fit_with) gives under each of `limits`, none of which may be looser
    /// than those of `settings`.
    pub fn fit_each(
        dataset: &Dataset,
        target: &Target,
        exposure: Option<&[f64]>,
        folds: &Folds,
        settings: &TreeSettings,
        limits: &[Limits],
    ) -> Result<Vec<Self>> {
        let fit = |&limits: &Limits| {
            settings.growth.expect_to_hold(limits)?;
            Self::fit_with(dataset, target, exposure, folds, &settings.within(limits))
        };
        limits.iter().map(fit).collect()
    }
}

impl TreeSettings {
    /// Fails as [`DecisionTree::fit_with`] would on these settings and folds, but grows nothing.
    pub fn check(&self, dataset: &Dataset, target: &Target, folds: &Folds) -> Result<()> {
        self.growth.check(dataset, target)?;
        self.class_weight.as_ref().map(|weights| weights.resolve(target)).transpose()?;
        folds.resolve(target, self.seed).map(drop)
    }

    fn within(&self, Limits { min_samples_split, max_depth }: Limits) -> Self {
        let mut settings = self.clone();
        (settings.growth.min_samples_split, settings.growth.max_depth) =
            (min_samples_split, max_depth);
        settings
    }
}
