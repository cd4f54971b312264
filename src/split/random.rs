//! The kernel for extremely randomised trees (Geurts, Ernst and Wehenkel): one random cut.

use fearless_simd::{mask32x8, prelude::*, u32x8};

use super::groups::{Grouper, Span, accumulate, add};
use super::search::{Best, Cut, Search};
use super::sweep::Sweeper;
use crate::data::MISSING;
use crate::random::{self, Stream};

/// Offers a threshold that is uniform over the node's range, or a random subset of its levels.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    search: Search,
    (grouper, sweeper): (&mut Grouper, &mut Sweeper),
    stream: &mut Stream,
    best: &mut Best,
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
    let (mut rank, mut at, mut missing_left) = (0.0, span.highest, false);
    if span.lowest < span.highest {
        rank = column.rank_between(span.lowest, span.highest, stream.fraction());
        at = (rank as u32).max(span.lowest).min(span.highest - 1);
        missing_left = span.has_missing && stream.below(2) == 0;
    }
    // Subtracting one wraps the missing rank round to the top.
    let wrap = u32::from(!missing_left);
    let gain = gain(
        simd,
        search,
        (grouper, sweeper),
        #[inline(always)]
        |ranks| (ranks - wrap).simd_gt(at - wrap),
    );
    best.offer(search.feature, gain, || match at == span.highest {
        true => Cut::after(MISSING, true),
        false => Cut::Rank { at, missing_left, share: Some(rank - f64::from(at)) },
    });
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
    // Rows take turns among the cells of a side, as each addition to one waits for the last.
    let left = if is_variance {
        u32x8::simd_from(simd, [0, 2, 4, 6, 0, 2, 4, 6])
    } else {
        u32x8::splat(simd, 1)
    };
    for ranks in grouper.ranks.as_chunks_mut::<8>().0 {
        goes_right(u32x8::simd_from(simd, *ranks)).select(left + 1, left).store_array(ranks);
    }
    if !is_variance {
        let sides =
            grouper.group_gathered(search, Span { lowest: 1, highest: 2, has_missing: false });
        return sweeper
            .best_cut(search, sides, f64::MIN, 0.0)
            .map_or(f64::NEG_INFINITY, |(_, gain)| gain);
    }
    let mut cells = [[0.0; 2]; 8];
    accumulate(&grouper.ranks, &node.terms, &mut cells, |place| place as usize % 8);
    let [mut left, mut right] = [[0.0; 2]; 2];
    for [on_left, on_right] in cells.as_chunks::<2>().0 {
        add(&mut left, on_left);
        add(&mut right, on_right);
    }
    match left[0].min(right[0]) >= problem.least_weight() {
        true => left[1] * left[1] * node.weight / (left[0] * right[0]),
        false => f64::NEG_INFINITY,
    }
}
