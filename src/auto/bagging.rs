//! The random forest part, whose node size is chosen by truncating one forest that is grown out.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use super::additive::{Additive, Ensemble};
use super::link::Link;
use super::part::{Calibration, Part, PartSettings};
use super::training::{Purpose, Training};
use crate::data::{Rows, Target};
use crate::forest::{SampleSize, Truncation};
use crate::tree::{Limits, MaxFeatures, Tree};
use crate::{Criterion, Forest, ForestSettings, Result, job};

/// The trees that are grown for the blend to judge.
const TRIAL_TREES: usize = 100;
/// The trees that it ends with, if it gets at least `MAIN_WEIGHT`.
const FULL_TREES: usize = 500;
const MAIN_WEIGHT: f64 = 0.5;
/// Under a limit on time, trees are added this many at once.
const TREES_AT_ONCE: usize = 16;
/// A tree draws no more rows than this, which bounds its time and size on a large table.
const MOST_DRAWS: usize = 30_000;
/// The sizes of the nodes that are left unsplit, besides Breiman's own.
const NODE_SIZES: [u32; 3] = [12, 32, 128];
/// With more features than this, a third of them is more than a split needs.
const WIDE: usize = 100;

/// A forest, and its out-of-bag estimates of the responses, less their means.
pub(super) struct Bagging {
    forest: Forest,
    /// For each node size: held-out rows x outputs.
    estimates: Vec<(u32, Array2<f64>)>,
}

impl Bagging {
    pub fn fit(training: &Training) -> Result<Self> {
        let Training { dataset, objective, folds, .. } = *training;
        let target = target(training, folds.is_by_time().then_some(0))?;
        let forest = grow(training, &target, None, TRIAL_TREES)?;
        let growth = &forest.settings().growth;
        let larger = NODE_SIZES.into_iter().filter(|_| !training.is_constrained());
        let sizes: Vec<_> = [growth.min_samples_split].into_iter().chain(larger).collect();
        let truncation = |&min_samples_split: &u32| Truncation {
            n_trees: forest.trees().len(),
            limits: Limits { min_samples_split, max_depth: None },
        };
        let truncations: Vec<_> = sizes.iter().map(truncation).collect();
        let means = forest.predict_truncated(dataset, &truncations, true)?;
        let estimates = |means: ArrayView2<f64>| {
            Array2::from_shape_fn([folds.held_out.len(), objective.width], |(at, output)| {
                // A row that every tree drew gets the constant prediction.
                let mean = means[[folds.held_out[at] as usize, output]];
                if mean.is_nan() { 0.0 } else { mean - objective.means[output] }
            })
        };
        let estimates = sizes.into_iter().zip(means.axis_iter(Axis(0)).map(estimates)).collect();
        Ok(Self { forest, estimates })
    }

    /// The forest on the scale of the link, at the node size that is best there.
    pub fn calibrated(&self, training: &Training) -> ForestPart<'_> {
        let Training { objective, folds, .. } = *training;
        let parts: Vec<_> = (self.estimates.par_iter())
            .map(|(node_size, estimates)| {
                let calibration = Calibration::fit(training, estimates.view());
                let held_out = calibration.of_estimates(estimates.view());
                let error = objective.mean_error(&folds.held_out, held_out.view());
                (error, self.part(*node_size, Some(calibration), held_out))
            })
            .collect();
        least(parts).1
    }

    /// The forest as it is, at the node size that is best there, and its error. Its scores are
    /// measured from the mean responses, and take no link.
    pub fn plain(&self, Training { objective, folds, .. }: &Training) -> (f64, ForestPart<'_>) {
        least(self.estimates.iter().map(|(node_size, estimates)| {
            let means = estimates + &objective.means;
            let rows = folds
                .held_out
                .iter()
                .zip(means.as_slice().expect("a new array").chunks(objective.width));
            let errors = rows.map(|(&row, means)| objective.squared_error(row as usize, means));
            (
                objective.average(&folds.held_out, errors),
                self.part(*node_size, None, estimates.clone()),
            )
        }))
    }

    fn part(
        &self,
        node_size: u32,
        calibration: Option<Calibration>,
        held_out: Array2<f64>,
    ) -> ForestPart<'_> {
        ForestPart { forest: &self.forest, node_size, calibration, held_out }
    }
}

fn least<T>(candidates: impl IntoIterator<Item = (f64, T)>) -> (f64, T) {
    candidates
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .expect("Breiman's size is always tried")
}

/// What the forest is grown on. Two classes are the numbers 0 and 1, which give the same splits.
fn target(training: &Training, fold: Option<usize>) -> Result<Target> {
    let target = match training.objective.link {
        Link::Identity | Link::Logit => Target::numbers(&training.objective.targets[..])?,
        Link::Softmax => training.target.clone(),
    };
    training.restrict(target, &training.folds.training_rows(fold))
}

/// Grows a forest, or more trees for an `earlier` one, up to `n_trees` or the deadline.
fn grow(
    training: &Training,
    target: &Target,
    earlier: Option<&Forest>,
    n_trees: usize,
) -> Result<Forest> {
    let Training { dataset, deadline, .. } = *training;
    let mut settings = settings(training, target);
    let at_once = if deadline.is_set() { TREES_AT_ONCE } else { n_trees };
    let mut forest = match earlier {
        Some(forest) => forest.clone(),
        None => {
            settings.n_trees = at_once.min(n_trees);
            Forest::fit(dataset, target, &settings)?
        }
    };
    while forest.trees().len() < n_trees && !deadline.has_passed() {
        settings.n_trees = n_trees.min(forest.trees().len() + at_once);
        forest = forest.grow_on(dataset, target, &settings)?;
    }
    Ok(forest)
}

fn settings(training: &Training, target: &Target) -> ForestSettings {
    let mut settings = match training.objective.link {
        Link::Identity => ForestSettings::regression(),
        Link::Logit | Link::Softmax => ForestSettings::classification(),
    };
    let n_features = training.dataset.schema().candidates().len();
    if training.objective.link == Link::Logit {
        settings.growth.criterion = Criterion::SquaredError;
    } else if training.objective.link == Link::Identity && n_features > WIDE {
        settings.growth.max_features = MaxFeatures::Count((WIDE * n_features).isqrt() / 3);
    }
    let n_rows = (0..target.n_rows()).filter(|&row| target.weight(row) > 0.0).count();
    settings.sampling.size = SampleSize::Fraction((MOST_DRAWS as f64 / n_rows as f64).min(1.0));
    settings.growth.monotonic_cst = training.monotonic_cst.to_vec();
    settings.seed = Purpose::Forest.key(training.seed);
    settings
}

pub(super) struct ForestPart<'f> {
    forest: &'f Forest,
    node_size: u32,
    calibration: Option<Calibration>,
    held_out: Array2<f64>,
}

impl ForestPart<'_> {
    fn cut(&self, tree: &Tree) -> Result<Tree> {
        job::checkpoint()?;
        let growth = &self.forest.settings().growth;
        if self.node_size == growth.min_samples_split {
            return Ok(tree.clone());
        }
        let stats = tree.stats(growth.criterion);
        Ok(tree.cut(&stats, |node, _| stats.draws[node] >= self.node_size))
    }
}

impl Part for ForestPart<'_> {
    fn held_out_scores(&self) -> ArrayView2<'_, f64> {
        self.held_out.view()
    }

    fn importance(&self, training: &Training) -> Result<Vec<f64>> {
        let slope = self.calibration.as_ref().map_or(1.0, Calibration::slope);
        let zeros = || vec![0.0; training.dataset.schema().features.len()];
        let own = self.forest.corrected_importance().unwrap_or_else(zeros);
        Ok(own.into_iter().map(|own| slope * own).collect())
    }

    fn finish(
        self: Box<Self>,
        training: &Training,
        weight: f64,
    ) -> Result<(Additive, PartSettings)> {
        let n_trees = if weight >= MAIN_WEIGHT { FULL_TREES } else { TRIAL_TREES };
        let earlier = Some(self.forest).filter(|_| !training.folds.is_by_time());
        let forest = grow(training, &target(training, None)?, earlier, n_trees)?;
        let trees: Vec<_> =
            forest.trees().par_iter().map(|tree| self.cut(tree)).collect::<Result<_>>()?;
        let settings = PartSettings::Forest {
            n_trees: trees.len(),
            max_features: forest.settings().features_per_split(forest.schema()),
            min_samples_split: self.node_size,
        };
        let mut additive = Additive::constant(-&training.objective.means);
        additive.ensembles.push(Ensemble { outcome: forest.outcome().clone(), weight: 1.0, trees });
        Ok(match &self.calibration {
            Some(calibration) => (calibration.of_additive(additive), settings),
            None => (additive, settings),
        })
    }
}
