//! Which leaf each row reaches, and which rows each leaf holds.
//!
//! Proximities, imputation and quantiles all ask who shares a row's leaves. With a list of rows for
//! each leaf, that takes one step per companion, where comparing leaves would take one per pair.

use std::hint::{black_box, select_unpredictable};
use std::mem::replace;
use std::ops::Range;

use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::tally::Tally;
use crate::data::Rows;
use crate::forest::Bags;
use crate::tree::{Block, Tree};
use crate::{Error, Forest, Result, job, memory, pages, random};

/// Stands for the leaf in a tree that does not count for a row.
pub(crate) const NO_LEAF: u32 = u32::MAX;
/// New rows are taken in parts that reach about this many leaves, which bounds the memory in use.
pub(crate) const MOST_LEAVES: usize = 1 << 22;

/// The rows of a leaf of up to this many are near enough in any order.
const MOST_UNSORTED: usize = 32;

/// Few rows are drawn more often. To write this many copies of each saves a mispredicted loop.
const USUAL_COUNT: usize = 4;

/// The leaf that each row reaches in each tree: trees x rows.
pub(crate) struct Leaves(Array2<u32>);

impl Leaves {
    /// In every tree.
    pub fn of(forest: &Forest, rows: &dyn Rows) -> Result<Self> {
        Self::fill(forest, rows, |block, _, tree, leaves| {
            block.walk_all(tree, |row, leaf| leaves[row] = leaf as u32)
        })
    }

    /// Of the training rows, each in the trees that did not draw it.
    pub fn out_of_bag(forest: &Forest, rows: &dyn Rows, bags: &Bags) -> Result<Self> {
        let undrawn = bags.undrawn_rows()?;
        Self::fill(forest, rows, |block, at, tree, leaves| {
            leaves.fill(NO_LEAF);
            // The bags of an unsupervised forest run on into its shuffled rows.
            let rows = undrawn[at].within(block.rows()).take_while(|&row| row < block.rows().len());
            block.walk(tree, rows, |row, leaf| leaves[row] = leaf as u32)
        })
    }

    fn fill(
        forest: &Forest,
        rows: &dyn Rows,
        fill: impl Fn(&Block, usize, &Tree, &mut [u32]) -> Result<()> + Sync,
    ) -> Result<Self> {
        forest.expect_schema(rows)?;
        let (n_rows, length) = (rows.n_rows(), Block::length(rows, 1));
        let mut table = memory::zeros([forest.trees.len(), n_rows], "the table of leaves")?;
        let cells = table.as_slice_mut().expect("a new array");
        pages::prefer_huge(cells);
        for start in (0..n_rows).step_by(length) {
            let block = Block::read(rows, start..n_rows.min(start + length));
            let by_tree = cells.par_chunks_mut(n_rows);
            by_tree.zip(&forest.trees).enumerate().try_for_each(|(at, (leaves, tree))| {
                fill(&block, at, tree, &mut leaves[block.rows()])
            })?;
        }
        Ok(Self(table))
    }

    /// Those of some rows, in the order given.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let mut table = memory::zeros([self.n_trees(), rows.len()], "the table of leaves")?;
        let cells = table.as_slice_mut().expect("a new array");
        pages::prefer_huge(cells);
        cells.par_chunks_mut(rows.len().max(1)).enumerate().for_each(|(tree, selected)| {
            let leaves = self.in_tree(tree);
            selected.iter_mut().zip(rows).for_each(|(leaf, &row)| *leaf = leaves[row]);
        });
        Ok(Self(table))
    }

    /// The rows that have the same leaves as fewer than `most` earlier ones, going by a hash.
    pub fn first_copies(&self, most: usize) -> Vec<u32> {
        const ROWS_AT_ONCE: usize = 4096;
        let mut hashes = vec![0; self.n_rows()];
        hashes.par_chunks_mut(ROWS_AT_ONCE).enumerate().for_each(|(part, hashes)| {
            for tree in 0..self.n_trees() {
                let pairs = hashes.iter_mut().zip(&self.in_tree(tree)[part * ROWS_AT_ONCE..]);
                pairs.for_each(|(hash, &leaf)| *hash = random::derive(*hash, leaf.into()));
            }
        });
        let mut counts = FxHashMap::with_capacity_and_hasher(hashes.len(), Default::default());
        let is_early = |&row: &u32| {
            let count = counts.entry(hashes[row as usize]).or_insert(0);
            *count += 1;
            *count <= most
        };
        (0..self.n_rows() as u32).filter(is_early).collect()
    }

    pub fn n_trees(&self) -> usize {
        self.0.nrows()
    }

    pub fn n_rows(&self) -> usize {
        self.0.ncols()
    }

    pub fn of_row(&self, row: usize) -> ArrayView1<'_, u32> {
        self.0.column(row)
    }

    /// The first tree in which a row has a leaf, and that leaf.
    pub fn first_leaf(&self, row: usize) -> Option<(usize, u32)> {
        self.of_row(row).into_iter().copied().enumerate().find(|&(_, leaf)| leaf != NO_LEAF)
    }

    pub fn in_tree(&self, tree: usize) -> &[u32] {
        self.0.row(tree).to_slice().expect("rows are contiguous")
    }
}

/// The members of each leaf of each tree, in ascending order.
#[derive(Clone, Debug)]
pub(crate) struct LeafLists {
    /// Members are numbered from 0 up to this.
    pub n_rows: usize,
    pub trees: Vec<TreeLists>,
}

#[derive(Clone, Debug)]
pub(crate) struct TreeLists {
    /// Where each node's members start, then an empty list for [`NO_LEAF`], and then the end.
    pub starts: Vec<u32>,
    pub members: Vec<u32>,
    /// Each member's fraction of its leaf, plus those before it. Empty if all fractions are equal.
    pub running_fractions: Vec<f64>,
}

/// The members of one leaf.
#[derive(Clone, Copy)]
pub(crate) struct Members<'a> {
    pub rows: &'a [u32],
    running_fractions: &'a [f64],
}

impl LeafLists {
    /// Lists each row once in each leaf that it reaches.
    pub(crate) fn new(forest: &Forest, leaves: &Leaves) -> Result<Self> {
        Self::of_chosen(forest, leaves, &Vec::from_iter(0..leaves.n_rows() as u32))
    }

    /// Lists only `rows`, which are ascending.
    pub(super) fn of_chosen(forest: &Forest, leaves: &Leaves, rows: &[u32]) -> Result<Self> {
        let list = |(at, tree)| {
            let leaves = leaves.in_tree(at);
            TreeLists::new(tree, rows.iter().map(|&row| (row, leaves[row as usize])))
        };
        let trees = forest.trees.par_iter().enumerate().map(list).collect::<Result<_>>()?;
        Ok(Self { n_rows: leaves.n_rows(), trees })
    }

    /// Lists each training row as often as a tree drew it, under its position in `order`.
    /// `leaves` is left with only what was out of bag.
    pub(crate) fn in_bag(
        forest: &Forest,
        bags: &Bags,
        leaves: &mut Leaves,
        order: &[u32],
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let (n_rows, weights) = (leaves.n_rows(), bags.leaf_weights(weights));
        let list = |(counts, draws): &mut (Vec<u32>, Vec<_>), (at, leaves): (usize, &mut [u32])| {
            bags.draw_counts(at, counts);
            let (n_draws, mut end) = (counts.iter().sum::<u32>() as usize, 0);
            draws.resize(n_draws + USUAL_COUNT, (0, 0));
            for (position, &row) in (0..).zip(order) {
                let (draw, count) =
                    ((position, leaves[row as usize]), counts[row as usize] as usize);
                draws[end..][..USUAL_COUNT].fill(draw);
                if count > USUAL_COUNT {
                    draws[end..][..count].fill(draw);
                }
                end += count;
            }
            draws.truncate(end);
            let undrawn = bags.undrawn(counts);
            for (row, leaf) in leaves.iter_mut().enumerate() {
                *leaf = select_unpredictable(undrawn.contains(row), *leaf, NO_LEAF);
            }
            let mut lists = TreeLists::new(&forest.trees[at], draws.iter().copied())?;
            if let Some(weights) = &weights {
                lists.weigh(|position| weights[order[position as usize] as usize]);
            }
            Ok(lists)
        };
        let by_tree = leaves.0.as_slice_mut().expect("a new array").par_chunks_mut(n_rows);
        let trees = by_tree.enumerate().map_init(Default::default, list).collect::<Result<_>>()?;
        Ok(Self { n_rows, trees })
    }

    /// Fills the equal parts of `out`, one for each row of a block, by calling `answer` with the
    /// row's leaf in each tree. `forest` must be the one whose leaves these are.
    pub(crate) fn fill_rows(
        &self,
        forest: &Forest,
        block: &Block,
        out: &mut [f64],
        mut answer: impl FnMut(ArrayView1<u32>, &mut [f64]),
    ) -> Result<()> {
        let width = out.len() / block.rows().len();
        let cells = |row: usize| row * width..(row + 1) * width;
        self.expect_forest(forest)?;
        // Rows that are near in one tree are near in the others, and so read the same memory.
        let (n_trees, mut order) = (forest.trees.len(), Vec::new());
        block.walk_all(&forest.trees[0], |row, leaf| order.push((leaf, row)))?;
        order.sort_unstable();
        for part in order.chunks(MOST_LEAVES.div_ceil(n_trees)) {
            let rows = part.iter().map(|&(_, row)| row);
            let mut leaves = Vec::with_capacity(n_trees * part.len());
            for tree in &forest.trees {
                block.walk(tree, rows.clone(), |_, leaf| leaves.push(leaf as u32))?;
            }
            let leaves = Array2::from_shape_vec([n_trees, part.len()], leaves);
            let (leaves, mut last) = (leaves.expect("one for each walk"), None);
            let mut jobs: Vec<_> = rows.zip(leaves.columns()).collect();
            // The other trees order the rows of a large leaf.
            for tied in
                jobs.chunk_by_mut(|a, b| a.1[0] == b.1[0]).filter(|tied| tied.len() > MOST_UNSORTED)
            {
                tied.sort_unstable_by(|a, b| a.1.iter().cmp(&b.1));
            }
            for (row, leaves) in jobs {
                job::checkpoint()?;
                // In this order, repeated rows are mostly together.
                match last.replace((row, leaves)) {
                    Some((twin, known)) if known == leaves => {
                        out.copy_within(cells(twin), cells(row).start)
                    }
                    _ => answer(leaves, &mut out[cells(row)]),
                }
            }
        }
        Ok(())
    }

    /// Replaces `found` by the members of one row's leaves, less the leaves that have none.
    pub(crate) fn find<'a>(&'a self, leaves: ArrayView1<u32>, found: &mut Vec<Members<'a>>) {
        // Nearly every look-up misses the cache. With no branch between them, they overlap.
        found.resize(self.trees.len(), Members { rows: &[], running_fractions: &[] });
        let mut kept = 0;
        for (lists, &leaf) in self.trees.iter().zip(leaves) {
            let members = lists.members(leaf);
            found[kept] = members;
            kept += usize::from(!members.rows.is_empty());
        }
        found.truncate(kept);
        // So do these reads, which fetch each list before a loop of unknown length waits on it.
        black_box(found.iter().fold(0, |bits, members| bits ^ members.rows[0]));
    }

    /// Fails unless these could be the lists of `forest`'s leaves.
    pub fn expect_forest(&self, forest: &Forest) -> Result<()> {
        let lengths = self.trees.iter().map(|lists| lists.starts.len());
        if lengths.eq(forest.trees.iter().map(|tree| tree.n_nodes() + 2)) {
            return Ok(());
        }
        Err(Error::Data("these quantiles or curves were fitted for another forest".into()))
    }
}

impl TreeLists {
    /// A counting sort of (member, leaf) pairs.
    pub(super) fn new(
        tree: &Tree,
        pairs: impl Iterator<Item = (u32, u32)> + Clone,
    ) -> Result<Self> {
        job::checkpoint()?;
        let n_nodes = tree.n_nodes();
        let pairs = pairs.filter(|&(_, leaf)| leaf != NO_LEAF);
        // Counted two places on, each start is one place on while filling, and ends in its own.
        let mut starts = vec![0u32; n_nodes + 2];
        pairs.clone().for_each(|(_, leaf)| starts[leaf as usize + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut members = vec![0; total as usize];
        pairs.for_each(|(member, leaf)| {
            let next = &mut starts[leaf as usize + 1];
            members[*next as usize] = member;
            *next += 1;
        });
        Ok(Self { starts, members, running_fractions: Vec::new() })
    }

    fn weigh(&mut self, weight: impl Fn(u32) -> f64) {
        self.running_fractions = self.members.iter().map(|&member| weight(member)).collect();
        for ends in self.starts.windows(2) {
            let fractions = &mut self.running_fractions[ends[0] as usize..ends[1] as usize];
            let mut total = 0.0;
            for fraction in fractions.iter_mut() {
                total += *fraction;
                *fraction = total;
            }
            fractions.iter_mut().for_each(|fraction| *fraction /= total);
        }
    }

    /// The members of each node in turn, and then the empty list.
    pub fn leaves(&self) -> impl Iterator<Item = Members<'_>> {
        (0..self.starts.len() as u32 - 1).map(|leaf| self.members(leaf))
    }

    #[inline(always)]
    fn members(&self, leaf: u32) -> Members<'_> {
        let at = (leaf as usize).min(self.starts.len() - 2);
        let range = self.starts[at] as usize..self.starts[at + 1] as usize;
        let running_fractions = self.running_fractions.get(range.clone()).unwrap_or_default();
        Members { rows: &self.members[range], running_fractions }
    }
}

impl Members<'_> {
    /// Those in a range of numbers, without their fractions.
    pub fn within(self, range: &Range<u32>) -> Self {
        let [start, end] =
            [range.start, range.end].map(|end| self.rows.partition_point(|&row| row < end));
        Self { rows: &self.rows[start..end], running_fractions: &[] }
    }

    /// Each member, with its fraction of the leaf.
    pub fn fractions(self) -> impl Iterator<Item = (u32, f64)> {
        let fraction = move |at: usize| self.fraction_of_first(at + 1) - self.fraction_of_first(at);
        self.rows
            .iter()
            .enumerate()
            .map(move |(at, &row)| (row, fraction(at).max(f64::MIN_POSITIVE)))
    }

    /// Adds each member's fraction of the leaf to its place in `sums`.
    #[inline(always)]
    pub fn add_fractions_in_place(self, sums: &mut [f64]) {
        if self.running_fractions.is_empty() {
            let fraction = 1.0 / self.rows.len() as f64;
            return self.rows.iter().for_each(|&row| sums[row as usize] += fraction);
        }
        let mut before = 0.0;
        for (&row, &sum) in self.rows.iter().zip(self.running_fractions) {
            sums[row as usize] += (sum - replace(&mut before, sum)).max(f64::MIN_POSITIVE);
        }
    }

    /// Adds each member's fraction of the leaf to a tally.
    #[inline(always)]
    pub fn add_fractions(self, tally: &mut Tally) {
        let rows = self.rows.iter().copied();
        if self.running_fractions.is_empty() {
            let fraction = 1.0 / self.rows.len() as f64;
            return tally.add(rows.map(|row| (row, fraction)));
        }
        let mut before = 0.0;
        let fractions = self.running_fractions.iter().map(|&sum| sum - replace(&mut before, sum));
        // A tiny weight can vanish in the running sum, but its row is a member all the same.
        tally.add(rows.zip(fractions.map(|fraction| fraction.max(f64::MIN_POSITIVE))));
    }

    /// The fraction of the leaf that the members numbered below `end` have together.
    #[inline(always)]
    pub fn fraction_below(self, end: u32) -> f64 {
        self.fraction_of_first(self.rows.partition_point(|&row| row < end))
    }

    /// That of the first `count` members.
    #[inline(always)]
    pub fn fraction_of_first(self, count: usize) -> f64 {
        let running = self.running_fractions.get(count.wrapping_sub(1));
        running.copied().unwrap_or(count as f64 / self.rows.len() as f64)
    }
}
