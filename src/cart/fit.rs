//! Grows a single tree, prunes it at its `cp`, and cross-validates its subtrees.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::folds::Folds;
use super::fork::Fork;
use super::model::DecisionTree;
use super::policy::{Cart, Purpose};
use super::risk::{self, Prior};
use super::settings::{TreeSettings, check_cp};
use super::weakest_link::{complexities, survives};
use super::{cross_validation, prune};
use crate::data::{Dataset, Rows, Target, refuse};
use crate::split::{Draw, Role, Summary};
use crate::tree::{Branches, Limits, NodeStats, Tree};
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
        settings.growth.check(dataset, target)?;
        limits.iter().try_for_each(|&limits| settings.growth.expect_to_hold(limits))?;
        settings.cp.map(check_cp).transpose()?;
        let cases = with_class_weights(target, settings)?;
        let rates = exposure.map(|exposure| rates(&cases, exposure, settings)).transpose()?;
        let fit =
            Fit { dataset, cases: &cases, target: rates.as_ref().unwrap_or(&cases), settings };
        let rounds = folds.resolve(&cases, random::derive(settings.seed, 0))?;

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

    /// Fills in the cp table, and returns the statistics that it came from.
    pub(super) fn tabulate(&mut self) -> NodeStats {
        let (cp, stats) = (self.settings.cp.unwrap_or(0.0), self.stats());
        self.cp_table = prune::cp_table(&self.tree, &self.forks, &stats.deviances, cp);
        stats
    }
}

/// What the trees of one fit share.
pub(super) struct Fit<'a> {
    pub dataset: &'a Dataset,
    /// Each row's weight as a case, by which surrogates and standard errors count it.
    pub cases: &'a Target,
    /// What is grown on. Exposure is part of its weights, and its values are then rates.
    pub target: &'a Target,
    pub settings: &'a TreeSettings,
}

/// A tree before it is cut at `cp`.
#[derive(Clone)]
pub(super) struct Grown {
    pub tree: Tree,
    pub forks: Vec<Fork>,
    /// As the tree derives them: of impurity, and not shrunken.
    pub stats: NodeStats,
}

impl Fit<'_> {
    /// The rows that have a count and a weight.
    pub fn draws(&self, mut counts: Vec<u32>) -> Vec<Draw> {
        for (count, &weight) in counts.iter_mut().zip(self.target.weights().unwrap_or_default()) {
            *count *= u32::from(weight > 0.0);
        }
        let mut draws = Vec::new();
        Draw::gather(&counts, self.target.values(), &mut draws);
        draws
    }

    /// The weight of some draws as cases.
    pub fn case_weight(&self, draws: &[Draw]) -> f64 {
        self.settings.growth.problem(self.dataset, self.cases, Role::Alone).total_weight(draws)
    }

    /// The risk of a sample, and the prior on its rates if it has any events.
    pub fn root(&self, sample: &[Draw]) -> (f64, Option<Prior>) {
        let problem = self.settings.growth.problem(self.dataset, self.target, Role::Alone);
        let mut summary = Summary::default();
        summary.measure(&problem, sample);
        let has_rate = problem.criterion == Criterion::Poisson && summary.mean() > 0.0;
        let prior = has_rate.then(|| Prior { rate: summary.mean() });
        (risk::of_draws(&problem, &summary, sample, prior), prior)
    }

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

    /// Works out each fork's complexity, as a share of `unit`.
    pub fn priced(
        &self,
        tree: Tree,
        mut forks: Vec<Fork>,
        unit: f64,
        prior: Option<Prior>,
    ) -> Grown {
        let criterion = self.settings.growth.criterion;
        let stats = tree.stats(criterion);
        let risks = risk::of_nodes(stats.clone(), criterion, prior).deviances;
        for (fork, complexity) in forks.iter_mut().zip(complexities(&tree, &risks, unit)) {
            fork.complexity = complexity;
        }
        Grown { tree, forks, stats }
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
    if exposure.len() != n_rows {
        let given = exposure.len();
        return Err(Error::Data(format!("exposure has {given} values, but y has {n_rows}")));
    }
    let is_invalid = |time: f64| !(time > 0.0 && time.is_finite());
    refuse(exposure, is_invalid, "exposure is missing, infinite or not above 0", "drop those rows")
}
