//! A node's risk: the loss, summed over its rows, from making it a leaf.

use super::rates::Prior;
use crate::data::Outcome;
use crate::float::ROUNDING;
use crate::split::{Draw, Problem, Summary};
pub use crate::task::Risk;
use crate::task::with_task;
use crate::tree::{NodeStats, Tree};

/// The risk of a node that is being grown.
pub(super) fn of_draws(
    problem: &Problem,
    summary: &Summary,
    draws: &[Draw],
    risk: &Risk,
    prior: Option<Prior>,
) -> f64 {
    let added = prior.map_or(0.0, |prior| prior.shrink(summary.mean(), summary.weight).1);
    with_task!(problem.target.outcome(), task => task.risk_of_draws(risk, problem, summary, draws))
        + added
}

/// A tree's statistics as its user knows them: values are shrunken, and deviances are risks.
pub(super) fn of_nodes(
    mut stats: NodeStats,
    outcome: &Outcome,
    kind: &Risk,
    prior: Option<Prior>,
) -> NodeStats {
    let nodes = stats.values.outer_iter_mut().zip(&stats.weights).zip(&mut stats.deviances);
    for ((mut value, &weight), risk) in nodes {
        if let Some(prior) = prior {
            let (shrunken, added) = prior.shrink(value[0], weight);
            (value[0], *risk) = (shrunken, *risk + added);
        } else {
            let value = value.as_slice().expect("rows are contiguous");
            *risk = with_task!(outcome, task => task.risk_of_node(kind, value, weight, *risk));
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
