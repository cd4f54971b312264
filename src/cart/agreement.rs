//! The split on one feature that best imitates a split.
//!
//! A surrogate scores the weight that it sends the same way as the split, so rows that lack its own
//! feature count against it. It must beat sending every row to the heavier side. Two more rules are
//! rpart's, whose trees cannot be matched without them: a threshold must send at least two rows
//! each way, and a set of levels must place at least two rows rightly and two wrongly.

use std::hint::select_unpredictable;

use super::TIE;
use super::many_levels::has_many_levels;
use super::split::Surrogate;
use crate::data::{MISSING, Ranked};
use crate::sort::Keyed;
use crate::split::Draw;
use crate::tree::{Rule, Split, between};

pub(super) const FEWEST_ROWS: usize = 2;

/// The best surrogate on one feature. Of equal ones, the lower threshold wins.
struct Candidate {
    /// The weight that it sends the same way as the primary split.
    weight: f64,
    rule: Rule,
    reversed: bool,
    other_levels: Option<Vec<u32>>,
}

/// How the primary split divided its rows.
pub(super) struct PrimarySplit<'a> {
    /// Places before this one went left.
    pub middle: u32,
    /// Of the left and the right side.
    pub totals: [f64; 2],
    /// By place, unless all are 1.
    pub weights: Option<&'a [f64]>,
    /// The node's rows that the split could not place.
    pub unplaced: &'a [Draw],
}

impl PrimarySplit<'_> {
    /// A feature's best surrogate, if it would join the `most` that have been `found`. `entries`
    /// are the placed rows, keyed and sorted by rank.
    pub fn best_surrogate(
        &self,
        (feature, column): (u32, &Ranked),
        entries: &[Keyed],
        found: &[Surrogate],
        most: usize,
    ) -> Option<Surrogate> {
        let [left, right] = self.totals;
        let (total, majority) = (left + right, left.max(right));
        let bar =
            (found.get(most - 1).map_or(majority / total, |last| last.agreement) + TIE) * total;
        let n_missing = entries.iter().take_while(|entry| entry.key == MISSING).count();
        let (missing, entries) = entries.split_at(n_missing);
        let (lost, _) = self.tally(missing);
        let totals = [left - lost[0], right - lost[1]];
        let Candidate { weight, rule, reversed, other_levels } = match column.categorical {
            true => self.best_levels(column, entries, totals, bar)?,
            false => self.best_threshold(column, entries, totals, bar)?,
        };
        let split = Split { feature: feature as usize, rule, missing_left: false };
        let adjusted = (weight - majority) / (total - majority);
        Some(Surrogate { split, reversed, other_levels, agreement: weight / total, adjusted })
    }

    /// Sending the lowest rows left agrees on the whole right side, plus their *lead*: their weight
    /// that went left less that which went right. So the best cuts are at the lead's two extremes.
    fn best_threshold(
        &self,
        column: &Ranked,
        entries: &[Keyed],
        totals: [f64; 2],
        bar: f64,
    ) -> Option<Candidate> {
        let last_cut = entries.len().checked_sub(FEWEST_ROWS).filter(|&cut| cut >= FEWEST_ROWS)?;
        let tie = TIE * (totals[0] + totals[1]);
        let step = |entry: &Keyed| self.weight(entry) * [1.0, -1.0][self.side(entry)];
        let mut lead: f64 = entries[..FEWEST_ROWS - 1].iter().map(step).sum();
        let (mut to_beat, mut cuts) = ([bar - totals[1], bar - totals[0]], [0; 2]);
        for (pair, cut) in entries[FEWEST_ROWS - 1..=last_cut].windows(2).zip(FEWEST_ROWS..) {
            lead += step(&pair[0]);
            for (side, lead) in [lead, -lead].into_iter().enumerate() {
                let is_better = (lead > to_beat[side]) & (pair[0].key != pair[1].key);
                cuts[side] = select_unpredictable(is_better, cut, cuts[side]);
                to_beat[side] = select_unpredictable(is_better, lead + tie, to_beat[side]);
            }
        }
        let weights = [0, 1].map(|side| totals[1 - side] + to_beat[side] - tie);
        let side = match cuts {
            [0, 0] => return None,
            [_, 0] | [0, _] => usize::from(cuts[0] == 0),
            _ if (weights[0] - weights[1]).abs() <= tie => usize::from(cuts[1] < cuts[0]),
            _ => usize::from(weights[1] > weights[0]),
        };
        // The threshold lies before the next value of any row, placed by the split or not.
        let (low, high) = (entries[cuts[side] - 1].key, entries[cuts[side]].key);
        let unplaced = self.unplaced.iter().map(|draw| column.rank(draw.row));
        let threshold =
            between(column, low, unplaced.filter(|&rank| rank > low).fold(high, u32::min));
        // Adding and removing the tie left its rounding in a count.
        let weight = if self.weights.is_none() { weights[side].round() } else { weights[side] };
        let rule = Rule::AtMost(threshold);
        Some(Candidate { weight, rule, reversed: side == 1, other_levels: None })
    }

    /// Each level goes where most of its weight went, or on a tie where most of all did. Many
    /// levels could imitate any split, so each of their rows is scored by the others of its level.
    fn best_levels(
        &self,
        column: &Ranked,
        entries: &[Keyed],
        totals: [f64; 2],
        bar: f64,
    ) -> Option<Candidate> {
        let heavier =
            |[left, right]: [f64; 2]| (left != right).then_some(usize::from(right > left));
        let side_of = |weights| heavier(weights).or(heavier(totals)).unwrap_or(1);
        let runs = || {
            entries.chunk_by(|a, b| a.key == b.key).map(|run| {
                let (weights, counts) = self.tally(run);
                let side = side_of(weights);
                let is_placed_by_others = |entry: &&Keyed| {
                    let mut others = weights;
                    others[self.side(entry)] -= self.weight(entry);
                    side_of(others) == self.side(entry)
                };
                let agreeing = match has_many_levels(column) {
                    true => run.iter().filter(is_placed_by_others).map(|at| self.weight(at)).sum(),
                    false => weights[side],
                };
                (run[0].key, side, agreeing, counts[1 - side])
            })
        };
        let (weight, misplaced) = runs().fold((0.0, 0), |sum, run| (sum.0 + run.2, sum.1 + run.3));
        if weight <= bar || misplaced.min(entries.len() - misplaced) < FEWEST_ROWS {
            return None;
        }
        let mut levels = [Vec::new(), Vec::new()];
        runs().for_each(|(rank, side, ..)| levels[side].push(column.value(rank) as u32));
        let [left, right] = levels;
        let rule = Rule::Apart(left);
        Some(Candidate { weight, rule, reversed: false, other_levels: Some(right) })
    }

    /// The weight and the number of the entries that went each way.
    #[inline]
    pub fn tally(&self, entries: &[Keyed]) -> ([f64; 2], [usize; 2]) {
        let n_right: usize = entries.iter().map(|entry| self.side(entry)).sum();
        let counts = [entries.len() - n_right, n_right];
        let mut weights = counts.map(|count| count as f64);
        if self.weights.is_some() {
            weights = [0.0; 2];
            entries.iter().for_each(|entry| weights[self.side(entry)] += self.weight(entry));
        }
        (weights, counts)
    }

    #[inline(always)]
    pub fn side(&self, entry: &Keyed) -> usize {
        usize::from(entry.place >= self.middle)
    }

    #[inline(always)]
    pub fn weight(&self, entry: &Keyed) -> f64 {
        self.weights.map_or(1.0, |weights| weights[entry.place as usize])
    }
}

/// Puts a surrogate after those that it does not beat, and keeps the first `most`.
pub(super) fn insert_ranked(found: &mut Vec<Surrogate>, surrogate: Surrogate, most: usize) {
    let place = found.partition_point(|other| other.agreement + TIE >= surrogate.agreement);
    if place < most {
        found.truncate(most - 1);
        found.insert(place, surrogate);
    }
}
