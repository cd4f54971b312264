//! Fits the parts, selects among them, and assembles the model.

use std::sync::Arc;
use std::time::Instant;

use ndarray::Array2;
use rayon::prelude::*;

use super::bagging::Bagging;
use super::boosting::Workspace;
use super::folds::Folds;
use super::intervals::Intervals;
use super::linear::LinearPart;
use super::link::Link;
use super::model::{AutoForest, Validation, to_predictions};
use super::objective::Objective;
use super::part::Part;
use super::recipe::Recipe;
use super::selection::{Finished, Selection};
use super::settings::{AutoForestSettings, Effort};
use super::time;
use super::training::{Deadline, Purpose, Training};
use crate::data::{Dataset, Outcome, Rows, Target};
use crate::metrics::Metrics;
use crate::random::Stream;
use crate::tree::Growth;
use crate::{Costs, Criterion, Result};

/// The fraction of `max_time` after which parts stop growing. The rest is for blending them.
const GROWING_TIME: f64 = 0.8;
/// The same, where the parts that are chosen are then grown again.
const GROWING_TIME_BEFORE_REFIT: f64 = 0.4;

impl AutoForest {
    /// Fits a model, on the threads of the current rayon pool. With [groups](Target::grouped),
    /// every choice is made on groups that were left out whole.
    pub fn fit(dataset: &Dataset, target: &Target, settings: &AutoForestSettings) -> Result<Self> {
        Self::fit_on(dataset, target, None, settings)
    }

    /// Fits a model for rows that come later than these, which have one of `times` each.
    ///
    /// Every choice, and the reported error, then comes from the latest quarter of the rows. One
    /// choice is whether to leave out the features that only track time.
    pub fn fit_in_time(
        dataset: &Dataset,
        target: &Target,
        times: &[f64],
        settings: &AutoForestSettings,
    ) -> Result<Self> {
        Self::fit_on(dataset, target, Some(times), settings)
    }

    fn fit_on(
        dataset: &Dataset,
        target: &Target,
        times: Option<&[f64]>,
        settings: &AutoForestSettings,
    ) -> Result<Self> {
        let start = Instant::now();
        settings.check()?;
        let objective = &Objective::new(target)?;
        let recipe_for = |dataset: &Dataset, effort| {
            let n_rows = objective.weights.iter().filter(|&&weight| weight > 0.0).count();
            Recipe::new(effort, n_rows, dataset.schema().candidates().len(), objective.width)
        };
        let AutoForestSettings { effort, max_time, ref monotonic_cst, ref costs, seed } = *settings;
        costs.iter().try_for_each(|costs| costs.check(target.outcome()))?;
        check(dataset, target, monotonic_cst)?;

        let (stream, n_folds) =
            (&mut Stream::new(Purpose::Folds.key(seed)), recipe_for(dataset, effort).folds);
        let (folds, growing_time) = match times {
            None => (Folds::random(objective, target.groups(), n_folds, stream)?, GROWING_TIME),
            Some(times) => {
                time::check(times, dataset.n_rows())?;
                let folds = Folds::by_time(objective, target.groups(), times, n_folds[0], stream)?;
                (folds, GROWING_TIME_BEFORE_REFIT)
            }
        };
        let deadline = Deadline::after(start, max_time.map(|seconds| growing_time * seconds));
        let training =
            Training { dataset, target, objective, folds: &folds, monotonic_cst, seed, deadline };

        let quick_error = |training: &Training| {
            with_selection(training, &recipe_for(training.dataset, Effort::Quick), |best| {
                Ok(best.error(training))
            })
        };
        let timeless = times.map(|times| time::without_time_proxies(&training, times, quick_error));
        let (left_out, reduced) = timeless.transpose()?.flatten().unzip();
        let training = &Training { dataset: reduced.as_ref().unwrap_or(dataset), ..training };

        let (held_out, ran_out_of_time, finished) =
            with_selection(training, &recipe_for(training.dataset, effort), |best| {
                Ok((best.held_out_means.clone(), deadline.has_passed(), best.finish(training)?))
            })?;
        let Finished { link, additive, components, importance } = finished;
        let validation = Validation {
            n_training_rows: dataset.n_rows(),
            n_held_out_rows: folds.held_out.len(),
            is_by_time: folds.is_by_time(),
            metrics: metrics(training, costs.as_ref(), held_out.clone())?,
            constant_error: Selection::constant(training).error(training) * objective.unit.powi(2),
            left_out: left_out.unwrap_or_default(),
            ran_out_of_time,
        };
        let has_intervals = objective.link == Link::Identity;
        let intervals =
            has_intervals.then(|| Intervals::fit(training, held_out.column(0))).transpose()?;
        Ok(Self {
            schema: Arc::clone(dataset.schema()),
            outcome: target.outcome().clone(),
            settings: settings.clone(),
            link,
            additive,
            components,
            importance,
            validation,
            intervals,
        })
    }
}

/// Fails as a forest would on this data and these constraints.
fn check(dataset: &Dataset, target: &Target, monotonic_cst: &[i8]) -> Result<()> {
    let is_number = *target.outcome() == Outcome::Number;
    let criterion = if is_number { Criterion::SquaredError } else { Criterion::Gini };
    Growth { monotonic_cst: monotonic_cst.to_vec(), ..Growth::full(criterion) }
        .check(dataset, target)
}

/// Fits the parts of a recipe, and gives the best selection of them to `conclude`.
fn with_selection<T>(
    training: &Training,
    recipe: &Recipe,
    conclude: impl FnOnce(Selection) -> Result<T>,
) -> Result<T> {
    if training.dataset.schema().candidates().is_empty() {
        return conclude(Selection::constant(training));
    }
    let shapes = recipe.linear.par_iter().filter(|_| !training.deadline.has_passed());
    let linear = shapes.map(|&shape| LinearPart::fit(training, shape));
    let linear: Vec<_> = linear.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let workspace = Workspace::new(*training)?;
    let boosted = workspace.boost(&recipe.boosting, &linear)?;
    // The forest adds the least to a blend, so it is the one to go without when time is short.
    let has_time = !training.deadline.has_passed() || recipe.boosting.is_empty();
    let bagging = (recipe.has_forest && has_time).then(|| Bagging::fit(training)).transpose()?;

    let mut parts: Vec<Box<dyn Part>> = Vec::new();
    parts.extend(linear.iter().map(|part| Box::new(part.clone()) as _));
    parts.extend(boosted.into_iter().map(|part| Box::new(part) as _));
    // With nothing to blend it with, a forest is better as it is.
    let blended = bagging.iter().filter(|_| !recipe.boosting.is_empty());
    parts.extend(blended.map(|bagging| Box::new(bagging.calibrated(training)) as _));
    conclude(Selection::choose(training, parts, bagging.as_ref()))
}

/// Scores the expected responses of the held-out rows against the target as it was given.
fn metrics(
    Training { target, objective, folds, .. }: &Training,
    costs: Option<&Costs>,
    means: Array2<f64>,
) -> Result<Metrics> {
    let predictions = to_predictions(means * objective.unit + objective.centre, target.outcome());
    Metrics::of_model(target.outcome(), costs, predictions.view(), &target.take(&folds.held_out)?)
}
