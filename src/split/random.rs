//! The kernel for extremely randomised trees (Geurts, Ernst and Wehenkel): one random cut.

use fearless_simd::Simd;

use super::groups::{Grouper, Span};
use super::search::{Best, Cut, Search};
use super::sweep::Sweeper;
use crate::data::MISSING;
use crate::random::{self, Stream};

/// Offers a threshold that is uniform over the node's range, or a random subset of its levels.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    search: Search,
    grouper: &mut Grouper,
    sweeper: &mut Sweeper,
    stream: &mut Stream,
    best: &mut Best,
) {
    let column = search.column();
    let Some(span) = Span::gather(simd, search, &mut grouper.ranks) else { return };
    let bar = best.bar;
    let mut gain_of = |goes_right: &dyn Fn(u32) -> bool| {
        grouper.ranks.iter_mut().for_each(|rank| *rank = 1 + u32::from(goes_right(*rank)));
        let sides =
            grouper.group_gathered(search, Span { lowest: 1, highest: 2, has_missing: false });
        sweeper.best_cut(search, sides, bar, 0.0).map(|(_, gain)| gain)
    };
    if search.has_many_levels() {
        // A subset that leaves one side empty is drawn again.
        let ranks = || search.draws.iter().map(|draw| column.rank(draw.row));
        let side = |key: u64, rank: u32| random::derive(key, rank.into()) & 1 == 1;
        let mut keys = std::iter::repeat_with(|| stream.key());
        let divides = |&key: &u64| ranks().any(|rank| side(key, rank) != side(key, span.highest));
        let key = keys.find(divides).expect("the keys never end");
        if let Some(gain) = gain_of(&|rank| side(key, rank)) {
            let sides = || Cut::Levels(ranks().map(|rank| (rank, side(key, rank))).collect());
            best.offer(search.feature, gain, sides);
        }
        return;
    }
    let (cut, at, missing_left) = if span.lowest == span.highest {
        (Cut::after(MISSING, true), span.highest, false)
    } else {
        let (low, high, share) =
            (column.value(span.lowest), column.value(span.highest), stream.fraction());
        let drawn = low * (1.0 - share) + high * share;
        let threshold = if (low..high).contains(&drawn) { drawn } else { low };
        let at = column.rank_at_most(threshold, span.lowest..span.highest);
        let missing_left = span.has_missing && stream.below(2) == 0;
        (Cut::Rank { at, missing_left, threshold: Some(threshold) }, at, missing_left)
    };
    if let Some(gain) = gain_of(&|rank| (rank > at) | (rank == MISSING) & !missing_left) {
        best.offer(search.feature, gain, || cut);
    }
}
