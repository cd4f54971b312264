//! The kernel for extremely randomised trees (Geurts, Ernst and Wehenkel): one random cut.

use fearless_simd::{f64x4, mask32x8, prelude::*, u32x8};

use super::best::{BestSoFar, Cut, RankCut};
use super::criterion::Criterion;
use super::groups::{Grouper, Span};
use super::search::Search;
use super::sweep::Sweeper;
use crate::data::{MISSING, Ranked};
use crate::random::{self, Stream};

/// Offers a threshold that is uniform over the node's range, or a random subset of its levels.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    search: Search,
    (grouper, sweeper): (&mut Grouper, &mut Sweeper),
    stream: &mut Stream,
    best: &mut BestSoFar,
) {
    let column = search.column();
    let Some(span) = Span::gather(simd, search, &mut grouper.ranks) else { return };
    if search.has_many_levels() {
        let side = |key: u64, rank: u32| random::derive(key, rank.into()) & 1 == 1;
        // A subset that leaves one side empty is drawn again.
        let mut key = stream.key();
        while grouper.ranks.iter().all(|&rank| side(key, rank) == side(key, span.highest)) {
            key = stream.key();
        }
        grouper.ranks.iter_mut().for_each(|rank| *rank = side(key, *rank).into());
        let gain = gain(
            simd,
            search,
            (grouper, sweeper),
            #[inline(always)]
            |sides| sides.simd_eq(1),
        );
        let ranks = (0..search.draws.len()).map(|place| search.ranks().rank(place));
        best.offer(search.feature, gain, || {
            Cut::Levels(ranks.map(|rank| (rank, side(key, rank))).collect())
        });
        return;
    }
    let cut = RandomCut::new(column, span, stream);
    // Subtracting one wraps the missing rank round to the top.
    let wrap = u32::from(!cut.missing_left);
    let gain = gain(
        simd,
        search,
        (grouper, sweeper),
        #[inline(always)]
        |ranks| (ranks - wrap).simd_gt(cut.at - wrap),
    );
    best.offer(search.feature, gain, || cut.cut());
}

/// A threshold that is uniform over a node's range. Ranks up to `at` go left.
#[derive(Clone, Copy)]
pub(super) struct RandomCut {
    at: u32,
    missing_left: bool,
    /// `None` where the node has one value, which is set apart from the missing ones.
    fraction: Option<f64>,
}

impl RandomCut {
    #[inline(always)]
    pub fn new(column: &Ranked, span: Span, stream: &mut Stream) -> Self {
        if span.lowest >= span.highest {
            return Self { at: span.highest, missing_left: false, fraction: None };
        }
        let (at, fraction) = column.rank_between(span.lowest, span.highest, stream.fraction());
        let missing_left = span.has_missing && stream.below(2) == 0;
        Self { at, missing_left, fraction: Some(fraction) }
    }

    #[inline(always)]
    pub fn sends_right(self, rank: u32) -> bool {
        if rank == MISSING { !self.missing_left } else { rank > self.at }
    }

    #[inline(always)]
    pub fn cut(self) -> Cut {
        match self {
            Self { fraction: None, .. } => Cut::after(MISSING, true),
            Self { at, missing_left, fraction } => {
                Cut::Rank(RankCut { at, missing_left, fraction })
            }
        }
    }
}

/// The gain of dividing the gathered ranks, or minus infinity if that is not allowed.
#[inline(always)]
fn gain<S: Simd>(
    simd: S,
    search: Search,
    (grouper, sweeper): (&mut Grouper, &mut Sweeper),
    goes_right: impl Fn(u32x8<S>) -> mask32x8<S>,
) -> f64 {
    let Search { problem, node, feature, .. } = search;
    let is_variance = node.is_squares
        && node.n_classes == 1
        && problem.weight_tells_size()
        && problem.direction(feature) == 0;
    if !is_variance {
        let left = u32x8::splat(simd, 1);
        for ranks in grouper.ranks.as_chunks_mut::<8>().0 {
            goes_right(u32x8::simd_from(simd, *ranks)).select(left + 1, left).store_array(ranks);
        }
        if problem.criterion == Criterion::AbsoluteError {
            return sweeper.medians.gain_of_sides(search, &grouper.ranks);
        } else if node.n_classes == 0 {
            return sweeper.vectors.gain_of_sides(search, &grouper.ranks);
        }
        let sides =
            grouper.group_gathered(search, Span { lowest: 1, highest: 2, has_missing: false });
        let cut = sweeper.best_cut(search, sides, f64::MIN, 0.0);
        return cut.map_or(f64::NEG_INFINITY, |(_, gain)| gain);
    }
    // A vector holds the terms of two rows, and two bits pick the factors that keep either or both.
    const KEEP: [[f64; 4]; 4] =
        [[0., 0., 0., 0.], [1., 1., 0., 0.], [0., 0., 1., 1.], [1., 1., 1., 1.]];
    let [mut lefts, mut rights] = [[f64x4::splat(simd, 0.0); 2]; 2];
    let terms = node.terms.as_flattened().as_chunks::<16>().0;
    for (&ranks, terms) in grouper.ranks.as_chunks::<8>().0.iter().zip(terms) {
        let bits = goes_right(u32x8::simd_from(simd, ranks)).to_bitmask() as usize;
        for pair in 0..4 {
            let terms = f64x4::from_slice(simd, &terms[4 * pair..][..4]);
            let right = terms * f64x4::simd_from(simd, KEEP[bits >> (2 * pair) & 3]);
            rights[pair % 2] += right;
            lefts[pair % 2] += terms - right;
        }
    }
    let (left, right) = (lefts[0] + lefts[1], rights[0] + rights[1]);
    let (left, right) = ([left[0] + left[2], left[1] + left[3]], right[0] + right[2]);
    match left[0].min(right) >= problem.least_weight() {
        true => left[1] * left[1] * node.weight / (left[0] * right),
        false => f64::NEG_INFINITY,
    }
}
