//! Grows a single tree, prunes it at its `cp`, and cross-validates its subtrees.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::class_counts::ClassCounts;
use super::folds::{Folds, Rounds};
use super::model::DecisionTree;
use super::policy::{Cart, Purpose};
use super::priors::AlteredPriors;
use super::rates::{Prior, rates};
use super::risk::{self, Risk};
use super::settings::{TreeSettings, check_cp};
use super::split::{SplitDetails, locate};
use super::weakest_link::complexities;
use super::{cross_validation, prune};
use crate::Criterion;
use crate::data::{Dataset, Rows, Target};
use crate::forest::ClassWeight;
use crate::split::{Draw, Role, Summary};
use crate::task::CostMatrix;
use crate::tree::{Branches, Limits, NodeStats, Tree, survives};
use crate::{Result, job, random};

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
        let cp = settings.cp.filter(|_| settings.growth.ccp_alpha.is_none());
        let settings = &TreeSettings { cp, ..settings.clone() };
        limits.iter().try_for_each(|&limits| settings.growth.expect_to_hold(limits))?;
        let criterion = settings.growth.criterion;
        let rates = exposure.map(|exposure| rates(&cases, exposure, criterion)).transpose()?;
        let costs = CostMatrix::of(settings.costs.as_ref(), target.outcome());
        let priors = costs.map(|costs| AlteredPriors::new(costs, &cases));
        let priors = priors.as_ref();
        let altered = priors.map(|priors| priors.weigh(&cases)).transpose()?;
        let grown_on = rates.as_ref().or(altered.as_ref()).unwrap_or(&cases);
        let fit = Fit { dataset, given: target, cases: &cases, target: grown_on, priors, settings };
        if criterion.is_for_classes() && settings.risk == Risk::Auto {
            return fit.choosing_risk(limits, &rounds);
        }
        fit.run(limits, &rounds)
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
        if self.growth.criterion == Criterion::LogRank {
            let remedy = "only a forest has it; for one tree, see `cart::survival`";
            return Err(self.growth.criterion.refusal(remedy));
        }
        self.cp.map(check_cp).transpose()?;
        self.costs.iter().try_for_each(|costs| costs.check(target.outcome()))?;
        let cases = with_class_weights(target, self)?;
        let rounds = folds.resolve(&cases, random::derive(self.seed, 0))?;
        Ok((cases, rounds))
    }
}

fn with_class_weights<'t>(target: &'t Target, settings: &TreeSettings) -> Result<Cow<'t, Target>> {
    let Some(class_weight) = &settings.class_weight else { return Ok(Cow::Borrowed(target)) };
    let (classes, mut by_class) = class_weight.resolve(target)?;
    if *class_weight != ClassWeight::Balanced {
        // Only their ratios mean anything, so their scale must reach no figure.
        let least =
            by_class.iter().copied().filter(|&weight| weight > 0.0).fold(f64::MAX, f64::min);
        by_class.iter_mut().for_each(|weight| *weight /= least);
    }
    weigh_classes(target, &classes, &by_class).map(Cow::Owned)
}

/// Multiplies each row's weight by that of its class.
pub(super) fn weigh_classes(target: &Target, classes: &[u32], by_class: &[f64]) -> Result<Target> {
    let weigh = |(row, &class): (usize, &u32)| target.weight(row) * by_class[class as usize];
    let weights: Vec<_> = classes.iter().enumerate().map(weigh).collect();
    target.clone().weighted(weights)
}

/// What a single tree and the trees of its cross-validation are all grown from.
#[derive(Clone, Copy)]
pub(super) struct Fit<'a> {
    pub dataset: &'a Dataset,
    /// With its sample weights, by which standard errors count the rows.
    pub given: &'a Target,
    /// With class weights too, by which surrogates count the rows.
    pub cases: &'a Target,
    /// What is grown on. Its weights include any altered priors and exposure. With exposure, its
    /// values are rates.
    pub target: &'a Target,
    /// If there are costs.
    pub priors: Option<&'a AlteredPriors>,
    pub settings: &'a TreeSettings,
}

/// What a tree takes from the whole of its sample.
#[derive(Clone, Copy)]
pub(super) struct Root {
    /// Complexities, like `cp`, are fractions of this.
    pub risk: f64,
    /// On Poisson rates, if there are any events.
    pub prior: Option<Prior>,
}

/// A tree before it is pruned at `cp`.
#[derive(Clone)]
pub(super) struct Grown {
    pub tree: Tree,
    pub splits: Vec<SplitDetails>,
    /// As the tree derives them: of impurity, and not shrunken.
    pub stats: NodeStats,
}

/// A tree of all rows, before it is pruned.
#[derive(Clone)]
pub(super) struct Whole {
    /// Sorted by leaf.
    pub sample: Vec<Draw>,
    pub root: Root,
    pub grown: Grown,
}

impl Fit<'_> {
    pub fn run(&self, limits: &[Limits], rounds: &Rounds) -> Result<Vec<DecisionTree>> {
        let Whole { sample, root, grown } = self.grow_whole()?;
        self.finish(self.prune(grown, root, limits)?, &sample, root, rounds)
    }

    pub fn grow_whole(&self) -> Result<Whole> {
        let mut sample = self.all_draws();
        let root = self.root(&sample);
        let grown = self.grow(&mut sample, self.settings.cp, root, Purpose::Keep)?;
        Ok(Whole { sample, root, grown })
    }

    /// Prunes a tree at `cp` under each of `limits`.
    pub fn prune(&self, grown: Grown, root: Root, limits: &[Limits]) -> Result<Vec<DecisionTree>> {
        let Self { dataset, target, settings, .. } = *self;
        let keeps =
            |split: &SplitDetails| settings.cp.is_none_or(|cp| survives(split.complexity, cp));
        let prune = |(grown, &limits): (Grown, &Limits)| {
            job::checkpoint()?;
            let Grown { tree, splits, stats } = self.truncate(grown, limits, root);
            let (tree, splits) = prune::cut(&tree, &stats, splits, keeps);
            let (schema, settings) = (dataset.schema(), settings.within(limits));
            let mut model =
                DecisionTree::new(schema, target.outcome(), &settings, tree, splits, root.prior);
            model.tabulate();
            Ok(model)
        };
        repeat_n(grown, limits.len()).zip(limits).map(prune).collect()
    }

    /// Gives pruned models their counts of classes, surrogates and cross-validated errors.
    pub fn finish(
        &self,
        mut models: Vec<DecisionTree>,
        sample: &[Draw],
        root: Root,
        rounds: &Rounds,
    ) -> Result<Vec<DecisionTree>> {
        if models.is_empty() {
            return Ok(models);
        }
        let weight = |draw: &Draw| self.cases.weight(draw.row as usize);
        let is_weighted = sample.iter().any(|draw| weight(draw) != weight(&sample[0]));
        if is_weighted && self.target.outcome().labels().is_some() {
            for model in &mut models {
                model.class_counts = Some(ClassCounts::new(&model.tree, sample));
            }
        }
        let limits: Vec<_> = models.iter().map(|model| model.settings.growth.limits()).collect();
        let (trees, mut tables): (Vec<_>, Vec<_>) = (models.iter_mut())
            .map(|model| ((&model.tree, &mut model.splits[..]), &mut model.cp_table[..]))
            .unzip();
        let add_surrogates = |(tree, splits)| self.add_surrogates_to_tree(tree, splits, sample);
        let (added, scored) = rayon::join(
            || trees.into_iter().try_for_each(add_surrogates),
            || cross_validation::score(self, rounds, root, &limits, &mut tables),
        );
        added.and(scored).map(|()| models)
    }

    /// The rows that have a count and a weight.
    pub fn draws(&self, mut counts: Vec<u32>) -> Vec<Draw> {
        for (count, &weight) in counts.iter_mut().zip(self.target.weights().unwrap_or_default()) {
            *count *= u32::from(weight > 0.0);
        }
        let mut draws = Vec::new();
        Draw::gather(&counts, self.target, &mut draws);
        draws
    }

    pub fn all_draws(&self) -> Vec<Draw> {
        self.draws(vec![1; self.dataset.n_rows()])
    }

    /// The weight that one of the fit's targets gives some draws.
    pub fn weight(&self, target: &Target, draws: &[Draw]) -> f64 {
        self.settings.growth.problem(self.dataset, target, Role::Single).total_weight(draws)
    }

    /// `cp`, if growth may stop where pruning at it would undo the work. That must not free leaves
    /// of a limited number for other branches, or change what `ccp_alpha` prunes.
    pub fn early_stopping_cp(&self, cp: Option<f64>) -> Option<f64> {
        let growth = &self.settings.growth;
        cp.filter(|&cp| cp > 0.0 && growth.max_leaf_nodes.is_none() && growth.ccp_alpha.is_none())
    }

    pub fn root(&self, sample: &[Draw]) -> Root {
        let problem = self.settings.growth.problem(self.dataset, self.target, Role::Single);
        let mut summary = Summary::default();
        summary.measure(&problem, sample);
        let has_rate = problem.shrinks_rates() && summary.mean() > 0.0;
        let prior = has_rate.then(|| Prior { rate: summary.mean() });
        Root { risk: self.risk_of_draws(&problem, &summary, sample, prior), prior }
    }

    /// Grows all that pruning at `cp` could keep.
    pub fn grow(
        &self,
        sample: &mut [Draw],
        cp: Option<f64>,
        root: Root,
        purpose: Purpose,
    ) -> Result<Grown> {
        let Self { dataset, target, settings, .. } = *self;
        let growth = &settings.growth;
        let penalty = self.early_stopping_cp(cp).map(|cp| cp * root.risk);
        let new_policy = || Cart::new(self, penalty, root.prior, purpose);
        let threads = if purpose == Purpose::Keep { rayon::current_num_threads() } else { 1 };
        let branches = Branches { dataset, target, growth, threads, new_policy };
        let (tree, policies) = branches.grow(sample, random::derive(settings.seed, 1))?;
        let splits = policies.into_iter().flat_map(|policy| policy.splits).collect();
        tree.check_memory_for_stats()?;
        let (tree, splits) = match self.priors {
            Some(priors) => priors.undo(self, (tree, splits), sample),
            None => (tree, splits),
        };
        let (tree, splits) = self.pruned_on_impurity(tree, splits);
        Ok(self.with_complexities(tree, splits, root))
    }

    /// The part of `grown` that is within `limits`. Its complexities are worked out afresh, as a
    /// split that has lost some of its branch is worth less.
    pub fn truncate(&self, grown: Grown, limits: Limits, root: Root) -> Grown {
        if limits == self.settings.growth.limits() {
            return grown;
        }
        let Grown { tree, splits, stats } = grown;
        let mut kept = Vec::new();
        let cut = tree.cut(&stats, |node, depth| {
            let split = locate(&tree, node).filter(|_| limits.allow(stats.draws[node], depth));
            split.map(|(at, _)| kept.push(splits[at].clone())).is_some()
        });
        self.with_complexities(cut, kept, root)
    }

    pub fn with_complexities(
        &self,
        tree: Tree,
        mut splits: Vec<SplitDetails>,
        root: Root,
    ) -> Grown {
        let stats = tree.stats(self.settings.growth.criterion);
        let risks = risk::of_nodes(stats.clone(), self.target.outcome(), self.settings, root.prior)
            .deviances;
        for (split, complexity) in splits.iter_mut().zip(complexities(&tree, &risks, root.risk)) {
            split.complexity = complexity;
        }
        Grown { tree, splits, stats }
    }
}
