//! The fitted single tree.

use std::sync::Arc;

use ndarray::Array2;

use super::class_counts::ClassCounts;
use super::cp_table::{CpRow, cp_table};
use super::rates::{Prior, Shrinkage};
use super::risk;
use super::settings::TreeSettings;
use super::split::{SplitDetails, locate};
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
    pub(crate) splits: Vec<SplitDetails>,
    /// For Poisson rates.
    pub(crate) shrinkage: Option<Shrinkage>,
    /// For classes whose rows have unequal weights.
    pub(crate) class_counts: Option<ClassCounts>,
    pub(crate) cp_table: Vec<CpRow>,
}

impl DecisionTree {
    /// A model whose cp table is yet to be filled in. With a prior, `grown` must come from a cut,
    /// so that cutting it again keeps its numbering.
    pub(super) fn new(
        schema: &Arc<Schema>,
        outcome: &Outcome,
        settings: &TreeSettings,
        grown: Tree,
        splits: Vec<SplitDetails>,
        prior: Option<Prior>,
    ) -> Self {
        let (tree, shrinkage) = match prior {
            None => (grown, None),
            Some(prior) => {
                let stats =
                    risk::of_nodes(grown.stats(Criterion::Poisson), outcome, settings, Some(prior));
                (grown.cut(&stats, |_, _| true), Some(Shrinkage::new(prior, &grown)))
            }
        };
        let (schema, outcome, settings) = (Arc::clone(schema), outcome.clone(), settings.clone());
        Self {
            schema,
            outcome,
            settings,
            tree,
            splits,
            shrinkage,
            class_counts: None,
            cp_table: Vec::new(),
        }
    }

    /// Fills in the cp table.
    pub(super) fn tabulate(&mut self) {
        let (cp, risks) = (self.settings.cp.unwrap_or(0.0), self.stats().deviances);
        self.cp_table = cp_table(&self.tree, &self.splits, &risks, cp);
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

    /// What is known about a node's [split](Tree::split), unless it is a leaf.
    pub fn split_details(&self, node: usize) -> Option<&SplitDetails> {
        locate(&self.tree, node).map(|(at, _)| &self.splits[at])
    }

    pub(crate) fn has_surrogates(&self) -> bool {
        self.splits.iter().any(|split| !split.surrogates.is_empty())
    }

    /// Its best subtrees, from the root alone up.
    pub fn cp_table(&self) -> &[CpRow] {
        &self.cp_table
    }

    /// The size and prediction of every node. Deviances are risks, so for classes they follow
    /// [`TreeSettings::risk`] and any costs. Under exposure, weights are multiplied by it.
    pub fn stats(&self) -> NodeStats {
        risk::of_nodes(self.grown_stats(), &self.outcome, &self.settings, self.prior())
    }

    /// The training rows of each class at each node, whatever their weight: nodes x classes. Only a
    /// tree of one target of classes that was fitted with unequal weights has them.
    pub fn class_counts(&self) -> Option<Array2<f64>> {
        self.class_counts.as_ref().map(|counts| counts.by_node(&self.tree))
    }

    /// For each feature, the fall in weighted impurity from splits on it.
    pub fn importance(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.schema.features.len()];
        self.tree.add_importance(&self.stats(), &mut sums);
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
        for node in 0..self.tree.n_nodes() {
            let Some((feature, split)) = self.tree.feature(node).zip(self.split_details(node))
            else {
                continue;
            };
            let gain = if in_bits { split.gain * std::f64::consts::LN_2 } else { split.gain };
            sums[feature] += gain;
            for surrogate in &split.surrogates {
                sums[surrogate.split.feature] += gain * surrogate.adjusted;
            }
        }
        Ok(sums)
    }

    /// The statistics of impurity, with any rates as observed.
    pub(crate) fn grown_stats(&self) -> NodeStats {
        match &self.shrinkage {
            Some(shrinkage) => shrinkage.observed_tree(&self.tree).stats(Criterion::Poisson),
            None => self.tree.stats(self.settings.growth.criterion),
        }
    }

    pub(super) fn prior(&self) -> Option<Prior> {
        self.shrinkage.as_ref().map(|shrinkage| shrinkage.prior)
    }
}
