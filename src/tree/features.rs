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
use crate::data::{Schema, SparseRanks};
use crate::random::{RandomIntegers, Stream};
use crate::split::{BestSplit, Bounds, ConstantFeatures, Draw, Problem, Role, Searcher, Summary};
use crate::{Result, Splitter};

/// A feature with more values than this has had a fair chance to split a node in which it varies.
const FEW_VALUES: usize = 10;
/// A gain of this many times that of chance is seldom reached by the best cut of a noise column.
const CLEAR_GAIN: f64 = 8.0;
/// Copying this many features is quicker than undoing a shuffle step by step.
const MOST_COPIED: usize = 128;

/// A node on which a searcher has begun.
pub(super) trait NodeSearch {
    fn n_rows(&self) -> usize;

    /// The table and the node's draws, if the table is sparse.
    #[inline(always)]
    fn sparse(&self) -> Option<(&SparseRanks, &[Draw])> {
        None
    }

    fn varies(&self, feature: u32) -> bool;

    /// See [`Searcher::chance_gain`].
    fn chance_gain(&self) -> f64;

    /// The best split on any of `features`.
    fn search(&mut self, features: &[u32], stream: &mut Stream) -> Result<Option<BestSplit>>;
}

/// Draws candidate features without replacement, by a partial Fisher-Yates shuffle.
pub(super) struct FeatureSampler {
    all: Vec<u32>,
    n_candidates: usize,
    /// Those that have been drawn, and from `n_drawn` on those that are left.
    pool: Vec<u32>,
    n_drawn: usize,
    /// For each drawn feature, the position that it was taken from.
    picks: Vec<u32>,
    /// The candidates that are not known to be constant.
    varying: Vec<u32>,
    /// The features that are searched when drawn, but do not count towards `max_features`. Sorted.
    uncounted: Vec<u32>,
    /// Takes the place of the shuffle where features have unequal odds.
    weighted: Option<Box<WeightedFeatures>>,
    /// Takes its place in the small nodes of a sparse table.
    present: PresentFeatures,
    /// Whether `present` has no feature left in this node.
    is_exhausted: bool,
}

impl FeatureSampler {
    pub fn new(schema: &Schema, growth: &Growth) -> Self {
        let Weighting { searchable: all, n_candidates, weighted } = Weighting::new(schema, growth);
        let (pool, picks) = (all.clone(), vec![0; all.len()]);
        let (uncounted, present) = Default::default();
        Self {
            varying: picks.clone(),
            all,
            n_candidates,
            pool,
            picks,
            n_drawn: 0,
            uncounted,
            weighted,
            present,
            is_exhausted: false,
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

    /// Draws sets of candidates until one of them splits the node.
    ///
    /// Stopping at the first set without a split would underfit narrow tables, and taking any split
    /// of a later set would overfit noisy ones. So once a feature of many values has varied in the
    /// node and still failed, a later split in a forest must gain clearly more than chance would.
    /// A single tree takes any, and leaves the rest to pruning.
    #[inline(always)]
    pub fn find_split(
        &mut self,
        problem: &Problem,
        node: &mut impl NodeSearch,
        constant: ConstantFeatures,
        stream: &mut Stream,
    ) -> Result<Option<BestSplit>> {
        self.reset();
        let is_plain =
            problem.sparse.is_none() & self.weighted.is_none() & self.uncounted.is_empty();
        let mut least_gain = 0.0;
        while self.n_drawn < self.pool.len() && !self.is_exhausted {
            let n_varying = if is_plain {
                let end = self.pool.len().min(self.n_drawn + self.n_candidates);
                self.shuffle(end, 0, constant, stream)
            } else {
                self.draw(node.sparse(), constant, stream)
            };
            let candidates = &self.varying[..n_varying];
            if candidates.is_empty() {
                continue;
            }
            let choice = node.search(candidates, stream)?;
            if choice.as_ref().is_some_and(|choice| choice.gain >= least_gain) {
                return Ok(choice);
            }
            let had_its_chance = |&feature: &u32| {
                problem.column(feature).n_values() > FEW_VALUES
                    && !self.is_uncounted(feature)
                    && node.varies(feature)
            };
            if problem.role == Role::Ensemble
                && least_gain == 0.0
                && candidates.iter().any(had_its_chance)
            {
                if node.n_rows() as f64 <= CLEAR_GAIN + 1.0 {
                    // The least gain would be the node's whole impurity.
                    break;
                }
                least_gain = CLEAR_GAIN * node.chance_gain();
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn is_uncounted(&self, feature: u32) -> bool {
        self.uncounted.binary_search(&feature).is_ok()
    }

    /// Draws a set of candidates, and returns how many may vary. Uncounted features at most double
    /// the set.
    #[inline(never)]
    fn draw(
        &mut self,
        sparse: Option<(&SparseRanks, &[Draw])>,
        constant: ConstantFeatures,
        stream: &mut Stream,
    ) -> usize {
        if self.weighted.is_some() {
            let start = self.draw_by_weight(stream);
            return constant
                .keep_others(self.pool[start..self.n_drawn].iter().copied(), &mut self.varying);
        }
        let features = (&self.all[..], &self.pool[..self.n_drawn]);
        if let Some(places) =
            sparse.and_then(|node| self.present.draw(node, features, self.n_candidates, stream))
        {
            self.is_exhausted = places.is_empty();
            return constant
                .keep_others(self.present.features[places].iter().copied(), &mut self.varying);
        }
        let most = self.pool.len().min(self.n_drawn + 2 * self.n_candidates);
        let (mut end, mut n_varying) = (most.min(self.n_drawn + self.n_candidates), 0);
        while self.n_drawn < end {
            let start = self.n_drawn;
            n_varying += self.shuffle(end, n_varying, constant, stream);
            if !self.uncounted.is_empty() {
                let is_uncounted = |&&feature: &&u32| self.is_uncounted(feature);
                end = most.min(end + self.pool[start..end].iter().filter(is_uncounted).count());
            }
        }
        n_varying
    }

    /// Goes on with the shuffle up to `end`. Adds the features that may vary to the first
    /// `n_varying`, and returns how many it added.
    #[inline(never)]
    fn shuffle(
        &mut self,
        end: usize,
        n_varying: usize,
        constant: ConstantFeatures,
        stream: &mut Stream,
    ) -> usize {
        let (pool, start) = (&mut self.pool[..], std::mem::replace(&mut self.n_drawn, end));
        let mut integers = RandomIntegers::new(stream, pool.len());
        assert!(end <= pool.len());
        let drawn = (start..end).zip(&mut self.picks[start..end]).map(|(next, pick)| {
            let at = next + integers.below(pool.len() - next);
            pool.swap(next, at);
            *pick = at as u32;
            pool[next]
        });
        constant.keep_others(drawn, &mut self.varying[n_varying..])
    }

    /// Draws candidates by their odds, and returns where they start in the pool. A node's first
    /// ones include those that are always searched.
    #[inline(never)]
    fn draw_by_weight(&mut self, stream: &mut Stream) -> usize {
        let (start, weighted) = (self.n_drawn, self.weighted.as_mut().expect("there are weights"));
        if start == 0 {
            weighted.restore();
            self.n_drawn = weighted.always().len();
            self.pool[..self.n_drawn].copy_from_slice(weighted.always());
        }
        let most = self.all.len().min(self.n_drawn + 2 * self.n_candidates);
        let mut n_counted = 0;
        while n_counted < self.n_candidates && self.n_drawn < most {
            let feature = weighted.draw(stream);
            n_counted += usize::from(self.uncounted.binary_search(&feature).is_err());
            self.pool[self.n_drawn] = feature;
            self.n_drawn += 1;
        }
        // The first candidate wins a tie, and weights are not to decide that too.
        stream.shuffle(&mut self.pool[start..self.n_drawn]);
        start
    }

    /// Restores the first order, so that a node's candidates depend on its own stream alone.
    #[inline(always)]
    fn reset(&mut self) {
        self.present.reset();
        self.is_exhausted = false;
        let n_drawn = std::mem::take(&mut self.n_drawn);
        let (all, pool) = (&self.all[..], &mut self.pool[..self.all.len()]);
        let n_copied = if all.len() <= MOST_COPIED { all.len() } else { n_drawn };
        pool[..n_copied].copy_from_slice(&all[..n_copied]);
        if n_copied < all.len() {
            for &pick in &self.picks[..n_drawn] {
                pool[pick as usize] = all[pick as usize];
            }
        }
    }
}
