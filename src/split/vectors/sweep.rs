//! Scores every cut of rows or levels that have been put in order.

use fearless_simd::{f64x4, prelude::*};

use super::levels::VectorLevels;
use super::{add, score};
use crate::scratch::Scratch;
use crate::sort::{Keyed, Sorter};
use crate::split::best::{BestSoFar, Cut};
use crate::split::groups::Span;
use crate::split::octets::total;
use crate::split::search::Search;

/// Working memory for searching one feature.
#[derive(Default)]
pub(in crate::split) struct VectorSweeper {
    ranks: Scratch<u32>,
    sorter: Sorter,
    cuts: CutScorer,
    levels: VectorLevels,
}

impl VectorSweeper {
    /// Offers the best split on one feature, trying missing values on either side.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, search: Search, best: &mut BestSoFar) {
        let Some(span) = Span::gather(simd, search, &mut self.ranks) else { return };
        let keys = self.ranks[..search.draws.len()].iter().map(|&rank| span.bin(rank, 0));
        let order = self.sorter.sort(keys, span.bin(span.highest, 0));
        if search.has_many_levels() {
            return self.levels.search(search, span, order, &mut self.cuts, best);
        }
        let rows = &search.node.vectors.rows;
        self.cuts.offer_best(
            (search.feature, order),
            #[inline(always)]
            |cuts, order| match search.node.is_squares && search.problem.weights.is_none() {
                true => cuts.score_from_the_left(simd, search, rows, order),
                false => cuts.score(search, rows, order),
            },
            |key| span.end_of(key, 0),
            best,
        );
    }

    /// Offers the best threshold on the sums of rows in `table`, whose `order` is keyed by rank.
    pub fn search_sums(
        &mut self,
        search: Search,
        table: &[[f64; 4]],
        order: &mut [Keyed],
        best: &mut BestSoFar,
    ) {
        let score = |cuts: &mut CutScorer, order: &[Keyed]| cuts.score(search, table, order);
        self.cuts.offer_best((search.feature, order), score, |rank| rank, best);
    }

    /// The greatest gain of a cut between two keys of such an order.
    pub fn best_gain(&mut self, search: Search, table: &[[f64; 4]], order: &[Keyed]) -> f64 {
        self.cuts.score(search, table, order)
    }

    /// The gain of one split, given a 1 for each row that goes left and a 2 for each of the others.
    pub fn gain_of_sides(&mut self, search: Search, sides: &[u32]) -> f64 {
        let vectors = &search.node.vectors;
        let sums = self.cuts.empty_sides(vectors.stride);
        for (row, &side) in vectors.rows.chunks_exact(vectors.stride).zip(sides) {
            add(sums[usize::from(side == 2)], row);
        }
        score(search, sums[0]) + score(search, sums[1])
    }
}

/// Working memory for scoring cuts.
#[derive(Default)]
pub(super) struct CutScorer {
    /// Of the cut after each item but the last. Minus infinity where it is not allowed.
    gains: Scratch<f64>,
    sides: Scratch<[f64; 4]>,
}

impl CutScorer {
    /// Offers the cut that `score` finds best, with the missing key 0 at either end of the order.
    #[inline(always)]
    fn offer_best(
        &mut self,
        (feature, order): (u32, &mut [Keyed]),
        score: impl Fn(&mut Self, &[Keyed]) -> f64,
        rank_of: impl Fn(u32) -> u32,
        best: &mut BestSoFar,
    ) {
        let has_missing = order[0].key == 0;
        for missing_left in [true, false] {
            let most = score(self, order);
            let tied = most - best.tie;
            best.offer(feature, most, || {
                Cut::after(rank_of(order[self.first_reaching(tied)].key), missing_left)
            });
            if !(has_missing && missing_left) {
                return;
            }
            order.rotate_left(order.partition_point(|item| item.key == 0));
        }
    }

    /// The last item on the left of the first cut that gains this much.
    pub fn first_reaching(&self, gain: f64) -> usize {
        self.gains.iter().take_while(|&&own| own < gain).count()
    }

    #[inline(always)]
    pub fn empty_sides(&mut self, stride: usize) -> [&mut [[f64; 4]]; 2] {
        let sides = self.sides.take(2 * stride);
        sides.fill([0.0; 4]);
        sides.split_at_mut(stride).into()
    }

    /// Scores the cuts between items of different keys, and returns the greatest gain. Each side is
    /// summed from its own end, so that light rows are not lost in the rounding of heavy ones.
    #[inline(always)]
    pub fn score(&mut self, search: Search, table: &[[f64; 4]], order: &[Keyed]) -> f64 {
        let stride = search.node.vectors.stride;
        let row = |item: Keyed| &table[item.place as usize * stride..][..stride];
        self.empty_sides(stride);
        let (gains, (left, right)) =
            (self.gains.take(order.len() - 1), self.sides.split_at_mut(stride));
        for (gain, pair) in gains.iter_mut().zip(order.windows(2)) {
            add(left, row(pair[0]));
            *gain =
                if pair[0].key == pair[1].key { f64::NEG_INFINITY } else { score(search, left) };
        }
        let mut most = f64::NEG_INFINITY;
        for (gain, &item) in gains.iter_mut().zip(&order[1..]).rev() {
            add(right, row(item));
            if *gain > f64::NEG_INFINITY {
                *gain += score(search, right);
                most = if *gain > most { *gain } else { most };
            }
        }
        most
    }

    /// The same for residuals with whole weights, where the right side mirrors the left.
    #[inline(always)]
    fn score_from_the_left<S: Simd>(
        &mut self,
        simd: S,
        Search { problem, node, .. }: Search,
        table: &[[f64; 4]],
        order: &[Keyed],
    ) -> f64 {
        let (stride, gains) = (node.vectors.stride, self.gains.take(order.len() - 1));
        gains.fill(0.0);
        // Two quads at a time, so that their sums stay in registers.
        for first in (1..stride).step_by(2) {
            match stride - first {
                1 => add_squares::<S, 1>(simd, &table[first..], stride, order, gains),
                _ => add_squares::<S, 2>(simd, &table[first..], stride, order, gains),
            }
        }
        let (least, terms) = (f64::from(problem.min_leaf), &*node.terms);
        let (mut left, mut most) = (0.0, f64::NEG_INFINITY);
        for (gain, pair) in gains.iter_mut().zip(order.windows(2)) {
            left += terms[pair[0].place as usize][0];
            let right = node.weight - left;
            let allowed = (pair[0].key != pair[1].key) & (left >= least) & (right >= least);
            *gain = if allowed { *gain * node.weight / (left * right) } else { f64::NEG_INFINITY };
            most = if *gain > most { *gain } else { most };
        }
        most
    }
}

/// Adds to each cut the squared sums, on its left, of the first `N` quads of each row.
#[inline(always)]
fn add_squares<S: Simd, const N: usize>(
    simd: S,
    table: &[[f64; 4]],
    stride: usize,
    order: &[Keyed],
    squares: &mut [f64],
) {
    let mut sums = [f64x4::splat(simd, 0.0); N];
    for (square, item) in squares.iter_mut().zip(order) {
        let row = &table[item.place as usize * stride..][..N];
        for quad in 0..N {
            sums[quad] += f64x4::simd_from(simd, row[quad]);
        }
        let mut lanes = sums[0] * sums[0];
        for sum in &sums[1..] {
            lanes += *sum * *sum;
        }
        *square += total(lanes);
    }
}
