//! The cuts that leave enough draws on both sides, where real weights hide the count.
//!
//! Few cuts that could take the lead have a side light enough to be in doubt. So the draws are not
//! summed with the terms, and are only counted for such a cut.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::Range;

use crate::data::MISSING;
use crate::split::search::Search;

/// For one feature: the ranks after which it may be cut, with missing rows right and then left.
#[derive(Default)]
pub(super) struct AllowedCuts(OnceCell<[Range<u32>; 2]>);

impl AllowedCuts {
    /// Whether the cut after `rank`, whose lighter side has this weight, makes no child too small.
    #[inline(always)]
    pub fn allows(&self, search: Search, lighter: f64, rank: u32, missing_left: bool) -> bool {
        lighter >= search.node.ample_weight
            || self.0.get_or_init(|| allowed(search))[usize::from(missing_left)].contains(&rank)
    }
}

#[inline(never)]
fn allowed(search: Search) -> [Range<u32>; 2] {
    let (ranks, least) = (search.ranks(), search.problem.min_leaf);
    let (mut rows, mut still_needed) = (Vec::with_capacity(search.draws.len()), least);
    for (place, draw) in search.draws.iter().enumerate() {
        match ranks.rank(place) {
            MISSING => still_needed = still_needed.saturating_sub(draw.count),
            rank => rows.push((rank, draw.count)),
        }
    }
    let needs = [least, still_needed];
    let starts = reach(&mut rows, needs, |rank| rank, [MISSING, u32::MAX]);
    let ends = reach(&mut rows, needs, Reverse, [u32::MAX, MISSING]);
    [starts[0]..ends[1], starts[1]..ends[0]]
}

/// The rank at which the rows, taken in this order, have made up each number of draws. The first
/// number is the larger.
fn reach<K: Ord>(
    rows: &mut [(u32, u32)],
    needs: [u32; 2],
    order: impl Fn(u32) -> K,
    [at_once, never]: [u32; 2],
) -> [u32; 2] {
    let n_first = rows.len().min(needs[0] as usize);
    if n_first < rows.len() {
        rows.select_nth_unstable_by_key(n_first, |row| order(row.0));
    }
    rows[..n_first].sort_unstable_by_key(|row| order(row.0));
    needs.map(|need| {
        let mut taken = 0;
        let is_enough = |&&(_, count): &&(u32, u32)| {
            taken += count;
            taken >= need
        };
        if need == 0 { at_once } else { rows.iter().find(is_enough).map_or(never, |row| row.0) }
    })
}
