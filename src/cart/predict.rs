//! A single tree's answers for new rows.

use ndarray::{Array1, Array2};

use super::model::DecisionTree;
use super::settings::Missing;
use super::split::route;
use crate::data::{Rows, Table, TableRows, Target};
use crate::metrics::Metrics;
use crate::tree::Block;
use crate::{Result, job, memory};

/// Surrogates are followed for this many rows at a time.
const BATCH: usize = 256;

impl DecisionTree {
    /// Matches a table to the tree's features, by column name and level label.
    pub fn rows<'t>(&self, table: &Table<'t>) -> Result<TableRows<'t>> {
        TableRows::new(&self.schema, table)
    }

    /// Rows x 1 for numbers and rates, rows x classes for class probabilities.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let width = self.outcome.width();
        let mut values = memory::zeros([rows.n_rows(), width], "the predictions")?;
        self.fill(rows, values.as_slice_mut().expect("a new array"), |values, row, leaf| {
            self.tree.leaf(leaf).add_to(&mut values[row * width..]);
        })?;
        Ok(values)
    }

    /// Each row's likeliest or least costly class. Those of several targets follow one another.
    pub fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>> {
        self.outcome.predicted_labels(self.predict(rows)?.view(), self.settings.costs.as_ref())
    }

    /// Scores the tree as [`Forest::evaluate`](crate::Forest::evaluate) does a forest.
    pub fn evaluate(&self, rows: &dyn Rows, target: &Target) -> Result<Metrics> {
        crate::Predictor::evaluate(self, rows, target)
    }

    /// The node at which each row ends.
    pub fn apply(&self, rows: &dyn Rows) -> Result<Array1<u32>> {
        let mut leaves = memory::zeros(rows.n_rows(), "the leaves")?;
        self.fill(rows, leaves.as_slice_mut().expect("a new array"), |leaves, row, leaf| {
            leaves[row] = leaf as u32;
        })?;
        Ok(leaves)
    }

    /// The child to which a row goes from a node, unless that is a leaf. `cell` gives the row's
    /// value of a feature, as [`Rows::read`] does.
    #[inline]
    pub fn route(&self, node: usize, cell: impl Fn(usize) -> f64) -> Option<usize> {
        route((&self.tree, &self.splits), self.settings.missing, node, cell)
    }

    /// Fails unless `rows` are coded by this tree's schema.
    pub(crate) fn expect_schema(&self, rows: &dyn Rows) -> Result<()> {
        self.schema.expect_own(rows)
    }

    /// Calls `arrive(part, row, leaf)` for each row, with the part of `out` for its block.
    fn fill<T: Send>(
        &self,
        rows: &dyn Rows,
        out: &mut [T],
        arrive: impl Fn(&mut [T], usize, usize) + Sync,
    ) -> Result<()> {
        self.expect_schema(rows)?;
        Block::fill(rows, out, |block, out| {
            let arrive = |row, leaf| arrive(out, row, leaf);
            match self.settings.missing {
                Missing::Learn => block.walk_all(&self.tree, arrive),
                Missing::Surrogate => self.walk_with_surrogates(rows, block, arrive),
            }
        })
    }

    fn walk_with_surrogates(
        &self,
        rows: &dyn Rows,
        block: &Block,
        mut arrive: impl FnMut(usize, usize),
    ) -> Result<()> {
        let (range, batch) = (block.rows(), BATCH.min(block.rows().len()));
        if let Some(matrix) = rows.nonzeros() {
            return range.clone().try_for_each(|row| {
                arrive(row - range.start, self.leaf_of(|feature| matrix.cell(feature, row as u32)));
                job::checkpoint()
            });
        }
        let mut cells = vec![0.0; self.schema.features.len() * batch];
        for start in range.clone().step_by(batch) {
            job::checkpoint()?;
            let length = batch.min(range.end - start);
            for (feature, column) in cells.chunks_mut(batch).enumerate() {
                rows.read(feature, start, &mut column[..length]);
            }
            for row in 0..length {
                let leaf = self.leaf_of(|feature| cells[feature * batch + row]);
                arrive(start - range.start + row, leaf);
            }
        }
        Ok(())
    }

    fn leaf_of(&self, cell: impl Fn(usize) -> f64) -> usize {
        let mut node = 0;
        while let Some(child) = self.route(node, &cell) {
            node = child;
        }
        node
    }
}
