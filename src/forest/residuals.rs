//! Targets less their mean, which both corrected and permutation importance compare predictions
//! with.

use crate::data::{Outcome, Target};
use crate::task::Leaf;

/// For each row and each output of a model, the target or the class's indicator, less its mean.
pub(crate) struct Residuals<'a> {
    target: &'a Target,
    /// For each output, its column in the target, and its class there if it is one.
    outputs: Vec<(usize, Option<f64>)>,
    /// For each target of classes, its first output and its number of them.
    class_spans: Vec<(usize, usize)>,
    /// The weighted mean of each output.
    pub means: Vec<f64>,
}

impl<'a> Residuals<'a> {
    /// `target` is in the coding of `outcome`, and `weights` add up to 1.
    pub fn new(outcome: &Outcome, target: &'a Target, weights: &[f64]) -> Self {
        let (mut outputs, mut class_spans) = (Vec::new(), Vec::new());
        for (column, labels) in outcome.class_lists().into_iter().enumerate() {
            class_spans.push((outputs.len(), labels.len()));
            outputs.extend((0..labels.len()).map(|class| (column, Some(class as f64))));
        }
        if outputs.is_empty() {
            outputs.extend((0..outcome.width()).map(|column| (column, None)));
        }
        let mut residuals = Self { target, outputs, class_spans, means: Vec::new() };
        let mut means = vec![0.0; outcome.width()];
        for (row, weight) in weights.iter().enumerate() {
            if residuals.class_spans.is_empty() {
                means.iter_mut().zip(target.row(row)).for_each(|(mean, y)| *mean += weight * y);
            }
            residuals.classes(row).for_each(|class| means[class] += weight);
        }
        residuals.means = means;
        residuals
    }

    /// The outputs that stand for a row's classes. A class that the model never met has none.
    pub fn classes(&self, row: usize) -> impl Iterator<Item = usize> {
        let spans = self.class_spans.iter().zip(self.target.row(row));
        let known = spans.filter(|&(&(_, n_classes), &class)| class < n_classes as f64);
        known.map(|(&(first, _), &class)| first + class as usize)
    }

    #[inline(always)]
    pub fn at(&self, row: usize, output: usize) -> f64 {
        let (column, class) = self.outputs[output];
        let y = self.target.row(row)[column];
        class.map_or(y, |class| f64::from(y == class)) - self.means[output]
    }

    /// The sum over outputs of a row's residual times a leaf's prediction.
    #[inline(always)]
    pub fn times(&self, row: usize, leaf: Leaf) -> f64 {
        let mut sum = 0.0;
        leaf.for_each(|output, value| sum += value * self.at(row, output));
        sum
    }
}

/// What turns a sum over outputs into the units of the mean squared error or the Brier score: those
/// are means over targets, and the Brier score of two classes is halved.
pub(crate) fn score_scale(outcome: &Outcome) -> f64 {
    let lists = outcome.class_lists();
    let is_halved = !lists.is_empty() && lists.iter().all(|labels| labels.len() == 2);
    (if is_halved { 0.5 } else { 1.0 }) / outcome.n_targets() as f64
}

/// Each row's fraction of the weight of all. Rows that are not `drawable` have none.
pub(crate) fn weight_fractions(target: &Target, drawable: Option<&[u32]>) -> Vec<f64> {
    let weight = |row| target.weight(row) * drawable.map_or(1.0, |all| f64::from(all[row] != 0));
    let total: f64 = (0..target.n_rows()).map(weight).sum();
    (0..target.n_rows()).map(|row| weight(row) / total).collect()
}
