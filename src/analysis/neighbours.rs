//! One row's nonzero proximities to the rows of a table.

use std::ops::Range;

use fearless_simd::Level;
use ndarray::ArrayView1;
use rayon::prelude::*;

use super::EXACT_ROWS;
use super::leaf_table::LeafTable;
use super::leaves::{LeafLists, Leaves, Members, NO_LEAF, TreeLists};
use super::tally::Tally;
use crate::random::Stream;
use crate::simd::dispatch;
use crate::{Forest, Result, job};

/// Up to about this many rows, the order in which they are searched for does not matter.
const MOST_ROWS_CACHED: usize = 1 << 14;
/// Going through leaves of this mean size takes as long as a bounded search does.
pub(super) const LARGE_LEAF: usize = 64;

/// A table's rows, arranged so that the neighbours of any row can be found among them.
#[derive(Debug)]
pub(crate) struct NeighbourIndex {
    lists: LeafLists,
    measure: Measure,
    table: Option<LeafTable>,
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
        Ok(Self { lists: LeafLists::new(forest, leaves)?, measure: Measure::AllTrees, table: None })
    }

    /// The same, among the trees in which both rows have a leaf.
    pub fn over_common_trees(forest: &Forest, leaves: &Leaves) -> Result<Self> {
        let words = leaves.n_trees().div_ceil(64);
        let mut sets = vec![0; leaves.n_rows() * words];
        let rows = sets.par_chunks_mut(words).enumerate();
        rows.for_each(|(row, set)| note_trees(leaves.of_row(row), set));
        Ok(Self {
            lists: LeafLists::new(forest, leaves)?,
            measure: Measure::CommonTrees(sets),
            table: None,
        })
    }

    /// Proximity is a listed row's mean share of the other row's leaves.
    pub fn by_leaf_share(lists: LeafLists) -> Self {
        Self { lists, measure: Measure::LeafShare, table: None }
    }

    /// Gets ready to [measure](Search::measure) single pairs, and says so, if some row's leaves
    /// could have a mean size above `largest`.
    pub(super) fn prepare_for_leaves_above(&mut self, largest: usize) -> Result<bool> {
        let most =
            |lists: &TreeLists| lists.leaves().map(|leaf| leaf.rows.len()).max().unwrap_or(0);
        let is_needed =
            self.lists.trees.par_iter().map(most).sum::<usize>() > largest * self.lists.trees.len();
        if is_needed {
            self.table =
                Some(LeafTable::new(&self.lists, matches!(self.measure, Measure::LeafShare))?);
        }
        Ok(is_needed)
    }

    /// Calls `work` in parallel on each of `jobs`, with a search from the row that it names.
    pub fn for_each<T: Send>(
        &self,
        leaves: &Leaves,
        jobs: impl ParallelIterator<Item = (usize, T)>,
        work: impl Fn(usize, &mut Search, T) + Sync,
    ) -> Result<()> {
        let start = || Search {
            index: self,
            found: Vec::new(),
            tally: Tally::new(self.lists.n_rows),
            trees: vec![0; leaves.n_trees().div_ceil(64)],
            leaves: Vec::new(),
            neighbours: Vec::new(),
        };
        // Rows that are near in one tree are near in the others, and so read the same memory.
        let mut jobs: Vec<_> = jobs.map(|(row, job)| (leaves.place(row), row, job)).collect();
        if jobs.len() > MOST_ROWS_CACHED {
            jobs.par_sort_by_key(|job| job.0);
        }
        jobs.into_par_iter().try_for_each_init(start, |search, (_, row, job)| {
            search.start(leaves.of_row(row));
            work(row, search, job);
            job::checkpoint()
        })
    }
}

/// One row's leaves, and one thread's working memory. Neighbours come as (listed row, proximity),
/// in an order that does not depend on the threads.
pub(crate) struct Search<'a> {
    index: &'a NeighbourIndex,
    found: Vec<Members<'a>>,
    tally: Tally,
    /// The row's set of trees, where common trees count.
    trees: Vec<u64>,
    /// Its leaves, as the index's table has them.
    leaves: Vec<u32>,
    neighbours: Vec<(u32, f64)>,
}

impl Search<'_> {
    fn start(&mut self, leaves: ArrayView1<u32>) {
        self.index.lists.find(leaves, &mut self.found);
        if let Measure::CommonTrees(_) = self.index.measure {
            note_trees(leaves, &mut self.trees);
        }
        if let Some(table) = &self.index.table {
            table.code(leaves, &mut self.leaves);
        }
    }

    /// Leaves out all but a range of the listed rows. Shares of leaves must not count.
    pub(super) fn keep_within(&mut self, rows: &Range<u32>) {
        if rows.len() < self.index.lists.n_rows {
            self.found.iter_mut().for_each(|members| *members = members.within(rows));
        }
    }

    /// Whether the row's leaves hold more than `size` members for each tree of the forest.
    pub fn has_leaves_above(&self, size: usize) -> bool {
        self.n_members() > size * self.index.lists.trees.len()
    }

    /// How many rows stand for large leaves. Few trees give coarse proximities, and need fewer.
    pub(super) fn sample_size(&self) -> usize {
        (4 * self.index.lists.trees.len()).clamp(64, 256)
    }

    /// Whether proximity is a share of a leaf.
    pub(super) fn counts_shares(&self) -> bool {
        matches!(self.index.measure, Measure::LeafShare)
    }

    /// Each of `rows` once, with the number of times that it occurs.
    pub(super) fn distinct(
        &mut self,
        rows: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = (u32, f64)> {
        self.tally.add(rows.map(|row| (row, 1.0)));
        self.tally.drain()
    }

    fn n_members(&self) -> usize {
        self.found.iter().map(|members| members.rows.len()).sum()
    }

    /// Every neighbour.
    pub fn all(&mut self) -> &mut Vec<(u32, f64)> {
        self.in_leaves_up_to(usize::MAX)
    }

    /// The neighbours, as if no larger leaf were shared.
    pub(super) fn in_leaves_up_to(&mut self, size: usize) -> &mut Vec<(u32, f64)> {
        for members in self.found.iter().filter(|members| members.rows.len() <= size) {
            match self.index.measure {
                Measure::LeafShare => members.add_shares(&mut self.tally),
                _ => self.tally.add(members.rows.iter().map(|&row| (row, 1.0))),
            }
        }
        self.take_tally()
    }

    /// Proximities that are right on average, from a stratified sample of `size` members of the
    /// row's leaves. They are exact if the table or the leaves are small. Shares must not count.
    pub fn sampled(&mut self, size: usize) -> &mut Vec<(u32, f64)> {
        let n_members = self.n_members();
        if n_members <= size || self.index.lists.n_rows <= EXACT_ROWS {
            return self.all();
        }
        // With one stream for all, rows that have the same leaves get the same answer.
        let (step, mut stream) = (n_members as f64 / size as f64, Stream::new(0));
        let (found, mut leaf, mut start) = (&self.found, 0, 0);
        self.tally.add((0..size).map(|draw| {
            let place = (((draw as f64 + stream.fraction()) * step) as usize).min(n_members - 1);
            while place >= start + found[leaf].rows.len() {
                start += found[leaf].rows.len();
                leaf += 1;
            }
            (found[leaf].rows[place - start], step)
        }));
        self.take_tally()
    }

    /// Gives each of `others` its exact proximity.
    pub(super) fn measure(&self, others: &mut [(u32, f64)]) {
        self.index.table.as_ref().expect("a prepared index").compare(&self.leaves, others);
        self.divide_by_trees(others);
    }

    fn take_tally(&mut self) -> &mut Vec<(u32, f64)> {
        let mut neighbours = std::mem::take(&mut self.neighbours);
        neighbours.clear();
        neighbours.extend(self.tally.drain());
        self.divide_by_trees(&mut neighbours);
        self.neighbours = neighbours;
        &mut self.neighbours
    }

    /// Turns sums over trees into proximities.
    fn divide_by_trees(&self, sums: &mut [(u32, f64)]) {
        let n_trees = match &self.index.measure {
            Measure::AllTrees => self.index.lists.trees.len() as f64,
            Measure::LeafShare => self.found.len() as f64,
            Measure::CommonTrees(sets) => {
                return dispatch!(Level::new(), _simd => for (row, sum) in sums {
                    let both = self.trees.iter().zip(&sets[*row as usize * self.trees.len()..]);
                    *sum /= f64::from(both.map(|(a, b)| (a & b).count_ones()).sum::<u32>().max(1));
                });
            }
        };
        sums.iter_mut().for_each(|(_, sum)| *sum /= n_trees);
    }
}

/// Sets a bit for each tree in which a row has a leaf.
fn note_trees(leaves: ArrayView1<u32>, set: &mut [u64]) {
    set.fill(0);
    for (tree, &leaf) in leaves.iter().enumerate() {
        set[tree / 64] |= u64::from(leaf != NO_LEAF) << (tree % 64);
    }
}
