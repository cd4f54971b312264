//! Scores every cut of a small node at once.

use fearless_simd::{f32x8, i32x4, i32x8, prelude::*};

use super::fixed::{BYTE, Cells, DRAW_BITS, Fixed, MOST_LISTS, MOST_ROWS, Packing};
use crate::data::MISSING;

/// Which rows count towards a lane, by their key and the lane's.
#[derive(Clone, Copy, PartialEq)]
enum Counted {
    Above,
    Equal,
}

/// A sum for each of `8 * V` cuts.
type Sums<S, const V: usize> = [i32x8<S>; V];

/// The keys of a node's rows, and `V` vectors of keys to compare them with.
#[derive(Clone, Copy)]
pub(super) struct Cuts<'a, S: Simd, const V: usize> {
    simd: S,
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
        Self { simd, lanes, keys }
    }
}

impl Fixed {
    /// Gives `admit` the score of the cut just above each lane's key, or -1 if that is not allowed.
    /// Missing rows are on the left, and then if `tries_right` on the right. It is told which.
    #[inline(always)]
    pub(super) fn score<S: Simd, const V: usize>(
        &self,
        cuts: Cuts<S, V>,
        tries_right: bool,
        admit: impl FnMut([f32x8<S>; V], bool),
    ) {
        match self.packing {
            Packing::WithDraws => {
                self.score_lists::<S, V, 1>(
                    cuts,
                    1,
                    tries_right,
                    admit,
                    #[inline(always)]
                    |[packed]| {
                        let (sums, weights) = unpack(*packed);
                        self.gains(self.squares(sums, weights), weights, weights, self.total_weight)
                    },
                );
            }
            Packing::Separate => {
                // Any weight tells of one draw.
                let (n_lists, total) =
                    if self.min_leaf > 1 { (3, self.total_draws) } else { (2, self.total_weight) };
                self.score_lists::<S, V, 3>(
                    cuts,
                    n_lists,
                    tries_right,
                    admit,
                    #[inline(always)]
                    |&[sums, weights, draws]| {
                        let sizes = if n_lists == 3 { draws } else { weights };
                        self.gains(self.squares(sums, weights), weights, sizes, total)
                    },
                );
            }
            Packing::Classes(n_classes) => {
                self.score_lists::<S, V, MOST_LISTS>(
                    cuts,
                    n_classes.div_ceil(4),
                    tries_right,
                    admit,
                    #[inline(always)]
                    |counts| {
                        let (squares, weights) = self.class_squares(counts, n_classes);
                        self.gains(squares, weights, weights, self.total_weight)
                    },
                );
            }
        }
    }

    /// Sums the first `n_lists` lists on the right of each cut, and has them scored.
    #[inline(always)]
    fn score_lists<S: Simd, const V: usize, const MOST: usize>(
        &self,
        cuts: Cuts<S, V>,
        n_lists: usize,
        tries_right: bool,
        mut admit: impl FnMut([f32x8<S>; V], bool),
        score: impl Fn(&[Sums<S, V>; MOST]) -> [f32x8<S>; V],
    ) {
        let mut rights = [[i32x8::splat(cuts.simd, 0); V]; MOST];
        for (right, terms) in rights.iter_mut().zip(&self.lists).take(n_lists) {
            *right = self.sum_over(cuts, terms, Counted::Above);
        }
        admit(score(&rights), true);
        if tries_right {
            for (right, terms) in rights.iter_mut().zip(&self.lists).take(n_lists) {
                let missing = self.sum_of_missing(cuts.simd, cuts.keys, terms);
                right.iter_mut().for_each(|right| *right += missing);
            }
            admit(score(&rights), false);
        }
    }

    /// A side's excess is its sum less its fraction of the node's. Gain is in proportion to the squared
    /// excess, summed over classes, and divided by the weights of both sides.
    #[inline(always)]
    fn gains<S: Simd, const V: usize>(
        &self,
        mut squares: [f32x8<S>; V],
        weights: Sums<S, V>,
        sizes: Sums<S, V>,
        total_size: i32,
    ) -> [f32x8<S>; V] {
        let simd = squares[0].simd;
        for at in 0..V {
            let left = i32x8::splat(simd, self.total_weight) - weights[at];
            let allowed = sizes[at].simd_gt(self.min_leaf - 1)
                & sizes[at].simd_lt(total_size - self.min_leaf + 1);
            squares[at] = allowed
                .select(squares[at] / (float(left) * float(weights[at])), f32x8::splat(simd, -1.0));
        }
        squares
    }

    /// The squared excess of a number.
    #[inline(always)]
    fn squares<S: Simd, const V: usize>(
        &self,
        sums: Sums<S, V>,
        weights: Sums<S, V>,
    ) -> [f32x8<S>; V] {
        let mut squares = [f32x8::splat(sums[0].simd, 0.0); V];
        for at in 0..V {
            let excess = float(sums[at]) - float(weights[at]) * self.drift;
            squares[at] = excess * excess;
        }
        squares
    }

    /// The squared excess of many classes, in units of one over the node's weight, and the weight.
    #[inline(always)]
    fn class_squares<S: Simd, const V: usize>(
        &self,
        counts: &[Sums<S, V>; MOST_LISTS],
        n_classes: usize,
    ) -> ([f32x8<S>; V], Sums<S, V>) {
        let (simd, counts) = (counts[0][0].simd, &counts[..n_classes.div_ceil(4)]);
        let (mut squares, mut weights) = ([f32x8::splat(simd, 0.0); V], counts[0]);
        for at in 0..V {
            counts[1..].iter().for_each(|counts| weights[at] += counts[at]);
            // This product adds up the four bytes in its highest.
            weights[at] = (weights[at] * 0x0101_0101) >> (3 * DRAW_BITS) & BYTE;
        }
        for (&(mut counts), totals) in counts.iter().zip(self.class_totals[..n_classes].chunks(4)) {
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

    /// Replaces ranks by keys that order the levels by mean. Returns the number of levels, and a
    /// score that no cut reaches: a little over that of giving every level a branch of its own.
    #[inline(always)]
    pub(super) fn order_levels<S: Simd, const V: usize, const ROUNDS: usize>(
        &self,
        simd: S,
        keys: &mut Cells,
    ) -> (usize, f32) {
        // Each row holds a fraction of its level's weight, so the fractions add up to the level count.
        let (ranks, [mut fractions, mut squares]) = (*keys, [f32x8::splat(simd, 0.0); 2]);
        for first in (0..ROUNDS).map(|round| 8 * V * round) {
            let cuts = Cuts::<S, V>::new(simd, &ranks[first..], &ranks);
            let sums = self.sum_over(cuts, &self.lists[0], Counted::Equal);
            let (sums, weights) = match self.packing {
                Packing::Separate => (sums, self.sum_over(cuts, &self.lists[1], Counted::Equal)),
                _ => unpack(sums),
            };
            for at in 0..V {
                let rows = first + 8 * at..first + 8 * at + 8;
                let own = float(i32x8::from_slice(simd, &self.lists[1][rows.clone()]));
                let means = float(sums[at]) / float(weights[at]);
                fractions += own / float(weights[at]);
                squares += own * means * means;
                let bits: i32x8<S> = means.bitcast();
                (bits ^ ((bits >> 31) & i32::MAX)).store_slice(&mut keys[rows]);
            }
        }
        let ceiling = 1.001 * squares.reduce_sum() / self.total_weight as f32;
        ((fractions.reduce_sum() + 0.5) as usize, ceiling)
    }

    /// For each lane, the sum of `terms` over the rows that are above it, or equal to it.
    #[inline(always)]
    fn sum_over<S: Simd, const V: usize>(
        &self,
        cuts: Cuts<S, V>,
        terms: &Cells,
        rows: Counted,
    ) -> Sums<S, V> {
        let (own, mut sums) = (cuts.lanes, [i32x8::splat(cuts.simd, 0); V]);
        let keys = cuts.keys[..self.n_rows.min(MOST_ROWS)].as_chunks::<4>().0;
        for (keys, terms) in keys.iter().zip(terms.as_chunks::<4>().0) {
            for (&key, &term) in keys.iter().zip(terms) {
                for (sum, own) in sums.iter_mut().zip(&own) {
                    let counts =
                        if rows == Counted::Equal { own.simd_eq(key) } else { own.simd_lt(key) };
                    *sum += counts.to_vector() & term;
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn sum_of_missing<S: Simd>(&self, simd: S, keys: &Cells, terms: &Cells) -> i32 {
        let keys = keys[..self.n_rows.min(MOST_ROWS)].as_chunks::<4>().0;
        let mut sums = i32x4::splat(simd, 0);
        for (keys, terms) in keys.iter().zip(terms.as_chunks::<4>().0) {
            let is_missing = i32x4::load_array_ref(simd, keys).simd_eq(MISSING as i32);
            sums += is_missing.to_vector() & i32x4::load_array_ref(simd, terms);
        }
        sums.reduce_sum()
    }
}

/// The weighted residuals, and the draws from their low byte.
#[inline(always)]
fn unpack<S: Simd, const V: usize>(mut packed: Sums<S, V>) -> (Sums<S, V>, Sums<S, V>) {
    let mut draws = packed;
    for at in 0..V {
        (packed[at], draws[at]) = (packed[at] >> DRAW_BITS, packed[at] & BYTE);
    }
    (packed, draws)
}

#[inline(always)]
fn float<S: Simd>(lanes: i32x8<S>) -> f32x8<S> {
    lanes.to_float()
}
