//! Grows a single tree, prunes it at its `cp`, and cross-validates its subtrees.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::fit::Fit;
use super::folds::{Folds, Rounds};
use super::fork::Fork;
use super::grow::Grown;
use super::model::DecisionTree;
use super::policy::Purpose;
use super::settings::{TreeSettings, check_cp};
use super::weakest_link::survives;
use super::{cross_validation, prune};
use crate::data::{Dataset, Rows, Target, expect_length, refuse};
use crate::tree::Limits;
use crate::{Criterion, Error, Result, job, random};

const DEFAULT_FOLDS: usize = 10;

impl DecisionTree {
    /// Fits a tree with 10-fold cross-validation, on the threads of the current rayon pool.
    pub fn fit(dataset: &Dataset, target: &Target, settings: &TreeSettings) -> Result<Self> {
        Self::fit_with(dataset, target, None, &Folds::Random(DEFAULT_FOLDS), settings)
    }

    /// Fits a tree with folds of the caller's choice. Under the Poisson criterion, `target` holds
    /// counts, `exposure` may give the time over which each was seen, and the tree predicts rates.
    pub fn fit_with(
        dataset: &Dataset,
        target: &Target,
        exposure: Option<&[f64]>,
        folds: &Folds,
        settings: &TreeSettings,
    ) -> Result<Self> {
        let limits = [settings.growth.limits()];
        Ok(Self::fit_each(dataset, target, exposure, folds, settings, &limits)?.swap_remove(0))
    }

    /// What [`fit_with`](Self::fit_with) gives under each of `limits`, up to rounding, for the cost
    /// of growing one tree and its folds. None may be looser than the limits of `settings`.
    pub fn fit_each(
        dataset: &Dataset,
        target: &Target,
        exposure: Option<&[f64]>,
        folds: &Folds,
        settings: &TreeSettings,
        limits: &[Limits],
    ) -> Result<Vec<Self>> {
        let (cases, rounds) = settings.resolve(dataset, target, folds)?;
        limits.iter().try_for_each(|&limits| settings.growth.expect_to_hold(limits))?;
        let rates = exposure.map(|exposure| rates(&cases, exposure, settings)).transpose()?;
        let fit =
            Fit { dataset, cases: &cases, target: rates.as_ref().unwrap_or(&cases), settings };

        let mut sample = fit.draws(vec![1; dataset.n_rows()]);
        let (root_risk, prior) = fit.root(&sample);
        let grown = fit.grow(&mut sample, settings.cp, root_risk, prior, Purpose::Keep)?;
        let keeps = |fork: &Fork| settings.cp.is_none_or(|cp| survives(fork.complexity, cp));
        let prune = |(grown, &limits): (Grown, &Limits)| {
            job::checkpoint()?;
            let Grown { tree, forks, stats } = fit.cut_back(grown, limits, root_risk, prior);
            let (tree, forks) = prune::cut(&tree, &stats, forks, keeps);
            let (schema, settings) = (dataset.schema(), settings.within(limits));
            let mut model = Self::new(schema, target.outcome(), &settings, tree, forks, prior);
            Ok((model.tabulate(), model))
        };
        let pruned = repeat_n(grown, limits.len()).zip(limits).map(prune);
        let (stats, mut models): (Vec<_>, Vec<_>) = pruned.collect::<Result<_>>()?;
        let (trees, mut tables): (Vec<_>, Vec<_>) = (models.iter_mut())
            .map(|Self { tree, forks, cp_table, .. }| ((&*tree, forks), &mut cp_table[..]))
            .unzip();
        let imitate = |((tree, forks), stats): ((_, &mut Vec<_>), _)| {
            fit.imitate_tree((tree, stats), forks, &sample)
        };
        let (imitated, scored) = rayon::join(
            || trees.into_iter().zip(&stats).try_for_each(imitate),
            || cross_validation::score(&fit, &rounds, root_risk, prior, limits, &mut tables),
        );
        imitated.and(scored).map(|()| models)
    }
}

impl TreeSettings {
    /// Fails as [`DecisionTree::fit_with`] would on these settings and folds, but grows nothing.
    ///
    /// ```
    /// use weald::cart::Folds;
    /// use weald::{Column, Criterion, Dataset, Table, Target, TreeSettings};
    ///
    /// let dataset = Dataset::new(&Table::new([Column::numbers("x", vec![1.0, 2.0])])?)?;
    /// let (target, folds) = (Target::numbers([5.0, 9.0])?, Folds::Random(2));
    /// let settings = |cp| TreeSettings { cp, ..TreeSettings::new(Criterion::SquaredError) };
    ///
    /// assert!(settings(None).check(&dataset, &target, &folds).is_ok());
    /// assert!(settings(Some(-1.0)).check(&dataset, &target, &folds).is_err());
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn check(&self, dataset: &Dataset, target: &Target, folds: &Folds) -> Result<()> {
        self.resolve(dataset, target, folds).map(drop)
    }

    /// The target with its class weights, and the rounds of cross-validation.
    fn resolve<'a>(
        &self,
        dataset: &Dataset,
        target: &'a Target,
        folds: &'a Folds,
    ) -> Result<(Cow<'a, Target>, Rounds<'a>)> {
        self.growth.check(dataset, target)?;
        self.cp.map(check_cp).transpose()?;
        let cases = with_class_weights(target, self)?;
        let rounds = folds.resolve(&cases, random::derive(self.seed, 0))?;
        Ok((cases, rounds))
    }
}

fn with_class_weights<'t>(target: &'t Target, settings: &TreeSettings) -> Result<Cow<'t, Target>> {
    let Some(class_weight) = &settings.class_weight else { return Ok(Cow::Borrowed(target)) };
    let by_class = class_weight.resolve(target)?;
    let weigh = |(row, &class): (usize, &f64)| target.weight(row) * by_class[class as usize];
    let weights: Vec<_> = target.values().iter().enumerate().map(weigh).collect();
    Ok(Cow::Owned(target.clone().weighted(weights)?))
}

/// Counts with exposure have the deviance of rates that are weighted by it.
fn rates(counts: &Target, exposure: &[f64], settings: &TreeSettings) -> Result<Target> {
    if settings.growth.criterion != Criterion::Poisson {
        let problem = "exposure applies only to counts";
        return Err(Error::Data(format!("{problem}; fit it with criterion='poisson'")));
    }
    check_exposure(exposure, counts.values().len())?;
    let rates: Vec<_> = counts.values().iter().zip(exposure).map(|(y, time)| y / time).collect();
    let weigh = |(row, time): (usize, &f64)| counts.weight(row) * time;
    Target::numbers(rates)?.weighted(exposure.iter().enumerate().map(weigh).collect::<Vec<_>>())
}

pub(crate) fn check_exposure(exposure: &[f64], n_rows: usize) -> Result<()> {
    expect_length("exposure", exposure.len(), n_rows)?;
    let is_invalid = |time: f64| !(time > 0.0 && time.is_finite());
    refuse(exposure, is_invalid, "exposure is missing, infinite or not above 0", "drop those rows")
}
