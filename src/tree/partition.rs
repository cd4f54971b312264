//! Divides a node's rows between its children, and states the split in the user's values.

use std::hint::select_unpredictable;

use super::model::{Rule, Split};
use crate::data::{MISSING, Ranked};
use crate::scratch::Scratch;
use crate::split::{Choice, Cut, Draw, Problem};

/// Working memory for dividing nodes.
#[derive(Default)]
pub(crate) struct Partitioner {
    right: Scratch<u128>,
    level_goes_right: Scratch<bool>,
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
        // The draws on the left, less those on the right.
        let mut balance = 0i64;
        let mut count = |draw: &Draw, right: bool| {
            balance += select_unpredictable(right, -i64::from(draw.count), draw.count.into());
            right
        };
        let left_is_heavier = |draws: &[Draw], n_left: usize, balance: i64| match problem.weights {
            None => balance >= 0,
            Some(_) => {
                problem.total_weight(&draws[..n_left]) >= problem.total_weight(&draws[n_left..])
            }
        };
        let (n_left, rule, missing_left) = match &choice.cut {
            &Cut::Rank { at, missing_left, threshold } => {
                let met_missing =
                    column.has_missing && draws.iter().any(|draw| reader.rank(draw.row) == MISSING);
                // Counted from just past the cut and wrapping round, the nearest rank above the cut
                // is the least and the nearest below it the greatest.
                let (past, mut least, mut greatest) = (at.wrapping_add(1), u32::MAX, 0);
                let n_right_ranks = u32::MAX - at + u32::from(!missing_left);
                let n_left = divide(&mut self.right, draws, |draw| {
                    let distance = reader.rank(draw.row).wrapping_sub(past);
                    (least, greatest) = (least.min(distance), greatest.max(distance));
                    count(draw, distance < n_right_ranks)
                });
                let (below, above) = (greatest.wrapping_add(past), least.wrapping_add(past));
                let missing_left = if met_missing {
                    missing_left
                } else {
                    left_is_heavier(draws, n_left, balance)
                };
                let rule = if column.categorical {
                    Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32])
                } else {
                    Rule::AtMost(threshold.unwrap_or_else(|| between(column, below, above)))
                };
                (n_left, rule, missing_left)
            }
            Cut::Levels(levels) => {
                let goes_right = self.level_goes_right.take(column.n_values() + 1);
                levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right);
                let n_left = divide(&mut self.right, draws, |draw| {
                    count(draw, goes_right[reader.rank(draw.row) as usize])
                });
                let missing_left = match levels.iter().find(|level| level.0 == MISSING) {
                    Some(&(_, right)) => !right,
                    None => left_is_heavier(draws, n_left, balance),
                };
                let mut apart = Vec::with_capacity(levels.len());
                apart.extend(
                    levels
                        .iter()
                        .filter(|level| level.1 == missing_left)
                        .map(|level| column.value(level.0) as u32),
                );
                (n_left, Rule::Apart(apart), missing_left)
            }
        };
        (n_left, Split { feature: choice.feature as usize, rule, missing_left })
    }

    /// Moves the draws that go left to the front, and returns their number.
    #[inline(always)]
    pub fn divide(&mut self, draws: &mut [Draw], goes_right: impl FnMut(&Draw) -> bool) -> usize {
        divide(&mut self.right, draws, goes_right)
    }
}

/// Stable, so that rows stay ascending and gathers run forward through memory. Each draw is written
/// to both sides and only one end advances, so there is no branch to mispredict.
#[inline(always)]
fn divide(
    right: &mut Scratch<u128>,
    draws: &mut [Draw],
    mut goes_right: impl FnMut(&Draw) -> bool,
) -> usize {
    // As plain bits, a draw moves whole rather than field by field.
    let draws: &mut [[u8; 16]] = bytemuck::cast_slice_mut(draws);
    let right: &mut [[u8; 16]] = bytemuck::cast_slice_mut(right.take(draws.len()));
    let mut n_left = 0;
    for at in 0..draws.len() {
        let goes_right = goes_right(&bytemuck::pod_read_unaligned(&draws[at]));
        right[at - n_left] = draws[at];
        draws[n_left] = draws[at];
        n_left += usize::from(!goes_right);
    }
    let n_right = draws.len() - n_left;
    draws[n_left..].copy_from_slice(&right[..n_right]);
    n_left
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
