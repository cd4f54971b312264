//! A forest's answers for new rows.

use ndarray::{Array, Array2, Array3, Dimension, aview1};

use super::model::Forest;
use crate::data::{Outcome, Rows, Target};
use crate::metrics::{Metrics, likeliest};
use crate::tree::Block;
use crate::{Error, Result, memory};

/// Up to this many rows are walked one by one, with the trees abreast instead of the rows.
const FEW_ROWS: usize = 16;

impl Forest {
    /// The mean of the trees' predictions: rows x 1 for numbers, rows x classes for class shares.
    pub fn predict(&self, rows: &dyn Rows) -> Result<Array2<f64>> {
        let width = self.outcome.width();
        let mut means = memory::zeros([rows.n_rows(), width], "the predictions")?;
        if rows.n_rows() <= FEW_ROWS {
            self.expect_schema(rows)?;
            let mut predictor = self.row_predictor();
            for (row, mut means) in means.outer_iter_mut().enumerate() {
                means.assign(&aview1(predictor.predict_coded(|feature| rows.cell(feature, row))));
            }
            return Ok(means);
        }
        self.fill(rows, means, |block, sums| {
            for tree in &self.trees {
                block.walk_runs(tree, |first, leaves| {
                    tree.add_leaves(leaves, &mut sums[first * width..])
                })?;
            }
            sums.iter_mut().for_each(|sum| *sum /= self.trees.len() as f64);
            Ok(())
        })
    }

    /// Each row's likeliest class.
    pub fn predict_labels(&self, rows: &dyn Rows) -> Result<Vec<&str>> {
        let Outcome::Classes(labels) = &self.outcome else {
            return Err(Error::Data("this forest predicts numbers; call `predict`".into()));
        };
        Ok(self.predict(rows)?.outer_iter().map(|shares| &*labels[likeliest(shares)]).collect())
    }

    /// Each tree's prediction: rows x trees x outputs.
    pub fn predict_trees(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        let (n_trees, width) = (self.trees.len(), self.outcome.width());
        let values = memory::zeros([rows.n_rows(), n_trees, width], "the trees' predictions")?;
        self.fill(rows, values, |block, values| {
            self.trees.iter().enumerate().try_for_each(|(at, tree)| {
                block.walk_all(tree, |row, leaf| {
                    tree.leaf(leaf).add_to(&mut values[(row * n_trees + at) * width..]);
                })
            })
        })
    }

    /// The node at which each row ends in each tree: rows x trees.
    pub fn apply(&self, rows: &dyn Rows) -> Result<Array2<u32>> {
        let n_trees = self.trees.len();
        let leaves = memory::zeros([rows.n_rows(), n_trees], "the table of leaves")?;
        self.fill(rows, leaves, |block, leaves| {
            self.trees.iter().enumerate().try_for_each(|(at, tree)| {
                block.walk_all(tree, |row, leaf| leaves[row * n_trees + at] = leaf as u32)
            })
        })
    }

    /// Scores the forest on rows whose target is known.
    pub fn evaluate(&self, rows: &dyn Rows, target: &Target) -> Result<Metrics> {
        self.expect_target(rows, target)?;
        Metrics::of(self.predict(rows)?.view(), target)
    }

    /// Fails unless `target` has a value for each row, and is of the kind that the forest predicts.
    pub(crate) fn expect_target(&self, rows: &dyn Rows, target: &Target) -> Result<()> {
        if target.outcome() != &self.outcome {
            let (found, known) = (target.outcome(), &self.outcome);
            return Err(Error::Data(format!(
                "y holds {found:?}, but the forest predicts {known:?}"
            )));
        }
        target.expect_rows(rows.n_rows())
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
