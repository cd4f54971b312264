//! Keeps the best cut in each lane, so that the lanes are compared only once.

use fearless_simd::{f32x8, i32x8, prelude::*};

use super::fixed::MOST_ROWS;

/// The best score in each lane so far, and a tag for the feature, missing side and cut that gave it.
pub(super) struct LaneMaxima<S: Simd> {
    scores: f32x8<S>,
    tags: i32x8<S>,
}

impl<S: Simd> LaneMaxima<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { scores: f32x8::splat(simd, -1.0), tags: i32x8::splat(simd, 0) }
    }

    #[inline(always)]
    pub fn tag(feature: usize, missing_left: bool, cut: usize) -> i32 {
        ((2 * feature + usize::from(!missing_left)) * MOST_ROWS + cut) as i32
    }

    /// The first to come wins a tie in its lane.
    #[inline(always)]
    pub fn admit<const V: usize>(&mut self, scores: [f32x8<S>; V], first_tag: i32) {
        let mut tags = i32x8::simd_from(self.tags.simd, [0, 1, 2, 3, 4, 5, 6, 7]) + first_tag;
        for scores in scores {
            self.tags = scores.simd_gt(self.scores).select(tags, self.tags);
            self.scores = self.scores.max(scores);
            tags += 8;
        }
    }

    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        let is_ahead = other.scores.simd_gt(self.scores)
            | other.scores.simd_eq(self.scores) & other.tags.simd_lt(self.tags);
        self.tags = is_ahead.select(other.tags, self.tags);
        self.scores = self.scores.max(other.scores);
    }

    #[inline(always)]
    pub fn exceed(&self, score: f32) -> bool {
        self.scores.simd_gt(score).any_true()
    }

    /// The best score, with the earliest feature that reached it, and the missing side and cut.
    #[inline(always)]
    pub fn winner(self) -> (f32, usize, bool, usize) {
        let (score, last) = (self.scores.reduce_max(), i32x8::splat(self.tags.simd, i32::MAX));
        let tag = self.scores.simd_eq(score).select(self.tags, last).reduce_min() as usize;
        (score, tag / (2 * MOST_ROWS), tag & MOST_ROWS == 0, tag % MOST_ROWS)
    }
}
