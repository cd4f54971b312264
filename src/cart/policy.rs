//! How a single tree grows differently from a forest's: it stops where pruning would undo its work,
//! may leave missing values to surrogates, and notes what each split met.

use rayon::prelude::*;

use super::fit::Fit;
use super::fork::{Fork, Question, Test};
use super::gaps::{GapSearcher, better};
use super::risk::{self, Prior};
use super::settings::Missing;
use crate::Result;
use crate::data::{MISSING, Ranked, Rows};
use crate::random::Stream;
use crate::sort::Sorter;
use crate::split::{BestSplit, Cut, Draw, Problem, Searcher};
use crate::tree::{NodeContext, Partition, Partitioner, PendingSplit, Policy, Rule, Split};

/// Near the root there are too few branches for the threads, so a node with this share of the
/// table shares out its features, if that gives each hand this many cells.
const CROWN_SHARE: usize = 2;
const CROWN_CELLS: usize = 1 << 17;
/// Hands are of a fixed size, so that the result is the same on any number of threads.
const MOST_HANDS: usize = 8;
const SMALLEST_HAND: usize = 4;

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
    pub forks: Vec<Fork>,
    fit: &'a Fit<'a>,
    /// The risk that a split must save.
    price: Option<f64>,
    prior: Option<Prior>,
    purpose: Purpose,
    /// Made when first needed.
    gaps: Option<GapSearcher>,
    sorter: Sorter,
}

impl<'a> Cart<'a> {
    pub fn new(fit: &'a Fit, price: Option<f64>, prior: Option<Prior>, purpose: Purpose) -> Self {
        let (forks, gaps, sorter) = Default::default();
        Self { forks, fit, price, prior, purpose, gaps, sorter }
    }

    /// The size of the hands in which a node shares out its features, if it does.
    fn hand_size(&self, n_draws: usize, n_features: usize) -> Option<usize> {
        let size = n_features.div_ceil(MOST_HANDS).max(SMALLEST_HAND);
        let is_crown = n_draws >= self.fit.dataset.n_rows() / CROWN_SHARE
            && n_draws * size >= CROWN_CELLS
            && self.purpose == Purpose::Keep;
        (is_crown && size < n_features).then_some(size)
    }
}

impl Policy for Cart<'_> {
    /// A branch can save no more than the risk at its top, and pays for every split on the way down.
    fn is_worth_searching(&self, site: NodeContext, allowance: &mut f64) -> bool {
        let Some(price) = self.price.filter(|&price| price > 0.0) else { return true };
        let risk = risk::of_draws(site.problem, site.summary, site.draws, self.prior);
        *allowance = allowance.min(risk) - price;
        *allowance > 0.0
    }

    fn search(
        &mut self,
        searcher: &mut Searcher,
        site: NodeContext,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let missing = self.fit.settings.missing;
        let search = |searcher: &mut _, gaps: &mut Option<_>, hand, stream: &mut _| match missing {
            Missing::Learn => Searcher::search(searcher, site.problem, site.draws, hand, stream),
            Missing::Surrogate => {
                gaps.get_or_insert_with(GapSearcher::new).search(searcher, site, hand, stream)
            }
        };
        let Some(size) = self.hand_size(site.draws.len(), features.len()) else {
            return search(searcher, &mut self.gaps, features, stream);
        };
        let hands: Vec<_> = features.chunks(size).map(|hand| (hand, stream.key())).collect();
        let begin = || {
            let mut searcher = Searcher::new(fearless_simd::Level::new());
            searcher.begin(site.problem, site.summary, site.draws, site.bounds);
            (searcher, None)
        };
        // Beginning costs as much as a feature does, so each thread takes a run of hands.
        let run = hands.len() / rayon::current_num_threads();
        let choices =
            hands.into_par_iter().with_min_len(run).map_init(begin, |memory, (hand, key)| {
                search(&mut memory.0, &mut memory.1, hand, &mut Stream::new(key))
            });
        Ok(choices.collect::<Result<Vec<_>>>()?.into_iter().fold(None, better))
    }

    fn divide(
        &mut self,
        partitioner: &mut Partitioner,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &BestSplit,
    ) -> Result<Partition> {
        let (column, missing) = (problem.column(choice.feature), self.fit.settings.missing);
        let n_known = match missing == Missing::Surrogate && column.has_missing {
            true => partitioner.divide(draws, |row| column.rank(row) == MISSING),
            false => draws.len(),
        };
        let division = partitioner.apply(problem, &mut draws[..n_known], choice);
        let (mut n_left, split) = (division.n_left, division.split.stated(problem.columns));
        let sides = [&draws[..n_left], &draws[n_left..n_known]];
        let mut fork = describe(&split, choice, column, sides, self.purpose);
        if missing == Missing::Surrogate {
            // A held-out row may also bring a level that the node never met.
            let searches =
                column.has_missing || (column.categorical && self.purpose == Purpose::Score);
            let ends = [n_left, n_known];
            self.fit.imitate_split(&mut fork, draws, ends, searches, &mut self.sorter)?;
        }
        if n_known < draws.len() {
            // Three ascending runs, which a stable sort merges in linear time.
            draws.sort_by_key(|draw| draw.row);
            n_left = partitioner.divide(draws, |row| {
                !fork.sends_left(missing, |feature| problem.columns[feature].cell(row))
            });
        }
        let rule = match &fork.question.test {
            Test::Levels(sides) => Rule::Apart(sides[usize::from(fork.missing_left)].clone()),
            _ => split.rule,
        };
        let split = Split { rule, missing_left: fork.missing_left, ..split };
        self.forks.push(fork);
        Ok(Partition { n_left, split: PendingSplit::Stated(split) })
    }
}

/// A split's fork, from the draws that it sent each way.
fn describe(
    split: &Split,
    choice: &BestSplit,
    column: &Ranked,
    sides: [&[Draw]; 2],
    purpose: Purpose,
) -> Fork {
    let ranks = |side: usize| sides[side].iter().map(|draw| column.rank(draw.row));
    let known = |side| ranks(side).filter(|&rank| rank != MISSING);
    let level = |rank| column.value(rank) as u32;
    let (test, margin) = match (&split.rule, &choice.cut) {
        (&Rule::AtMost(threshold), _) if purpose == Purpose::Score => {
            (Test::AtMost(threshold), 0.0)
        }
        (&Rule::AtMost(threshold), _) => {
            let nearest = [known(0).max(), known(1).min()].into_iter().flatten();
            let distances = nearest.map(|rank| (column.value(rank) - threshold).abs());
            (Test::AtMost(threshold), distances.fold(f64::MAX, f64::min))
        }
        (_, Cut::Levels(ranks)) => {
            let mut levels = [Vec::new(), Vec::new()];
            for &(rank, right) in ranks.iter().filter(|(rank, _)| *rank != MISSING) {
                levels[usize::from(right)].push(level(rank));
            }
            for side in &mut levels {
                side.sort_unstable();
                side.dedup();
            }
            (Test::Levels(Box::new(levels)), 0.0)
        }
        // A column of two levels is cut by rank.
        (_, Cut::Rank(_)) => {
            let levels = [0, 1].map(|side| known(side).take(1).map(level).collect());
            (Test::Levels(Box::new(levels)), 0.0)
        }
    };
    let met_missing =
        column.has_missing && ranks(usize::from(!split.missing_left)).any(|rank| rank == MISSING);
    Fork {
        question: Question { feature: split.feature, test },
        missing_left: split.missing_left,
        met_missing,
        margin,
        gain: choice.gain,
        complexity: 0.0,
        surrogates: Vec::new(),
    }
}
