//! The fitted forest.

use std::sync::Arc;

use super::importance::Covariances;
use super::origin::Origin;
use super::out_of_bag::OutOfBag;
use super::settings::ForestSettings;
use crate::Result;
use crate::data::{Outcome, Rows, Schema, Table, TableRows};
use crate::tree::Tree;

/// A fitted random forest. It keeps no training features.
///
/// ```
/// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
///
/// let table = Table::new([
///     Column::numbers("weight", vec![0.2, 0.3, 0.1, 4.0, 5.5, 6.0]),
///     Column::text("coat", ["down", "down", "down", "fur", "fur", "fur"]),
/// ])?;
/// let target = Target::labels(&["bird", "bird", "bird", "cat", "cat", "cat"]);
/// let forest = Forest::fit(&Dataset::new(&table)?, &target, &ForestSettings::classification())?;
///
/// let rows = forest.rows(&table)?;
/// assert_eq!(forest.predict_labels(&rows)?[5], "cat");
/// assert_eq!(forest.evaluate(&rows, &target)?.error(), 0.0);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Forest {
    pub(crate) schema: Arc<Schema>,
    pub(crate) outcome: Outcome,
    pub(crate) settings: ForestSettings,
    pub(crate) trees: Vec<Tree>,
    /// For each tree, the key from which its bag and all its other draws follow.
    pub(crate) keys: Vec<u64>,
    pub(crate) origin: Origin,
    pub(crate) out_of_bag: Option<OutOfBag>,
    /// Unlike the other out-of-bag results, these outlast a merge of different tables.
    pub(crate) covariances: Option<Covariances>,
}

impl Forest {
    /// The features.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// What it predicts.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The settings that it was grown with.
    pub fn settings(&self) -> &ForestSettings {
        &self.settings
    }

    /// The trees.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// The number of training rows, in all its training tables together.
    pub fn n_training_rows(&self) -> usize {
        self.origin.tables().iter().map(|table| table.n_rows).sum()
    }

    /// The out-of-bag results, unless they were not asked for or no row was ever out of bag.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.out_of_bag.as_ref()
    }

    /// Matches a table to the forest's features, by column name and level label.
    pub fn rows<'t>(&self, table: &Table<'t>) -> Result<TableRows<'t>> {
        TableRows::new(&self.schema, table)
    }

    /// Fails unless `rows` are coded by this forest's schema.
    pub(crate) fn expect_schema(&self, rows: &dyn Rows) -> Result<()> {
        self.schema.expect_own(rows)
    }
}
