//! Divides a node's rows between its children, and states the split in the user's values.

use fearless_simd::{Level, i32x4, mask32x4, prelude::*, u8x16, u32x4};

use super::model::{Rule, Split};
use super::threshold::Threshold;
use crate::data::{MISSING, Ranked};
use crate::scratch::Scratch;
use crate::simd::dispatch;
use crate::split::{Choice, Cut, Draw, Problem, RankCut, for_each_quad};

const _: () = assert!(size_of::<Draw>() == 16);

/// Working memory for dividing nodes.
#[derive(Default)]
pub(crate) struct Marks {
    /// A bit for each draw that goes right, four to a byte.
    rights: Scratch<u8>,
    level_goes_right: Scratch<u32>,
}

/// Divides nodes.
pub(crate) struct Partitioner<'a> {
    pub level: Level,
    pub marks: &'a mut Marks,
    /// Holds the draws that go right. A grower lends it the memory of the node's spent terms.
    pub spare: &'a mut Scratch<[f64; 2]>,
}

/// A node whose left child's draws have been moved to the front.
pub(crate) struct Division {
    pub n_left: usize,
    pub question: Question,
}

/// A node's split.
pub(crate) enum Question {
    Stated(Split),
    /// Looking up a threshold misses the cache, so a forest looks up many together.
    AtMost {
        threshold: Threshold,
        missing_left: bool,
    },
}

impl Question {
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

/// How draws fell.
struct Sides {
    n_left: usize,
    /// The draw count on the right, less that on the left.
    balance: i32,
}

impl Sides {
    #[inline(always)]
    fn left_is_heavier(&self, problem: &Problem, draws: &[Draw]) -> bool {
        let (left, right) = draws.split_at(self.n_left);
        match problem.weights {
            None => self.balance <= 0,
            Some(_) => problem.total_weight(left) >= problem.total_weight(right),
        }
    }
}

impl Partitioner<'_> {
    #[inline(always)]
    pub fn apply(&mut self, problem: &Problem, draws: &mut [Draw], choice: &Choice) -> Division {
        match choice.cut {
            Cut::Rank(cut) => {
                dispatch!(self.level, simd => self.apply_rank(simd, problem, draws, choice.feature, cut))
            }
            Cut::Levels(ref levels) => self.apply_levels(problem, draws, choice.feature, levels),
        }
    }

    #[inline(always)]
    fn apply_rank<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        RankCut { at, missing_left, share }: RankCut,
    ) -> Division {
        let (column, reader) = (problem.column(feature), problem.reader(feature, draws.len()));
        let met_missing =
            column.has_missing && draws.iter().any(|draw| reader.rank(draw.row) == MISSING);
        // Counted from just past the cut and wrapping round, the nearest rank above the cut is the
        // least and the nearest below it the greatest. Missing lies between.
        let (past, n_right_ranks) = (at.wrapping_add(1), u32::MAX - at + u32::from(!missing_left));
        let (mut least, mut greatest) = (u32x4::splat(simd, u32::MAX), u32x4::splat(simd, 0));
        let sides = divide(
            simd,
            draws,
            (&mut self.marks.rights, &mut *self.spare),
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
        let question = if column.categorical {
            let rule =
                Rule::Apart(vec![column.value(if missing_left { above } else { below }) as u32]);
            Question::Stated(Split { feature: feature as usize, rule, missing_left })
        } else {
            let ranks = if share.is_some() { [at, at + 1] } else { [below, above] };
            Question::AtMost { threshold: Threshold { feature, ranks, share }, missing_left }
        };
        Division { n_left: sides.n_left, question }
    }

    fn apply_levels(
        &mut self,
        problem: &Problem,
        draws: &mut [Draw],
        feature: u32,
        levels: &[(u32, bool)],
    ) -> Division {
        let (column, reader) = (problem.column(feature), problem.reader(feature, draws.len()));
        let goes_right = self.marks.level_goes_right.take(column.n_values() + 1);
        levels.iter().for_each(|&(rank, right)| goes_right[rank as usize] = right.into());
        let sides = dispatch!(self.level, simd => divide(simd, draws, (&mut self.marks.rights, &mut *self.spare), #[inline(always)] |rows| {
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
        Division { n_left: sides.n_left, question: Question::Stated(split) }
    }

    /// Moves the draws that go left to the front, and returns their number. A row may be
    /// asked about more than once.
    pub fn divide(&mut self, draws: &mut [Draw], goes_right: impl Fn(u32) -> bool) -> usize {
        dispatch!(self.level, simd => divide(simd, draws, (&mut self.marks.rights, &mut *self.spare), |rows| {
            u32x4::from_fn(simd, |lane| goes_right(rows[lane]).into()).simd_gt(0)
        }))
        .n_left
    }
}

/// Decides the side of each draw, four at a time, and then moves them.
///
/// In one pass, each read would wait for the address of the last move.
#[inline(always)]
fn divide<S: Simd>(
    simd: S,
    draws: &mut [Draw],
    (rights, spare): (&mut Scratch<u8>, &mut Scratch<[f64; 2]>),
    mut goes_right: impl FnMut(u32x4<S>) -> mask32x4<S>,
) -> Sides {
    let (rights, mut balance) = (rights.take(draws.len() / 4 + 1), i32x4::splat(simd, 0));
    for_each_quad(
        simd,
        None,
        draws,
        #[inline(always)]
        |at, quad| {
            let mask = goes_right(quad.rows);
            balance += mask.select(quad.counts, -quad.counts);
            rights[at] = mask.to_bitmask() as u8;
        },
    );
    let n_left = move_apart(simd, draws, rights, spare.take(draws.len()));
    Sides { n_left, balance: balance.reduce_sum() }
}

/// For each way that four draws can fall, the bytes by which each one advances the right side.
const STEPS: [[u8; 4]; 16] = {
    let (mut steps, mut at) = ([[0; 4]; 16], 0);
    while at < 64 {
        steps[at / 4][at % 4] = ((at / 4) >> (at % 4) & 1) as u8 * size_of::<Draw>() as u8;
        at += 1;
    }
    steps
};

/// Moves the draws whose bit is set to the back, and returns the number of the others.
///
/// Stable, so that rows stay ascending and gathers run forward through memory. Each draw is written
/// to both sides and only one end advances, so there is no branch to mispredict.
#[inline(always)]
fn move_apart<S: Simd>(
    simd: S,
    draws: &mut [Draw],
    rights: &[u8],
    spare: &mut [[f64; 2]],
) -> usize {
    let (length, source) = (draws.len(), draws.as_mut_ptr());
    assert!(spare.len() >= length && rights.len() > length / 4);
    let (mut left, mut right) = (source, spare.as_mut_ptr());
    let mut move_one = |at: usize, step: u8| {
        // SAFETY: `at` is under `length`. Between them `left` and `right` have advanced `at` times,
        // so each points within a buffer of at least `length` draws. A draw is 16 plain bytes.
        unsafe {
            // Any operation on it keeps a draw in one vector, where a plain copy goes by the stack.
            let draw = u8x16::load_array_ref(simd, &*source.add(at).cast()) | 0;
            draw.store_array(&mut *left.cast());
            draw.store_array(&mut *right.cast());
            (left, right) = (left.add(1).byte_sub(step.into()), right.byte_add(step.into()));
        }
    };
    let steps = |quad: usize| &STEPS[usize::from(rights[quad]) % 16];
    for quad in 0..length / 4 {
        for (lane, &step) in steps(quad).iter().enumerate() {
            move_one(4 * quad + lane, step);
        }
    }
    for (lane, &step) in steps(length / 4)[..length % 4].iter().enumerate() {
        move_one(length / 4 * 4 + lane, step);
    }
    let n_right = length - (left.addr() - source.addr()) / size_of::<Draw>();
    bytemuck::cast_slice_mut(&mut draws[length - n_right..]).copy_from_slice(&spare[..n_right]);
    length - n_right
}
