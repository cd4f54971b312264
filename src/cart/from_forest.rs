//! One of a forest's trees, as a model of its own.

use super::condition::Path;
use super::fork::{Fork, Question, Test, locate};
use super::model::DecisionTree;
use super::risk;
use super::settings::TreeSettings;
use super::weakest_link::complexities;
use crate::tree::Rule;
use crate::{Error, Forest, Result, job};

impl Forest {
    /// One tree, to print, prune or predict with. Its nodes are numbered as in
    /// [`apply`](Self::apply), and count draws. A forest does not record the levels that a node met,
    /// so each split lists those that can reach it.
    pub fn tree(&self, index: usize) -> Result<DecisionTree> {
        let n_trees = self.trees().len();
        let tree = self.trees().get(index).ok_or_else(|| {
            Error::Data(format!("there is no tree {index}: the forest has {n_trees} trees"))
        })?;
        let (growth, schema) = (self.settings().growth.clone(), self.schema());
        tree.expect_room_for_stats()?;
        let stats = risk::of_nodes(tree.stats(growth.criterion), growth.criterion, None);
        let complexities = complexities(tree, &stats.deviances, stats.deviances[0]);
        let mut forks = vec![None; complexities.len()];
        let mut pending = vec![(0, Path::default())];
        while let Some((node, path)) = pending.pop() {
            job::checkpoint()?;
            let Some(((at, children), split)) = locate(tree, node).zip(tree.split(node)) else {
                continue;
            };
            let test = match split.rule {
                Rule::AtMost(threshold) => Test::AtMost(threshold),
                Rule::Apart(apart) => {
                    let reaching = path.levels(schema, split.feature);
                    let goes_left =
                        |level: &u32| apart.binary_search(level).is_ok() != split.missing_left;
                    Test::Levels(Box::new(reaching.into_iter().partition(goes_left).into()))
                }
            };
            let fork = Fork {
                question: Question { feature: split.feature, test },
                missing_left: split.missing_left,
                met_missing: false,
                margin: 0.0,
                gain: stats.gains[node],
                complexity: complexities[at],
                surrogates: Vec::new(),
            };
            pending.extend([0, 1].map(|side| (children[side], path.and(fork.condition(side)))));
            forks[at] = Some(fork);
        }
        let defaults = TreeSettings::new(growth.criterion);
        let settings = TreeSettings { growth, cp: None, max_surrogates: 0, ..defaults };
        let forks = forks.into_iter().flatten().collect();
        let mut model =
            DecisionTree::new(schema, self.outcome(), &settings, tree.clone(), forks, None);
        model.tabulate();
        Ok(model)
    }
}
