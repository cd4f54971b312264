//! The one grower, for every criterion and every kind of tree.

use std::collections::BinaryHeap;

use super::builder::Builder;
use super::features::Deck;
use super::model::{Leaf, Size, Tree};
use super::partition::{Division, Draft, PartitionMemory, Partitioner};
use super::policy::{Plain, Policy, Site};
use super::settings::Growth;
use super::threshold::Threshold;
use crate::data::{Dataset, RanksByRow, Rows, Target};
use crate::random::Stream;
use crate::split::{Bounds, Choice, Draw, Problem, Role, Searcher, Summary};
use crate::{Result, job};

/// A branch of this many draws repays the working memory of another grower.
const WORTH_A_THREAD: usize = 1024;
/// Enough for their cache misses to overlap.
const THRESHOLDS_AT_ONCE: usize = 256;

/// Grows trees one after another, in the same working memory.
pub(crate) struct Grower<'a, P = Plain> {
    problem: Problem<'a>,
    policy: P,
    growth: &'a Growth,
    /// `min_impurity_decrease`, in the units of a gain on the current sample.
    least_gain: f64,
    deck: Deck,
    summary: Summary,
    searcher: Searcher,
    partition_memory: PartitionMemory,
    builder: Builder,
    /// The nodes whose thresholds are yet to be looked up.
    thresholds: Vec<(usize, Threshold)>,
}

/// A node that is yet to be split or made a leaf.
pub(super) struct Bud<'s> {
    pub node: usize,
    pub draws: &'s mut [Draw],
    depth: u32,
    /// Follows from the path to the node, so that its draws do not depend on any other branch.
    key: u64,
    bounds: Bounds,
    /// What the policy hands down from a node to its children.
    allowance: f64,
}

impl<'s> Bud<'s> {
    pub fn root(draws: &'s mut [Draw], key: u64) -> Self {
        let (bounds, allowance) = (Bounds::FREE, f64::INFINITY);
        Self { node: Builder::ROOT, draws, depth: 0, key, bounds, allowance }
    }
}

impl<'a> Grower<'a> {
    /// A grower for a forest. `growth` must have been checked against the data.
    pub fn new(
        dataset: &'a Dataset,
        target: &'a Target,
        growth: &'a Growth,
        by_row: &'a RanksByRow,
    ) -> Self {
        let mut grower = Self::with_policy(dataset, target, growth, Role::Ensemble, Plain);
        grower.problem.by_row = Some(by_row);
        grower
    }

    /// Grows a tree on `sample`, which is not empty and holds rows of positive weight in ascending
    /// order. It is left sorted by leaf.
    pub fn grow(&mut self, sample: &mut [Draw], key: u64) -> Result<Tree> {
        let weight = self.problem.total_weight(sample);
        self.deck.screen(&self.problem, sample, &mut self.summary, &mut self.searcher)?;
        self.grow_from(Bud::root(sample, key), weight, Some)?;
        Ok(self.builder.finish())
    }
}

impl<'a, P: Policy> Grower<'a, P> {
    pub(super) fn with_policy(
        dataset: &'a Dataset,
        target: &'a Target,
        growth: &'a Growth,
        role: Role,
        policy: P,
    ) -> Self {
        let problem = growth.problem(dataset, target, role);
        Self {
            policy,
            growth,
            least_gain: 0.0,
            deck: Deck::new(dataset.schema().candidates(), growth.max_features),
            summary: Summary::default(),
            searcher: Searcher::new(fearless_simd::Level::new()),
            partition_memory: PartitionMemory::default(),
            builder: Builder::new(problem.n_classes),
            thresholds: Vec::new(),
            problem,
        }
    }

    /// Grows the branch under `root`, of a tree whose whole sample has this weight. Where the order
    /// of growth is free, `keep` sees one of each two large siblings, and may have it grown elsewhere.
    pub(super) fn grow_from<'s>(
        &mut self,
        root: Bud<'s>,
        sample_weight: f64,
        keep: impl FnMut(Bud<'s>) -> Option<Bud<'s>>,
    ) -> Result<()> {
        self.least_gain = self.growth.min_impurity_decrease * sample_weight;
        match self.growth.max_leaf_nodes {
            Some(most_leaves) => self.grow_best_first(root, most_leaves)?,
            None => self.grow_depth_first(root, keep)?,
        }
        self.state_thresholds();
        Ok(())
    }

    #[inline(always)]
    fn grow_depth_first<'s>(
        &mut self,
        root: Bud<'s>,
        mut keep: impl FnMut(Bud<'s>) -> Option<Bud<'s>>,
    ) -> Result<()> {
        let (mut bud, mut waiting) = (root, Vec::new());
        loop {
            if let Some(choice) = self.choose(&mut bud)? {
                let [left, right] = self.split(bud, &choice)?;
                if left.draws.len().min(right.draws.len()) < WORTH_A_THREAD {
                    waiting.push(right);
                } else {
                    waiting.extend(keep(right));
                }
                bud = left;
            } else {
                self.settle(&bud);
                let Some(next) = waiting.pop() else { return Ok(()) };
                bud = next;
            }
        }
    }

    /// What has been grown, and the policy that saw it.
    pub(super) fn into_parts(self) -> (Builder, P) {
        (self.builder, self.policy)
    }

    fn grow_best_first(&mut self, root: Bud, most_leaves: u32) -> Result<()> {
        let (mut fresh, mut waiting) = (vec![root], Vec::new());
        // Gains are not negative, so their bits sort as they do. The older bud wins a tie.
        let mut queue = BinaryHeap::new();
        for _ in 1..most_leaves {
            for mut bud in fresh.drain(..) {
                match self.choose(&mut bud)? {
                    Some(choice) => {
                        queue.push((choice.gain.to_bits(), std::cmp::Reverse(waiting.len())));
                        waiting.push(Some((bud, choice)));
                    }
                    None => self.settle(&bud),
                }
            }
            let Some((bud, choice)) = queue.pop().and_then(|(_, at)| waiting[at.0].take()) else {
                break;
            };
            fresh.extend(self.split(bud, &choice)?);
        }
        for bud in fresh.into_iter().chain(waiting.into_iter().flatten().map(|(bud, _)| bud)) {
            self.summary.measure(&self.problem, bud.draws);
            self.settle(&bud);
        }
        Ok(())
    }

    /// Measures a node, and finds its split if it is to have one.
    #[inline(always)]
    fn choose(&mut self, bud: &mut Bud) -> Result<Option<Choice>> {
        let (problem, growth, draws) = (&self.problem, self.growth, &*bud.draws);
        self.summary.measure(problem, draws);
        if self.summary.is_pure()
            || !growth.limits().allow(self.summary.draws, bud.depth)
            || self.summary.draws / 2 < growth.min_samples_leaf
        {
            return Ok(None);
        }
        let site = Site { problem, summary: &self.summary, draws, bounds: bud.bounds };
        if !self.policy.is_worth_searching(site, &mut bud.allowance) {
            return Ok(None);
        }
        job::checkpoint()?;
        let mut stream = Stream::new(bud.key);
        self.searcher.begin(problem, &self.summary, draws, bud.bounds);
        let choice = if problem.role == Role::Alone && self.deck.is_one_hand() {
            self.policy.search(&mut self.searcher, site, self.deck.all(), &mut stream)?
        } else {
            let (policy, searcher) = (&mut self.policy, &mut self.searcher);
            let chance = searcher.chance_gain();
            self.deck.play(
                site,
                chance,
                #[inline(always)]
                |hand, stream| policy.search(searcher, site, hand, stream),
                &mut stream,
            )?
        };
        Ok(choice.filter(|choice| choice.gain >= self.least_gain))
    }

    #[inline(always)]
    fn split<'s>(&mut self, bud: Bud<'s>, choice: &Choice) -> Result<[Bud<'s>; 2]> {
        let draws = bud.draws;
        let (level, spare) = self.searcher.spare();
        let mut partitioner = Partitioner::new(level, &mut self.partition_memory, spare);
        let Division { n_left, draft } =
            self.policy.divide(&mut partitioner, &self.problem, draws, choice)?;
        let nodes = match draft {
            Draft::Stated(split) => self.builder.split(bud.node, split),
            Draft::AtMost { threshold, missing_left } => {
                if self.thresholds.len() == THRESHOLDS_AT_ONCE {
                    self.state_thresholds();
                }
                self.thresholds.push((bud.node, threshold));
                self.builder.split_at_most(bud.node, choice.feature, missing_left)
            }
        };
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
        let (left, right) = draws.split_at_mut(n_left);
        let mut keys = Stream::new(!bud.key);
        let (depth, allowance) = (bud.depth + 1, bud.allowance);
        let mut child = |side: usize, draws| Bud {
            node: nodes[side],
            draws,
            depth,
            key: keys.key(),
            bounds: bounds[side],
            allowance,
        };
        Ok([child(0, left), child(1, right)])
    }

    fn state_thresholds(&mut self) {
        for (node, threshold) in self.thresholds.drain(..) {
            self.builder.set_threshold(node, threshold.value(self.problem.columns));
        }
    }

    /// Makes a leaf of the node that was measured last.
    #[inline(always)]
    fn settle(&mut self, bud: &Bud) {
        let summary = &mut self.summary;
        let mut size = Size { draws: summary.draws, weight: summary.weight, deviance: 0.0 };
        let leaf = if self.problem.n_classes.is_some() {
            Leaf::Shares(summary.shares(bud.bounds))
        } else {
            size.deviance = summary.deviance(&self.problem, bud.draws);
            Leaf::Mean(bud.bounds.clamp(summary.mean()))
        };
        self.builder.leaf(bud.node, leaf, size);
    }
}
