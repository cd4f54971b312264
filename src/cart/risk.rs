//! A node's risk: the loss, summed over its rows, from making it a leaf.

use super::rates::Prior;
use super::settings::TreeSettings;
use crate::Criterion;
use crate::metrics::likeliest;
use crate::split::{Draw, Problem, Summary};
use crate::tree::{NodeStats, Tree};

/// Sums of weights are known to about this fraction of their size.
const ROUNDING: f64 = 1e-12;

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
    settings: &TreeSettings,
    prior: Option<Prior>,
) -> NodeStats {
    let nodes = stats.values.outer_iter_mut().zip(&stats.weights).zip(&mut stats.deviances);
    for ((mut value, &weight), risk) in nodes {
        if let Some(prior) = prior {
            let (shrunken, added) = prior.shrink(value[0], weight);
            (value[0], *risk) = (shrunken, *risk + added);
        } else if settings.growth.criterion.is_for_classes() {
            let predicted = likeliest(&value);
            let others = value.indexed_iter().filter(|&(class, _)| class != predicted);
            let wrong = weight * others.fold(0.0, |sum, (_, other)| sum + other);
            // Counts come back from probabilities as whole numbers.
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
