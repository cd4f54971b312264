//! The kernel for absolute error, whose deviance is the weighted distance from a median.
//!
//! A node sorts its rows by each target once. Every feature then gets the deviance of each prefix
//! and each suffix of its own order, in `n log n` at most. With several targets, deviances add up.

mod levels;
mod prefixes;
mod sorted;

use self::levels::Level;
use self::prefixes::Prefixes;
use self::sorted::SortedTarget;
pub(crate) use self::sorted::medians_of;
use super::best::{BestSoFar, Cut};
use super::groups::Span;
use super::problem::{Draw, Problem};
use super::search::Search;
use super::terms::NodeTerms;
use crate::data::MISSING;
use crate::sort::{Keyed, Sorter};

/// The size of one side of a split.
#[derive(Clone, Copy, Default)]
struct Side {
    draws: u32,
    weight: f64,
}

impl Side {
    fn of_row(Search { node, draws, .. }: Search, place: u32) -> Self {
        Self { draws: draws[place as usize].count, weight: node.terms[place as usize][0] }
    }

    fn add(&mut self, other: Self) {
        *self = Self { draws: self.draws + other.draws, weight: self.weight + other.weight };
    }

    fn may_be_child(self, problem: &Problem) -> bool {
        self.draws >= problem.min_leaf && self.weight >= problem.least_weight()
    }
}

/// Working memory for absolute error.
#[derive(Default)]
pub(super) struct MedianSearch {
    targets: Vec<SortedTarget>,
    sorter: Sorter,
    /// The node's rows, in the order that is being swept. Rows of one key stay together.
    order: Vec<Keyed>,
    /// Of that order, and of its reverse.
    prefixes: [Prefixes; 2],
    levels: Vec<Level>,
    /// By row of the node.
    level_of_row: Vec<u32>,
}

impl MedianSearch {
    /// Takes on a node whose weights are listed, and returns its deviance in their units.
    pub fn begin(&mut self, problem: &Problem, node: &NodeTerms, draws: &[Draw]) -> f64 {
        self.targets.resize_with(problem.target.n_columns(), SortedTarget::default);
        for (column, target) in self.targets.iter_mut().enumerate() {
            target.sort(problem, draws, column, |place| node.terms[place][0]);
        }
        self.targets.iter().map(|target| target.deviance).sum()
    }

    /// Offers the best split on a feature, whose `ranks` in the node have this `span`.
    #[inline(never)]
    pub fn search(&mut self, search: Search, ranks: &[u32], span: Span, best: &mut BestSoFar) {
        let keys = ranks[..search.draws.len()].iter().map(|&rank| span.bin(rank, 0));
        let sorted = self.sorter.sort(keys, span.bin(span.highest, 0));
        self.order.clear();
        self.order.extend(sorted.iter().map(|&row| Keyed { key: span.end_of(row.key, 0), ..row }));
        if search.has_many_levels() {
            return self.search_levels(search, best);
        }
        let n_missing = self.order.partition_point(|row| row.key == MISSING);
        for missing_left in [true, false] {
            if let Some((n_left, gain)) = self.best_cut(search, best.tie) {
                let cut = || Cut::after(self.order[n_left - 1].key, missing_left);
                best.offer(search.feature, gain, cut);
            }
            if n_missing == 0 {
                return;
            }
            self.order.rotate_left(n_missing);
        }
    }

    /// The gain of sending each row to side 1 or 2, or minus infinity if that is not allowed.
    #[inline(never)]
    pub fn gain_of_sides(&self, search: Search, sides: &[u32]) -> f64 {
        let goes_right = |place: u32| sides[place as usize] == 2;
        let mut sizes = [Side::default(); 2];
        for place in 0..search.draws.len() as u32 {
            sizes[usize::from(goes_right(place))].add(Side::of_row(search, place));
        }
        let median = |right| self.targets[0].median_where(|place| goes_right(place) == right);
        match search.problem.direction(search.feature) {
            0 => {}
            direction if search.node.bounds.allow([false, true].map(median), direction) => {}
            _ => return f64::NEG_INFINITY,
        }
        self.gain_of_division(search, sizes, goes_right)
    }

    fn gain_of_division(
        &self,
        Search { problem, node, .. }: Search,
        sizes: [Side; 2],
        goes_right: impl Fn(u32) -> bool,
    ) -> f64 {
        if !sizes.iter().all(|side| side.may_be_child(problem)) {
            return f64::NEG_INFINITY;
        }
        let weights = sizes.map(|side| side.weight);
        let deviance = |target: &SortedTarget| target.divided_deviance(weights, &goes_right);
        node.squares - self.targets.iter().map(deviance).sum::<f64>()
    }

    /// The number of rows left of the best cut of `self.order`, and its gain.
    ///
    /// Often no cut moves a median, as when most targets are 0. The middle one is then taken, since
    /// the first would peel off one row at each level, and make growing quadratic.
    fn best_cut(&mut self, search: Search, tie: f64) -> Option<(usize, f64)> {
        let Search { problem, node, feature, .. } = search;
        let (n_rows, direction) = (self.order.len(), problem.direction(feature));
        let first = rows_to_be_child(search, self.order.iter())?;
        let last = n_rows - rows_to_be_child(search, self.order.iter().rev())?;
        for prefixes in &mut self.prefixes {
            prefixes.measure(&self.targets, &self.order, direction != 0);
            self.order.reverse();
        }
        let ([left, right], order) = (&self.prefixes, &self.order);
        let is_allowed = |&n_left: &usize| {
            let medians = || [left.medians[n_left], right.medians[n_rows - n_left]];
            // Missing against the rest is stated with the rest on the left, so a constraint must
            // hold that way round.
            order[n_left - 1].key != order[n_left].key
                && (direction == 0
                    || order[n_left - 1].key != MISSING && node.bounds.allow(medians(), direction))
        };
        let (mut found, mut to_beat) = (None, tie);
        for n_left in first..=last {
            let gain = node.squares - left.deviances[n_left] - right.deviances[n_rows - n_left];
            if gain > to_beat && is_allowed(&n_left) {
                (found, to_beat) = (Some((n_left, gain)), gain + tie);
            }
        }
        found.or_else(|| {
            let cuts = (first..=last).filter(is_allowed);
            Some((cuts.min_by_key(|&n_left| n_rows.abs_diff(2 * n_left))?, 0.0))
        })
    }
}

fn rows_to_be_child<'a>(
    search: Search,
    mut rows: impl Iterator<Item = &'a Keyed>,
) -> Option<usize> {
    let mut side = Side::default();
    let last = rows.position(|row| {
        side.add(Side::of_row(search, row.place));
        side.may_be_child(search.problem)
    });
    Some(last? + 1)
}
