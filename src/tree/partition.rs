//! Divides a node's rows between its children, and states the split in the user's values.

use fearless_simd::{Level, prelude::*, u32x4};

use super::model::{Rule, Split};
use super::mover::Mover;
use super::threshold::Threshold;
use crate::data::{Expander, MISSING, Ranked};
use crate::scratch::Scratch;
use crate::simd::dispatch;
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
            _ if problem.sparse.is_some() => self.apply_expanded(problem, draws, choice),
            Cut::Rank(cut) => {
                dispatch!(self.level, simd => self.apply_rank(simd, problem, draws, choice.feature, cut))
            }
            Cut::Levels(ref levels) => self.apply_levels(problem, draws, choice.feature, levels),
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
    fn apply_rank<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        RankCut { at, missing_left, fraction }: RankCut,
    ) -> Partition {
        let (column, reader) = (problem.column(feature), problem.reader(feature, draws.len()));
        let met_missing =
            column.has_missing && draws.iter().any(|draw| reader.rank(draw.row) == MISSING);
        // Counted from just past the cut and wrapping round, the nearest rank above the cut is the
        // least and the nearest below it the greatest. Missing lies between.
        let (past, n_right_ranks) = (at.wrapping_add(1), u32::MAX - at + u32::from(!missing_left));
        let (mut least, mut greatest) = (u32x4::splat(simd, u32::MAX), u32x4::splat(simd, 0));
        let sides = self.mover.divide(
            simd,
            draws,
            #[inline(always)]
            |rows| {
                let distances = reader.quad(rows) - past;
                (least, greatest) = (least.min(distances), greatest.max(distances));
                distances.simd_lt(n_right_ranks)
            },
        );
        let [below, above] =
            [greatest.reduce_max().wrapping_add(past), least.reduce_min().wrapping_add(past)];
        let missing_left =
            if met_missing { missing_left } else { sides.left_is_heavier(problem, draws) };
        let split = if column.categorical {
            let rule =
                Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32]);
            PendingSplit::Stated(Split { feature: feature as usize, rule, missing_left })
        } else {
            let ranks = if fraction.is_some() { [at, at + 1] } else { [below, above] };
            PendingSplit::AtMost { threshold: Threshold { feature, ranks, fraction }, missing_left }
        };
        Partition { n_left: sides.n_left, split }
    }

    fn apply_levels(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        levels: &[(u32, bool)],
    ) -> Partition {
        let (column, reader) = (problem.column(feature), problem.reader(feature, draws.len()));
        let goes_right = self.level_goes_right.take(column.n_values() + 1);
        levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right.into());
        let sides = dispatch!(self.level, simd => self.mover.divide(simd, draws, #[inline(always)] |rows| {
            u32x4::from_fn(simd, |lane| goes_right[reader.rank(rows[lane]) as usize]).simd_gt(0)
        }));
        let missing_left = match levels.iter().find(|level| level.0 == MISSING) {
            Some(&(_, right)) => !right,
            None => sides.left_is_heavier(problem, draws),
        };
        let mut apart = Vec::with_capacity(levels.len());
        let others = levels.iter().filter(|level| level.1 == missing_left);
        apart.extend(others.map(|level| column.value(level.0) as u32));
        let split = Split { feature: feature as usize, rule: Rule::Apart(apart), missing_left };
        Partition { n_left: sides.n_left, split: PendingSplit::Stated(split) }
    }

    /// Moves the draws that go left to the front, and returns their number. A row may be
    /// asked about more than once.
    pub fn divide(&mut self, draws: &mut [Draw], goes_right: impl Fn(u32) -> bool) -> usize {
        dispatch!(self.level, simd => self.mover.divide(simd, draws, |rows| {
            u32x4::from_fn(simd, |lane| goes_right(rows[lane]).into()).simd_gt(0)
        }))
        .n_left
    }
}
