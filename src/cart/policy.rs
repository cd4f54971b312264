//! How a single tree grows differently from a forest's: it stops where pruning would undo its work,
//! discounts many levels, may leave missing values to surrogates, and notes what each split met.

use rayon::prelude::*;

use super::fit::Fit;
use super::many_levels::{credit, has_many_levels};
use super::missing::{CompleteCaseSearcher, better};
use super::rates::Prior;
use super::settings::Missing;
use super::split::SplitDetails;
use crate::data::{MISSING, Ranked, Rows};
use crate::random::Stream;
use crate::sort::Sorter;
use crate::split::{BestSplit, Cut, Draw, Problem, Searcher};
use crate::tree::{NodeContext, Partition, Partitioner, PendingSplit, Policy, Rule};
use crate::{Result, Splitter};

/// Near the root there are too few branches for the threads. So a node with half the table's rows
/// searches its features in parallel batches, if each then has this many cells.
const FEWEST_CELLS_IN_BATCH: usize = 1 << 17;
/// Batches are of a fixed size, so that the result is the same on any number of threads.
const MOST_BATCHES: usize = 8;
const SMALLEST_BATCH: usize = 4;

/// What a tree is grown for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To be the model.
    Keep,
    /// To score one round of cross-validation, beside other rounds.
    Score,
}

/// The policy of one branch.
pub(super) struct Cart<'a> {
    /// The branch's splits, in the order in which they were made.
    pub splits: Vec<SplitDetails>,
    fit: &'a Fit<'a>,
    /// The risk that a split must save.
    penalty: Option<f64>,
    prior: Option<Prior>,
    purpose: Purpose,
    memory: Memory,
}

/// What one thread needs besides the grower's searcher.
#[derive(Default)]
struct Memory {
    /// Made when first needed.
    complete_cases: Option<CompleteCaseSearcher>,
    sorter: Sorter,
}

impl Memory {
    /// The best split on any of `features`, given a searcher that has begun on the node.
    fn search(
        &mut self,
        searcher: &mut Searcher,
        context: NodeContext,
        missing: Missing,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let NodeContext { problem, draws, .. } = context;
        let mut search = |features: &[u32]| match missing {
            Missing::Learn => searcher.search(problem, draws, features, stream),
            Missing::Surrogate => {
                (self.complete_cases.get_or_insert_with(CompleteCaseSearcher::new))
                    .search(searcher, context, features, stream)
            }
        };
        // A random split has no order of levels to choose.
        let is_discounted = |feature: &u32| {
            problem.splitter == Splitter::Best && has_many_levels(problem.column(*feature))
        };
        if !features.iter().any(is_discounted) {
            return search(features);
        }
        let (discounted, plain): (Vec<_>, Vec<_>) =
            features.iter().copied().partition(is_discounted);
        let mut best = search(&plain)?;
        for feature in discounted {
            let credit = credit(context, problem.column(feature), &mut self.sorter);
            if credit > 0.0 {
                let discount = |split: BestSplit| BestSplit { gain: split.gain * credit, ..split };
                best = better(best, search(&[feature])?.map(discount));
            }
        }
        Ok(best)
    }
}

impl<'a> Cart<'a> {
    pub fn new(fit: &'a Fit, penalty: Option<f64>, prior: Option<Prior>, purpose: Purpose) -> Self {
        Self { splits: Vec::new(), fit, penalty, prior, purpose, memory: Memory::default() }
    }

    /// The features in each batch, if a node is to search them in parallel.
    fn batch_size(&self, n_draws: usize, n_features: usize) -> Option<usize> {
        let size = n_features.div_ceil(MOST_BATCHES).max(SMALLEST_BATCH);
        let is_large = n_draws >= self.fit.dataset.n_rows() / 2
            && n_draws * size >= FEWEST_CELLS_IN_BATCH
            && self.purpose == Purpose::Keep;
        (is_large && size < n_features).then_some(size)
    }
}

impl Policy for Cart<'_> {
    /// A branch can save no more than the risk at its top, and pays for every split on the way
    /// down.
    fn is_worth_searching(&self, context: NodeContext, allowance: &mut f64) -> bool {
        let Some(penalty) = self.penalty.filter(|&penalty| penalty > 0.0) else { return true };
        let risk =
            self.fit.risk_of_draws(context.problem, context.summary, context.draws, self.prior);
        *allowance = allowance.min(risk) - penalty;
        *allowance > 0.0
    }

    fn search(
        &mut self,
        searcher: &mut Searcher,
        context: NodeContext,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let missing = self.fit.settings.missing;
        let Some(size) = self.batch_size(context.draws.len(), features.len()) else {
            return self.memory.search(searcher, context, missing, features, stream);
        };
        let batches: Vec<_> = features.chunks(size).map(|batch| (batch, stream.key())).collect();
        let begin = || {
            let mut searcher = Searcher::new(fearless_simd::Level::new());
            searcher.begin(context.problem, context.summary, context.draws, context.bounds);
            (searcher, Memory::default())
        };
        // Beginning costs as much as a feature does, so each thread takes a run of batches.
        let run = batches.len() / rayon::current_num_threads();
        let bests = batches.into_par_iter().with_min_len(run).map_init(
            begin,
            |(searcher, memory), (batch, key)| {
                memory.search(searcher, context, missing, batch, &mut Stream::new(key))
            },
        );
        Ok(bests.collect::<Result<Vec<_>>>()?.into_iter().fold(None, better))
    }

    fn divide(
        &mut self,
        partitioner: &mut Partitioner,
        problem: &Problem,
        draws: &mut [Draw],
        best: &BestSplit,
    ) -> Result<Partition> {
        let (column, missing) = (problem.column(best.feature), self.fit.settings.missing);
        let n_known = match missing == Missing::Surrogate && column.has_missing {
            true => partitioner.divide(draws, |row| column.rank(row) == MISSING),
            false => draws.len(),
        };
        let partition = partitioner.apply(problem, &mut draws[..n_known], best);
        let (mut n_left, mut split) = (partition.n_left, partition.split.stated(problem.columns));
        let sides = [&draws[..n_left], &draws[n_left..n_known]];
        let levels = column.categorical.then(|| levels_met(&best.cut, column, sides));
        let mut details = SplitDetails { gain: best.gain, ..SplitDetails::default() };
        let mut with_missing = sides[usize::from(!split.missing_left)].iter();
        details.met_missing =
            column.has_missing && with_missing.any(|draw| column.rank(draw.row) == MISSING);
        if let (&Rule::AtMost(threshold), Purpose::Keep) = (&split.rule, self.purpose) {
            details.margin = margin(threshold, column, sides);
        }
        if missing == Missing::Surrogate {
            // A held-out row may also bring a level that the node never met.
            let searches =
                column.has_missing || (column.categorical && self.purpose == Purpose::Score);
            let (ends, sorter) = ([n_left, n_known], &mut self.memory.sorter);
            (split.missing_left, details.surrogates) =
                self.fit.majority_and_surrogates(best.feature, draws, ends, searches, sorter)?;
        }
        if let Some([left, right]) = levels {
            let (apart, others) = if split.missing_left { (right, left) } else { (left, right) };
            (split.rule, details.other_levels) = (Rule::Apart(apart), Some(others));
        }
        if n_known < draws.len() {
            // Three ascending runs, which a stable sort merges in linear time.
            draws.sort_by_key(|draw| draw.row);
            n_left = partitioner.divide(draws, |row| {
                let cell = |feature: usize| problem.columns[feature].cell(row);
                !details.sends_left(split.feature, |value| split.sends_left(value), missing, cell)
            });
        }
        self.splits.push(details);
        Ok(Partition { n_left, split: PendingSplit::Stated(split) })
    }
}

/// The ranks of some draws, less the missing ones.
fn known_ranks(column: &Ranked, draws: &[Draw]) -> impl Iterator<Item = u32> {
    draws.iter().map(|draw| column.rank(draw.row)).filter(|&rank| rank != MISSING)
}

/// The distance from a threshold to the nearest value on either side.
fn margin(threshold: f64, column: &Ranked, [left, right]: [&[Draw]; 2]) -> f64 {
    let nearest = [known_ranks(column, left).max(), known_ranks(column, right).min()];
    let distances = nearest.into_iter().flatten().map(|at| (column.value(at) - threshold).abs());
    distances.fold(f64::MAX, f64::min)
}

/// The levels that went left and those that went right, ascending.
fn levels_met(cut: &Cut, column: &Ranked, sides: [&[Draw]; 2]) -> [Vec<u32>; 2] {
    let level = |rank| column.value(rank) as u32;
    let Cut::Levels(ranks) = cut else {
        // A column of two levels is cut by rank.
        return sides.map(|side| known_ranks(column, side).take(1).map(level).collect());
    };
    let mut levels = [Vec::new(), Vec::new()];
    for &(rank, right) in ranks.iter().filter(|(rank, _)| *rank != MISSING) {
        levels[usize::from(right)].push(level(rank));
    }
    for side in &mut levels {
        side.sort_unstable();
        side.dedup();
    }
    levels
}
