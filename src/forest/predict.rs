//! A forest's answers for new rows.

use std::borrow::Cow;

use ndarray::{Array, Array2, Array3, Dimension, aview1};
use rayon::prelude::*;

use super::model::Forest;
use crate::data::{Rows, Target};
use crate::metrics::Metrics;
use crate::task::with_task;
use crate::tree::{Block, FEW_ROWS};
use crate::{Result, memory};

/// The keys and answers of a block of this many rows fit in a core's own cache.
const CACHED_ROWS: usize = 4096;

impl Forest {
    /// The mean of the trees' predictions: a row for each row, and a column for each numeric
    /// target or each class.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let width = self.outcome.width();
        let mut means = memory::zeros([rows.n_rows(), width], "the predictions")?;
        if rows.n_rows() <= FEW_ROWS && rows.nonzeros().is_none() {
            self.expect_schema(rows)?;
            let mut predictor = self.row_predictor();
            let mut cells = vec![0.0; self.schema.features.len()];
            for (row, mut means) in means.outer_iter_mut().enumerate() {
                rows.read_row(row, &mut cells);
                means.assign(&aview1(predictor.predict_coded(&cells)));
            }
            return Ok(means);
        }
        self.fill_in_cache(rows, means, |block, sums| {
            block.add_predictions(&self.trees, sums)?;
            with_task!(&self.outcome, task => task.combine(sums, self.trees.len()));
            Ok(())
        })
    }

    /// Each row's likeliest or least costly class. Those of several targets follow one another.
    pub fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>> {
        self.outcome.predicted_labels(self.predict(rows)?.view(), self.settings.costs.as_ref())
    }

    /// Each tree's prediction: rows x trees x outputs.
    pub fn predict_trees(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        let (n_trees, width) = (self.trees.len(), self.outcome.width());
        let values = memory::zeros([rows.n_rows(), n_trees, width], "the trees' predictions")?;
        self.fill_in_cache(rows, values, |block, values| {
            block.walk_trees(&self.trees, |at, leaves| {
                for (values, &leaf) in values.chunks_mut(n_trees * width).zip(leaves) {
                    self.trees[at].leaf(leaf as usize).add_to(&mut values[at * width..]);
                }
            })
        })
    }

    /// The node at which each row ends in each tree: rows x trees.
    pub fn apply(&self, rows: &dyn Rows) -> Result<Array2<u32>> {
        let n_trees = self.trees.len();
        let leaves = memory::zeros([rows.n_rows(), n_trees], "the table of leaves")?;
        self.fill_in_cache(rows, leaves, |block, leaves| {
            block.walk_trees(&self.trees, |at, own| {
                leaves.chunks_mut(n_trees).zip(own).for_each(|(row, &leaf)| row[at] = leaf);
            })
        })
    }

    /// Scores the forest on rows whose target is known. Classes are matched by label, and in the
    /// confusion matrix, any that training never met follow the forest's own.
    ///
    /// ```
    /// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target};
    ///
    /// let table = |cells: Vec<i64>| Table::new([Column::numbers("legs", cells)]);
    /// let dataset = Dataset::new(&table([2, 4, 6].repeat(20))?)?;
    /// let target = Target::labels(&["hen", "cat", "ant"].repeat(20));
    /// let forest = Forest::fit(&dataset, &target, &ForestSettings::classification())?;
    ///
    /// let rows = forest.rows(&table(vec![2, 2, 4, 4])?)?;
    /// let held_out = Target::labels(&["hen", "hen", "cat", "dog"]);
    /// assert_eq!(forest.evaluate(&rows, &held_out)?.error(), 0.25);
    /// assert_eq!(forest.error_curve(&rows, &held_out)?.last(), Some(&0.25));
    /// let reordered = Target::classes(&[0, 0, 1, 1], vec!["hen".into(), "cat".into()])?;
    /// assert_eq!(forest.evaluate(&rows, &reordered)?.error(), 0.0);
    /// assert!(forest.evaluate(&rows, &Target::labels(&["2", "2", "4", "4"])).is_err());
    /// # Ok::<(), weald::Error>(())
    /// ```
    pub fn evaluate(&self, rows: &dyn Rows, target: &Target) -> Result<Metrics> {
        crate::Predictor::evaluate(self, rows, target)
    }

    /// `target` in the forest's coding. Fails unless it has a value of the right kind for each row.
    pub(crate) fn own_target<'t>(
        &self,
        rows: &dyn Rows,
        target: &'t Target,
    ) -> Result<Cow<'t, Target>> {
        target.expect_rows(rows.n_rows())?;
        target.coded_as(&self.outcome)
    }

    /// As [`fill`](Self::fill), but in short blocks, which stay in cache while every tree passes
    /// over them. Each block fetches the trees anew, so it has as many rows as a tree has nodes.
    fn fill_in_cache<T: Send, D: Dimension>(
        &self,
        rows: &dyn Rows,
        mut out: Array<T, D>,
        fill: impl Fn(&Block, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Array<T, D>> {
        let length = CACHED_ROWS.max(self.trees[0].n_nodes());
        let is_short = rows.n_rows() < 2 * length
            || Block::length(rows, rayon::current_num_threads()) < 2 * length;
        if is_short || rows.nonzeros().is_some() {
            return self.fill(rows, out, fill);
        }
        self.expect_schema(rows)?;
        let width = out.len() / rows.n_rows();
        let parts = out.as_slice_mut().expect("a new array").par_chunks_mut(length * width);
        parts.enumerate().try_for_each(|(part, out)| {
            fill(&Block::read(rows, part * length..part * length + out.len() / width), out)
        })?;
        Ok(out)
    }

    /// Fills an array whose first axis is the rows.
    pub(crate) fn fill<T: Send, D: Dimension>(
        &self,
        rows: &dyn Rows,
        mut out: Array<T, D>,
        fill: impl Fn(&Block, &mut [T]) -> Result<()> + Sync,
    ) -> Result<Array<T, D>> {
        self.expect_schema(rows)?;
        Block::fill(rows, out.as_slice_mut().expect("a new array"), fill)?;
        Ok(out)
    }
}
