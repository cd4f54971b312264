//! Scores a vector of cuts from the sums on their right.

use fearless_simd::prelude::*;

use super::cells::{Cells, sum_where};
use super::fixed::{Fixed, HALF, Packing};

/// The score of a cut that is not allowed.
pub(super) const RULED_OUT: f32 = -1.0;

/// A node's packing and size. Where they are constants, loops over lists and rows are unrolled.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub packing: Packing,
    pub n_lists: usize,
    pub n_rows: usize,
}

/// A node's totals, in every lane.
pub(super) struct Gains<'a, S: Simd> {
    pub simd: S,
    pub node: &'a Fixed,
    pub shape: Shape,
    weight: S::i32s,
    sum: S::f32s,
    draw_bits: S::i32s,
    /// The least and the greatest size of a child.
    sizes: [S::i32s; 2],
}

impl<'a, S: Simd> Gains<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, node: &'a Fixed, shape: Shape) -> Self {
        let counts_draws = shape.packing == Packing::Separate && shape.n_lists == 3;
        let size = if counts_draws { node.totals[2] } else { node.total_weight };
        Self {
            simd,
            node,
            shape,
            weight: S::i32s::splat(simd, node.total_weight),
            sum: S::f32s::splat(simd, node.total_sum),
            draw_bits: S::i32s::splat(simd, node.draw_bits as i32),
            sizes: [
                S::i32s::splat(simd, node.min_leaf),
                S::i32s::splat(simd, size - node.min_leaf),
            ],
        }
    }

    /// The score of each cut, and whether it leaves both children large enough.
    #[inline(always)]
    pub fn score(&self, rights: &[S::i32s]) -> (S::f32s, S::mask32s) {
        let (scores, sizes) = match self.shape.packing {
            Packing::Classes => self.gini(rights),
            Packing::WithDraws | Packing::Separate => {
                let (sums, weights) = self.unpack(rights);
                (self.variance(sums, weights), rights.get(2).copied().unwrap_or(weights))
            }
        };
        (scores, sizes.simd_ge(self.sizes[0]) & sizes.simd_le(self.sizes[1]))
    }

    /// The weighted residuals and the weights.
    #[inline(always)]
    fn unpack(&self, lists: &[S::i32s]) -> (S::i32s, S::i32s) {
        if self.shape.packing != Packing::WithDraws {
            return (lists[0], lists[1]);
        }
        let residual_bits = S::i32s::splat(self.simd, -1) << self.draw_bits;
        (lists[0] >> self.draw_bits, lists[0] & !residual_bits)
    }

    /// A side's excess is its sum less its fraction of the node's. Gain is in proportion to the
    /// squared excess over the weights of both sides.
    #[inline(always)]
    fn variance(&self, sums: S::i32s, weights: S::i32s) -> S::f32s {
        let (left, right) = (float::<S>(self.weight - weights), float::<S>(weights));
        let excess = float::<S>(sums) * float::<S>(self.weight) - right * self.sum;
        excess * excess / (left * right)
    }

    /// A side's impurity is the number of its pairs of draws that differ in class, over its draws.
    /// Also returns the draws on the right.
    #[inline(always)]
    fn gini(&self, rights: &[S::i32s]) -> (S::f32s, S::i32s) {
        let [mut right, mut alike_left, mut alike_right] = [S::i32s::splat(self.simd, 0); 3];
        for (&counts, &totals) in rights.iter().zip(&self.node.totals) {
            right += counts;
            alike_left += sum_of_squares::<S>(-counts + totals);
            alike_right += sum_of_squares::<S>(counts);
        }
        let draws = (right >> HALF) + (right & ((1 << HALF) - 1));
        let unlike_left = float::<S>(sum_of_squares::<S>(self.weight - draws) - alike_left);
        let unlike_right = float::<S>(sum_of_squares::<S>(draws) - alike_right);
        let (left, right) = (float::<S>(self.weight - draws), float::<S>(draws));
        let impurities = (unlike_left * right + unlike_right * left) / (left * right);
        ((-impurities + self.node.impurity).max(0.0), draws)
    }

    /// Replaces ranks by keys that order the levels by mean. Returns the number of levels, and a
    /// score that no cut reaches: a little over that of giving every level a branch of its own.
    #[inline(always)]
    pub fn order_levels(&self, keys: &mut Cells, ranks: &mut Cells) -> (usize, f32) {
        let Self { simd, node, shape: Shape { n_lists, n_rows, .. }, .. } = *self;
        let n_vectors = n_rows.div_ceil(S::i32s::LEN);
        for at in 0..n_vectors {
            ranks.set::<S>(at, keys.vector(simd, at));
        }
        // Each row holds a fraction of its level's weight, so the fractions add up to the level
        // count.
        let [mut fractions, mut squares] = [S::f32s::splat(simd, 0.0); 2];
        for at in 0..n_vectors {
            let levels = ranks.vector(simd, at);
            let [mut own, mut sums] = [[levels; 2]; 2];
            for (list, terms) in node.lists[..2].iter().enumerate().take(n_lists) {
                own[list] = terms.vector(simd, at);
                sums[list] = sum_where(
                    simd,
                    (ranks, terms),
                    n_rows,
                    #[inline(always)]
                    |rank| levels.simd_eq(rank),
                );
            }
            let (own, (sums, weights)) = (float::<S>(self.unpack(&own).1), self.unpack(&sums));
            let means = float::<S>(sums) / float::<S>(weights);
            fractions += own / float::<S>(weights);
            squares += own * means * means;
            let bits: S::i32s = means.bitcast();
            keys.set::<S>(at, bits ^ ((bits >> 31) & i32::MAX));
        }
        let ceiling = 1.001 * squares.reduce_sum() * node.total_weight as f32;
        ((fractions.reduce_sum() + 0.5) as usize, ceiling - node.total_sum * node.total_sum)
    }
}

/// Of the two halves of each lane.
#[inline(always)]
fn sum_of_squares<S: Simd>(pairs: S::i32s) -> S::i32s {
    let halves: S::i16s = pairs.bitcast();
    halves.pairwise_dot_product(halves)
}

#[inline(always)]
fn float<S: Simd>(lanes: S::i32s) -> S::f32s {
    S::f32s::float_from(lanes)
}
