//! The fitted single tree.

use std::sync::Arc;

use super::cp_table::{CpRow, cp_table};
use super::fork::{Fork, locate};
use super::risk::{self, Prior};
use super::settings::TreeSettings;
use crate::data::{Outcome, Schema};
use crate::tree::{NodeStats, Tree};
use crate::{Criterion, Error, Result};

/// A fitted decision tree, with the table of its best subtrees. It keeps no training rows.
///
/// ```
/// use weald::cart::Pruning;
/// use weald::{Column, Criterion, Dataset, DecisionTree, Table, Target, TreeSettings};
///
/// let coats = ["down", "fur", "scales"].repeat(20);
/// let table = Table::new([Column::text("coat", coats)])?;
/// let target = Target::labels(&["bird", "cat", "fish"].repeat(20));
/// let settings = TreeSettings::new(Criterion::Gini);
/// let tree = DecisionTree::fit(&Dataset::new(&table)?, &target, &settings)?;
/// let tree = tree.prune(Pruning::OneStandardError)?;
///
/// assert_eq!(tree.predict_labels(&tree.rows(&table)?)?[..3], ["bird", "cat", "fish"]);
/// assert!(tree.to_string().contains("coat = fur"));
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DecisionTree {
    pub(crate) schema: Arc<Schema>,
    pub(crate) outcome: Outcome,
    pub(crate) settings: TreeSettings,
    /// Its leaves hold what is predicted.
    pub(crate) tree: Tree,
    /// One for each split. That of a node whose left child is `2k + 1` is the `k`th.
    pub(crate) forks: Vec<Fork>,
    /// Where rates are shrunken: the same tree with the rates as observed, and the prior.
    pub(crate) unshrunken: Option<(Tree, Prior)>,
    pub(crate) cp_table: Vec<CpRow>,
}

impl DecisionTree {
    /// A model whose cp table is yet to be filled in. With a prior, `grown` must come from a cut, so
    /// that cutting it again keeps its numbering.
    pub(super) fn new(
        schema: &Arc<Schema>,
        outcome: &Outcome,
        settings: &TreeSettings,
        grown: Tree,
        forks: Vec<Fork>,
        prior: Option<Prior>,
    ) -> Self {
        let (tree, unshrunken) = match prior {
            None => (grown, None),
            Some(prior) => {
                let criterion = settings.growth.criterion;
                let stats = risk::of_nodes(grown.stats(criterion), criterion, Some(prior));
                (grown.cut(&stats, |_, _| true), Some((grown, prior)))
            }
        };
        let (schema, outcome, settings) = (Arc::clone(schema), outcome.clone(), settings.clone());
        Self { schema, outcome, settings, tree, forks, unshrunken, cp_table: Vec::new() }
    }

    /// Fills in the cp table, and returns the statistics that it came from.
    pub(super) fn tabulate(&mut self) -> NodeStats {
        let (cp, stats) = (self.settings.cp.unwrap_or(0.0), self.stats());
        self.cp_table = cp_table(&self.tree, &self.forks, &stats.deviances, cp);
        stats
    }

    /// The features.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// What it predicts.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The settings that it was grown with, and the `cp` that it was last pruned at.
    pub fn settings(&self) -> &TreeSettings {
        &self.settings
    }

    /// Its splits and predictions. They know nothing of surrogates, so under
    /// [`Missing::Surrogate`](super::Missing) they answer only for rows that need none.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// A node's split and its children, unless it is a leaf.
    #[inline]
    pub fn fork(&self, node: usize) -> Option<(&Fork, [usize; 2])> {
        locate(&self.tree, node).map(|(fork, children)| (&self.forks[fork], children))
    }

    /// Its best subtrees, from the root alone up.
    pub fn cp_table(&self) -> &[CpRow] {
        &self.cp_table
    }

    /// The size and prediction of every node. Deviances are risks, so for classes they are the
    /// misclassified weight. Under exposure, weights are multiplied by it.
    pub fn stats(&self) -> NodeStats {
        let ((grown, prior), criterion) = (self.grown(), self.settings.growth.criterion);
        risk::of_nodes(grown.stats(criterion), criterion, prior)
    }

    /// For each feature, the fall in weighted impurity from splits on it.
    pub fn importance(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.schema.features.len()];
        for (node, gain) in self.stats().gains.iter().enumerate() {
            self.tree.feature(node).inspect(|&feature| sums[feature] += gain);
        }
        sums
    }

    /// Importance as rpart reports it: a split's gain counts for its feature, and for each of its
    /// surrogates in proportion to the adjusted agreement. Entropy is in nats here, as it is there.
    pub fn surrogate_importance(&self) -> Result<Vec<f64>> {
        if self.settings.max_surrogates == 0 {
            let remedy = "this tree was grown without surrogates; fit one that keeps some";
            return Err(Error::setting("max_surrogates", 0, remedy));
        }
        let in_bits = self.settings.growth.criterion == Criterion::Entropy;
        let mut sums = vec![0.0; self.schema.features.len()];
        for fork in &self.forks {
            let gain = if in_bits { fork.gain * std::f64::consts::LN_2 } else { fork.gain };
            sums[fork.question.feature] += gain;
            for surrogate in &fork.surrogates {
                sums[surrogate.question.feature] += gain * surrogate.adjusted;
            }
        }
        Ok(sums)
    }

    /// The tree as it was grown, and the prior that shrinks its rates.
    pub(super) fn grown(&self) -> (&Tree, Option<Prior>) {
        self.unshrunken.as_ref().map_or((&self.tree, None), |(tree, prior)| (tree, Some(*prior)))
    }
}
