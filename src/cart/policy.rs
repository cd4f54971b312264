//! How a single tree grows differently from a forest's: it stops where pruning would undo its work,
//! may leave missing values to surrogates, and notes what each split met.

use rayon::prelude::*;

use super::agreement::{Division, Imitator};
use super::fork::{Fork, Question, Test, cell};
use super::risk::{self, Prior};
use super::settings::{Missing, TreeSettings};
use crate::Result;
use crate::data::{Dataset, MISSING, Ranked, Rows, Target};
use crate::random::Stream;
use crate::split::{Choice, Cut, Draw, Problem, Searcher, Summary};
use crate::tree::{Partitioner, Policy, Rule, Site, Split};

/// Gains from separate searches are tied when they are this close.
const TIE: f64 = 1e-10;
/// Near the root there are too few branches for the threads, so a node with this share of the
/// table, and this many rows, shares out its features.
const CROWN_SHARE: usize = 4;
const CROWN_ROWS: usize = 1 << 15;
/// They go in hands of a fixed size, so that the result is the same on any number of threads.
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
    cases: &'a Target,
    settings: &'a TreeSettings,
    /// The risk that a split must save.
    price: Option<f64>,
    prior: Option<Prior>,
    purpose: Purpose,
    candidates: Vec<u32>,
    crown_rows: usize,
    gaps: GapSearcher,
    imitator: Imitator,
}

impl<'a> Cart<'a> {
    pub fn new(
        dataset: &Dataset,
        cases: &'a Target,
        settings: &'a TreeSettings,
        price: Option<f64>,
        prior: Option<Prior>,
        purpose: Purpose,
    ) -> Self {
        let crown_rows = match purpose {
            Purpose::Keep => CROWN_ROWS.max(dataset.n_rows() / CROWN_SHARE),
            Purpose::Score => usize::MAX,
        };
        Self {
            forks: Vec::new(),
            cases,
            settings,
            price,
            prior,
            purpose,
            candidates: dataset.candidates(),
            crown_rows,
            gaps: GapSearcher::new(),
            imitator: Imitator::default(),
        }
    }

    /// The size of the hands in which a node shares out its features, if it does.
    fn hand_size(&self, n_draws: usize, n_features: usize) -> Option<usize> {
        let size = n_features.div_ceil(MOST_HANDS).max(SMALLEST_HAND);
        (n_draws >= self.crown_rows && size < n_features).then_some(size)
    }

    fn add_surrogates(&mut self, fork: &mut Fork, division: &Division) -> Result<()> {
        let most = self.settings.max_surrogates;
        fork.surrogates = match self.hand_size(division.draws.len(), self.candidates.len()) {
            None => self.imitator.search(division, &self.candidates, most)?,
            Some(size) => {
                let search = |hand| Imitator::default().search(division, hand, most);
                let hands = self.candidates.par_chunks(size).map(search);
                Imitator::merge(hands.collect::<Result<_>>()?, most)
            }
        };
        Ok(())
    }
}

impl Policy for Cart<'_> {
    /// A branch can save no more than the risk at its top, and pays for every split on the way down.
    fn is_worth_searching(&self, site: Site, allowance: &mut f64) -> bool {
        let Some(price) = self.price.filter(|&price| price > 0.0) else { return true };
        let risk = risk::of_draws(site.problem, site.summary, site.draws, self.prior);
        *allowance = allowance.min(risk) - price;
        *allowance > 0.0
    }

    fn search(
        &mut self,
        searcher: &mut Searcher,
        site: Site,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<Choice>> {
        let missing = self.settings.missing;
        let Some(size) = self.hand_size(site.draws.len(), features.len()) else {
            return self.gaps.search(searcher, site, missing, features, stream);
        };
        let hands: Vec<_> = features.chunks(size).map(|hand| (hand, stream.key())).collect();
        let begin = || {
            let mut searcher = Searcher::new(fearless_simd::Level::new());
            searcher.begin(site.problem, site.summary, site.draws, site.bounds);
            (searcher, GapSearcher::new())
        };
        let choices = hands.into_par_iter().map_init(begin, |(searcher, gaps), (hand, key)| {
            gaps.search(searcher, site, missing, hand, &mut Stream::new(key))
        });
        Ok(choices.collect::<Result<Vec<_>>>()?.into_iter().fold(None, better))
    }

    fn divide(
        &mut self,
        partitioner: &mut Partitioner,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &Choice,
    ) -> Result<(usize, Split)> {
        let (column, missing) = (problem.column(choice.feature), self.settings.missing);
        let n_known = match missing == Missing::Surrogate && column.has_missing {
            true => partitioner.divide(draws, |draw| column.rank(draw.row) == MISSING),
            false => draws.len(),
        };
        let (mut n_left, split) = partitioner.apply(problem, &mut draws[..n_known], choice);
        let sides = [&draws[..n_left], &draws[n_left..n_known]];
        let mut fork = describe(&split, choice, column, sides, self.purpose);
        if missing == Missing::Surrogate || self.purpose == Purpose::Keep {
            let (columns, feature) = (problem.columns, choice.feature);
            let division = Division::new(columns, self.cases, feature, draws, n_left, n_known);
            if missing == Missing::Surrogate {
                fork.missing_left = division.weights[0] >= division.weights[1];
            }
            // Held-out rows come from the same table, so they need no stand-in for a full column.
            if self.purpose == Purpose::Keep || column.has_missing || column.categorical {
                self.add_surrogates(&mut fork, &division)?;
            }
        }
        if n_known < draws.len() {
            // Three ascending runs, which a stable sort merges in linear time.
            draws.sort_by_key(|draw| draw.row);
            n_left = partitioner.divide(draws, |draw| {
                !fork.sends_left(missing, |feature| cell(&problem.columns[feature], draw))
            });
        }
        let rule = match &fork.question.test {
            Test::Levels(sides) => Rule::Apart(sides[usize::from(fork.missing_left)].clone()),
            _ => split.rule,
        };
        let split = Split { rule, missing_left: fork.missing_left, ..split };
        self.forks.push(fork);
        Ok((n_left, split))
    }
}

/// A split's fork, from the draws that it sent each way.
fn describe(
    split: &Split,
    choice: &Choice,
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
        (_, Cut::Rank { .. }) => {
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

/// The choice that gains more, or on a tie the one on the earlier column.
fn better(a: Option<Choice>, b: Option<Choice>) -> Option<Choice> {
    let (Some(first), Some(second)) = (&a, &b) else { return a.or(b) };
    let is_tied = (first.gain - second.gain).abs() <= TIE * first.gain;
    let first_wins =
        if is_tied { first.feature < second.feature } else { first.gain > second.gain };
    if first_wins { a } else { b }
}

/// Working memory for scoring a feature on the rows that have it.
struct GapSearcher {
    draws: Vec<Draw>,
    summary: Summary,
    searcher: Searcher,
}

impl GapSearcher {
    fn new() -> Self {
        let searcher = Searcher::new(fearless_simd::Level::new());
        Self { draws: Vec::new(), summary: Summary::default(), searcher }
    }

    /// The best split under either rule for missing values. `whole` has begun on all the draws.
    fn search(
        &mut self,
        whole: &mut Searcher,
        site: Site,
        missing: Missing,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<Choice>> {
        let Site { problem, draws, .. } = site;
        if missing == Missing::Learn {
            return whole.search(problem, draws, features, stream);
        }
        let (gapped, full): (Vec<_>, Vec<_>) =
            features.iter().partition(|&&feature| problem.column(feature).has_missing);
        let mut best = whole.search(problem, draws, &full, stream)?;
        for feature in gapped {
            let column = problem.column(feature);
            self.draws.clear();
            self.draws.extend(draws.iter().filter(|draw| column.rank(draw.row) != MISSING));
            if self.draws.is_empty() {
                continue;
            }
            self.summary.measure(problem, &self.draws);
            if !self.summary.is_pure() && self.summary.draws / 2 >= problem.min_leaf {
                self.searcher.begin(problem, &self.summary, &self.draws, site.bounds);
                best =
                    better(best, self.searcher.search(problem, &self.draws, &[feature], stream)?);
            }
        }
        Ok(best)
    }
}
