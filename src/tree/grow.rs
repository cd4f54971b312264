//! The one grower, for every criterion and every kind of tree.

mod small_branch;

use std::collections::BinaryHeap;

use super::builder::Builder;
use super::features::FeatureSampler;
use super::model::Tree;
use super::partition::{Partition, PartitionMemory, Partitioner, PendingSplit};
use super::policy::{NodeContext, Plain, Policy, PolicySearch};
use super::settings::Growth;
use super::threshold::Threshold;
use crate::data::{Dataset, RanksByRow, Rows, Target};
use crate::float::ROUNDING;
use crate::random::Stream;
use crate::split::{
    BestSplit, Bounds, ConstantFeatures, Draw, Problem, Role, Searcher, Summary, medians_of,
};
use crate::task::{Size, with_task};
use crate::{Criterion, Result, job, memory};

/// A branch of this many draws repays the working memory of another grower.
const WORTH_A_THREAD: usize = 1024;
/// Enough for their cache misses to overlap.
const THRESHOLDS_AT_ONCE: usize = 256;
/// A tree's size is not known beforehand, so memory is checked as it grows.
const NODES_PER_MEMORY_CHECK: usize = 1 << 16;
/// Enough for the builder to double, and for the finished tree to be copied out of it.
const GROWING_BYTES_PER_NODE: usize = 80;

/// Grows trees one after another, in the same working memory.
pub(crate) struct Grower<'a, P = Plain> {
    problem: Problem<'a>,
    policy: P,
    growth: &'a Growth,
    /// `min_impurity_decrease`, in the units of a gain on the current sample.
    least_gain: f64,
    /// `min_weight_fraction_leaf` of the current sample, if its rows have real weights, or else 0.
    least_weight: f64,
    features: FeatureSampler,
    summary: Summary,
    searcher: Searcher,
    partition_memory: PartitionMemory,
    builder: Builder,
    /// The nodes whose thresholds are yet to be looked up.
    thresholds: Vec<(usize, Threshold)>,
}

/// A node that is yet to be split or made a leaf.
pub(super) struct OpenNode<'s> {
    pub node: usize,
    pub draws: &'s mut [Draw],
    depth: u32,
    /// Follows from the path to the node, so that its draws do not depend on any other branch.
    key: u64,
    bounds: Bounds,
    /// What the policy hands down from a node to its children.
    allowance: f64,
    constant: ConstantFeatures,
}

impl<'s> OpenNode<'s> {
    pub fn root(draws: &'s mut [Draw], key: u64) -> Self {
        let (bounds, allowance) = (Bounds::FREE, f64::INFINITY);
        Self {
            node: Builder::ROOT,
            draws,
            depth: 0,
            key,
            bounds,
            allowance,
            constant: ConstantFeatures::default(),
        }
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
        grower.problem.by_row = dataset.sparse().is_none().then_some(by_row);
        grower
    }

    /// Grows a tree on `sample`, which is not empty and holds rows of positive weight in ascending
    /// order. It is left in no particular order.
    pub fn grow(&mut self, sample: &mut [Draw], key: u64) -> Result<Tree> {
        let weight = self.problem.total_weight(sample);
        self.scale_limits(weight);
        self.features.screen_noise(&self.problem, sample, &mut self.summary, &mut self.searcher)?;
        self.grow_from(OpenNode::root(sample, key), weight, Some)?;
        self.builder.round_deviances();
        self.growth.pruned(self.builder.finish(), self.problem.target.outcome())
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
            least_weight: 0.0,
            features: FeatureSampler::new(dataset.schema(), growth),
            summary: Summary::default(),
            searcher: Searcher::new(fearless_simd::Level::new()),
            partition_memory: PartitionMemory::default(),
            builder: Builder::new(target.outcome().leaf_store(), dataset.schema().features.len()),
            thresholds: Vec::new(),
            problem,
        }
    }

    /// Grows the branch under `root`, of a tree whose whole sample has this weight. Where the order
    /// of growth is free, `keep` sees one of each two large siblings, and may have it grown
    /// elsewhere.
    pub(super) fn grow_from<'s>(
        &mut self,
        root: OpenNode<'s>,
        sample_weight: f64,
        keep: impl FnMut(OpenNode<'s>) -> Option<OpenNode<'s>>,
    ) -> Result<()> {
        let what = || format!("growing a tree on {} rows", root.draws.len());
        memory::check_available_per_thread(
            root.draws.len() * crate::limits::WORKING_BYTES_PER_ROW,
            what,
        )?;
        self.scale_limits(sample_weight);
        match self.growth.max_leaf_nodes {
            Some(most_leaves) => self.grow_best_first(root, most_leaves)?,
            None => self.grow_depth_first(root, keep)?,
        }
        self.look_up_thresholds();
        Ok(())
    }

    /// Resolves the limits that are fractions of the whole sample's weight.
    fn scale_limits(&mut self, sample_weight: f64) {
        let (problem, growth) = (&mut self.problem, self.growth);
        let unit = growth.impurity_unit(problem.target.outcome());
        self.least_gain = growth.min_impurity_decrease * sample_weight * unit;
        if problem.weights.is_some() {
            // A child of just the least weight must pass, however its sum is rounded.
            problem.min_leaf_fraction = growth.min_weight_fraction_leaf * (1.0 - ROUNDING);
            self.least_weight = problem.min_leaf_fraction * sample_weight;
        } else {
            let least_draws = (growth.min_weight_fraction_leaf * sample_weight).ceil() as u32;
            problem.min_leaf = growth.min_samples_leaf.max(least_draws);
        }
    }

    #[inline(always)]
    fn grow_depth_first<'s>(
        &mut self,
        root: OpenNode<'s>,
        mut keep: impl FnMut(OpenNode<'s>) -> Option<OpenNode<'s>>,
    ) -> Result<()> {
        let (mut open, mut waiting) = (root, Vec::new());
        let takes_octets = Searcher::takes_octets(&self.problem);
        loop {
            if P::IS_PLAIN && takes_octets && self.grow_if_small(&open)? {
                // The branch is complete.
            } else if let Some(choice) = self.choose(&mut open)? {
                let [left, right] = self.split(open, &choice)?;
                if left.draws.len().min(right.draws.len()) < WORTH_A_THREAD {
                    waiting.push(right);
                } else {
                    waiting.extend(keep(right));
                }
                open = left;
                continue;
            } else {
                self.make_leaf(open.node, open.draws, open.bounds);
            }
            let Some(next) = waiting.pop() else { return Ok(()) };
            open = next;
        }
    }

    /// What has been grown, and the policy that saw it.
    pub(super) fn into_parts(self) -> (Builder, P) {
        (self.builder, self.policy)
    }

    fn grow_best_first(&mut self, root: OpenNode, most_leaves: u32) -> Result<()> {
        let (mut fresh, mut waiting) = (vec![root], Vec::new());
        // Gains are not negative, so their bits sort as they do. The older node wins a tie.
        let mut queue = BinaryHeap::new();
        for _ in 1..most_leaves {
            for mut open in fresh.drain(..) {
                match self.choose(&mut open)? {
                    Some(choice) => {
                        queue.push((choice.gain.to_bits(), std::cmp::Reverse(waiting.len())));
                        waiting.push(Some((open, choice)));
                    }
                    None => self.make_leaf(open.node, open.draws, open.bounds),
                }
            }
            let Some((open, choice)) = queue.pop().and_then(|(_, at)| waiting[at.0].take()) else {
                break;
            };
            fresh.extend(self.split(open, &choice)?);
        }
        for open in fresh.into_iter().chain(waiting.into_iter().flatten().map(|(open, _)| open)) {
            self.summary.measure(&self.problem, open.draws);
            self.make_leaf(open.node, open.draws, open.bounds);
        }
        Ok(())
    }

    /// Measures a node, and finds its split if it is to have one.
    #[inline(always)]
    fn choose(&mut self, open: &mut OpenNode) -> Result<Option<BestSplit>> {
        self.summary.measure(&self.problem, open.draws);
        if self.least_weight > 0.0 {
            self.problem.min_leaf_fraction = self.least_weight / self.summary.weight;
            if self.problem.min_leaf_fraction > 0.5 {
                return Ok(None);
            }
        }
        if self.summary.is_pure() | !self.may_split(self.summary.draws, open.depth) {
            return Ok(None);
        }
        let (problem, draws) = (&self.problem, &*open.draws);
        let context = NodeContext { problem, summary: &self.summary, draws, bounds: open.bounds };
        if !self.policy.is_worth_searching(context, &mut open.allowance) {
            return Ok(None);
        }
        job::checkpoint()?;
        let mut stream = Stream::new(open.key);
        self.searcher.begin(problem, &self.summary, draws, open.bounds);
        let choice = if problem.role == Role::Single && self.features.draws_all() {
            self.policy.search(
                &mut self.searcher,
                context,
                self.features.all(context),
                &mut stream,
            )?
        } else {
            *self.searcher.constant_features() = open.constant;
            let (policy, searcher) = (&mut self.policy, &mut self.searcher);
            let mut node = PolicySearch { policy, searcher, context };
            let choice =
                self.features.find_split(problem, &mut node, open.constant, &mut stream)?;
            // Only in a forest on a dense table does every search see the node's own columns and
            // rows.
            if problem.by_row.is_some() {
                open.constant = *self.searcher.constant_features();
            }
            choice
        };
        Ok(choice.filter(|choice| choice.gain >= self.least_gain))
    }

    /// Whether a node is within the limits on size and depth.
    #[inline(always)]
    fn may_split(&self, draws: u32, depth: u32) -> bool {
        self.growth.limits().allow(draws, depth) & (draws / 2 >= self.problem.min_leaf)
    }

    #[inline(always)]
    fn split<'s>(&mut self, open: OpenNode<'s>, choice: &BestSplit) -> Result<[OpenNode<'s>; 2]> {
        let draws = open.draws;
        let has_medians = self.problem.criterion == Criterion::AbsoluteError;
        if has_medians {
            self.keep_medians(draws, open.bounds);
        }
        let (level, spare) = self.searcher.spare();
        let mut partitioner = Partitioner::new(level, &mut self.partition_memory, spare);
        let Partition { n_left, split } =
            self.policy.divide(&mut partitioner, &self.problem, draws, choice)?;
        let nodes = self.record_split(open.node, split)?;
        let bounds = match self.problem.direction(choice.feature) {
            0 => [open.bounds; 2],
            direction => {
                let means = [&draws[..n_left], &draws[n_left..]].map(|side| {
                    if has_medians {
                        return medians_of(&self.problem, side).0[0];
                    }
                    self.summary.measure(&self.problem, side);
                    self.summary.mean()
                });
                open.bounds.divide(means, direction)
            }
        };
        let (left, right) = draws.split_at_mut(n_left);
        let keys = keys_of_children(open.key);
        let (depth, allowance) = (open.depth + 1, open.allowance);
        let child = |side: usize, draws| OpenNode {
            node: nodes[side],
            draws,
            depth,
            key: keys[side],
            bounds: bounds[side],
            allowance,
            constant: open.constant,
        };
        Ok([child(0, left), child(1, right)])
    }

    /// Adds a split to the tree, and returns the numbers of the children.
    #[inline(always)]
    fn record_split(&mut self, node: usize, split: PendingSplit) -> Result<[usize; 2]> {
        let nodes = match split {
            PendingSplit::Stated(split) => self.builder.split(node, split),
            PendingSplit::AtMost { threshold, missing_left } => {
                if self.thresholds.len() == THRESHOLDS_AT_ONCE {
                    self.look_up_thresholds();
                }
                self.thresholds.push((node, threshold));
                self.builder.split_at_most(node, threshold.feature, missing_left)
            }
        };
        if nodes[1] % NODES_PER_MEMORY_CHECK == 0 {
            let what = || format!("a tree of over {} nodes", nodes[1]);
            memory::check_available_per_thread(nodes[1] * GROWING_BYTES_PER_NODE, what)?;
        }
        Ok(nodes)
    }

    /// Notes what the node that is split next would predict as a leaf.
    #[inline(never)]
    fn keep_medians(&mut self, draws: &[Draw], bounds: Bounds) {
        let (mut medians, deviance) = medians_of(&self.problem, draws);
        medians[0] = bounds.clamp(medians[0]);
        self.builder.push_medians(&medians, deviance);
    }

    fn look_up_thresholds(&mut self) {
        for (node, threshold) in self.thresholds.drain(..) {
            self.builder.set_threshold(node, threshold.value(self.problem.columns));
        }
    }

    /// Makes a leaf of the node that was measured last.
    #[inline(always)]
    fn make_leaf(&mut self, node: usize, rows: &[Draw], bounds: Bounds) {
        let (problem, summary) = (&self.problem, &mut self.summary);
        let (draws, weight) = (summary.draws, summary.weight);
        with_task!(problem.target.outcome(), task => {
            let (leaf, deviance) = task.estimate(problem, summary, rows, bounds);
            self.builder.leaf(node, leaf, Size { draws, weight, deviance });
        });
    }
}

#[inline(always)]
fn keys_of_children(key: u64) -> [u64; 2] {
    let mut keys = Stream::new(!key);
    [keys.key(), keys.key()]
}
