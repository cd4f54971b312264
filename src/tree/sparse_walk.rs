//! Sends rows of a sparse matrix down a tree, by their nonzeros.
//!
//! Such a tree is thousands of levels deep, and at nearly every split a row has a 0. So the rows
//! that enter a node go on together, along the path that zeros take from there. At each split, only
//! the feature's nonzeros are read, to find the few rows that leave that path and start another.

use std::sync::Arc;

use super::block::Block;
use super::model::Tree;
use super::node;
use crate::data::{Entry, Rows, SparseRows};
use crate::{Result, job};

const NOT_WALKED: u32 = u32::MAX;

impl SparseRows {
    /// The table, if it is stored as its nonzeros.
    pub(super) fn of(source: &dyn Rows) -> Option<Self> {
        Some(Self { matrix: Arc::clone(source.nonzeros()?), schema: Arc::clone(source.schema()) })
    }

    pub(super) fn key(&self, row: usize, feature: usize) -> u64 {
        node::key(&self.schema.features[feature].kind, self.matrix.cell(feature, row as u32))
    }
}

impl Block {
    /// The leaf of each row of a sparse block, but only those of `members` mean anything.
    pub(super) fn walk_sparse(&self, tree: &Tree, mut members: Vec<u32>) -> Result<Vec<u32>> {
        let (block, matrix) = (self.rows(), &*self.sparse.as_ref().expect("a sparse block").matrix);
        let block_fraction = block.len() as f64 / matrix.shape()[0] as f64;
        // For a row that is on its way, the first node of its path.
        let mut reached = vec![NOT_WALKED; block.len()];
        members.iter().for_each(|&row| reached[row as usize] = 0);
        let (first, mut waiting) = (block.start as u32, vec![(0, 0..members.len())]);
        let mut met: Vec<Entry> = Vec::new();
        while let Some((top, mut places)) = waiting.pop() {
            job::checkpoint()?;
            members.truncate(places.end);
            let (mut node, mut n_on_path) = (top as usize, places.len());
            while let Some((feature, children)) = tree.feature(node).zip(tree.children(node))
                && n_on_path > 0
            {
                let column = matrix.lookup(feature);
                // A block has about its share of the column's nonzeros.
                let n_entries = column.entries.len() as f64 * block_fraction;
                let is_on_path = |row: u32| reached[row as usize] == top;
                if (column.cost() * n_on_path) as f64 <= n_entries {
                    if places.len() > n_on_path {
                        places.end = places.start + keep(&mut members[places.clone()], is_on_path);
                    }
                    let rows = members[places.clone()].iter();
                    met.extend(
                        rows.filter_map(|row| Some(column.entries[column.find(first + row)?])),
                    );
                } else {
                    let entries = Entry::from_row(column.entries, block.start).iter();
                    let entries = entries.take_while(|entry| (entry.row as usize) < block.end);
                    met.extend(entries.filter(|entry| is_on_path(entry.row - first)));
                }
                // Values are compared apart from being fetched, so that their cache misses overlap.
                let zero_goes_left = tree.sends_left(node, 0.0);
                let (other, start) = (children[usize::from(zero_goes_left)] as u32, members.len());
                for Entry { row, value } in met.drain(..) {
                    if tree.sends_left(node, value) != zero_goes_left {
                        reached[(row - first) as usize] = other;
                        members.push(row - first);
                    }
                }
                if members.len() > start {
                    n_on_path -= members.len() - start;
                    waiting.push((other, start..members.len()));
                }
                node = children[usize::from(!zero_goes_left)];
            }
            for &row in &members[places] {
                if reached[row as usize] == top {
                    reached[row as usize] = node as u32;
                }
            }
        }
        Ok(reached)
    }
}

/// Moves the wanted rows to the front, in order, and counts them.
#[inline(always)]
fn keep(rows: &mut [u32], is_wanted: impl Fn(u32) -> bool) -> usize {
    (0..rows.len()).fold(0, |n_kept, at| {
        rows[n_kept] = rows[at];
        n_kept + usize::from(is_wanted(rows[at]))
    })
}
