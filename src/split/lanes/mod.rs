//! The kernel for small nodes, which are most nodes of a deep tree.
//!
//! It does not sort. Each row's rank is a candidate cut with a vector lane of its own, and every
//! row in turn is added to the lanes that it lies above. That is quadratic, but it has no branches
//! and handles ties by itself.

mod fixed;
mod gains;

use fearless_simd::{f32x8, i32x8, prelude::*};

use self::fixed::{Cells, Fixed, MOST_ROWS};
use self::gains::vectors;
use super::levels::CHARGE_MARGIN;
use super::search::{Best, Cut, Search};
use crate::data::MISSING;

/// Features are gathered this many at a time before any is searched, so their cache misses overlap.
pub(super) const MOST_FEATURES: usize = 32;

/// Working memory for the kernel.
pub(super) struct Lanes {
    pub node: Fixed,
    /// For each feature in hand: its ranks, or for many levels their order by mean.
    keys: [Cells; MOST_FEATURES],
}

impl Default for Lanes {
    fn default() -> Self {
        Self { node: Fixed::default(), keys: [[0; MOST_ROWS]; MOST_FEATURES] }
    }
}

/// The best score in each lane so far, and the feature, missing side and row that gave it.
struct Leaders<S: Simd> {
    scores: f32x8<S>,
    tags: i32x8<S>,
}

impl<S: Simd> Leaders<S> {
    #[inline(always)]
    fn admit<const V: usize>(&mut self, scores: [f32x8<S>; V], at: usize, missing_left: bool) {
        let first = (2 * at + usize::from(!missing_left)) * MOST_ROWS;
        let mut tags = i32x8::simd_from(self.tags.simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first as i32;
        for scores in scores {
            self.tags = scores.simd_gt(self.scores).select(tags, self.tags);
            self.scores = self.scores.max(scores);
            tags += 8;
        }
    }

    /// The best score, and the earliest feature, missing side and row that reached it.
    #[inline(always)]
    fn winner(self) -> (f32, usize, bool, usize) {
        let (score, last) = (self.scores.reduce_max(), i32x8::splat(self.tags.simd, i32::MAX));
        let tag = self.scores.simd_eq(score).select(self.tags, last).reduce_min() as usize;
        (score, tag / (2 * MOST_ROWS), tag & MOST_ROWS == 0, tag % MOST_ROWS)
    }
}

impl Lanes {
    /// Offers the best split on any of `features`. Among many classes it passes over features with
    /// many levels, since no order by mean serves there.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, search: Search, features: &[u32], best: &mut Best) {
        let leaders = match self.node.n_vectors() {
            1 => self.search_in::<S, 1>(simd, search, features),
            2 => self.search_in::<S, 2>(simd, search, features),
            3 => self.search_in::<S, 3>(simd, search, features),
            4 => self.search_in::<S, 4>(simd, search, features),
            6 => self.search_in::<S, 6>(simd, search, features),
            _ => self.search_in::<S, 8>(simd, search, features),
        };
        let (score, at, missing_left, row) = leaders.winner();
        if score < 0.0 {
            return;
        }
        let (search, keys) = (Search { feature: features[at], ..search }, &self.keys[at]);
        best.offer(search.feature, f64::from(score) * self.node.gain_unit, || {
            if !search.has_many_levels() {
                return Cut::after(keys[row] as u32, missing_left);
            }
            let ranks = search.column().reader().at(&self.node.rows);
            Cut::Levels(
                (0..search.draws.len()).map(|at| (ranks.rank(at), keys[at] > keys[row])).collect(),
            )
        });
    }

    /// Searches a node that fits in `V` vectors.
    #[inline(always)]
    fn search_in<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        search: Search,
        features: &[u32],
    ) -> Leaders<S> {
        let mut varying = self.gather::<S, V>(simd, search, features);
        let (node, barred) = (&self.node, f32x8::splat(simd, -1.0));
        let mut leaders = Leaders { scores: barred, tags: i32x8::splat(simd, 0) };
        while varying != 0 {
            let at = varying.trailing_zeros() as usize;
            varying &= varying - 1;
            let (search, keys) = (Search { feature: features[at], ..search }, &mut self.keys[at]);
            let mut charge = 0.0;
            if search.has_many_levels() {
                if search.node.n_classes > 1 {
                    continue;
                }
                charge = search.node.charge(node.order_levels::<S, V>(simd, keys));
            }
            let mut scores = node.scores::<S, V>(simd, keys);
            if charge > 0.0 {
                let margin = (CHARGE_MARGIN * search.node.squares / node.gain_unit) as f32;
                for score in &mut scores {
                    *score -= (charge / node.gain_unit) as f32;
                    *score = score.simd_gt(margin).select(*score, barred);
                }
            }
            leaders.admit(scores, at, true);
            if search.column().has_missing & !search.column().categorical
                && let Some(keys) = missing_last::<S, V>(simd, keys)
            {
                leaders.admit(node.scores::<S, V>(simd, &keys), at, false);
            }
        }
        leaders
    }

    /// Reads the ranks of `features`, and returns a bit for each one that varies.
    #[inline(always)]
    fn gather<S: Simd, const V: usize>(
        &mut self,
        simd: S,
        search: Search,
        features: &[u32],
    ) -> u32 {
        let mut varying = 0;
        for (at, (&feature, keys)) in features.iter().zip(&mut self.keys).enumerate() {
            let column = search.problem.column(feature).reader().at(&self.node.rows).first(8 * V);
            let (first, mut differences) = (column.rank(0) as i32, i32x8::splat(simd, 0));
            for vector in 0..V {
                let ranks = i32x8::from_fn(simd, |lane| column.rank(8 * vector + lane) as i32);
                ranks.store_slice(&mut keys[8 * vector..][..8]);
                differences |= ranks ^ first;
            }
            varying |= u32::from(differences.simd_eq(0).any_false()) << at;
        }
        varying
    }
}

/// The ranks with the missing ones moved above all others, if there are any.
#[inline(always)]
fn missing_last<S: Simd, const V: usize>(simd: S, ranks: &Cells) -> Option<Cells> {
    let (mut keys, mut any_missing) = (*ranks, false);
    for (ranks, keys) in vectors::<S, V>(simd, ranks).into_iter().zip(keys.chunks_exact_mut(8)) {
        let missing = ranks.simd_eq(MISSING as i32);
        missing.select(i32x8::splat(simd, i32::MAX), ranks).store_slice(keys);
        any_missing |= missing.any_true();
    }
    any_missing.then_some(keys)
}
