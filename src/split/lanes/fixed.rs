//! A small node in fixed point, where sums are exact in any order and several fit in one integer.

use fearless_simd::{f64x8, i32x8, i32x16, i64x8, mask64x8, prelude::*};

use super::cells::{Cells, MOST_ROWS, WIDEST};
use super::maxima::CUT_BITS;
use crate::data::{RanksByRow, RowList};
use crate::split::octets::{Octet, Octets, low_halves, rounded};
use crate::split::problem::{Problem, Splitter};
use crate::split::terms::{NodeTerms, Scaling};
use crate::split::{Draw, Summary};

/// A count of draws that shares an integer with a residual has this many bits.
const BYTE: u32 = 8;
/// One that shares it with another count has this many.
pub(super) const HALF: u32 = 16;
/// Real weights have 30 bits for the whole node. If its lightest row keeps this many, gains are
/// right to 1e-6.
const LIGHTEST_BITS: u32 = 19;
const MOST_CLASSES: usize = 32;
pub(super) const MOST_LISTS: usize = MOST_CLASSES / 2;

/// What `Fixed::lists` hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Packing {
    /// The weighted residual, with the draws in its `Fixed::draw_bits` low bits. Of two classes,
    /// the draws of the rarer stand for the residual.
    #[default]
    WithDraws,
    /// The weighted residual, the weight and, where weight does not tell size, the draws.
    Separate,
    /// The draws in a half for the row's class, with two classes to a list.
    Classes,
}

/// The node. Its rows are padded with copies that weigh nothing.
#[derive(Default)]
pub(in crate::split) struct Fixed {
    pub(super) lists: [Cells; MOST_LISTS],
    /// Among many classes: each row's class, with its draws in the low half.
    pub(super) labels: Cells,
    /// The two classes of each list.
    pairs: [[i32; 2]; MOST_LISTS],
    /// The sum of each list.
    pub(super) totals: [i32; MOST_LISTS],
    pub(super) n_lists: usize,
    pub(super) packing: Packing,
    pub(super) draw_bits: u32,
    pub(super) rows: RowList,
    pub(super) n_rows: usize,
    pub(super) total_weight: i32,
    pub(super) total_sum: f32,
    /// Among many classes, the node's weighted Gini impurity.
    pub(super) impurity: f32,
    pub(super) min_leaf: i32,
    /// Turns a lane's score into a gain.
    pub(super) gain_unit: f64,
}

impl Fixed {
    /// Takes on a node, if the kernel suits it and is exact enough for it.
    #[inline(always)]
    pub fn load<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        (node, summary): (&NodeTerms, &Summary),
        draws: &[Draw],
    ) -> bool {
        let Some(by_row) = suited_ranks(problem).filter(|_| draws.len() <= MOST_ROWS) else {
            return false;
        };
        let listing = (problem, by_row, draws);
        self.pack_counts(simd, listing, (node, summary))
            || summary.classes().len() <= 2 && self.pack_separately(simd, listing, node)
    }

    /// Takes on a node if its weights are small counts of draws.
    #[inline(always)]
    pub fn pack_counts<S: Simd>(
        &mut self,
        simd: S,
        listing: Listing<impl Octets<S>>,
        (node, summary): (&NodeTerms, &Summary),
    ) -> bool {
        let (problem, _, draws) = listing;
        (self.n_rows, self.min_leaf) = (8 * draws.n_octets(), problem.min_leaf as i32);
        let counts_fit = |bits: u32| problem.weights.is_none() && summary.draws < 1 << bits;
        match summary.classes() {
            [_, _] if counts_fit(HALF - 1) => {
                let is_rarer = node.scaling.about_pivot();
                self.pack_with_draws(simd, listing, node, (is_rarer, 1.0), HALF);
            }
            [] if counts_fit(BYTE) => {
                let scale = sum_scale(node, 31 - BYTE);
                self.pack_with_draws(simd, listing, node, (node.scaling, scale), BYTE);
            }
            classes @ [_, _, .., (last, _)]
                if counts_fit(HALF - 1) && classes.len() <= MOST_CLASSES && *last < 1 << HALF =>
            {
                self.pack_classes(simd, listing, summary);
                self.impurity = node.squares as f32;
            }
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn pack_with_draws<S: Simd>(
        &mut self,
        simd: S,
        listing: Listing<impl Octets<S>>,
        node: &NodeTerms,
        (scaling, scale): (Scaling, f64),
        draw_bits: u32,
    ) {
        self.gain_unit = (node.weight * scale * scale).recip();
        let [total] = list(
            simd,
            &mut self.rows,
            listing,
            None,
            [&mut self.lists[0]],
            #[inline(always)]
            |octet| {
                let sums = octet.weights * scaling.residuals(octet.targets);
                [(rounded(sums * scale) << draw_bits) + octet.counts]
            },
        );
        (self.packing, self.n_lists, self.draw_bits) = (Packing::WithDraws, 1, draw_bits);
        (self.totals[0], self.total_sum) = (total, (total >> draw_bits) as f32);
        self.total_weight = total & ((1 << draw_bits) - 1);
    }

    #[inline(always)]
    fn pack_separately<S: Simd>(
        &mut self,
        simd: S,
        listing: Listing<&[Draw]>,
        node: &NodeTerms,
    ) -> bool {
        let (problem, ..) = listing;
        let (whole, is_weighted) = (f64::from(1 << 30), problem.weights.is_some());
        let sum_scale = sum_scale(node, 30);
        let weight_scale = if is_weighted { whole / node.weight } else { 1.0 };
        let [sums, weights, counts, ..] = &mut self.lists;
        let (mut too_light, zero) = (mask64x8::splat(simd, false), f64x8::splat(simd, 0.0));
        let totals = list(
            simd,
            &mut self.rows,
            listing,
            problem.weights,
            [sums, weights, counts],
            #[inline(always)]
            |octet| {
                let [weights, sums] = node.scaling.terms(octet);
                let (weights, is_drawn) = (weights * weight_scale, octet.counts.simd_gt(0));
                // A row of next to no weight and no residual counts only towards sizes. It gets the
                // least weight, which keeps a side of such rows from having none.
                let has_residual = node.scaling.residuals(octet.targets).abs().simd_ge(1e-9);
                let is_light = is_drawn & weights.simd_lt(f64::from(1 << LIGHTEST_BITS));
                too_light |= is_light & (weights.simd_gt(0.5) | has_residual);
                let weights = is_drawn.select(weights.max(1.0), zero);
                [rounded(sums * sum_scale), rounded(weights), octet.counts]
            },
        );
        self.totals[..3].copy_from_slice(&totals);
        (self.packing, self.n_lists) =
            (Packing::Separate, if problem.weight_tells_size() { 2 } else { 3 });
        (self.total_sum, self.total_weight) = (self.totals[0] as f32, self.totals[1]);
        self.gain_unit = weight_scale / (f64::from(self.total_weight) * sum_scale * sum_scale);
        !is_weighted || too_light.all_false()
    }

    #[inline(always)]
    fn pack_classes<S: Simd>(
        &mut self,
        simd: S,
        listing: Listing<impl Octets<S>>,
        summary: &Summary,
    ) {
        list(
            simd,
            &mut self.rows,
            listing,
            None,
            [&mut self.labels],
            #[inline(always)]
            |octet| [(rounded(octet.targets) << HALF) + octet.counts],
        );
        (self.packing, self.n_lists) = (Packing::Classes, summary.classes().len().div_ceil(2));
        for (pair, list) in summary.classes().chunks(2).zip(0..MOST_LISTS) {
            // An odd class out is paired with one that no row has.
            let [first, second] = [pair[0], pair.get(1).copied().unwrap_or((u32::MAX, 0.0))];
            self.pairs[list] = [first.0 as i32, second.0 as i32];
            self.totals[list] = first.1 as i32 + ((second.1 as i32) << HALF);
            for at in 0..self.n_rows.div_ceil(WIDEST) {
                let terms = self.class_terms(list, self.labels.sixteen(simd, at));
                self.lists[list].set_sixteen(at, terms);
            }
        }
        (self.total_weight, self.gain_unit) = (summary.draws as i32, 1.0);
    }

    /// What rows with these labels add to a list.
    #[inline(always)]
    pub(super) fn class_terms<S: Simd>(&self, list: usize, labels: i32x16<S>) -> i32x16<S> {
        let ([first, second], low_half) = (self.pairs[list], (1 << HALF) - 1);
        let (classes, zero) = (labels >> HALF & low_half, i32x16::splat(labels.simd, 0));
        let firsts = classes.simd_eq(first).select(labels & low_half, zero);
        classes.simd_eq(second).select(labels << HALF, firsts)
    }
}

/// The ranks by row, if the kernel suits the problem. Only a forest has them, and only a forest is
/// content with this precision.
#[inline(always)]
pub(in crate::split) fn suited_ranks<'a>(problem: &Problem<'a>) -> Option<&'a RanksByRow> {
    let suits = problem.criterion.is_squares()
        && problem.splitter == Splitter::Best
        && problem.min_leaf_fraction == 0.0
        && problem.monotonic.is_empty();
    problem.by_row.filter(|by_row| suits && by_row.most_values < 1 << CUT_BITS)
}

/// A power of two that keeps the sum of any of the node's residuals within this many bits.
///
/// Residuals sum to zero, so by Cauchy-Schwarz the square of such a sum is at most a quarter of the
/// weight times the squares. Halving its exponent is much quicker than a square root and a
/// division.
#[inline(always)]
fn sum_scale(node: &NodeTerms, bits: u32) -> f64 {
    const BIAS: u64 = f64::MAX_EXP as u64 - 1;
    const MANTISSA: u32 = f64::MANTISSA_DIGITS - 1;
    // A little over a quarter, which leaves room for the rounding of each row.
    let exponent = (0.251 * node.weight * node.squares).to_bits() >> MANTISSA;
    f64::from_bits((BIAS + u64::from(bits) + BIAS / 2 - exponent.div_ceil(2)) << MANTISSA)
}

/// A node's draws, and the table that they are rows of.
type Listing<'a, D> = (&'a Problem<'a>, &'a RanksByRow, D);

/// Lists a node's rows, and what `terms` makes of them. Returns the sum of each list.
#[inline(always)]
fn list<S: Simd, const N: usize>(
    simd: S,
    rows: &mut RowList,
    (problem, by_row, draws): Listing<impl Octets<S>>,
    row_weights: Option<&[f64]>,
    mut lists: [&mut Cells; N],
    mut terms: impl FnMut(Octet<S>) -> [i64x8<S>; N],
) -> [i32; N] {
    const OCTETS: usize = MOST_ROWS / 8;
    let mut rows = rows.begin(OCTETS, problem.n_rows(), by_row.stride());
    let mut totals = [i32x8::splat(simd, 0); N];
    // At least one cell of padding follows the rows, unless they fill the list.
    for list in &mut lists {
        list.as_chunks_mut::<WIDEST>().0[draws.n_octets().min(OCTETS) * 8 / WIDEST] = [0; WIDEST];
    }
    draws.for_each(
        simd,
        row_weights,
        #[inline(always)]
        |at, octet| {
            let terms = terms(octet);
            rows.set(at % OCTETS, octet.rows);
            for list in 0..N {
                let terms = low_halves(terms[list]);
                lists[list].as_chunks_mut::<8>().0[at % OCTETS] = terms.to_array();
                totals[list] += terms;
            }
        },
    );
    let mut sums = [0; N];
    for list in 0..N {
        sums[list] = totals[list].reduce_sum();
    }
    sums
}
