//! The proximities of one row to a few dozen others at once, with a vector lane for each.

use std::hint::select_unpredictable;

use fearless_simd::Level;

use super::leaf_table::LeafTable;
use super::leaves::NO_LEAF;
use super::nearest::Shortlist;
use crate::bits::ones;
use crate::simd::dispatch;

/// So many sums stay in registers.
pub(super) const TILE: usize = 32;

/// A row whose neighbours are sought.
pub(super) struct Query {
    /// (Tree, leaf) for each tree that counts for it, as a [`LeafTable`] numbers leaves.
    leaves: Vec<(u32, u32)>,
    /// The number of those leaves that have members.
    n_occupied: usize,
    /// Their total size.
    pub n_members: usize,
}

impl Query {
    pub fn new(coded_leaves: &[u32], n_occupied: usize, n_members: usize) -> Self {
        let counted = (0..).zip(coded_leaves.iter().copied()).filter(|&(_, leaf)| leaf != NO_LEAF);
        let mut leaves = Vec::with_capacity(counted.clone().count());
        leaves.extend(counted);
        Self { leaves, n_occupied, n_members }
    }
}

/// Some rows of a [`LeafTable`], tree by tree.
pub(super) struct Tile<'a> {
    table: &'a LeafTable,
    level: Level,
    rows: [u32; TILE],
    leaves: Vec<[u32; TILE]>,
    /// Empty unless fractions count.
    fractions: Vec<[f64; TILE]>,
}

impl<'a> Tile<'a> {
    /// The table must have a row.
    pub fn new(table: &'a LeafTable) -> Self {
        let leaves = vec![[0; TILE]; table.n_trees];
        let fractions = vec![[0.0; TILE]; table.fractions(0).map_or(0, |_| table.n_trees)];
        Self { table, level: Level::new(), rows: [0; TILE], leaves, fractions }
    }

    /// Takes from one to [`TILE`] rows. Copies of the last fill the spare lanes.
    pub fn load(&mut self, rows: &[u32]) {
        self.rows = std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)]);
        self.table.prefetch(rows);
        for (lane, &row) in self.rows.iter().enumerate() {
            let leaves = self.leaves.iter_mut().zip(self.table.leaves(row));
            leaves.for_each(|(lanes, &leaf)| lanes[lane] = leaf);
            let fractions =
                self.fractions.iter_mut().zip(self.table.fractions(row).unwrap_or_default());
            fractions.for_each(|(lanes, &fraction)| lanes[lane] = fraction);
        }
    }

    /// Offers its rows to the query's shortlist.
    pub fn offer(&self, query: &Query, shortlist: &mut Shortlist) {
        dispatch!(self.level, _simd => {
            let proximities = match self.fractions.is_empty() {
                true => self.fractions_of_trees(query),
                false => self.fractions_of_leaves(query),
            };
            let ((last, bar), mut are_nearer) = (shortlist.last(), 0u32);
            for (lane, (&row, &own)) in self.rows.iter().zip(&proximities).enumerate() {
                are_nearer |= u32::from((own > bar) | ((own == bar) & (row < last))) << lane;
            }
            for lane in ones(are_nearer.into()) {
                shortlist.offer((self.rows[lane], proximities[lane]));
            }
        })
    }

    /// For each row, the fraction of their common trees in which it has the query's leaf.
    #[inline(always)]
    fn fractions_of_trees(&self, query: &Query) -> [f64; TILE] {
        let (mut shared, mut common) = ([0i32; TILE], [0i32; TILE]);
        for &(tree, leaf) in &query.leaves {
            let leaves = &self.leaves[tree as usize];
            for lane in 0..TILE {
                shared[lane] += i32::from(leaves[lane] == leaf);
                common[lane] += i32::from(leaves[lane] != 0);
            }
        }
        let mut fractions = [0.0; TILE];
        for lane in 0..TILE {
            fractions[lane] = f64::from(shared[lane]) / f64::from(common[lane].max(1));
        }
        fractions
    }

    /// Each row's mean fraction of the query's leaves.
    #[inline(always)]
    fn fractions_of_leaves(&self, query: &Query) -> [f64; TILE] {
        let mut sums = [0.0; TILE];
        for &(tree, leaf) in &query.leaves {
            let (leaves, fractions) = (&self.leaves[tree as usize], &self.fractions[tree as usize]);
            for lane in 0..TILE {
                sums[lane] += select_unpredictable(leaves[lane] == leaf, fractions[lane], 0.0);
            }
        }
        sums.iter_mut().for_each(|sum| *sum /= query.n_occupied as f64);
        sums
    }
}
