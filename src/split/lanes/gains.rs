//! Scores every cut of a small node at once.

use fearless_simd::{f32x8, i32x8, prelude::*};

use super::fixed::{BYTE, Cells, DRAW_BITS, Fixed, MOST_ROWS, Packing};

/// Which rows count towards a lane, by their key and the lane's.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Above,
    Equal,
}

/// The keys of a node's rows, and `V` vectors of keys to compare them with.
#[derive(Clone, Copy)]
pub(super) struct Cuts<'a, S: Simd, const V: usize> {
    lanes: [i32x8<S>; V],
    keys: &'a Cells,
}

impl<'a, S: Simd, const V: usize> Cuts<'a, S, V> {
    #[inline(always)]
    pub fn new(simd: S, cuts: &[i32], keys: &'a Cells) -> Self {
        let mut lanes = [i32x8::splat(simd, 0); V];
        for (lanes, cuts) in lanes.iter_mut().zip(cuts.as_chunks().0) {
            *lanes = i32x8::load_array_ref(simd, cuts);
        }
        Self { lanes, keys }
    }
}

impl Fixed {
    /// For each lane, the score of the cut just above its key, or -1 if that is not allowed.
    ///
    /// A side's excess is its sum less its share of the node's. Gain is in proportion to the squared
    /// excess, summed over classes, and divided by the weights of both sides.
    #[inline(always)]
    pub(super) fn scores<S: Simd, const V: usize>(&self, cuts: Cuts<S, V>) -> [f32x8<S>; V] {
        let simd = cuts.lanes[0].simd;
        let (mut scores, weights) = match self.packing {
            Packing::Classes(n_classes) => self.class_excess(cuts, n_classes),
            _ => {
                let (sums, weights) = self.sums_and_weights::<S, V>(cuts, Rows::Above);
                let mut squares = [f32x8::splat(simd, 0.0); V];
                for at in 0..V {
                    let excess = float(sums[at]) - float(weights[at]) * self.drift;
                    squares[at] = excess * excess;
                }
                (squares, weights)
            }
        };
        let (sizes, total) = match self.packing == Packing::Alone && self.min_leaf > 1 {
            true => (self.sum_over(cuts, &self.draws, Rows::Above), self.total_draws),
            false => (weights, self.total_weight),
        };
        for at in 0..V {
            let left = i32x8::splat(simd, self.total_weight) - weights[at];
            let allowed =
                sizes[at].simd_gt(self.min_leaf - 1) & sizes[at].simd_lt(total - self.min_leaf + 1);
            scores[at] = allowed
                .select(scores[at] / (float(left) * float(weights[at])), f32x8::splat(simd, -1.0));
        }
        scores
    }

    /// The squared excess, in units of one over the node's weight, and the weight above each key.
    #[inline(always)]
    fn class_excess<S: Simd, const V: usize>(
        &self,
        cuts: Cuts<S, V>,
        n_classes: usize,
    ) -> ([f32x8<S>; V], [i32x8<S>; V]) {
        let weights = self.sum_over::<S, V>(cuts, &self.weights, Rows::Above);
        let mut squares = [f32x8::splat(cuts.lanes[0].simd, 0.0); V];
        for (counts, totals) in self.sums.iter().zip(self.class_totals[..n_classes].chunks(4)) {
            let mut counts = self.sum_over::<S, V>(cuts, counts, Rows::Above);
            for &total in totals {
                for at in 0..V {
                    // Both products are whole numbers that a float holds exactly.
                    let excess = float(counts[at] & BYTE) * self.total_weight as f32
                        - float(weights[at]) * total;
                    squares[at] += excess * excess;
                    counts[at] >>= DRAW_BITS;
                }
            }
        }
        (squares, weights)
    }

    /// Replaces ranks by keys that order the levels by mean, and counts the levels.
    #[inline(always)]
    pub(super) fn order_levels<S: Simd, const V: usize, const ROUNDS: usize>(
        &self,
        simd: S,
        keys: &mut Cells,
    ) -> usize {
        // Each row holds a share of its level's weight, so the shares add up to the level count.
        let (ranks, mut shares) = (*keys, f32x8::splat(simd, 0.0));
        for first in (0..ROUNDS).map(|round| 8 * V * round) {
            let cuts = Cuts::<S, V>::new(simd, &ranks[first..], &ranks);
            let (sums, weights) = self.sums_and_weights(cuts, Rows::Equal);
            for at in 0..V {
                let rows = first + 8 * at..first + 8 * at + 8;
                shares += float(i32x8::from_slice(simd, &self.weights[rows.clone()]))
                    / float(weights[at]);
                let bits: i32x8<S> = (float(sums[at]) / float(weights[at])).bitcast();
                (bits ^ ((bits >> 31) & i32::MAX)).store_slice(&mut keys[rows]);
            }
        }
        (shares.reduce_sum() + 0.5) as usize
    }

    #[inline(always)]
    fn sums_and_weights<S: Simd, const V: usize>(
        &self,
        cuts: Cuts<S, V>,
        rows: Rows,
    ) -> ([i32x8<S>; V], [i32x8<S>; V]) {
        let mut sums = self.sum_over::<S, V>(cuts, &self.sums[0], rows);
        if self.packing == Packing::Alone {
            return (sums, self.sum_over(cuts, &self.weights, rows));
        }
        let mut weights = sums;
        for at in 0..V {
            (sums[at], weights[at]) = (sums[at] >> DRAW_BITS, sums[at] & BYTE);
        }
        (sums, weights)
    }

    /// For each lane, the sum of `terms` over the rows that are above it, or equal to it.
    #[inline(always)]
    fn sum_over<S: Simd, const V: usize>(
        &self,
        cuts: Cuts<S, V>,
        terms: &Cells,
        rows: Rows,
    ) -> [i32x8<S>; V] {
        let (own, mut sums) = (cuts.lanes, [i32x8::splat(cuts.lanes[0].simd, 0); V]);
        let keys = cuts.keys[..self.n_rows.min(MOST_ROWS)].as_chunks::<4>().0;
        for (keys, terms) in keys.iter().zip(terms.as_chunks::<4>().0) {
            for (&key, &term) in keys.iter().zip(terms) {
                for (sum, own) in sums.iter_mut().zip(&own) {
                    let counts =
                        if rows == Rows::Equal { own.simd_eq(key) } else { own.simd_lt(key) };
                    *sum += counts.to_vector() & term;
                }
            }
        }
        sums
    }
}

#[inline(always)]
fn float<S: Simd>(lanes: i32x8<S>) -> f32x8<S> {
    lanes.to_float()
}
