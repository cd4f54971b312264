//! Divides a node's rows between its children, and states the split in the user's values.

use std::hint::select_unpredictable;

use super::model::{Rule, Split};
use crate::data::{MISSING, Ranked};
use crate::split::{Choice, Cut, Draw, Problem};

/// Working memory for dividing nodes.
#[derive(Default)]
pub(super) struct Partitioner {
    right: Vec<Draw>,
    level_goes_right: Vec<bool>,
}

impl Partitioner {
    /// Moves the draws that go left to the front. Returns their number, and the split.
    #[inline]
    pub fn apply(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &Choice,
    ) -> (usize, Split) {
        let column = problem.column(choice.feature);
        let (n_left, rule, missing_left) = match &choice.cut {
            &Cut::Rank { at, missing_left, threshold } => {
                // Subtracting one wraps the missing rank round to the top.
                let wrap = u32::from(!missing_left);
                let (mut below, mut above, mut met_missing) = (0, u32::MAX, false);
                let n_left = self.divide(draws, |draw| {
                    let rank = column.rank(draw.row);
                    let higher = rank > at;
                    below = below.max(select_unpredictable(higher, 0, rank));
                    above = above.min(select_unpredictable(higher, rank, u32::MAX));
                    met_missing |= rank == MISSING;
                    rank.wrapping_sub(wrap) > at - wrap
                });
                let missing_left =
                    if met_missing { missing_left } else { problem.left_is_heavier(draws, n_left) };
                let rule = if column.categorical {
                    Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32])
                } else {
                    Rule::AtMost(threshold.unwrap_or_else(|| between(column, below, above)))
                };
                (n_left, rule, missing_left)
            }
            Cut::Levels(levels) => {
                let mut goes_right = std::mem::take(&mut self.level_goes_right);
                goes_right.resize(goes_right.len().max(column.n_values() + 1), false);
                levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right);
                let n_left = self.divide(draws, |draw| goes_right[column.rank(draw.row) as usize]);
                self.level_goes_right = goes_right;
                let missing_left = match levels.iter().find(|level| level.0 == MISSING) {
                    Some(&(_, right)) => !right,
                    None => problem.left_is_heavier(draws, n_left),
                };
                let apart = levels.iter().filter(|level| level.1 == missing_left);
                let apart = apart.map(|level| column.value(level.0) as u32).collect();
                (n_left, Rule::Apart(apart), missing_left)
            }
        };
        (n_left, Split { feature: choice.feature as usize, rule, missing_left })
    }

    /// Stable, so that rows stay ascending and gathers run forward through memory. Each draw is
    /// written to both sides and only one end advances, so there is no branch to mispredict.
    #[inline(always)]
    pub fn divide(
        &mut self,
        draws: &mut [Draw],
        mut goes_right: impl FnMut(&Draw) -> bool,
    ) -> usize {
        self.right.resize(self.right.len().max(draws.len()), Draw::default());
        let right = &mut self.right[..draws.len()];
        let mut n_right = 0;
        for at in 0..draws.len() {
            let draw = draws[at];
            draws[at - n_right] = draw;
            right[n_right] = draw;
            n_right += usize::from(goes_right(&draw));
        }
        let n_left = draws.len() - n_right;
        draws[n_left..].copy_from_slice(&right[..n_right]);
        n_left
    }
}

/// A threshold that is at least the value ranked `below`, and under the one ranked `above`.
#[inline]
fn between(column: &Ranked, below: u32, above: u32) -> f64 {
    if above == u32::MAX {
        return f64::INFINITY;
    }
    let (low, high) = (column.value(below), column.value(above));
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}
