//! Tries all the cuts of one feature after another.

use fearless_simd::prelude::*;

use super::cells::{Cells, WIDEST, lane_numbers, sum_where};
use super::gains::{Gains, RULED_OUT, Shape};
use super::maxima::LaneMaxima;
use super::sorted::SortedCuts;
use crate::data::{MISSING, Ranked};

/// Sorting the rows costs about as much as adding each to this many vectors.
const VECTORS_PER_SORT: usize = 2;

/// The cuts that are tried on a feature.
#[derive(Clone, Copy)]
pub(super) enum Cuts {
    /// One after each row's key.
    AfterRows,
    /// One after each of `count` ranks from `lowest` on.
    AfterRanks { lowest: i32, count: usize },
    /// One after each row, once they are sorted.
    Sorted { lowest: i32 },
}

impl Cuts {
    #[inline(always)]
    pub fn cheapest<S: Simd>(simd: S, ranks: &Cells, column: &Ranked, shape: Shape) -> Self {
        let lowest = MISSING as i32 + i32::from(!column.has_missing);
        let count = column.n_values() - lowest as usize;
        if shape.n_rows <= S::i32s::LEN.max(8) {
            return Self::AfterRows;
        } else if count <= WIDEST {
            return Self::AfterRanks { lowest, count };
        } else if shape.n_rows <= WIDEST {
            return Self::AfterRows;
        }
        let [mut lowest, mut highest] = [ranks.vector(simd, 0); 2];
        for at in 1..shape.n_rows.div_ceil(S::i32s::LEN) {
            let ranks = ranks.vector(simd, at);
            (lowest, highest) = (lowest.min(ranks), highest.max(ranks));
        }
        let lowest = lowest.reduce_min();
        let span = highest.reduce_max() - lowest;
        // With missing rows on the right, the cut after the highest rank would repeat the first.
        let n_cuts = shape.n_rows.min(span as usize);
        if n_cuts > (VECTORS_PER_SORT * S::i32s::LEN / shape.n_lists).max(WIDEST)
            && span <= SortedCuts::WIDEST_SPAN
        {
            Self::Sorted { lowest }
        } else if n_cuts < shape.n_rows {
            Self::AfterRanks { lowest, count: n_cuts }
        } else {
            Self::AfterRows
        }
    }
}

/// One feature's part in the search.
#[derive(Clone, Copy)]
pub(super) struct Feature<'a> {
    /// Its position among those searched.
    pub at: usize,
    pub keys: &'a Cells,
    pub cuts: Cuts,
    pub tries_missing_right: bool,
    /// For many levels: what its scores lose, and what they must then exceed.
    pub penalty: Option<(f32, f32)>,
}

/// The search of a node that has at most `LISTS` lists.
pub(super) struct CutSearch<'a, S: Simd, const LISTS: usize> {
    pub gains: Gains<'a, S>,
    pub maxima: LaneMaxima<S>,
}

impl<S: Simd, const LISTS: usize> CutSearch<'_, S, LISTS> {
    #[inline(always)]
    pub fn search(
        &mut self,
        feature: Feature,
        sorted: &mut SortedCuts,
        rights: &mut [S::i32s; LISTS],
    ) {
        let Gains { simd, node, shape, .. } = self.gains;
        let rights = &mut rights[..shape.n_lists];
        let (lowest, n_cuts) = match feature.cuts {
            Cuts::AfterRows => (None, shape.n_rows),
            Cuts::AfterRanks { lowest, count } => (Some(lowest), count),
            Cuts::Sorted { lowest } => {
                let n_cuts = sorted.fill(simd, node, feature.keys, lowest);
                let missing = self.sums_of_missing(feature);
                for at in 0..n_cuts / S::i32s::LEN {
                    for (right, sums) in rights.iter_mut().zip(&sorted.rights) {
                        *right = sums.vector(simd, at);
                    }
                    let cuts = sorted.keys.vector(simd, at);
                    self.offer(
                        Feature { penalty: None, ..feature },
                        (cuts, cuts.simd_ge(0)),
                        rights,
                        &missing,
                    );
                }
                return;
            }
        };
        let missing = self.sums_of_missing(feature);
        for at in 0..n_cuts.div_ceil(S::i32s::LEN) {
            let cuts = match lowest {
                Some(lowest) => lane_numbers(simd) + (lowest + (at * S::i32s::LEN) as i32),
                None => feature.keys.vector(simd, at),
            };
            for (right, terms) in rights.iter_mut().zip(&node.lists) {
                let rows = (feature.keys, terms);
                *right = sum_where(
                    simd,
                    rows,
                    shape.n_rows,
                    #[inline(always)]
                    |key| cuts.simd_lt(key),
                );
            }
            // A cut is numbered by its rank. The keys of levels are too wide for that, so there it
            // is by row.
            let rows = lane_numbers(simd) + (at * S::i32s::LEN) as i32;
            let numbers = if feature.penalty.is_some() { rows } else { cuts };
            self.offer(feature, (numbers, S::mask32s::splat(simd, true)), rights, &missing);
        }
    }

    #[inline(always)]
    fn sums_of_missing(&self, feature: Feature) -> [i32; LISTS] {
        let (Gains { simd, node, shape, .. }, mut missing) = (&self.gains, [0; LISTS]);
        if feature.tries_missing_right {
            for (sum, terms) in missing.iter_mut().zip(&node.lists).take(shape.n_lists) {
                let mut sums = S::i32s::splat(*simd, 0);
                for at in 0..shape.n_rows.div_ceil(S::i32s::LEN) {
                    let is_missing = feature.keys.vector(*simd, at).simd_eq(MISSING as i32);
                    sums += is_missing.to_vector() & terms.vector(*simd, at);
                }
                *sum = sums.reduce_sum();
            }
        }
        missing
    }

    /// Scores a vector of cuts with the missing rows on the left, and then on the right.
    #[inline(always)]
    fn offer(
        &mut self,
        feature: Feature,
        (cuts, are_cuts): (S::i32s, S::mask32s),
        rights: &mut [S::i32s],
        missing: &[i32],
    ) {
        for missing_left in [true, false] {
            let (mut scores, mut allowed) = self.gains.score(rights);
            if let Some((loss, margin)) = feature.penalty {
                scores -= loss;
                allowed &= scores.simd_gt(margin);
            }
            let scores =
                (allowed & are_cuts).select(scores, S::f32s::splat(self.gains.simd, RULED_OUT));
            self.maxima.admit(scores, feature.at, cuts, missing_left);
            if !feature.tries_missing_right {
                break;
            }
            rights.iter_mut().zip(missing).for_each(|(right, &missing)| *right += missing);
        }
    }
}
