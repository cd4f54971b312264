//! A small node in fixed point, where sums are exact in any order and several fit in one integer.

use fearless_simd::{i32x4, prelude::*, u32x4};

use crate::data::{RanksByRow, RowList};
use crate::split::problem::{Problem, Splitter};
use crate::split::quads::{for_each_quad, rounded};
use crate::split::terms::NodeTerms;
use crate::split::{Draw, Summary};

pub(super) const MOST_ROWS: usize = 64;
/// The vectors that are used for 8, 16, ... rows. Each number is compiled apart.
const VECTORS: [usize; 8] = [1, 2, 3, 4, 6, 6, 8, 8];
/// Where a node has at most 255 draws and no other weights, a byte holds any count of them.
pub(super) const DRAW_BITS: u32 = 8;
pub(super) const BYTE: i32 = (1 << DRAW_BITS) - 1;
/// Otherwise the node's weight has 30 bits. If its lightest row keeps this many, gains are right
/// to 1e-6.
const LIGHTEST_BITS: u32 = 19;
const MOST_CLASSES: usize = 32;
pub(super) const MOST_LISTS: usize = MOST_CLASSES / 4;

/// One integer for each row.
pub(super) type Cells = [i32; MOST_ROWS];

/// What `Fixed::lists` hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    /// The weighted residual with the draws in its low byte, and then the draws.
    WithDraws,
    /// The weighted residual, the weight, and the draws.
    Separate,
    /// The draws in a byte for the row's class, with four classes to a list.
    Classes(usize),
}

/// The node. Its rows are padded with copies that weigh nothing.
pub(in crate::split) struct Fixed {
    pub(super) rows: RowList,
    /// Rounded up to a multiple of four.
    pub(super) n_rows: usize,
    pub(super) packing: Packing,
    pub(super) lists: [Cells; MOST_LISTS],
    pub(super) total_weight: i32,
    pub(super) total_draws: i32,
    pub(super) class_totals: [f32; MOST_CLASSES],
    /// The mean residual that rounding has left.
    pub(super) drift: f32,
    pub(super) min_leaf: i32,
    /// Turns a lane's score into a gain.
    pub(super) gain_unit: f64,
}

impl Default for Fixed {
    fn default() -> Self {
        let (rows, n_rows, total_weight, total_draws, class_totals, drift, min_leaf, gain_unit) =
            Default::default();
        Self {
            rows,
            n_rows,
            packing: Packing::Separate,
            lists: [[0; _]; _],
            total_weight,
            total_draws,
            class_totals,
            drift,
            min_leaf,
            gain_unit,
        }
    }
}

impl Fixed {
    #[inline(always)]
    pub(super) fn n_vectors(&self) -> usize {
        VECTORS[(self.n_rows - 1) / 8]
    }

    /// Takes on a node, if the kernel suits it and is exact enough for it.
    #[inline(always)]
    pub fn load<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        node: &NodeTerms,
        draws: &[Draw],
    ) -> bool {
        let in_bytes = problem.weights.is_none() && node.weight < f64::from(1 << DRAW_BITS);
        self.packing = match node.n_classes {
            1 if in_bytes => Packing::WithDraws,
            1 => Packing::Separate,
            ..=MOST_CLASSES if in_bytes => Packing::Classes(node.n_classes),
            _ => return false,
        };
        let suits = draws.len() <= MOST_ROWS
            && node.is_squares
            && problem.splitter == Splitter::Best
            && problem.min_leaf_fraction == 0.0
            && problem.monotonic.is_empty();
        // Only a forest has ranks by row, and only a forest is content with this precision.
        let Some(by_row) = problem.by_row.filter(|_| suits) else { return false };
        (self.n_rows, self.min_leaf) = (draws.len().next_multiple_of(4), problem.min_leaf as i32);
        match self.packing {
            Packing::Separate => self.round_terms::<S, true>(simd, problem, node, draws, by_row),
            _ => self.round_terms::<S, false>(simd, problem, node, draws, by_row),
        }
    }

    #[inline(always)]
    fn round_terms<S: Simd, const SEPARATE: bool>(
        &mut self,
        simd: S,
        problem: &Problem,
        node: &NodeTerms,
        draws: &[Draw],
        by_row: &RanksByRow,
    ) -> bool {
        // Residuals sum to zero, so by Cauchy-Schwarz no subset's sum exceeds this.
        let (largest_sum, scaling) = ((node.weight * node.squares).sqrt() / 2.0, node.scaling);
        let (sum_scale, weight_scale) = match SEPARATE {
            true => (f64::from(1 << 30) / largest_sum, f64::from(1 << 30) / node.weight),
            false => (f64::from((1 << (31 - DRAW_BITS)) - 2 * MOST_ROWS as i32) / largest_sum, 1.0),
        };
        let [mut total_weight, mut total_draws, mut total_sum, mut too_light] =
            [i32x4::splat(simd, 0); 4];
        let n_quads = 2 * self.n_vectors();
        let mut rows = self.rows.begin(MOST_ROWS / 4, problem.n_rows(), by_row.stride());
        let [sums, weights, counts, ..] =
            self.lists.each_mut().map(|cells| cells.as_chunks_mut::<4>().0);
        // Padding takes up at most the last three quads.
        for back in 1..4 {
            let at = n_quads.wrapping_sub(back) % (MOST_ROWS / 4);
            rows.set(at, u32x4::splat(simd, draws[0].row));
            weights[at] = [0; 4];
        }
        for_each_quad(
            simd,
            problem.weights.filter(|_| SEPARATE),
            draws,
            #[inline(always)]
            |at, quad| {
                let at = at % (MOST_ROWS / 4);
                let [real_weights, real_sums] = scaling.terms(quad);
                let (weight, sum) = match SEPARATE {
                    true => (rounded(real_weights * weight_scale), rounded(real_sums * sum_scale)),
                    false => {
                        (quad.counts, (rounded(real_sums * sum_scale) << DRAW_BITS) + quad.counts)
                    }
                };
                rows.set(at, quad.rows);
                (sums[at], weights[at], counts[at]) =
                    (sum.to_array(), weight.to_array(), quad.counts.to_array());
                total_weight += weight;
                total_draws += quad.counts;
                total_sum += sum;
                too_light |= weight.simd_lt(1 << LIGHTEST_BITS).to_vector() & quad.counts;
            },
        );
        let mut total_sum = total_sum.reduce_sum();
        if SEPARATE {
            (self.total_weight, self.total_draws) =
                (total_weight.reduce_sum(), total_draws.reduce_sum());
        } else {
            (self.total_weight, total_sum) = (total_sum & BYTE, total_sum >> DRAW_BITS);
        }
        let is_exact =
            !SEPARATE || too_light.simd_eq(0).all_true() || self.admit_weightless(node, draws);
        self.drift = total_sum as f32 / self.total_weight as f32;
        self.gain_unit = f64::from(self.total_weight) * weight_scale / (sum_scale * sum_scale);
        is_exact
    }

    /// Whether every row that is too light has next to no weight and no residual, and so counts only
    /// towards sizes. Each gets the least weight, which keeps a side of such rows from having none.
    #[inline(never)]
    fn admit_weightless(&mut self, node: &NodeTerms, draws: &[Draw]) -> bool {
        let rows = self.lists[1].iter_mut().zip(draws);
        rows.filter(|(weight, _)| **weight < 1 << LIGHTEST_BITS).all(|(weight, draw)| {
            self.total_weight += 1;
            std::mem::replace(weight, 1) == 0 && node.scaling.residual(draw.target).abs() < 1e-9
        })
    }

    /// Replaces the residuals of a loaded node, once it is listed, by counts of its many classes.
    #[inline(always)]
    pub fn count_classes(&mut self, node: &NodeTerms, summary: &Summary) {
        let draws = self.lists[1];
        for (list, sums) in self.lists[..node.n_classes.div_ceil(4)].iter_mut().enumerate() {
            for ((sum, &draws), &class) in sums.iter_mut().zip(&draws).zip(node.classes.iter()) {
                *sum =
                    if class as usize / 4 == list { draws << (class % 4 * DRAW_BITS) } else { 0 };
            }
        }
        for (total, &(_, weight)) in self.class_totals.iter_mut().zip(summary.classes()) {
            *total = weight as f32;
        }
        self.gain_unit = node.weight.recip();
    }
}
