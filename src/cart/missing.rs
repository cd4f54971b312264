//! Scores each feature on the rows that have it, as rpart does.
//!
//! The gain is not scaled up to the whole node, so a feature with many missing values is at a
//! disadvantage.

use super::TIE;
use crate::Result;
use crate::data::MISSING;
use crate::random::Stream;
use crate::split::{BestSplit, Draw, Problem, Searcher, Summary};
use crate::tree::NodeContext;

/// The split that gains more, or on a tie the one on the earlier column.
pub(super) fn better(a: Option<BestSplit>, b: Option<BestSplit>) -> Option<BestSplit> {
    let (Some(first), Some(second)) = (&a, &b) else { return a.or(b) };
    let is_tied = (first.gain - second.gain).abs() <= TIE * first.gain;
    let first_wins =
        if is_tied { first.feature < second.feature } else { first.gain > second.gain };
    if first_wins { a } else { b }
}

/// Working memory for scoring a feature on the rows that have it.
pub(super) struct CompleteCaseSearcher {
    draws: Vec<Draw>,
    summary: Summary,
    searcher: Searcher,
}

impl CompleteCaseSearcher {
    pub fn new() -> Self {
        let searcher = Searcher::new(fearless_simd::Level::new());
        Self { draws: Vec::new(), summary: Summary::default(), searcher }
    }

    /// The best split on any of `features`. `whole` has begun on all the draws.
    pub fn search(
        &mut self,
        whole: &mut Searcher,
        context: NodeContext,
        features: &[u32],
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        let NodeContext { problem, draws, .. } = context;
        let (incomplete, complete): (Vec<_>, Vec<_>) =
            features.iter().partition(|&&feature| problem.column(feature).has_missing);
        let mut best = whole.search(problem, draws, &complete, stream)?;
        for feature in incomplete {
            let column = problem.column(feature);
            self.draws.clear();
            self.draws.extend(draws.iter().filter(|draw| column.rank(draw.row) != MISSING));
            if self.draws.is_empty() {
                continue;
            }
            self.summary.measure(problem, &self.draws);
            if !self.summary.is_pure() && self.summary.draws / 2 >= problem.min_leaf {
                let min_leaf_fraction =
                    problem.min_leaf_fraction * context.summary.weight / self.summary.weight;
                let problem = &Problem { min_leaf_fraction, ..*problem };
                self.searcher.begin(problem, &self.summary, &self.draws, context.bounds);
                best =
                    better(best, self.searcher.search(problem, &self.draws, &[feature], stream)?);
            }
        }
        Ok(best)
    }
}
