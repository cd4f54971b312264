//! One row's nonzero proximities to the rows of a table.

use ndarray::ArrayView1;
use rayon::prelude::*;

use super::leaves::{LeafLists, Leaves, Members, NO_LEAF};
use super::tally::Tally;
use crate::{Forest, Result, job};

/// Up to about this many rows, the order in which they are searched for does not matter.
const MOST_ROWS_CACHED: usize = 1 << 14;

/// A table's rows, arranged so that the neighbours of any row can be found among them.
#[derive(Debug)]
pub(crate) struct NeighbourIndex {
    lists: LeafLists,
    measure: Measure,
}

#[derive(Debug)]
enum Measure {
    /// The share of all trees.
    AllTrees,
    /// The share of the trees that count for both rows. Holds each listed row's set of trees.
    CommonTrees(Vec<u64>),
    /// The mean share of a leaf.
    LeafShare,
}

impl NeighbourIndex {
    /// Proximity is the share of trees in which two rows have the same leaf.
    pub fn over_all_trees(forest: &Forest, leaves: &Leaves) -> Result<Self> {
        Ok(Self { lists: LeafLists::new(forest, leaves)?, measure: Measure::AllTrees })
    }

    /// The same, among the trees in which both rows have a leaf.
    pub fn over_common_trees(forest: &Forest, leaves: &Leaves) -> Result<Self> {
        let words = leaves.n_trees().div_ceil(64);
        let mut sets = vec![0; leaves.n_rows() * words];
        let rows = sets.par_chunks_mut(words).enumerate();
        rows.for_each(|(row, set)| note_trees(leaves.of_row(row), set));
        Ok(Self { lists: LeafLists::new(forest, leaves)?, measure: Measure::CommonTrees(sets) })
    }

    /// Proximity is a listed row's mean share of the other row's leaves.
    pub fn by_leaf_share(lists: LeafLists) -> Self {
        Self { lists, measure: Measure::LeafShare }
    }

    /// Calls `work` in parallel on each of `jobs`, with the neighbours of the row that it names,
    /// as (listed row, proximity). Their order does not depend on the threads.
    pub fn for_each<T: Send>(
        &self,
        leaves: &Leaves,
        jobs: impl ParallelIterator<Item = (usize, T)>,
        work: impl Fn(usize, &mut Vec<(u32, f64)>, T) + Sync,
    ) -> Result<()> {
        let start = || Search {
            index: self,
            found: Vec::new(),
            tally: Tally::new(self.lists.n_rows),
            trees: vec![0; leaves.n_trees().div_ceil(64)],
            neighbours: Vec::new(),
        };
        // Rows that are near in one tree are near in the others, and so read the same memory.
        let mut jobs: Vec<_> = jobs.map(|(row, job)| (leaves.place(row), row, job)).collect();
        if jobs.len() > MOST_ROWS_CACHED {
            jobs.par_sort_by_key(|job| job.0);
        }
        jobs.into_par_iter().try_for_each_init(start, |search, (_, row, job)| {
            work(row, search.neighbours(leaves.of_row(row)), job);
            job::checkpoint()
        })
    }
}

/// One thread's working memory.
struct Search<'a> {
    index: &'a NeighbourIndex,
    found: Vec<Members<'a>>,
    tally: Tally,
    trees: Vec<u64>,
    neighbours: Vec<(u32, f64)>,
}

impl Search<'_> {
    fn neighbours(&mut self, leaves: ArrayView1<u32>) -> &mut Vec<(u32, f64)> {
        let Self { index, found, tally, trees, neighbours } = self;
        index.lists.find(leaves, found);
        for members in found.iter() {
            match index.measure {
                Measure::LeafShare => members.add_shares(tally),
                _ => tally.add(members.rows.iter().map(|&row| (row, 1.0))),
            }
        }
        neighbours.clear();
        let n_trees = match &index.measure {
            Measure::AllTrees => leaves.len() as f64,
            Measure::LeafShare => found.len() as f64,
            Measure::CommonTrees(sets) => {
                note_trees(leaves, trees);
                neighbours.extend(tally.drain().map(|(row, sum)| {
                    let both = trees.iter().zip(&sets[row as usize * trees.len()..]);
                    (row, sum / f64::from(both.map(|(a, b)| (a & b).count_ones()).sum::<u32>()))
                }));
                return neighbours;
            }
        };
        neighbours.extend(tally.drain().map(|(row, sum)| (row, sum / n_trees)));
        neighbours
    }
}

/// Sets a bit for each tree in which a row has a leaf.
fn note_trees(leaves: ArrayView1<u32>, set: &mut [u64]) {
    set.fill(0);
    for (tree, &leaf) in leaves.iter().enumerate() {
        set[tree / 64] |= u64::from(leaf != NO_LEAF) << (tree % 64);
    }
}
