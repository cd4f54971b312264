//! Divides a node's rows between its children, and states the split in the user's values.

use fearless_simd::{Level, prelude::*, u32x8};

use super::model::{Rule, Split};
use super::mover::{Mover, RankSides, RanksMet};
use super::threshold::Threshold;
use crate::data::{Expander, MISSING, Ranked};
use crate::scratch::Scratch;
use crate::simd::dispatch_wide;
use crate::split::{BestSplit, Cut, Draw, Problem, RankCut};

/// Working memory for dividing nodes.
#[derive(Default)]
pub(crate) struct PartitionMemory {
    rights: Scratch<u8>,
    level_goes_right: Scratch<u32>,
    expander: Option<Box<Expander>>,
}

/// Divides nodes.
pub(crate) struct Partitioner<'a> {
    level: Level,
    mover: Mover<'a>,
    level_goes_right: &'a mut Scratch<u32>,
    expander: &'a mut Option<Box<Expander>>,
}

/// A node whose left child's draws have been moved to the front.
pub(crate) struct Partition {
    pub n_left: usize,
    pub split: PendingSplit,
}

/// A node's split, whose threshold may be yet to be looked up.
pub(crate) enum PendingSplit {
    Stated(Split),
    /// Looking up a threshold misses the cache, so a forest looks up many together.
    AtMost {
        threshold: Threshold,
        missing_left: bool,
    },
}

impl PendingSplit {
    /// Missing values follow the heavier side, unless the node had some.
    #[inline(always)]
    pub(super) fn of_ranks(
        problem: &Problem,
        feature: u32,
        (cut, met): (RankCut, RanksMet),
        left_is_heavier: impl FnOnce() -> bool,
    ) -> Self {
        let (column, [below, above]) = (problem.column(feature), met.nearest);
        let missing_left = if met.has_missing { cut.missing_left } else { left_is_heavier() };
        if column.categorical {
            let rule =
                Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32]);
            return Self::Stated(Split { feature: feature as usize, rule, missing_left });
        }
        let RankCut { at, fraction, .. } = cut;
        let ranks = if fraction.is_some() { [at, at + 1] } else { [below, above] };
        Self::AtMost { threshold: Threshold { feature, ranks, fraction }, missing_left }
    }

    pub fn stated(self, columns: &[Ranked]) -> Split {
        match self {
            Self::Stated(split) => split,
            Self::AtMost { threshold, missing_left } => {
                let rule = Rule::AtMost(threshold.value(columns));
                Split { feature: threshold.feature as usize, rule, missing_left }
            }
        }
    }
}

/// Like [`PendingSplit::of_ranks`], given whether each of the node's `levels` goes right.
#[inline(always)]
pub(super) fn split_of_levels(
    problem: &Problem,
    feature: u32,
    levels: &[(u32, bool)],
    left_is_heavier: impl FnOnce() -> bool,
) -> Split {
    let missing = levels.iter().find(|level| level.0 == MISSING);
    let missing_left = missing.map_or_else(left_is_heavier, |&(_, right)| !right);
    let mut apart = Vec::with_capacity(levels.len());
    let others = levels.iter().filter(|level| level.1 == missing_left);
    apart.extend(others.map(|level| problem.column(feature).value(level.0) as u32));
    Split { feature: feature as usize, rule: Rule::Apart(apart), missing_left }
}

impl<'a> Partitioner<'a> {
    /// `spare` holds the draws that go right. A grower lends the memory of the node's spent terms.
    #[inline(always)]
    pub fn new(
        level: Level,
        memory: &'a mut PartitionMemory,
        spare: &'a mut Scratch<[f64; 2]>,
    ) -> Self {
        let PartitionMemory { rights, level_goes_right, expander } = memory;
        Self { level, mover: Mover { rights, spare }, level_goes_right, expander }
    }

    #[inline(always)]
    pub fn apply(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &BestSplit,
    ) -> Partition {
        match choice.cut {
            _ if problem.sparse.is_some() => {
                // Taken apart, so that the other arms need not return theirs through memory.
                let Partition { n_left, split } = self.apply_expanded(problem, draws, choice);
                Partition { n_left, split }
            }
            Cut::Rank(cut) => self.apply_rank(problem, draws, choice.feature, cut),
            Cut::Levels(ref levels) => {
                let (n_left, split) = self.apply_levels(problem, draws, choice.feature, levels);
                Partition { n_left, split: PendingSplit::Stated(split) }
            }
        }
    }

    /// Divides by a sparse feature, in its dense form.
    #[inline(never)]
    fn apply_expanded(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        choice: &BestSplit,
    ) -> Partition {
        let mut expander = self.expander.take().unwrap_or_default();
        let dense = problem.expanded(choice.feature, draws, &mut expander);
        let mut partition = self.apply(&dense, draws, &BestSplit { feature: 0, ..choice.clone() });
        match &mut partition.split {
            PendingSplit::Stated(split) => split.feature = choice.feature as usize,
            PendingSplit::AtMost { threshold, .. } => threshold.feature = choice.feature,
        }
        *self.expander = Some(expander);
        partition
    }

    #[inline(always)]
    fn apply_rank(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        cut: RankCut,
    ) -> Partition {
        let (sides, met) = dispatch_wide!(self.level, simd => {
            let (reader, mut ranks) = (problem.reader(feature, draws.len()), RankSides::new(simd, cut));
            let sides = self.mover.divide(simd, draws, #[inline(always)] |rows| ranks.go_right(reader.octet(simd, rows)));
            (sides, ranks.met())
        });
        let left_is_heavier = || sides.left_is_heavier(problem, draws);
        let split = PendingSplit::of_ranks(problem, feature, (cut, met), left_is_heavier);
        Partition { n_left: sides.n_left, split }
    }

    fn apply_levels(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        levels: &[(u32, bool)],
    ) -> (usize, Split) {
        let (column, reader) = (problem.column(feature), problem.reader(feature, draws.len()));
        let goes_right = self.level_goes_right.take(column.n_values() + 1);
        levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right.into());
        let sides = dispatch_wide!(self.level, simd => self.mover.divide(simd, draws, #[inline(always)] |rows| {
            u32x8::from_fn(simd, |lane| goes_right[reader.rank(rows[lane]) as usize]).simd_gt(0)
        }));
        let left_is_heavier = || sides.left_is_heavier(problem, draws);
        (sides.n_left, split_of_levels(problem, feature, levels, left_is_heavier))
    }

    /// Moves the draws that go left to the front, and returns their number. A row may be
    /// asked about more than once.
    pub fn divide(&mut self, draws: &mut [Draw], goes_right: impl Fn(u32) -> bool) -> usize {
        dispatch_wide!(self.level, simd => self.mover.divide(simd, draws, |rows| {
            u32x8::from_fn(simd, |lane| goes_right(rows[lane]).into()).simd_gt(0)
        }))
        .n_left
    }
}
