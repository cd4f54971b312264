//! Keeps a category of many levels from winning a split by chance.
//!
//! Free to order the levels, a tree finds a fine split in any such column, and pruning cannot tell
//! it from a real one. So the column's gain is discounted by an analysis of variance. Where the F
//! ratio of its levels is F, a fraction 1 / F of the gain is noise. New rows do not share in that
//! part, and are misled by as much again, which leaves them 1 - 2 / F.

use crate::data::Ranked;
use crate::sort::{Keyed, Sorter};
use crate::split::Draw;
use crate::tree::NodeContext;

/// A column of up to this many levels is treated as rpart treats it. It gains little by chance.
const MOST_PLAIN_LEVELS: usize = 32;
/// Levels clearly differ once they explain this many standard deviations more than chance would.
const CLEAR_EXCESS: f64 = 3.0;

pub(super) fn has_many_levels(column: &Ranked) -> bool {
    column.categorical && column.n_values() > MOST_PLAIN_LEVELS
}

/// The fraction of a column's gain that counts in a node. It is 0 or less for noise.
pub(super) fn credit(context: NodeContext, column: &Ranked, sorter: &mut Sorter) -> f64 {
    let Anova { n_levels, total, between, own, variance } = Anova::new(context, column, sorter);
    // Two levels leave no order to choose.
    if n_levels <= 2 {
        return 1.0;
    } else if between <= own {
        return 0.0;
    }
    // With few rows to a level, the variance within levels is often small by luck. So it is trusted
    // only once they clearly differ, and until then all variance counts as noise.
    let is_clear = variance > 0.0 && between - own > CLEAR_EXCESS * variance.sqrt();
    let within = if is_clear { ((total - between) / (total - own)).max(0.0) } else { 1.0 };
    // The node's mean takes one degree of freedom from the levels, and one from the rows.
    let less_one = |count: usize| 1.0 - 1.0 / count as f64;
    let by_chance = own * less_one(n_levels) / less_one(context.draws.len());
    1.0 - 2.0 * by_chance * within / between
}

/// A one-way analysis of variance. What chance would explain comes from each row's own residual, so
/// it holds under weights, skew and rare classes.
#[derive(Default)]
struct Anova {
    n_levels: usize,
    /// The sum of squares of the node, and the part that lies between levels.
    total: f64,
    between: f64,
    /// The part of `between` that rows add on their own. The rest comes from pairs in one level.
    own: f64,
    /// The variance of that rest, if the levels were noise.
    variance: f64,
}

impl Anova {
    /// With several targets, the sum of theirs.
    fn new(context: NodeContext, column: &Ranked, sorter: &mut Sorter) -> Self {
        let NodeContext { problem, summary, draws, .. } = context;
        let ranks = draws.iter().map(|draw| column.rank(draw.row));
        let rows = &*sorter.sort(ranks, column.n_values() as u32);
        let (target, lists) = (problem.target, problem.target.outcome().class_lists());
        let value = |draw: &Draw, at: usize| target.row(draw.row as usize)[at];
        let targets = 0..target.n_columns();
        let sum = if lists.is_empty() {
            let mean =
                |at| if targets.len() == 1 { summary.mean() } else { summary.columns.means[at] };
            let residual = |draw: &Draw, at| value(draw, at) - mean(at);
            let largest =
                |at| draws.iter().map(|draw| residual(draw, at).abs()).fold(0.0, f64::max);
            let scale = targets.clone().map(largest).fold(0.0, f64::max);
            let own = |at| Self::of(context, rows, &[0.0], |draw| (0, residual(draw, at) / scale));
            targets.clone().map(own).reduce(Self::add)
        } else {
            let mut means = vec![0.0; target.outcome().width()];
            for &(class, weight) in summary.classes() {
                means[class as usize] = weight / summary.weight;
            }
            let mut rest = &means[..];
            let own = |at: usize| {
                let means = rest.split_off(..lists[at].len()).expect("a mean for each class");
                Self::of(context, rows, means, |draw| (value(draw, at) as usize, 1.0))
            };
            targets.map(own).reduce(Self::add)
        };
        sum.expect("there is a target")
    }

    /// Targets may be correlated, so it is their standard deviations that are added.
    fn add(self, other: Self) -> Self {
        Self {
            n_levels: self.n_levels,
            total: self.total + other.total,
            between: self.between + other.between,
            own: self.own + other.own,
            variance: (self.variance.sqrt() + other.variance.sqrt()).powi(2),
        }
    }

    /// Of one target, given the rows by level. A class is treated as a vector of one 1 among zeros,
    /// and a number as a vector of length one. `entry_of` gives a row's position and value in it.
    fn of(
        context: NodeContext,
        rows: &[Keyed],
        means: &[f64],
        entry_of: impl Fn(&Draw) -> (usize, f64),
    ) -> Self {
        let NodeContext { problem, summary, draws, .. } = context;
        let mean_square: f64 = means.iter().map(|mean| mean * mean).sum();
        let (mut anova, mut sums) = (Self::default(), vec![0.0; means.len()]);
        let mut pair_weights = 0.0;
        for level in rows.chunk_by(|a, b| a.key == b.key) {
            let level = || level.iter().map(|row| &draws[row.place as usize]);
            // Sums over its rows, and over pairs of them, of squared weights with and without the
            // squared residuals.
            let (mut size, mut squares, mut pairs) = (0.0, [0.0; 2], [0.0; 2]);
            for draw in level() {
                let (at, value) = entry_of(draw);
                let weight = problem.weight(draw) / summary.weight;
                let loss = weight * (value * (value - 2.0 * means[at]) + mean_square);
                sums[at] += weight * value;
                anova.total += loss;
                size += weight;
                for (kind, square) in [weight * loss, weight * weight].into_iter().enumerate() {
                    pairs[kind] += squares[kind] * square;
                    squares[kind] += square;
                }
            }
            // The squared length of `sums - size * means`, at the cost of the classes present.
            let mut between = size * size * mean_square;
            for (at, _) in level().map(&entry_of) {
                let sum = std::mem::take(&mut sums[at]);
                between += sum * (sum - 2.0 * size * means[at]);
            }
            if size > 0.0 {
                anova.n_levels += 1;
                anova.between += between / size;
                anova.own += squares[0] / size;
                anova.variance += 4.0 * pairs[0] / size / size;
                pair_weights += 4.0 * pairs[1] / size / size;
            }
        }
        // A few pairs may all have small residuals, as those of a common class do.
        anova.variance = anova.variance.max(pair_weights * anova.total * anova.total);
        anova
    }
}
