//! The one grower, for every criterion and every kind of tree.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::builder::{Builder, Size};
use super::features::Deck;
use super::model::{Leaf, Tree};
use super::partition::Partitioner;
use super::settings::Growth;
use crate::data::{Dataset, Target};
use crate::random::Stream;
use crate::split::{Bounds, Choice, Draw, Problem, Role, Searcher, Summary};
use crate::{Result, job};

/// A feature with more values than this has had a fair chance to split a node in which it varies.
const FEW_VALUES: usize = 10;

/// Grows trees one after another, in the same working memory.
pub(crate) struct Grower<'a> {
    problem: Problem<'a>,
    growth: &'a Growth,
    max_features: usize,
    /// `min_impurity_decrease`, in the units of a gain on the current sample.
    least_gain: f64,
    deck: Deck,
    summary: Summary,
    searcher: Searcher,
    partitioner: Partitioner,
    builder: Builder,
}

/// A node that is yet to be split or made a leaf.
struct Bud {
    node: usize,
    draws: Range<usize>,
    depth: u32,
    /// Follows from the path to the node, so that its draws do not depend on any other branch.
    key: u64,
    bounds: Bounds,
}

impl<'a> Grower<'a> {
    /// `growth` must have been checked against the data.
    pub fn new(dataset: &'a Dataset, target: &'a Target, growth: &'a Growth, role: Role) -> Self {
        let problem = Problem {
            columns: dataset.columns(),
            weights: target.weights(),
            n_classes: growth.criterion.is_for_classes().then_some(target.outcome().width() as u32),
            criterion: growth.criterion,
            splitter: growth.splitter,
            min_leaf: growth.min_samples_leaf,
            monotonic: &growth.monotonic_cst,
            role,
        };
        let candidates = dataset.candidates();
        Self {
            growth,
            max_features: growth.max_features.resolve(candidates.len()),
            least_gain: 0.0,
            deck: Deck::new(candidates),
            summary: Summary::default(),
            searcher: Searcher::new(fearless_simd::Level::new()),
            partitioner: Partitioner::default(),
            builder: Builder::new(problem.n_classes),
            problem,
        }
    }

    /// Grows a tree on `sample`, which is not empty and holds rows of positive weight in ascending
    /// order. It is left sorted by leaf.
    pub fn grow(&mut self, sample: &mut [Draw], key: u64) -> Result<Tree> {
        self.least_gain = self.growth.min_impurity_decrease * self.problem.total_weight(sample);
        let root = Bud {
            node: Builder::ROOT,
            draws: 0..sample.len(),
            depth: 0,
            key,
            bounds: Bounds::FREE,
        };
        match self.growth.max_leaf_nodes {
            None => self.grow_depth_first(sample, root)?,
            Some(most_leaves) => self.grow_best_first(sample, root, most_leaves)?,
        }
        Ok(self.builder.finish())
    }

    fn grow_depth_first(&mut self, sample: &mut [Draw], root: Bud) -> Result<()> {
        let mut buds = vec![root];
        while let Some(bud) = buds.pop() {
            match self.choose(sample, &bud)? {
                Some(choice) => buds.extend(self.split(sample, bud, &choice).into_iter().rev()),
                None => self.settle(sample, &bud),
            }
        }
        Ok(())
    }

    fn grow_best_first(&mut self, sample: &mut [Draw], root: Bud, most_leaves: u32) -> Result<()> {
        let (mut fresh, mut waiting) = (vec![root], Vec::new());
        // Gains are not negative, so their bits sort as they do. The older bud wins a tie.
        let mut queue = BinaryHeap::new();
        for _ in 1..most_leaves {
            for bud in fresh.drain(..) {
                match self.choose(sample, &bud)? {
                    Some(choice) => {
                        queue.push((choice.gain.to_bits(), std::cmp::Reverse(waiting.len())));
                        waiting.push(Some((bud, choice)));
                    }
                    None => self.settle(sample, &bud),
                }
            }
            let Some((bud, choice)) = queue.pop().and_then(|(_, at)| waiting[at.0].take()) else {
                break;
            };
            fresh.extend(self.split(sample, bud, &choice));
        }
        for bud in fresh.into_iter().chain(waiting.into_iter().flatten().map(|(bud, _)| bud)) {
            self.summary.measure(&self.problem, &sample[bud.draws.clone()]);
            self.settle(sample, &bud);
        }
        Ok(())
    }

    /// Measures a node, and finds its split if it is to have one.
    #[inline]
    fn choose(&mut self, sample: &[Draw], bud: &Bud) -> Result<Option<Choice>> {
        let (problem, growth, draws) = (&self.problem, self.growth, &sample[bud.draws.clone()]);
        self.summary.measure(problem, draws);
        let least_draws = growth.min_samples_split.max(growth.min_samples_leaf.saturating_mul(2));
        if self.summary.is_pure()
            || self.summary.draws < least_draws
            || growth.max_depth.is_some_and(|most| bud.depth >= most)
        {
            return Ok(None);
        }
        job::checkpoint()?;
        let mut stream = Stream::new(bud.key);
        self.searcher.begin(problem, &self.summary, draws, bud.bounds);
        let choice = if problem.role == Role::Alone && self.max_features == self.deck.all().len() {
            self.searcher.search(problem, draws, self.deck.all(), &mut stream)?
        } else {
            self.search_hands(draws, &mut stream)?
        };
        Ok(choice.filter(|choice| choice.gain >= self.least_gain))
    }

    /// Searches a random hand of features, whose order also breaks ties without favouring a column.
    ///
    /// If the hand has no split, always stopping would underfit narrow categorical tables, and
    /// always dealing again would overfit noisy ones. So another hand is dealt, unless a feature of
    /// many values varied in the node and still failed.
    #[inline]
    fn search_hands(&mut self, draws: &[Draw], stream: &mut Stream) -> Result<Option<Choice>> {
        let problem = &self.problem;
        let had_its_chance = |&feature: &u32| {
            let column = problem.column(feature);
            let first = column.rank(draws[0].row);
            column.n_values() > FEW_VALUES
                && draws.iter().any(|draw| column.rank(draw.row) != first)
        };
        self.deck.gather();
        loop {
            let hand = self.deck.deal(self.max_features, stream);
            let choice = self.searcher.search(problem, draws, hand, stream)?;
            if choice.is_some() || hand.is_empty() || hand.iter().any(had_its_chance) {
                return Ok(choice);
            }
        }
    }

    #[inline]
    fn split(&mut self, sample: &mut [Draw], bud: Bud, choice: &Choice) -> [Bud; 2] {
        let draws = &mut sample[bud.draws.clone()];
        let (n_left, split) = self.partitioner.apply(&self.problem, draws, choice);
        let nodes = self.builder.split(bud.node, split);
        let bounds = match self.problem.direction(choice.feature) {
            0 => [bud.bounds; 2],
            direction => {
                let means = [&draws[..n_left], &draws[n_left..]].map(|side| {
                    self.summary.measure(&self.problem, side);
                    self.summary.mean()
                });
                bud.bounds.divide(means, direction)
            }
        };
        let middle = bud.draws.start + n_left;
        let draws = [bud.draws.start..middle, middle..bud.draws.end];
        let mut keys = Stream::new(!bud.key);
        [0, 1].map(|side| Bud {
            node: nodes[side],
            draws: draws[side].clone(),
            depth: bud.depth + 1,
            key: keys.key(),
            bounds: bounds[side],
        })
    }

    /// Makes a leaf of the node that was measured last.
    #[inline]
    fn settle(&mut self, sample: &[Draw], bud: &Bud) {
        let summary = &mut self.summary;
        let mut size = Size { draws: summary.draws, weight: summary.weight, deviance: 0.0 };
        let leaf = if self.problem.n_classes.is_some() {
            Leaf::Shares(summary.shares(bud.bounds))
        } else {
            size.deviance = summary.deviance(&self.problem, &sample[bud.draws.clone()]);
            Leaf::Mean(bud.bounds.clamp(summary.mean()))
        };
        self.builder.leaf(bud.node, leaf, size);
    }
}
