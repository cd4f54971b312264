//! Sends rows of a sparse matrix down a tree, by their nonzeros.
//!
//! Such a tree is thousands of levels deep, and at nearly every split a row has a 0. So the rows
//! that enter a node go on together, along the path that zeros take from there. At each split, only
//! the feature's nonzeros are read, to find the few rows that leave that path and start another.

use super::block::Block;
use super::model::Tree;
use crate::data::Entry;
use crate::{Result, job};

const NOT_WALKED: u32 = u32::MAX;

impl Block {
    /// The leaf of each row of a sparse block, but only those of `members` mean anything.
    pub(super) fn walk_sparse(&self, tree: &Tree, mut members: Vec<u32>) -> Result<Vec<u32>> {
        let (block, matrix) = (self.rows(), &*self.sparse.as_ref().expect("a sparse block").matrix);
        let block_fraction = block.len() as f64 / matrix.shape()[0] as f64;
        // For a row that is on its way, the first node of its path.
        let mut reached = vec![NOT_WALKED; block.len()];
        members.iter().for_each(|&row| reached[row as usize] = 0);
        let (first, mut waiting) = (block.start as u32, vec![(0, 0..members.len())]);
        while let Some((top, mut places)) = waiting.pop() {
            job::checkpoint()?;
            members.truncate(places.end);
            let (mut node, mut n_on_path) = (top as usize, places.len());
            while let Some((feature, children)) = tree.feature(node).zip(tree.children(node))
                && n_on_path > 0
            {
                let zero_goes_left = tree.sends_left(node, 0.0);
                let (other, start) = (children[usize::from(zero_goes_left)] as u32, members.len());
                let leaves = |entry: Entry| tree.sends_left(node, entry.value) != zero_goes_left;
                let column = matrix.lookup(feature);
                // A block has about its share of the column's nonzeros.
                if (column.cost() * n_on_path) as f64
                    <= column.entries.len() as f64 * block_fraction
                {
                    // Rows that have left the path are dropped from its list on the way.
                    let listed = places.clone();
                    places.end = places.start;
                    for place in listed {
                        let row = members[place];
                        if reached[row as usize] != top {
                            continue;
                        }
                        if column.find(first + row).is_some_and(|at| leaves(column.entries[at])) {
                            reached[row as usize] = other;
                            members.push(row);
                        } else {
                            members[places.end] = row;
                            places.end += 1;
                        }
                    }
                } else {
                    let entries = Entry::from_row(column.entries, block.start).iter();
                    for &entry in entries.take_while(|entry| (entry.row as usize) < block.end) {
                        let row = entry.row - first;
                        if reached[row as usize] == top && leaves(entry) {
                            reached[row as usize] = other;
                            members.push(row);
                        }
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
