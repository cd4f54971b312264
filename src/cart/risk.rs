//! What a node loses by being a leaf.

use crate::Criterion;
use crate::metrics::likeliest;
use crate::split::{Draw, Problem, Summary};
use crate::tree::{NodeStats, Tree};

/// Sums of weights are known to about this share of their size.
pub(super) const ROUNDING: f64 = 1e-12;

/// A gamma prior on Poisson rates, worth one event at the overall rate. Without it a leaf that had
/// no event would predict a rate of zero, and have infinite deviance on any new event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Prior {
    pub rate: f64,
}

impl Prior {
    /// The shrunken rate of a node, and what that adds to its deviance.
    fn shrink(self, rate: f64, exposure: f64) -> (f64, f64) {
        let shrunken = (rate * exposure + 1.0) / (exposure + self.rate.recip());
        (shrunken, exposure * Criterion::Poisson.divergence(&[rate], &[shrunken]))
    }
}

/// The risk of a node that is being grown.
pub(super) fn of_draws(
    problem: &Problem,
    summary: &Summary,
    draws: &[Draw],
    prior: Option<Prior>,
) -> f64 {
    if problem.n_classes.is_some() {
        return summary.weight - summary.classes().iter().map(|class| class.1).fold(0.0, f64::max);
    }
    let added = prior.map_or(0.0, |prior| prior.shrink(summary.mean(), summary.weight).1);
    summary.deviance(problem, draws) + added
}

/// A tree's statistics as its user knows them: values are shrunken, and deviances are risks.
pub(super) fn of_nodes(
    mut stats: NodeStats,
    criterion: Criterion,
    prior: Option<Prior>,
) -> NodeStats {
    let nodes = stats.values.outer_iter_mut().zip(&stats.weights).zip(&mut stats.deviances);
    for ((mut value, &weight), risk) in nodes {
        if let Some(prior) = prior {
            let (shrunken, added) = prior.shrink(value[0], weight);
            (value[0], *risk) = (shrunken, *risk + added);
        } else if criterion.is_for_classes() {
            let predicted = likeliest(&value);
            let others = value.indexed_iter().filter(|&(class, _)| class != predicted);
            let wrong = weight * others.fold(0.0, |sum, (_, share)| sum + share);
            // Counts come back from shares as whole numbers.
            *risk = if (wrong - wrong.round()).abs() < ROUNDING * wrong {
                wrong.round()
            } else {
                wrong
            };
        }
    }
    stats
}

/// The fall in risk from a node's own split, which is negative where shrinking undoes it.
pub(super) fn saving(tree: &Tree, risks: &[f64], node: usize) -> f64 {
    let saving = |[left, right]: [usize; 2]| risks[node] - risks[left] - risks[right];
    let is_real = |saving: &f64| saving.abs() > ROUNDING * risks[node];
    tree.children(node).map(saving).filter(is_real).unwrap_or(0.0)
}

/// The risk per unit of weight of predicting a node's value for each of some targets.
pub(super) fn loss(criterion: Criterion, value: &[f64]) -> impl Fn(f64) -> f64 {
    let predicted = likeliest(value) as f64;
    move |target| match criterion.is_for_classes() {
        true => f64::from(target != predicted),
        false => criterion.divergence(&[target], value),
    }
}
