//! What every node of a tree has in common.

use serde::{Deserialize, Serialize};

use super::criterion::Criterion;
use crate::data::{Entry, Expander, Ranked, RanksByRow, Reader, SparseRanks, Target};
use crate::float::low_bits;

/// The split that each searched feature offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Splitter {
    /// Its best one.
    Best,
    /// A random one, which gives extremely randomised trees.
    Random,
}

/// What a tree is grown for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// To be averaged with others. Splits on many levels are penalised by what chance would gain,
    /// and gains are resolved to 1e-5 of the node's impurity.
    Ensemble,
    /// To be read and pruned. Nothing is penalised, and gains are resolved to 1e-9.
    Single,
}

/// A row of a tree's sample. It carries its target, to save a scattered read at every level.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Draw {
    pub row: u32,
    /// How often it was drawn.
    pub count: u32,
    /// Its number, or the position of its class. Of several, the first.
    pub target: f64,
}

impl Draw {
    #[inline(always)]
    pub(super) fn class(&self) -> usize {
        low_bits(self.target) as usize
    }

    /// Fills `sample` with the rows whose count is positive.
    pub fn gather(counts: &[u32], target: &Target, sample: &mut Vec<Self>) {
        let n_drawn = counts.iter().filter(|&&count| count > 0).count();
        sample.resize(n_drawn + 1, Self::default());
        let (targets, mut next) = (target.values().iter().step_by(target.n_columns()), 0);
        for ((&count, &target), row) in counts.iter().zip(targets).zip(0..) {
            sample[next] = Self { row, count, target };
            next += usize::from(count > 0);
        }
        sample.pop();
    }
}

/// The data and rules under which nodes are split.
#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub columns: &'a [Ranked],
    /// The same ranks again, which a forest has.
    pub by_row: Option<&'a RanksByRow>,
    /// The nonzeros of a table whose columns are sparse.
    pub sparse: Option<&'a SparseRanks>,
    pub target: &'a Target,
    /// The target's weights, unless a split rule has relabelled the node.
    pub weights: Option<&'a [f64]>,
    pub criterion: Criterion,
    pub splitter: Splitter,
    /// The fewest draws in a child.
    pub min_leaf: u32,
    /// The least weight of a child, as a fraction of the current node's. It is 0 without `weights`,
    /// where `min_leaf` says as much.
    pub min_leaf_fraction: f64,
    pub monotonic: &'a [i8],
    pub role: Role,
}

impl Problem<'_> {
    #[inline(always)]
    pub fn column(&self, feature: u32) -> &Ranked {
        &self.columns[feature as usize]
    }

    /// A feature's ranks, in the layout that is faster for a node of this many rows.
    #[inline(always)]
    pub fn reader(&self, feature: u32, n_rows: usize) -> Reader<'_> {
        match self.by_row_for(n_rows) {
            Some(by_row) => by_row.reader(feature),
            None => self.column(feature).reader(),
        }
    }

    /// Whether a feature has more than one value among some draws, which are in order of row.
    #[inline]
    pub fn varies(&self, feature: u32, draws: &[Draw]) -> bool {
        let column = self.column(feature);
        if self.sparse.is_none() {
            let reader = self.reader(feature, draws.len());
            let first = reader.rank(draws[0].row);
            return draws.iter().any(|draw| reader.rank(draw.row) != first);
        }
        if column.nonzeros().len() < draws.len() {
            let is_drawn =
                |entry: &Entry| draws.binary_search_by_key(&{ entry.row }, |draw| draw.row).is_ok();
            return column.nonzeros().iter().any(is_drawn);
        }
        let first = column.rank(draws[0].row);
        draws[1..].iter().any(|draw| column.rank(draw.row) != first)
    }

    /// The same problem for the dense kernels, with one sparse feature as feature 0. It holds only
    /// for these draws.
    pub fn expanded<'s>(
        &'s self,
        feature: u32,
        draws: &[Draw],
        expander: &'s mut Expander,
    ) -> Problem<'s> {
        let column = expander.expand(self.column(feature), draws.iter().map(|draw| draw.row));
        let monotonic = self.monotonic.get(feature as usize).map_or(&[][..], std::slice::from_ref);
        Problem { columns: std::slice::from_ref(column), sparse: None, monotonic, ..*self }
    }

    /// The ranks by row, if those are the faster for a node of this many rows.
    #[inline(always)]
    pub(super) fn by_row_for(&self, n_rows: usize) -> Option<&RanksByRow> {
        self.by_row.filter(|by_row| by_row.suits(n_rows))
    }

    #[inline(always)]
    pub(super) fn n_rows(&self) -> u32 {
        self.columns[0].n_rows()
    }

    /// Whether predictions must rise (1) or fall (-1) with a feature, or are free (0).
    #[inline(always)]
    pub fn direction(&self, feature: u32) -> i8 {
        self.monotonic.get(feature as usize).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn weight(&self, draw: &Draw) -> f64 {
        let count = f64::from(draw.count);
        self.weights.map_or(count, |weights| count * weights[draw.row as usize])
    }

    #[inline]
    pub fn total_weight(&self, draws: &[Draw]) -> f64 {
        match self.weights {
            None => draws.iter().map(|draw| draw.count).sum::<u32>().into(),
            Some(_) => draws.iter().map(|draw| self.weight(draw)).sum(),
        }
    }

    /// Whether Poisson rates will be shrunken towards the whole table's. If not, each child must
    /// have an event, since a rate of zero has infinite deviance on any new one.
    pub fn shrinks_rates(&self) -> bool {
        self.criterion == Criterion::Poisson
            && self.role == Role::Single
            && self.target.n_columns() == 1
    }

    /// The least weight of a child, in the units of the node's terms: real weights sum to one
    /// there.
    #[inline(always)]
    pub(super) fn least_weight(&self) -> f64 {
        match self.weights {
            Some(_) => self.min_leaf_fraction + f64::MIN_POSITIVE,
            None => self.min_leaf.into(),
        }
    }

    /// Whether a side that has a row may still be too small to be a child.
    #[inline(always)]
    pub(super) fn limits_children(&self) -> bool {
        self.min_leaf > 1 || self.min_leaf_fraction > 0.0
    }

    /// Whether a side's weight is enough to tell if it is large enough to be a child.
    #[inline(always)]
    pub(super) fn weight_tells_size(&self) -> bool {
        self.weights.is_none() || self.min_leaf == 1
    }
}
