//! One row's predicted distribution: an even mixture of the targets in its leaves.

use ndarray::ArrayView1;

use crate::analysis::leaves::{LeafLists, Members};
use crate::analysis::tally::Tally;

/// A sum of shares that falls short of a level by less than this part of it has reached it.
const ROUNDING: f64 = 1e-12;
/// A quantile found by bisection costs about as much, per leaf, as listing this many members.
const MEMBERS_PER_BISECTION: usize = 64;

/// Reused from row to row.
pub(super) struct Distribution<'a> {
    /// Ascending. The lists hold positions in them.
    targets: &'a [f64],
    lists: &'a LeafLists,
    leaves: Vec<Members<'a>>,
    tally: Tally,
    /// Each position that has a share, with the sum of the shares up to it.
    steps: Vec<(u32, f64)>,
    /// For each leaf, how many members lie below the range of a bisection, its middle and its end.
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
        let bisect = n_members > MEMBERS_PER_BISECTION * n_leaves * levels.len();
        if !bisect {
            self.list_steps();
        }
        for (quantile, &level) in out.iter_mut().zip(levels) {
            let needed = (level * n_leaves as f64 * (1.0 - ROUNDING)).max(f64::MIN_POSITIVE);
            let position = if level == 1.0 {
                None
            } else if bisect {
                Some(self.bisect(needed))
            } else {
                self.steps.get(self.steps.partition_point(|step| step.1 < needed)).map(|s| s.0)
            };
            *quantile = self.targets[position.unwrap_or_else(|| self.span().1) as usize];
        }
    }

    /// How central a value is: the lesser of the shares at or below it and at or above it. Outside
    /// the range of the targets, where that is 0, it is minus the distance from the range.
    pub fn depth(&self, value: f64) -> f64 {
        let n_leaves = self.leaves.len() as f64;
        let below = self.share_below(self.targets.partition_point(|&y| y < value) as u32);
        let up_to = self.share_below(self.targets.partition_point(|&y| y <= value) as u32);
        let depth = up_to.min(n_leaves - below) / n_leaves;
        if depth > 0.0 {
            return depth;
        }
        let (first, last) = self.span();
        (value - self.targets[first as usize]).min(self.targets[last as usize] - value).min(0.0)
    }

    /// The levels whose quantiles enclose the values of at least this depth.
    pub fn levels_at(depth: f64) -> [f64; 2] {
        // A value of exactly this depth is inside, so the upper level must pass the share below it.
        let tail = (depth - 2.0 * ROUNDING).clamp(0.0, 0.5);
        [tail, 1.0 - tail]
    }

    fn list_steps(&mut self) {
        let Self { leaves, tally, steps, .. } = self;
        leaves.iter().for_each(|leaf| leaf.add_shares(tally));
        tally.sort();
        steps.clear();
        let mut total = 0.0;
        steps.extend(tally.drain().map(|(at, share)| {
            total += share;
            (at, total)
        }));
    }

    /// The first position at which the sum of shares reaches `needed`.
    fn bisect(&mut self, needed: f64) -> u32 {
        let (mut low, mut high) = self.span();
        self.brackets.clear();
        self.brackets.extend(self.leaves.iter().map(|leaf| [0, 0, leaf.rows.len()]));
        while low < high {
            let (middle, mut sum) = (low.midpoint(high), 0.0);
            for (leaf, [start, count, end]) in self.leaves.iter().zip(&mut self.brackets) {
                *count = *start + leaf.rows[*start..*end].partition_point(|&row| row <= middle);
                sum += leaf.share_of_first(*count);
            }
            let reached = sum >= needed;
            (low, high) = if reached { (low, middle) } else { (middle + 1, high) };
            let moved = if reached { 2 } else { 0 };
            self.brackets.iter_mut().for_each(|bracket| bracket[moved] = bracket[1]);
        }
        low
    }

    /// Summed over the leaves, so that the whole is their number.
    fn share_below(&self, end: u32) -> f64 {
        self.leaves.iter().map(|leaf| leaf.share_below(end)).sum()
    }

    /// The first and last positions that have a share.
    fn span(&self) -> (u32, u32) {
        let ends = self.leaves.iter().map(|leaf| (leaf.rows[0], leaf.rows[leaf.rows.len() - 1]));
        ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }
}
