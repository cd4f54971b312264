//! Which parts are kept, and with what weights.

use ndarray::{Array1, Array2};

use super::additive::Additive;
use super::bagging::Bagging;
use super::blend::{Blend, Stack};
use super::link::Link;
use super::part::{Component, Part};
use super::training::Training;
use crate::Result;
use crate::data::Rows;

/// A part of less weight is not worth its size and its time in prediction.
const LEAST_WEIGHT: f64 = 0.03;
/// The plain forest replaces the blend if its error is under this fraction of the blend's.
const CLEARLY_LESS: f64 = 0.99;

/// Parts, the heaviest first, and how they are combined.
pub(super) struct Selection<'p> {
    link: Link,
    parts: Vec<Box<dyn Part + 'p>>,
    /// Its intercept includes the baseline.
    blend: Blend,
    /// For each part, its error alone, and that of the blend of it and those before it.
    errors: Vec<[f64; 2]>,
    /// The expected responses of the held-out rows, from weights that were fitted without them.
    pub held_out_means: Array2<f64>,
    /// The squared error of each of those rows.
    pub row_errors: Vec<f64>,
}

/// A selection as a model holds it, in the units of the target.
pub(super) struct Finished {
    pub link: Link,
    pub additive: Additive,
    pub components: Vec<Component>,
    pub importance: Vec<f64>,
}

impl<'p> Selection<'p> {
    /// The blend of `parts`, or else the constant if the blend beats it by under a standard error.
    pub fn choose(
        training: &Training,
        parts: Vec<Box<dyn Part + 'p>>,
        bagging: Option<&'p Bagging>,
    ) -> Self {
        let constant = Self::constant(training);
        let mut best = Self::blend(training, parts);
        // Softmax cannot give back a forest's own probabilities, which matters with many classes.
        if let Some(bagging) = bagging.filter(|_| training.objective.link != Link::Identity) {
            let (error, forest) = bagging.plain(training);
            if best.as_ref().is_none_or(|blend| error < CLEARLY_LESS * blend.error(training)) {
                best = Some(Self::alone(training, Box::new(forest), error));
            }
        }
        best.filter(|best| best.is_clearly_better(&constant, training)).unwrap_or(constant)
    }

    pub fn constant(training: &Training) -> Self {
        let (objective, n_rows) = (training.objective, training.folds.held_out.len());
        let blend = Blend { weights: Array1::zeros(0), intercept: objective.baseline.clone() };
        let scores = blend.apply(&[], n_rows);
        Self::new(training, objective.link, Vec::new(), blend, Vec::new(), scores)
    }

    fn alone(training: &Training, forest: Box<dyn Part + 'p>, error: f64) -> Self {
        let blend = Blend { weights: Array1::ones(1), intercept: training.objective.means.clone() };
        let scores = blend.apply(&[forest.held_out_scores()], training.folds.held_out.len());
        Self::new(training, Link::Identity, vec![forest], blend, vec![[error; 2]], scores)
    }

    fn blend(training: &Training, mut parts: Vec<Box<dyn Part + 'p>>) -> Option<Self> {
        let Training { objective, folds, .. } = *training;
        let weights = (!parts.is_empty()).then(|| stack(training, &parts).fit())?;
        // The choice among parts is made again without each fold, so its optimism is left out too.
        let scores = stack(training, &parts).cross_fitted(&weights) + &objective.baseline;
        let weighted = weights.weights.into_iter().zip(parts);
        let mut kept: Vec<_> = weighted.filter(|(weight, _)| *weight >= LEAST_WEIGHT).collect();
        kept.sort_by(|a, b| b.0.total_cmp(&a.0));
        parts = kept.into_iter().map(|(_, part)| part).collect();

        let (mut errors, mut last) = (Vec::new(), None);
        for (at, part) in parts.iter().enumerate() {
            let stack = stack(training, &parts[..=at]);
            let blend = last.insert(stack.fit());
            let together = blend.apply(&stack.parts, folds.held_out.len());
            let scores = [part.held_out_scores(), together.view()];
            errors.push(
                scores.map(|scores| objective.mean_error(&folds.held_out, scores.reborrow())),
            );
        }
        let mut blend = last?;
        blend.intercept += &objective.baseline;
        Some(Self::new(training, objective.link, parts, blend, errors, scores))
    }

    fn new(
        Training { objective, folds, .. }: &Training,
        link: Link,
        parts: Vec<Box<dyn Part + 'p>>,
        blend: Blend,
        errors: Vec<[f64; 2]>,
        mut scores: Array2<f64>,
    ) -> Self {
        let rows = scores.as_slice_mut().expect("a new array").chunks_exact_mut(objective.width);
        let error = |(&row, scores): (&u32, &mut [f64])| {
            link.invert(scores);
            objective.squared_error(row as usize, scores)
        };
        let row_errors = folds.held_out.iter().zip(rows).map(error).collect();
        Self { link, parts, blend, errors, held_out_means: scores, row_errors }
    }

    pub fn error(&self, Training { objective, folds, .. }: &Training) -> f64 {
        objective.average(&folds.held_out, self.row_errors.iter().copied())
    }

    /// Whether the mean gain in squared error over `other` is more than its standard error.
    fn is_clearly_better(
        &self,
        other: &Self,
        Training { objective, folds, .. }: &Training,
    ) -> bool {
        let gains =
            || other.row_errors.iter().zip(&self.row_errors).map(|(other, own)| other - own);
        let mean = objective.average(&folds.held_out, gains());
        let weights = || folds.held_out.iter().map(|&row| objective.weights[row as usize]);
        let squares = gains().zip(weights()).map(|(gain, weight)| (weight * (gain - mean)).powi(2));
        mean * weights().sum::<f64>() > squares.sum::<f64>().sqrt()
    }

    pub fn finish(self, training: &Training) -> Result<Finished> {
        let (objective, variance) = (training.objective, training.objective.unit.powi(2));
        let mut before = Self::constant(training).error(training);
        let mut additive = Additive::constant(self.blend.intercept);
        let mut importance = vec![0.0; training.dataset.schema().features.len()];
        let mut components = Vec::new();
        for ((part, weight), [alone, together]) in
            self.parts.into_iter().zip(self.blend.weights).zip(self.errors)
        {
            if weight == 0.0 {
                continue;
            }
            let own = importance.iter_mut().zip(part.importance(training)?);
            own.for_each(|(sum, own)| *sum += weight * variance * own);
            let (own, settings) = part.finish(training, weight)?;
            additive = additive.plus(own.scaled(weight));
            let gain = variance * (std::mem::replace(&mut before, together) - together);
            components.push(Component { settings, weight, error: variance * alone, gain });
        }
        additive = additive.scaled(objective.unit);
        additive.intercept += objective.centre;
        Ok(Finished { link: self.link, additive, components, importance })
    }
}

fn stack<'s>(training: &Training<'s>, parts: &'s [Box<dyn Part + '_>]) -> Stack<'s> {
    let Training { objective, folds, .. } = *training;
    let parts = parts.iter().map(|part| part.held_out_scores()).collect();
    // An intercept would learn the drift up to the latest rows, which the refitted parts learn
    // again.
    Stack { objective, folds, parts, has_intercept: !folds.is_by_time() }
}
