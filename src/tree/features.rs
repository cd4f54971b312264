//! Which features a node searches.
//!
//! A node draws its candidate features at random, and their order also breaks ties without
//! favouring a column. Splits on many levels must beat chance, so unlike a number such a feature
//! often offers no split. Two rules keep that from starving a forest's tree: see
//! [`FeatureSampler::screen_noise`] and [`FeatureSampler::find_split`].

use super::feature_weights::{WeightedFeatures, Weighting};
use super::policy::NodeContext;
use super::present::PresentFeatures;
use super::settings::Growth;
use crate::data::Schema;
use crate::random::{RandomIntegers, Stream};
use crate::split::{BestSplit, Bounds, ConstantFeatures, Draw, Problem, Role, Searcher, Summary};
use crate::{Result, Splitter};

/// A feature with more values than this has had a fair chance to split a node in which it varies.
const FEW_VALUES: usize = 10;
/// A gain of this many times that of chance is seldom reached by the best cut of a noise column.
const CLEAR_GAIN: f64 = 8.0;

/// Draws candidate features without replacement, by a partial Fisher-Yates shuffle.
pub(super) struct FeatureSampler {
    all: Vec<u32>,
    n_candidates: usize,
    /// From `n_drawn` on, those that are left.
    pool: Vec<u32>,
    drawn: Vec<u32>,
    /// For each drawn feature, the position that it was taken from.
    picks: Vec<u32>,
    n_drawn: usize,
    /// The candidates that are not known to be constant.
    varying: Vec<u32>,
    /// The features that are searched when drawn, but do not count towards `max_features`. Sorted.
    uncounted: Vec<u32>,
    /// Takes the place of the shuffle where features have unequal odds.
    weighted: Option<Box<WeightedFeatures>>,
    /// Takes its place in the small nodes of a sparse table.
    present: PresentFeatures,
}

impl FeatureSampler {
    pub fn new(schema: &Schema, growth: &Growth) -> Self {
        let Weighting { searchable: all, n_candidates, weighted } = Weighting::new(schema, growth);
        let (pool, drawn, picks) = (all.clone(), all.clone(), vec![0; all.len()]);
        let (uncounted, present) = Default::default();
        Self {
            varying: picks.clone(),
            all,
            n_candidates,
            pool,
            drawn,
            picks,
            n_drawn: 0,
            uncounted,
            weighted,
            present,
        }
    }

    /// All features that can be searched, in column order. Some that are constant may be left out.
    pub fn all(&mut self, NodeContext { problem, draws, .. }: NodeContext) -> &[u32] {
        problem.sparse.map_or(&self.all, |table| self.present.among(table, draws, &self.all))
    }

    pub fn draws_all(&self) -> bool {
        self.n_candidates == self.all.len()
    }

    /// Stops counting the many-level features that look like noise on a tree's whole sample.
    ///
    /// In a narrow table such a column would crowd out the other candidates. It is not dropped,
    /// since it may yet matter within some branch.
    pub fn screen_noise(
        &mut self,
        problem: &Problem,
        sample: &[Draw],
        summary: &mut Summary,
        searcher: &mut Searcher,
    ) -> Result<()> {
        self.uncounted.clear();
        let is_penalised = problem.role == Role::Ensemble && problem.splitter == Splitter::Best;
        let has_many_levels = |&&feature: &&u32| {
            problem.column(feature).categorical && problem.column(feature).n_values() > FEW_VALUES
        };
        if !is_penalised || !self.all.iter().any(|feature| has_many_levels(&feature)) {
            return Ok(());
        }
        summary.measure(problem, sample);
        if summary.is_pure() {
            return Ok(());
        }
        searcher.begin(problem, summary, sample, Bounds::FREE);
        for &feature in self.all.iter().filter(has_many_levels) {
            // Two standard deviations of a chi-squared with a degree of freedom for each level.
            let n_levels = problem.column(feature).n_values().min(sample.len());
            let least_gain = 2.0 * (2.0 * n_levels as f64).sqrt() * searcher.chance_gain();
            let choice = searcher.search(problem, sample, &[feature], &mut Stream::new(0))?;
            if choice.is_none_or(|choice| choice.gain < least_gain) {
                self.uncounted.push(feature);
            }
        }
        Ok(())
    }

    /// Draws sets of candidates until `search` finds a split in one.
    ///
    /// Stopping at the first set without a split would underfit narrow tables, and taking any split
    /// of a later set would overfit noisy ones. So once a feature of many values has varied in the
    /// node and still failed, a later split in a forest must gain clearly more than `chance_gain`.
    /// A single tree takes any, and leaves the rest to pruning.
    #[inline(always)]
    pub fn find_split(
        &mut self,
        NodeContext { problem, draws, .. }: NodeContext,
        (chance_gain, constant): (f64, ConstantFeatures),
        mut search: impl FnMut(&[u32], &mut Stream) -> Result<Option<BestSplit>>,
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        self.reset();
        let mut least_gain = 0.0;
        while self.n_drawn < self.pool.len() {
            let present = problem.sparse.filter(|_| self.weighted.is_none()).and_then(|table| {
                let features = (&self.all[..], &self.drawn[..self.n_drawn]);
                self.present.draw((table, draws), features, self.n_candidates, stream)
            });
            let candidates = match present {
                Some(places) if places.is_empty() => break,
                Some(places) => &self.present.features[places],
                None => {
                    let start = self.draw(stream);
                    &self.drawn[start..self.n_drawn]
                }
            };
            let candidates = constant.others_among(candidates, &mut self.varying);
            if candidates.is_empty() {
                continue;
            }
            let choice = search(candidates, stream)?;
            if choice.as_ref().is_some_and(|choice| choice.gain >= least_gain) {
                return Ok(choice);
            }
            let had_its_chance = |&feature: &u32| {
                problem.column(feature).n_values() > FEW_VALUES
                    && self.uncounted.binary_search(&feature).is_err()
                    && problem.varies(feature, draws)
            };
            if problem.role == Role::Ensemble
                && least_gain == 0.0
                && candidates.iter().any(had_its_chance)
            {
                if draws.len() as f64 <= CLEAR_GAIN + 1.0 {
                    // The least gain would be the node's whole impurity.
                    break;
                }
                least_gain = CLEAR_GAIN * chance_gain;
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn is_uncounted(&self, feature: u32) -> bool {
        self.uncounted.binary_search(&feature).is_ok()
    }

    /// Draws candidates, and returns where they start. Uncounted features at most double them.
    #[inline(always)]
    fn draw(&mut self, stream: &mut Stream) -> usize {
        if self.weighted.is_some() {
            return self.draw_by_weight(stream);
        }
        let n_features = self.pool.len();
        let (start, most) = (self.n_drawn, n_features.min(self.n_drawn + 2 * self.n_candidates));
        let mut end = most.min(start + self.n_candidates);
        while self.n_drawn < end {
            let (pool, drawn) = (&mut self.pool[..], self.n_drawn..end);
            let (candidates, picks) =
                (&mut self.drawn[drawn.clone()], &mut self.picks[drawn.clone()]);
            let mut integers = RandomIntegers::new(stream, n_features);
            for ((next, feature), pick) in drawn.clone().zip(candidates).zip(picks) {
                let at = next + integers.below(n_features - next);
                let first = pool[next];
                (*feature, *pick) = (std::mem::replace(&mut pool[at], first), at as u32);
            }
            self.n_drawn = end;
            if !self.uncounted.is_empty() {
                let is_uncounted = |&&feature: &&u32| self.is_uncounted(feature);
                end = most.min(end + self.drawn[drawn].iter().filter(is_uncounted).count());
            }
        }
        start
    }

    /// Like [`draw`](Self::draw). A node's first candidates include those that are always searched.
    #[inline(never)]
    fn draw_by_weight(&mut self, stream: &mut Stream) -> usize {
        let (start, weighted) = (self.n_drawn, self.weighted.as_mut().expect("there are weights"));
        if start == 0 {
            weighted.restore();
            self.n_drawn = weighted.always().len();
            self.drawn[..self.n_drawn].copy_from_slice(weighted.always());
        }
        let most = self.all.len().min(self.n_drawn + 2 * self.n_candidates);
        let mut n_counted = 0;
        while n_counted < self.n_candidates && self.n_drawn < most {
            let feature = weighted.draw(stream);
            n_counted += usize::from(self.uncounted.binary_search(&feature).is_err());
            self.drawn[self.n_drawn] = feature;
            self.n_drawn += 1;
        }
        // The first candidate wins a tie, and weights are not to decide that too.
        stream.shuffle(&mut self.drawn[start..self.n_drawn]);
        start
    }

    /// Restores the first order, so that a node's candidates depend on its own stream alone.
    #[inline(always)]
    fn reset(&mut self) {
        self.present.reset();
        let (all, pool) = (&self.all[..], &mut self.pool[..self.all.len()]);
        for &pick in &self.picks[..std::mem::take(&mut self.n_drawn)] {
            pool[pick as usize] = all[pick as usize];
        }
    }
}
