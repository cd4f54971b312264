//! Grows a forest's branches of up to eight rows, which hold over half of a deep tree's splits.
//!
//! The rows are loaded once, and each keeps its vector lane. A node is a set of lanes, so nothing
//! is moved in memory. The splits are those that the grower finds one node at a time.

use fearless_simd::{mask32x8, prelude::*};

use super::{Grower, OpenNode, keys_of_children};
use crate::Result;
use crate::float::low_bits;
use crate::random::Stream;
use crate::simd::dispatch_wide;
use crate::split::{
    BestSplit, Bounds, ConstantFeatures, Cut, Octet, Octets, Problem, Searcher, low_halves,
};
use crate::task::{Leaf, Size};
use crate::tree::features::NodeSearch;
use crate::tree::mover::RankSides;
use crate::tree::partition::{PendingSplit, split_of_levels};
use crate::tree::policy::Policy;

const MOST_ROWS: usize = 8;

/// An [`OpenNode`] of a small branch.
#[derive(Clone, Copy, Default)]
struct SmallNode {
    node: usize,
    /// A bit for each lane that holds one of its rows.
    lanes: u8,
    depth: u32,
    key: u64,
    constant: ConstantFeatures,
}

impl<P: Policy> Grower<'_, P> {
    /// Grows the whole branch under `root` if it is small, and returns whether it was.
    #[inline(always)]
    pub(super) fn grow_if_small(&mut self, root: &OpenNode) -> Result<bool> {
        if root.draws.len() > MOST_ROWS { Ok(false) } else { self.grow_small_branch(root) }
    }

    #[inline(never)]
    fn grow_small_branch(&mut self, root: &OpenNode) -> Result<bool> {
        let (level, _) = self.searcher.spare();
        dispatch_wide!(level, simd => self.grow_in_lanes(simd, root))
    }

    #[inline(always)]
    fn grow_in_lanes<S: Simd>(&mut self, simd: S, root: &OpenNode) -> Result<bool> {
        let OpenNode { node, ref draws, depth, key, constant, .. } = *root;
        let branch = Octet::padded(simd, draws);
        if branch.counts.simd_gt(Searcher::MOST_DRAWS_PER_LANE).any_true() {
            return Ok(false);
        }
        let n_classes = self.problem.target.outcome().labels().map_or(0, <[_]>::len);
        let lanes = branch.counts.simd_gt(0).to_bitmask() as u8;
        let mut open = SmallNode { node, lanes, depth, key, constant };
        let (mut waiting, mut n_waiting) = ([SmallNode::default(); MOST_ROWS], 0);
        loop {
            let octet = branch.only(open.lanes);
            if let Some(choice) = self.choose_or_make_leaf(simd, &open, octet, n_classes)? {
                let (rights, split) = self.divide_lanes(simd, octet, &choice);
                let (nodes, keys) =
                    (self.record_split(open.node, split)?, keys_of_children(open.key));
                let constant = *self.searcher.constant_features();
                let child = |side: usize, lanes: u8| SmallNode {
                    node: nodes[side],
                    lanes: lanes & open.lanes,
                    depth: open.depth + 1,
                    key: keys[side],
                    constant,
                };
                waiting[n_waiting] = child(1, rights);
                (open, n_waiting) = (child(0, !rights), n_waiting + 1);
            } else if n_waiting > 0 {
                n_waiting -= 1;
                open = waiting[n_waiting];
            } else {
                return Ok(true);
            }
        }
    }

    #[inline(always)]
    fn choose_or_make_leaf<S: Simd>(
        &mut self,
        simd: S,
        open: &SmallNode,
        octet: Octet<S>,
        n_classes: usize,
    ) -> Result<Option<BestSplit>> {
        // These branches are hard to predict, so they do not wait for the node's whole summary.
        let is_pure = octet.targets.simd_eq(octet.some_target()).all_true();
        let draws = octet.counts.reduce_sum() as u32;
        if is_pure & (n_classes > 0) {
            let leaf = Leaf::Class(low_bits(octet.some_target()) as u32);
            self.builder.leaf(open.node, leaf, Size { draws, weight: draws.into(), deviance: 0.0 });
            return Ok(None);
        }
        let (problem, may_split) = (&self.problem, !is_pure & self.may_split(draws, open.depth));
        self.summary.measure_octet(simd, problem, octet, n_classes);
        if may_split {
            let (searcher, n_rows) = (&mut self.searcher, open.lanes.count_ones() as usize);
            searcher.begin_octet(simd, problem, &self.summary, (octet, n_rows));
            *searcher.constant_features() = open.constant;
            let (mut node, mut stream) =
                (OctetSearch { simd, problem, searcher, n_rows }, Stream::new(open.key));
            let choice =
                self.features.find_split(problem, &mut node, open.constant, &mut stream)?;
            if let Some(choice) = choice.filter(|choice| choice.gain >= self.least_gain) {
                return Ok(Some(choice));
            }
        }
        // Under squared error and Gini, a leaf needs nothing but the summary.
        self.make_leaf(open.node, &[], Bounds::FREE);
        Ok(None)
    }

    /// The lanes that go right, and the split that sends them there.
    #[inline(always)]
    fn divide_lanes<S: Simd>(
        &self,
        simd: S,
        octet: Octet<S>,
        &BestSplit { feature, ref cut, .. }: &BestSplit,
    ) -> (u8, PendingSplit) {
        let (problem, counts) = (&self.problem, low_halves(octet.counts));
        let ranks = self.searcher.octet_of_ranks(simd, problem, feature);
        match cut {
            &Cut::Rank(cut) => {
                let mut sides = RankSides::new(simd, cut);
                let rights = sides.go_right(ranks);
                let balance = rights.select(counts, -counts).reduce_sum();
                let split =
                    PendingSplit::of_ranks(problem, feature, (cut, sides.met()), || balance <= 0);
                (rights.to_bitmask() as u8, split)
            }
            Cut::Levels(levels) => {
                let mut rights = mask32x8::splat(simd, false);
                for &(rank, is_right) in levels {
                    rights |= ranks.simd_eq(rank) & mask32x8::splat(simd, is_right);
                }
                let balance = rights.select(counts, -counts).reduce_sum();
                let split = split_of_levels(problem, feature, levels, || balance <= 0);
                (rights.to_bitmask() as u8, PendingSplit::Stated(split))
            }
        }
    }
}

/// A node of a small branch, on which a searcher has begun.
struct OctetSearch<'a, S> {
    simd: S,
    problem: &'a Problem<'a>,
    searcher: &'a mut Searcher,
    n_rows: usize,
}

impl<S: Simd> NodeSearch for OctetSearch<'_, S> {
    #[inline(always)]
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    #[inline(always)]
    fn varies(&self, feature: u32) -> bool {
        let ranks = self.searcher.octet_of_ranks(self.simd, self.problem, feature);
        ranks.simd_eq(ranks[0]).any_false()
    }

    #[inline(always)]
    fn chance_gain(&self) -> f64 {
        self.searcher.chance_gain()
    }

    #[inline(always)]
    fn search(&mut self, features: &[u32], _: &mut Stream) -> Result<Option<BestSplit>> {
        Ok(self.searcher.search_octet(self.simd, self.problem, features))
    }
}
