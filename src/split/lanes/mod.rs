//! The kernel for small nodes, which are most nodes of a deep tree.
//!
//! It does not sort. Each row's rank is a candidate cut with a vector lane of its own, and every
//! row in turn is added to the lanes that it lies above. That is quadratic, but it has no branches
//! and handles ties by itself. A column of few values needs only a lane for each of them.

mod fixed;
mod gains;
mod maxima;

use fearless_simd::{f32x8, prelude::*, u32x8};

use self::fixed::{Cells, Fixed, MOST_ROWS};
use self::gains::Cuts;
use self::maxima::LaneMaxima;
use super::best::{BestSoFar, Cut};
use super::levels::PENALTY_MARGIN;
use super::search::Search;
use crate::data::RanksByRow;

/// Features are gathered this many at a time before any is searched, so their cache misses overlap.
pub(super) const MOST_FEATURES: usize = 32;

/// Working memory for the kernel.
pub(super) struct Lanes {
    pub node: Fixed,
    /// For each feature of a batch: its ranks, or for many levels their order by mean.
    keys: [Cells; MOST_FEATURES],
}

impl Default for Lanes {
    fn default() -> Self {
        Self { node: Fixed::default(), keys: [[0; MOST_ROWS]; MOST_FEATURES] }
    }
}

/// The cuts after the lowest ranks. They are all that a column of sixteen values has.
const FIRST_RANKS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Features that are searched together. A set of them is a bit for each position.
#[derive(Clone, Copy)]
struct FeatureBatch<'a> {
    search: &'a Search<'a>,
    by_row: &'a RanksByRow,
    features: &'a [u32],
}

impl Lanes {
    /// Offers the best split on any of `features`. Among many classes it passes over features with
    /// many levels, since no order by mean serves there.
    #[inline(always)]
    pub fn search<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        features: &[u32],
        best: &mut BestSoFar,
    ) {
        let by_row = search.problem.by_row.expect("checked when the node was loaded");
        // Told the most, the compiler drops later bounds checks.
        let batch = FeatureBatch {
            search: &search,
            by_row,
            features: &features[..features.len().min(MOST_FEATURES)],
        };
        // Four vectors of cuts and their sums fill the registers, so larger nodes take two rounds.
        let (maxima, by_rank) = match self.node.n_vectors() {
            1 => self.search_in::<S, 1, 1>(simd, batch),
            2 => self.search_in::<S, 2, 1>(simd, batch),
            3 => self.search_in::<S, 3, 1>(simd, batch),
            4 => self.search_in::<S, 4, 1>(simd, batch),
            6 => self.search_in::<S, 3, 2>(simd, batch),
            _ => self.search_in::<S, 4, 2>(simd, batch),
        };
        let (score, at, missing_left, cut) = maxima.winner();
        if score < 0.0 {
            return;
        }
        let (search, keys) = (Search { feature: features[at], ..search }, &self.keys[at]);
        let key = std::hint::select_unpredictable(by_rank >> at & 1 == 1, cut as i32, keys[cut]);
        best.offer(
            search.feature,
            f64::from(score) * self.node.gain_unit,
            #[inline(always)]
            || {
                if !search.has_many_levels() {
                    return Cut::after(key as u32, missing_left);
                }
                let ranks = by_row.at(&self.node.rows).column(search.feature);
                Cut::Levels(
                    (0..search.draws.len()).map(|at| (ranks.rank(at), keys[at] > key)).collect(),
                )
            },
        );
    }

    /// Searches a node that fits in `ROUNDS` times `V` vectors. Also returns the features whose
    /// cuts were numbered by rank, and not by row.
    #[inline(always)]
    fn search_in<S: Simd, const V: usize, const ROUNDS: usize>(
        &mut self,
        simd: S,
        batch: FeatureBatch,
    ) -> (LaneMaxima<S>, u32) {
        let varying = self.gather(simd, batch, V * ROUNDS);
        let [mut up_to_8, mut up_to_16] = [0, 0];
        if V > 1 {
            for (at, &feature) in batch.features.iter().enumerate() {
                let column = batch.search.problem.column(feature);
                let n_cuts = if column.has_many_levels { MOST_ROWS } else { column.n_values() };
                up_to_8 |= u32::from(n_cuts <= 8) << at;
                up_to_16 |= u32::from(n_cuts <= 16 && V > 2) << at;
            }
        }
        let by_rank = up_to_8 | up_to_16;
        let mut maxima = self.search_among::<S, V, ROUNDS>(simd, batch, varying & !by_rank, None);
        if by_rank != 0 {
            let (few, more) = (varying & up_to_8, varying & up_to_16 & !up_to_8);
            maxima.merge(self.search_among::<S, 1, 1>(simd, batch, few, Some(&FIRST_RANKS)));
            maxima.merge(self.search_among::<S, 2, 1>(simd, batch, more, Some(&FIRST_RANKS)));
        }
        (maxima, by_rank)
    }

    /// Tries the cuts after the given ranks, or else after each row, on some of the features.
    #[inline(always)]
    fn search_among<S: Simd, const V: usize, const ROUNDS: usize>(
        &mut self,
        simd: S,
        FeatureBatch { search, features, .. }: FeatureBatch,
        mut set: u32,
        ranks: Option<&[i32]>,
    ) -> LaneMaxima<S> {
        let (node, mut maxima) = (&self.node, LaneMaxima::new(simd));
        while set != 0 {
            let at = set.trailing_zeros() as usize;
            set &= set - 1;
            let (column, keys) = (search.problem.column(features[at]), &mut self.keys[at]);
            let mut penalty = 0.0;
            if ranks.is_none() && column.has_many_levels {
                if search.node.n_classes > 1 {
                    continue;
                }
                let (n_levels, ceiling) = node.order_levels::<S, V, ROUNDS>(simd, keys);
                penalty = search.node.penalty(n_levels);
                // In one vector, scoring the cuts costs less than this branch would.
                if V > 1 && maxima.exceed(ceiling - (penalty / node.gain_unit) as f32) {
                    continue;
                }
            }
            let tries_right = column.has_missing & !column.categorical;
            for first in (0..ROUNDS).map(|round| 8 * V * round) {
                let cuts = Cuts::<S, V>::new(simd, &ranks.unwrap_or(keys)[first..], keys);
                node.score(
                    cuts,
                    tries_right,
                    #[inline(always)]
                    |mut scores, missing_left| {
                        if penalty > 0.0 {
                            let margin =
                                (PENALTY_MARGIN * search.node.squares / node.gain_unit) as f32;
                            for score in &mut scores {
                                *score -= (penalty / node.gain_unit) as f32;
                                *score =
                                    score.simd_gt(margin).select(*score, f32x8::splat(simd, -1.0));
                            }
                        }
                        maxima.admit(scores, LaneMaxima::<S>::tag(at, missing_left, first));
                    },
                );
            }
        }
        maxima
    }

    /// Reads the ranks of the features, and returns those that vary.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, batch: FeatureBatch, n_vectors: usize) -> u32 {
        let (rows, mut varying) = (batch.by_row.at(&self.node.rows).first(8 * n_vectors), 0);
        for (at, (&feature, keys)) in batch.features.iter().zip(&mut self.keys).enumerate() {
            let (mut all, mut any) = (u32x8::splat(simd, u32::MAX), u32x8::splat(simd, 0));
            rows.column(feature).for_each_octet(
                simd,
                keys.as_chunks_mut::<8>().0,
                #[inline(always)]
                |keys, ranks| {
                    ranks.cast_signed().store_array(keys);
                    (all, any) = (all & ranks, any | ranks);
                },
            );
            // Only if all are equal does every lane have the bits of its neighbour, and no others.
            varying |= u32::from(all.simd_eq(any.rotate_elements_left::<1>()).any_false()) << at;
        }
        varying
    }
}
