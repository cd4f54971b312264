//! Keeps the best cut in each lane, so that the lanes are compared only once.
//!
//! A cut's score, with its inverted tag below it, is read as one wide float. So the greatest has
//! the best score and then the least tag, in whatever order the cuts come.

use fearless_simd::prelude::*;

use super::MOST_FEATURES;
use super::gains::RULED_OUT;

/// A tag holds the feature's position, the number of the cut in this many bits, and the missing
/// side.
pub(super) const CUT_BITS: u32 = u32::BITS - 1 - MOST_FEATURES.ilog2();

pub(super) struct LaneMaxima<S: Simd>(S::f64s);

/// The best cut of all.
#[derive(Clone, Copy)]
pub(super) struct Winner {
    pub score: f32,
    tag: u32,
}

impl<S: Simd> LaneMaxima<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(S::f32s::splat(simd, RULED_OUT).bitcast())
    }

    #[inline(always)]
    pub fn admit(&mut self, scores: S::f32s, feature: usize, cuts: S::i32s, missing_left: bool) {
        // A score of 0 would make the wide float subnormal, and some processes flush those to 0.
        let scores = scores + f32::MIN_POSITIVE;
        let shared = (feature as u32) << (CUT_BITS + 1) | u32::from(!missing_left);
        let (first, second) =
            ((cuts + cuts) ^ !shared as i32).interleave(scores.bitcast::<S::i32s>());
        self.0 = self.0.max(first.bitcast::<S::f64s>().max(second.bitcast::<S::f64s>()));
    }

    #[inline(always)]
    pub fn exceed(&self, score: f32) -> bool {
        self.0.simd_gt(f64::from_bits(u64::from(score.max(0.0).to_bits()) << 32)).any_true()
    }

    #[inline(always)]
    pub fn winner(self) -> Winner {
        let best = self.0.reduce_max().to_bits();
        Winner { score: f32::from_bits((best >> 32) as u32), tag: !best as u32 }
    }
}

impl Winner {
    /// The position of its feature, the number of its cut, and whether missing rows go left.
    #[inline(always)]
    pub fn parts(self) -> (usize, u32, bool) {
        let Self { tag, .. } = self;
        ((tag >> (CUT_BITS + 1)) as usize, tag / 2 % (1 << CUT_BITS), tag.is_multiple_of(2))
    }
}
