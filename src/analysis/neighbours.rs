//! One row's nonzero proximities to the rows of a table.

use std::iter::zip;
use std::ops::Range;

use fearless_simd::Level;
use ndarray::ArrayView1;
use rayon::prelude::*;

use super::leaf_table::LeafTable;
use super::leaves::{LeafLists, Leaves, Members, NO_LEAF, TreeLists};
use super::tally::Tally;
use super::tile::Query;
use crate::random::Stream;
use crate::simd::dispatch;
use crate::{Result, job};

/// Up to about this many rows, the order in which they are searched for does not matter.
const MOST_ROWS_CACHED: usize = 1 << 14;
/// Going through leaves of this mean size takes as long as a bounded search does.
pub(super) const LARGE_LEAF: usize = 64;
/// For each perfect match that is wanted, a search takes from this many of the first members of a
/// leaf up to this many.
const FIRST_DEPTH: usize = 8;
const LAST_DEPTH: usize = 128;

/// A table's rows, arranged so that the neighbours of any row can be found among them.
#[derive(Debug)]
pub(crate) struct NeighbourIndex {
    lists: LeafLists,
    measure: Measure,
    table: Option<LeafTable>,
}

#[derive(Debug)]
enum Measure {
    /// The fraction of all trees.
    AllTrees,
    /// The fraction of the trees that count for both rows. Holds each listed row's set of trees.
    CommonTrees(Vec<u64>),
    /// The mean fraction of a leaf.
    LeafFraction,
}

impl NeighbourIndex {
    /// Proximity is the fraction of trees in which two rows have the same leaf.
    pub fn over_all_trees(lists: LeafLists) -> Self {
        Self { lists, measure: Measure::AllTrees, table: None }
    }

    /// The same, among the trees in which both rows have a leaf. `leaves` are those listed.
    pub fn over_common_trees(lists: LeafLists, leaves: &Leaves) -> Self {
        let words = leaves.n_trees().div_ceil(64);
        let mut sets = vec![0; leaves.n_rows() * words];
        let rows = sets.par_chunks_mut(words).enumerate();
        rows.for_each(|(row, set)| note_trees(leaves.of_row(row), set));
        Self { lists, measure: Measure::CommonTrees(sets), table: None }
    }

    /// Proximity is a listed row's mean fraction of the other row's leaves.
    pub fn by_leaf_fraction(lists: LeafLists) -> Self {
        Self { lists, measure: Measure::LeafFraction, table: None }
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
                Some(LeafTable::new(&self.lists, matches!(self.measure, Measure::LeafFraction))?);
        }
        Ok(is_needed)
    }

    /// The table that was [prepared](Self::prepare_for_leaves_above).
    pub(super) fn table(&self) -> &LeafTable {
        self.table.as_ref().expect("a prepared index")
    }

    /// Calls `work` in parallel on each of `jobs`, with a search from the row that it names.
    pub fn for_each<T: Send>(
        &self,
        leaves: &Leaves,
        jobs: impl ParallelIterator<Item = (usize, T)>,
        work: impl Fn(usize, &mut Search, T) + Sync,
    ) -> Result<()> {
        let mut jobs: Vec<_> = jobs.collect();
        if jobs.len() <= MOST_ROWS_CACHED {
            return self.for_each_in_order(leaves, jobs.into_par_iter(), work);
        }
        // Rows that are near in one tree are near in the others, and so read the same memory.
        jobs.par_sort_by_cached_key(|&(row, _)| leaves.first_leaf(row));
        let sorted = leaves.select(&Vec::from_iter(jobs.iter().map(|&(row, _)| row)))?;
        let jobs = jobs.into_par_iter().enumerate();
        self.for_each_in_order(&sorted, jobs, |_, search, (row, job)| work(row, search, job))
    }

    /// The same, for jobs in which near rows already come together.
    pub(super) fn for_each_in_order<T: Send>(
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
            draws: Vec::new(),
            neighbours: Vec::new(),
        };
        jobs.try_for_each_init(start, |search, (row, job)| {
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
    draws: Vec<u32>,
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

    /// Leaves out all but a range of the listed rows. Fractions of leaves must not count.
    pub(super) fn keep_within(&mut self, rows: &Range<u32>) {
        if rows.len() < self.index.lists.n_rows {
            self.found.iter_mut().for_each(|members| *members = members.within(rows));
        }
    }

    /// Whether the row's leaves hold more than `size` members for each tree of the forest.
    pub fn has_leaves_above(&self, size: usize) -> bool {
        self.n_members() > size * self.index.lists.trees.len()
    }

    /// The row, in a form that outlasts this search. The index must be prepared.
    pub(super) fn query(&self) -> Query {
        Query::new(&self.leaves, self.found.len(), self.n_members())
    }

    /// The total size of the row's leaves, which is the steps that [`all`](Self::all) takes.
    pub(super) fn n_members(&self) -> usize {
        self.found.iter().map(|members| members.rows.len()).sum()
    }

    /// Every neighbour.
    pub fn all(&mut self) -> &mut Vec<(u32, f64)> {
        self.in_leaves_up_to(usize::MAX)
    }

    /// The earliest rows of proximity 1, if at least `count` are among the first members of the
    /// row's leaves. As ties go to the earlier row, those hold its `count` nearest.
    pub(super) fn first_perfect_matches(&mut self, count: usize) -> Option<&mut Vec<(u32, f64)>> {
        if let Measure::LeafFraction = self.index.measure {
            return None;
        }
        let largest = self.found.iter().map(|members| members.rows.len()).max()?;
        // Beyond a third of the largest leaf, going through all of it costs little more.
        let (mut depth, deepest) = (FIRST_DEPTH * count, (LAST_DEPTH * count).min(largest / 3));
        while depth <= deepest {
            let end = *self.found.iter().filter_map(|members| members.rows.get(depth)).min()?;
            for members in &self.found {
                let first = members.rows.iter().take_while(|&&row| row < end);
                self.tally.add(first.map(|&row| (row, 1.0)));
            }
            self.take_tally().retain(|&(_, proximity)| proximity == 1.0);
            if self.neighbours.len() >= count {
                return Some(&mut self.neighbours);
            }
            // At the rate so far, this depth has enough with some to spare.
            depth = (2 * depth * count).checked_div(self.neighbours.len())?;
        }
        None
    }

    /// The neighbours, as if no larger leaf were shared.
    pub(super) fn in_leaves_up_to(&mut self, size: usize) -> &mut Vec<(u32, f64)> {
        for members in self.found.iter().filter(|members| members.rows.len() <= size) {
            match self.index.measure {
                Measure::LeafFraction => members.add_fractions(&mut self.tally),
                _ => self.tally.add(members.rows.iter().map(|&row| (row, 1.0))),
            }
        }
        self.take_tally()
    }

    /// Proximities that are right on average, from a stratified sample of `size` members of the
    /// row's leaves. They are exact if there are no more members. Fractions must not count.
    pub fn sampled(&mut self, size: usize) -> &mut Vec<(u32, f64)> {
        if self.n_members() <= size {
            return self.all();
        }
        let step = self.draw(size);
        self.tally.add(self.draws.iter().map(|&row| (row, step)));
        self.take_tally()
    }

    /// An estimate of the sum of the row's squared proximities, each times `weight`, that is right
    /// on average. The index must be prepared, and fractions must not count.
    pub(super) fn estimated_sum_of_squares(&mut self, weight: impl Fn(u32) -> f64) -> f64 {
        // Few trees give coarse proximities, for which a smaller sample is close enough.
        let size = (4 * self.index.lists.trees.len()).clamp(64, 256);
        let (step, table, mut sum) = (self.draw(size), self.index.table(), 0.0);
        // A row is drawn in proportion to the leaves that it shares, which is one of the factors.
        dispatch!(Level::new(), simd => for &row in &self.draws {
            let [shared, common] = table.overlap(simd, &self.leaves, row).map(f64::from);
            sum += weight(row) * shared / (common * common);
        });
        step * sum
    }

    /// Draws one member from each of `size` equal stretches of the row's leaves, laid end to end.
    /// Returns the length of a stretch.
    fn draw(&mut self, size: usize) -> f64 {
        let n_members = self.n_members();
        // With one stream for all, rows that have the same leaves get the same answer.
        let (step, mut stream) = (n_members as f64 / size as f64, Stream::new(0));
        let (found, mut leaf, mut start) = (&self.found, 0, 0);
        self.draws.clear();
        self.draws.extend((0..size as u32).map(|draw| {
            let place = (f64::from(draw) + stream.fraction()) * step;
            let place = (place as i64 as usize).min(n_members - 1);
            while place >= start + found[leaf].rows.len() {
                start += found[leaf].rows.len();
                leaf += 1;
            }
            found[leaf].rows[place - start]
        }));
        step
    }

    /// Gives each of `others` its exact proximity. The index must be prepared.
    pub(super) fn measure(&self, others: &mut [(u32, f64)]) {
        let table = self.index.table();
        dispatch!(Level::new(), simd => for (row, proximity) in others {
            *proximity = if let Measure::LeafFraction = self.index.measure {
                table.total_fraction(&self.leaves, *row) / self.found.len() as f64
            } else {
                let [shared, common] = table.overlap(simd, &self.leaves, *row);
                f64::from(shared) / f64::from(common.max(1))
            };
        });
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
            Measure::LeafFraction => self.found.len() as f64,
            Measure::CommonTrees(sets) => {
                return dispatch!(Level::new(), _simd => match self.trees[..] {
                    // A loop over words costs more to enter than one word does to count.
                    [own] => divide_by_common_trees(sums, &[own], sets),
                    [first, second] => divide_by_common_trees(sums, &[first, second], sets),
                    _ => divide_by_common_trees(sums, &self.trees, sets),
                });
            }
        };
        sums.iter_mut().for_each(|(_, sum)| *sum /= n_trees);
    }
}

/// `sets` has a set of trees like `own` for each listed row.
#[inline(always)]
fn divide_by_common_trees(sums: &mut [(u32, f64)], own: &[u64], sets: &[u64]) {
    for (row, sum) in sums {
        let theirs = &sets[*row as usize * own.len()..][..own.len()];
        *sum /= f64::from(zip(own, theirs).map(|(a, b)| (a & b).count_ones()).sum::<u32>().max(1));
    }
}

/// Sets a bit for each tree in which a row has a leaf.
fn note_trees(leaves: ArrayView1<u32>, set: &mut [u64]) {
    set.fill(0);
    for (tree, &leaf) in leaves.iter().enumerate() {
        set[tree / 64] |= u64::from(leaf != NO_LEAF) << (tree % 64);
    }
}
