//! One row's predicted distribution: an even mixture of the targets in its leaves.

use ndarray::ArrayView1;

use crate::analysis::leaves::{LeafLists, Members};
use crate::analysis::tally::Tally;

/// A sum of fractions that falls short of a level by less than this part of it has reached it.
const ROUNDING: f64 = 1e-12;
/// A quantile found by search costs about as much, per leaf, as listing this many members.
const MEMBERS_PER_SEARCH: usize = 64;

/// Reused from row to row.
pub(super) struct Distribution<'a> {
    /// Ascending. The lists hold positions in them.
    targets: &'a [f64],
    lists: &'a LeafLists,
    leaves: Vec<Members<'a>>,
    tally: Tally,
    /// Each position that has a fraction, with the sum of the fractions up to it.
    steps: Vec<(u32, f64)>,
    /// For each leaf, how many members lie below the range of a search, its pivot and its end.
    brackets: Vec<[usize; 3]>,
}

impl<'a> Distribution<'a> {
    pub fn new(targets: &'a [f64], lists: &'a LeafLists) -> Self {
        let tally = Tally::new(targets.len());
        Self { targets, lists, leaves: Vec::new(), tally, steps: Vec::new(), brackets: Vec::new() }
    }

    /// Becomes the distribution of the row that has these leaves, and says whether it has any.
    pub fn mix(&mut self, leaves: ArrayView1<u32>) -> bool {
        self.lists.find(leaves, &mut self.leaves);
        !self.leaves.is_empty()
    }

    /// Fills `out` with the quantile at each of `levels`.
    pub fn quantiles(&mut self, levels: &[f64], out: &mut [f64]) {
        let n_leaves = self.leaves.len();
        let n_members: usize = self.leaves.iter().map(|leaf| leaf.rows.len()).sum();
        let searches = n_members > MEMBERS_PER_SEARCH * n_leaves * levels.len();
        if !searches {
            self.list_steps();
        }
        for (quantile, &level) in out.iter_mut().zip(levels) {
            let needed = (level * n_leaves as f64 * (1.0 - ROUNDING)).max(f64::MIN_POSITIVE);
            let position = if level == 1.0 {
                None
            } else if searches {
                Some(self.search(needed))
            } else {
                self.steps.get(self.steps.partition_point(|step| step.1 < needed)).map(|s| s.0)
            };
            *quantile = self.targets[position.unwrap_or_else(|| self.span().1) as usize];
        }
    }

    /// How central a value is: the lesser of the fractions at or below it and at or above it.
    /// Outside the range of the targets, where that is 0, it is minus the distance from the range.
    pub fn depth(&self, value: f64) -> f64 {
        let n_leaves = self.leaves.len() as f64;
        let below = self.fraction_below(self.targets.partition_point(|&y| y < value) as u32);
        let up_to = self.fraction_below(self.targets.partition_point(|&y| y <= value) as u32);
        let depth = up_to.min(n_leaves - below) / n_leaves;
        if depth > 0.0 {
            return depth;
        }
        let (first, last) = self.span();
        (value - self.targets[first as usize]).min(self.targets[last as usize] - value).min(0.0)
    }

    /// The levels whose quantiles enclose the values of at least this depth.
    pub fn levels_at(depth: f64) -> [f64; 2] {
        // A value of exactly this depth is inside, so the upper level must pass what is below it.
        let tail = (depth - 2.0 * ROUNDING).clamp(0.0, 0.5);
        [tail, 1.0 - tail]
    }

    fn list_steps(&mut self) {
        let Self { leaves, tally, steps, .. } = self;
        leaves.iter().for_each(|leaf| leaf.add_fractions(tally));
        tally.sort();
        steps.clear();
        let mut total = 0.0;
        steps.extend(tally.drain().map(|(at, fraction)| {
            total += fraction;
            (at, total)
        }));
    }

    /// A position of the first target at which the sum of fractions reaches `needed`.
    fn search(&mut self, needed: f64) -> u32 {
        let (mut low, mut high) = self.span();
        // The sums of fractions before `low`, and up to `high`.
        let (mut below, mut above) = (0.0, self.leaves.len() as f64);
        self.brackets.clear();
        self.brackets.extend(self.leaves.iter().map(|leaf| [0, 0, leaf.rows.len()]));
        let (first_width, mut was_halved) = (f64::from(high - low), true);
        while self.targets[low as usize] < self.targets[high as usize] {
            // Interpolation search, which errs towards the middle so that both ends close in. A
            // step that fails to halve the range is followed by one that does.
            let width = f64::from(high - low);
            let guess = width * (needed - below) / (above - below);
            let margin =
                if was_halved { width.sqrt() + width * width / first_width / 8.0 } else { width };
            let offset = (width / 2.0).max(guess - margin).min(guess + margin);
            let (pivot, mut sum) = (low + (offset as u32).min(high - low - 1), 0.0);
            for (leaf, [start, count, end]) in self.leaves.iter().zip(&mut self.brackets) {
                *count = *start + leaf.rows[*start..*end].partition_point(|&row| row <= pivot);
                sum += leaf.fraction_of_first(*count);
            }
            let reached = sum >= needed;
            (low, high) = if reached { (low, pivot) } else { (pivot + 1, high) };
            (below, above) = if reached { (below, sum) } else { (sum, above) };
            was_halved = !was_halved || f64::from(high - low) <= width / 2.0;
            let moved = if reached { 2 } else { 0 };
            self.brackets.iter_mut().for_each(|bracket| bracket[moved] = bracket[1]);
        }
        high
    }

    /// Summed over the leaves, so that the whole is their number.
    fn fraction_below(&self, end: u32) -> f64 {
        self.leaves.iter().map(|leaf| leaf.fraction_below(end)).sum()
    }

    /// The first and last positions that have a fraction.
    fn span(&self) -> (u32, u32) {
        let ends = self.leaves.iter().map(|leaf| (leaf.rows[0], leaf.rows[leaf.rows.len() - 1]));
        ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }
}
