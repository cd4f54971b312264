//! A node's risk: the loss, summed over its rows, from making it a leaf.

use ndarray::aview1;

use super::fit::Fit;
use super::rates::Prior;
use super::settings::TreeSettings;
use crate::data::Outcome;
use crate::float::{ROUNDING, whole_if_near};
use crate::split::{Draw, Problem, Summary};
pub use crate::task::Risk;
use crate::task::{CostMatrix, with_task};
use crate::tree::{NodeStats, Tree};

impl Fit<'_> {
    /// The risk of a node that is being grown.
    pub fn risk_of_draws(
        &self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        prior: Option<Prior>,
    ) -> f64 {
        let (outcome, risk) = (problem.target.outcome(), &self.settings.risk);
        let Some(priors) = self.priors else {
            let added = prior.map_or(0.0, |prior| prior.shrink(summary.mean(), summary.weight).1);
            return with_task!(outcome, task => task.risk_of_draws(risk, problem, summary, draws))
                + added;
        };
        // The summary has the altered weights, which are for splits alone.
        let mut weights = vec![0.0; outcome.width()];
        for draw in draws {
            let weight = f64::from(draw.count) * self.cases.weight(draw.row as usize);
            weights[draw.target as usize] += weight;
        }
        match risk {
            Risk::Auto | Risk::Misclassification => priors.costs.least(aview1(&weights)),
            Risk::Brier => with_task!(outcome, task => task.risk_of_node(risk, &weights, 1.0, 0.0)),
        }
    }
}

/// The costs that a tree is pruned on, if it is.
pub(super) fn pruning_costs(settings: &TreeSettings, outcome: &Outcome) -> Option<CostMatrix> {
    CostMatrix::of(settings.costs.as_ref().filter(|_| settings.risk != Risk::Brier), outcome)
}

/// A tree's statistics as its user knows them: values are shrunken, and deviances are risks.
pub(super) fn of_nodes(
    mut stats: NodeStats,
    outcome: &Outcome,
    settings: &TreeSettings,
    prior: Option<Prior>,
) -> NodeStats {
    let (kind, costs) = (&settings.risk, pruning_costs(settings, outcome));
    let nodes = stats.values.outer_iter_mut().zip(&stats.weights).zip(&mut stats.deviances);
    for ((mut value, &weight), risk) in nodes {
        if let Some(prior) = prior {
            let (shrunken, added) = prior.shrink(value[0], weight);
            (value[0], *risk) = (shrunken, *risk + added);
        } else if let Some(costs) = &costs {
            *risk = costs.least(value.mapv(|own| whole_if_near(own * weight)).view());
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
