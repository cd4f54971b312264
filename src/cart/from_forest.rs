//! One of a forest's trees, as a model of its own.

use super::model::DecisionTree;
use super::risk::{self, Risk};
use super::settings::TreeSettings;
use super::split::{SplitDetails, locate};
use super::weakest_link::complexities;
use crate::data::Outcome;
use crate::{Criterion, Error, Forest, Result};

impl Forest {
    /// One tree, to print, prune or predict with. Its nodes are numbered as in
    /// [`apply`](Self::apply), and count draws. That of a survival forest is a regression tree of
    /// its risk scores.
    pub fn tree(&self, index: usize) -> Result<DecisionTree> {
        let n_trees = self.trees().len();
        let tree = self.trees().get(index).ok_or_else(|| {
            Error::Data(format!("there is no tree {index}: the forest has {n_trees} trees"))
        })?;
        let (mut growth, mut outcome) = (self.settings().growth.clone(), self.outcome());
        if growth.criterion == Criterion::LogRank {
            (growth.criterion, outcome) = (Criterion::SquaredError, &Outcome::Number);
        }
        let defaults = TreeSettings::new(growth.criterion);
        let (risk, costs) = (Risk::Misclassification, self.settings().costs.clone());
        let settings =
            TreeSettings { growth, cp: None, risk, costs, max_surrogates: 0, ..defaults };
        tree.check_memory_for_stats()?;
        let stats = risk::of_nodes(tree.stats(settings.growth.criterion), outcome, &settings, None);
        let complexities = complexities(tree, &stats.deviances, stats.deviances[0]);
        let mut splits = vec![SplitDetails::default(); complexities.len()];
        for (node, &gain) in stats.gains.iter().enumerate() {
            if let Some((at, _)) = locate(tree, node) {
                (splits[at].gain, splits[at].complexity) = (gain, complexities[at]);
            }
        }
        drop(stats);
        let mut model =
            DecisionTree::new(self.schema(), outcome, &settings, tree.clone(), splits, None);
        model.tabulate();
        Ok(model)
    }
}
