//! What a single tree and the trees of its cross-validation are all grown from.

use super::risk::{self, Prior};
use super::settings::TreeSettings;
use crate::Criterion;
use crate::data::{Dataset, Target};
use crate::split::{Draw, Role, Summary};

/// What the trees of one fit share.
pub(super) struct Fit<'a> {
    pub dataset: &'a Dataset,
    /// Each row's weight as a case, by which surrogates and standard errors count it.
    pub cases: &'a Target,
    /// What is grown on. Exposure is part of its weights, and its values are then rates.
    pub target: &'a Target,
    pub settings: &'a TreeSettings,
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
        self.settings.growth.problem(self.dataset, self.cases, Role::Single).total_weight(draws)
    }

    /// The risk of a sample, and the prior on its rates if it has any events.
    pub fn root(&self, sample: &[Draw]) -> (f64, Option<Prior>) {
        let problem = self.settings.growth.problem(self.dataset, self.target, Role::Single);
        let mut summary = Summary::default();
        summary.measure(&problem, sample);
        let has_rate = problem.criterion == Criterion::Poisson && summary.mean() > 0.0;
        let prior = has_rate.then(|| Prior { rate: summary.mean() });
        (risk::of_draws(&problem, &summary, sample, prior), prior)
    }
}
