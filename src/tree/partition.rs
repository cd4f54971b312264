//! Divides a node's rows between its children, and states the split in the user's values.

use fearless_simd::{Level, mask32x8, prelude::*, u8x16, u32x8};

use super::model::{Rule, Split};
use crate::data::{MISSING, Ranked};
use crate::float::mix;
use crate::scratch::Scratch;
use crate::simd::dispatch;
use crate::split::{Choice, Cut, Draw, Problem};

const _: () = assert!(size_of::<Draw>() == 16);

/// Working memory for dividing nodes.
pub(crate) struct Partitioner {
    level: Level,
    sides: Sides,
    level_goes_right: Scratch<u32>,
}

impl Default for Partitioner {
    fn default() -> Self {
        Self { level: Level::new(), sides: Sides::default(), level_goes_right: Scratch::default() }
    }
}

#[derive(Default)]
struct Sides {
    /// A bit for each draw that goes right.
    rights: Scratch<u8>,
    spare: Scratch<Draw>,
}

/// How a node was divided.
struct Division {
    n_left: usize,
    right_draws: u32,
    all_draws: u32,
}

impl Partitioner {
    /// Moves the draws that go left to the front. Returns their number, and the split.
    #[inline(always)]
    pub fn apply(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &Choice,
    ) -> (usize, Split) {
        let column = problem.column(choice.feature);
        let reader = column.reader();
        let (division, rule, missing_left) = match &choice.cut {
            &Cut::Rank { at, missing_left, share } => {
                let met_missing =
                    column.has_missing && draws.iter().any(|draw| reader.rank(draw.row) == MISSING);
                let (division, below, above) = dispatch!(self.level, simd => {
                    // Counted from just past the cut and wrapping round, the nearest rank above the
                    // cut is the least and the nearest below it the greatest. Missing lies between.
                    let (past, n_right_ranks) = (at.wrapping_add(1), u32::MAX - at + u32::from(!missing_left));
                    let (mut least, mut greatest) = (u32x8::splat(simd, u32::MAX), u32x8::splat(simd, 0));
                    let division = divide(simd, &mut self.sides, draws, #[inline(always)] |octet| {
                        let distances = reader.octet(rows(simd, octet)) - past;
                        (least, greatest) = (least.min(distances), greatest.max(distances));
                        distances.simd_lt(n_right_ranks)
                    });
                    (division, greatest.reduce_max().wrapping_add(past), least.reduce_min().wrapping_add(past))
                });
                let missing_left = if met_missing {
                    missing_left
                } else {
                    division.left_is_heavier(problem, draws)
                };
                let rule = if column.categorical {
                    Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32])
                } else {
                    Rule::AtMost(share.map_or_else(
                        || between(column, below, above),
                        |share| past(column, at, share),
                    ))
                };
                (division, rule, missing_left)
            }
            Cut::Levels(levels) => {
                let goes_right = self.level_goes_right.take(column.n_values() + 1);
                levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right.into());
                let division = dispatch!(self.level, simd => divide(simd, &mut self.sides, draws, #[inline(always)] |octet| {
                    let ranks = reader.octet(rows(simd, octet));
                    u32x8::from_fn(simd, |lane| goes_right[ranks[lane] as usize]).simd_gt(0)
                }));
                let missing_left = match levels.iter().find(|level| level.0 == MISSING) {
                    Some(&(_, right)) => !right,
                    None => division.left_is_heavier(problem, draws),
                };
                let mut apart = Vec::with_capacity(levels.len());
                apart.extend(
                    levels
                        .iter()
                        .filter(|level| level.1 == missing_left)
                        .map(|level| column.value(level.0) as u32),
                );
                (division, Rule::Apart(apart), missing_left)
            }
        };
        (division.n_left, Split { feature: choice.feature as usize, rule, missing_left })
    }

    /// Moves the draws that go left to the front, and returns their number. A draw may be
    /// asked about more than once.
    pub fn divide(&mut self, draws: &mut [Draw], goes_right: impl Fn(&Draw) -> bool) -> usize {
        dispatch!(self.level, simd => divide(simd, &mut self.sides, draws, |octet| {
            u32x8::from_fn(simd, |lane| goes_right(octet[lane]).into()).simd_gt(0)
        }))
        .n_left
    }
}

impl Division {
    #[inline(always)]
    fn left_is_heavier(&self, problem: &Problem, draws: &[Draw]) -> bool {
        let (left, right) = draws.split_at(self.n_left);
        match problem.weights {
            None => self.all_draws - self.right_draws >= self.right_draws,
            Some(_) => problem.total_weight(left) >= problem.total_weight(right),
        }
    }
}

/// Decides the side of each draw, eight at a time, and then moves them.
#[inline(always)]
fn divide<S: Simd>(
    simd: S,
    Sides { rights, spare }: &mut Sides,
    draws: &mut [Draw],
    mut goes_right: impl FnMut([&Draw; 8]) -> mask32x8<S>,
) -> Division {
    let (zero, lanes) = (u32x8::splat(simd, 0), u32x8::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
    let (mut all_draws, mut right_draws) = (zero, zero);
    let ((whole, rest), rights) = (draws.as_chunks::<8>(), rights.take(draws.len() / 8 + 1));
    for ([a, b, c, d, e, f, g, h], rights) in whole.iter().zip(rights.iter_mut()) {
        let octet = [a, b, c, d, e, f, g, h];
        let (mask, counts) = (goes_right(octet), u32x8::from_fn(simd, |lane| octet[lane].count));
        all_draws += counts;
        right_draws += mask.select(counts, zero);
        *rights = mask.to_bitmask() as u8;
    }
    if let Some(last) = rest.len().checked_sub(1) {
        let at = |lane: usize| &rest[lane.min(last)];
        let octet = [at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(6)];
        let counts = u32x8::from_fn(simd, |lane| octet[lane].count);
        let (mask, counts) = (goes_right(octet), lanes.simd_le(last as u32).select(counts, zero));
        all_draws += counts;
        right_draws += mask.select(counts, zero);
        rights[whole.len()] = mask.to_bitmask() as u8;
    }
    let n_left = move_apart(simd, draws, rights, spare.take(draws.len()));
    Division { n_left, all_draws: all_draws.reduce_sum(), right_draws: right_draws.reduce_sum() }
}

/// Moves the draws whose bit is set to the back, and returns the number of the others.
///
/// Stable, so that rows stay ascending and gathers run forward through memory. Each draw is written
/// to both sides and only one end advances, so there is no branch to mispredict.
#[inline(always)]
fn move_apart<S: Simd>(simd: S, draws: &mut [Draw], rights: &[u8], spare: &mut [Draw]) -> usize {
    let length = draws.len();
    assert!(spare.len() >= length && rights.len() > length / 8);
    let source = draws.as_mut_ptr();
    let (mut left, mut right) = (source, spare.as_mut_ptr());
    let mut move_one = |at: usize, bits: u8| {
        let goes_right = usize::from(bits) >> (at % 8) & 1;
        // SAFETY: `at` is under `length`. Between them `left` and `right` have advanced `at` times,
        // so each points within a buffer of at least `length` draws. A draw is 16 plain bytes.
        unsafe {
            // As one vector, a draw moves whole rather than field by field.
            let draw = u8x16::load_array_ref(simd, &*source.add(at).cast());
            draw.store_array(&mut *left.cast());
            draw.store_array(&mut *right.cast());
            (left, right) = (left.add(1).sub(goes_right), right.add(goes_right));
        }
    };
    for (octet, &bits) in rights[..length / 8].iter().enumerate() {
        for lane in 0..8 {
            move_one(8 * octet + lane, bits);
        }
    }
    for at in length / 8 * 8..length {
        move_one(at, rights[length / 8]);
    }
    let n_left = (left.addr() - source.addr()) / size_of::<Draw>();
    draws[n_left..].copy_from_slice(&spare[..length - n_left]);
    n_left
}

#[inline(always)]
fn rows<S: Simd>(simd: S, octet: [&Draw; 8]) -> u32x8<S> {
    u32x8::from_fn(simd, |lane| octet[lane].row)
}

/// A threshold that is at least the value ranked `below`, and under the one ranked `above`.
#[inline]
pub(crate) fn between(column: &Ranked, below: u32, above: u32) -> f64 {
    if above == MISSING {
        return f64::INFINITY;
    }
    let (low, high) = (column.value(below), column.value(above));
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}

/// A threshold a `share` of the way from the value of `rank` to the next, and short of that.
fn past(column: &Ranked, rank: u32, share: f64) -> f64 {
    let (low, high) = (column.value(rank), column.value(rank + 1));
    Some(mix(low, high, share)).filter(|value| (low..high).contains(value)).unwrap_or(low)
}
