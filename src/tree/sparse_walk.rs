//! Sends rows of a sparse matrix down a tree, by their nonzeros.
//!
//! Such a tree is thousands of levels deep, and at nearly every split a row has a 0. So the rows
//! that enter a node go on together, along the path that zeros take from there. At each split, only
//! the feature's nonzeros are read, to find the few rows that leave that path and start another.

use super::block::Block;
use super::model::Tree;
use crate::data::Entry;
use crate::{Result, job};

/// Looking up one row in a column takes about as long as going through this many of its entries.
const ENTRIES_PER_LOOKUP: usize = 8;
const NOT_WALKED: u32 = u32::MAX;

impl Block {
    /// The leaf of each row of a sparse block, but only those of `members` mean anything.
    pub(super) fn walk_sparse(&self, tree: &Tree, mut members: Vec<u32>) -> Result<Vec<u32>> {
        let (block, matrix) = (self.rows(), &*self.sparse.as_ref().expect("a sparse block").matrix);
        // For a row that is on its way, the first node of its path.
        let mut reached = vec![NOT_WALKED; block.len()];
        members.iter().for_each(|&row| reached[row as usize] = 0);
        let (first, mut waiting) = (block.start as u32, vec![(0, 0..members.len())]);
        while let Some((top, places)) = waiting.pop() {
            job::checkpoint()?;
            members.truncate(places.end);
            let (mut node, mut n_on_path) = (top as usize, places.len());
            while let Some((feature, children)) = tree.feature(node).zip(tree.children(node))
                && n_on_path > 0
            {
                let zero_goes_left = tree.sends_left(node, 0.0);
                let (other, start) = (children[usize::from(zero_goes_left)] as u32, members.len());
                let mut visit = |members: &mut Vec<u32>, Entry { row, value }: Entry| {
                    let own = &mut reached[(row - first) as usize];
                    if *own == top && tree.sends_left(node, value) != zero_goes_left {
                        *own = other;
                        members.push(row - first);
                    }
                };
                let entries = Entry::from_row(matrix.column(feature), block.start);
                let is_within = |entry: &Entry| (entry.row as usize) < block.end;
                if entries.get(ENTRIES_PER_LOOKUP * places.len()).is_some_and(is_within) {
                    for place in places.clone() {
                        if let Some(at) = Entry::find(entries, first + members[place]) {
                            visit(&mut members, entries[at]);
                        }
                    }
                } else {
                    let entries = entries.iter().copied().take_while(is_within);
                    entries.for_each(|entry| visit(&mut members, entry));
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
