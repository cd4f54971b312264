//! Sends a block of rows down trees.

use super::block::Block;
use super::model::Tree;
use super::queue::{BATCH, Queue};
use crate::{Result, job};

impl Block {
    /// Calls `arrive(row, leaf)` for every row. Rows are counted from the start of the block.
    #[inline(always)]
    pub fn walk_all(&self, tree: &Tree, mut arrive: impl FnMut(usize, usize)) -> Result<()> {
        self.walk_trees(std::slice::from_ref(tree), |_, leaves| {
            leaves.iter().enumerate().for_each(|(row, &leaf)| arrive(row, leaf as usize));
        })
    }

    /// Adds the predictions of the trees for each row, in their order, to that row of `sums`.
    pub fn add_predictions(&self, trees: &[Tree], sums: &mut [f64]) -> Result<()> {
        self.walk_trees(trees, |tree, leaves| trees[tree].add_leaves(leaves, sums))
    }

    /// Calls `arrive(position, leaves)` for each tree in order, with the leaf of every row.
    /// In a short block, this is faster than a tree at a time.
    #[inline(always)]
    pub fn walk_trees(&self, trees: &[Tree], mut arrive: impl FnMut(usize, &[u32])) -> Result<()> {
        let (mut queue, n_rows) = (Queue::lend(), self.rows().len());
        let together = if self.sparse.is_some() { 1 } else { (BATCH / n_rows.max(1)).max(1) };
        for (first, trees) in (0..).step_by(together).zip(trees.chunks(together)) {
            job::checkpoint()?;
            let leaves = match self.sparse {
                Some(_) => &self.walk_sparse(&trees[0], (0..n_rows as u32).collect())?,
                None => queue.walk_all(self, trees),
            };
            (0..trees.len()).for_each(|at| arrive(first + at, &leaves[at * n_rows..][..n_rows]));
        }
        Ok(())
    }

    /// Calls `arrive(row, leaf)` for each of `rows`, in their order.
    #[inline(always)]
    pub fn walk(
        &self,
        tree: &Tree,
        mut rows: impl Iterator<Item = usize>,
        mut arrive: impl FnMut(usize, usize),
    ) -> Result<()> {
        self.walk_chosen(
            std::slice::from_ref(tree),
            |_, chosen| chosen.extend(rows.by_ref().map(|row| row as u32)),
            |_, rows, leaves| {
                (rows.iter().zip(leaves)).for_each(|(&row, &leaf)| arrive(row as _, leaf as _));
            },
        )
    }

    /// Calls `arrive(position, rows, leaves)` for each tree in order, with the rows that
    /// `choose(position, list)` appended to the list for it.
    #[inline(always)]
    pub fn walk_chosen(
        &self,
        trees: &[Tree],
        mut choose: impl FnMut(usize, &mut Vec<u32>),
        mut arrive: impl FnMut(usize, &[u32], &[u32]),
    ) -> Result<()> {
        let (mut queue, mut first) = (Queue::lend(), 0);
        let (mut rows, mut bounds) = (Vec::with_capacity(self.rows().len()), vec![0]);
        for last in 0..trees.len() {
            choose(last, &mut rows);
            bounds.push(rows.len());
            // Another tree with as many rows would overfill the queue.
            let is_full = 2 * rows.len() - bounds[last - first] > BATCH || bounds.len() > BATCH;
            if is_full || last + 1 == trees.len() || self.sparse.is_some() {
                job::checkpoint()?;
                let leaves = match self.sparse {
                    Some(_) => {
                        let by_row = self.walk_sparse(&trees[last], rows.clone())?;
                        &rows.iter().map(|&row| by_row[row as usize]).collect::<Vec<_>>()
                    }
                    None => queue.walk_chosen(self, &trees[first..=last], &rows, &bounds),
                };
                for (tree, own) in (first..).zip(bounds.windows(2)) {
                    arrive(tree, &rows[own[0]..own[1]], &leaves[own[0]..own[1]]);
                }
                first = last + 1;
                rows.clear();
                bounds.truncate(1);
            }
        }
        Ok(())
    }
}
