//! The two sides of every edge of a histogram, and what they imply for the bins between.
//!
//! Gain is `excess^2 * weight / (left weight * right weight)`. For a number, the excess is the sum
//! of the residuals on the left. For many classes it is the length of the vector of such sums.

use fearless_simd::{f64x4, prelude::*};

use crate::split::search::Search;

/// Counting the one for missing values. The cells must stay in the first-level cache.
pub(super) const MOST_BINS: usize = 512;
/// With a vector's worth of padding.
const LENGTH: usize = MOST_BINS + 4;

/// One bit for each bin, counted from bin 1.
pub(super) type Marks = [u8; MOST_BINS / 8];

/// Edge `e` follows bin `e`. Missing rows are on one side of them all.
pub(super) struct Edges {
    pub last: usize,
    pub missing_left: bool,
    pub left: [f64; LENGTH],
    pub right: [f64; LENGTH],
    pub excess: [f64; LENGTH],
    /// By bin: how far its rows could lower, and raise, the excess.
    pub falls: [f64; LENGTH],
    pub rises: [f64; LENGTH],
}

impl Default for Edges {
    fn default() -> Self {
        let [left, right, excess, falls, rises] = [[0.0; LENGTH]; 5];
        Self { last: 0, missing_left: true, left, right, excess, falls, rises }
    }
}

impl Edges {
    /// Sets the right sides, where weights are whole numbers.
    #[inline(always)]
    pub fn subtract_lefts(&mut self, last: usize, weight: f64) {
        let sides = self.right.as_chunks_mut::<4>().0.iter_mut().zip(self.left.as_chunks::<4>().0);
        for (right, left) in sides.take(last / 4 + 1) {
            *right = [weight - left[0], weight - left[1], weight - left[2], weight - left[3]];
        }
    }

    /// Repeats the last edge, with empty bins between, to fill a vector.
    #[inline(always)]
    pub fn pad(&mut self, last: usize, missing_left: bool) {
        (self.last, self.missing_left) = (last, missing_left);
        if missing_left {
            // Against no weight on the right, an error of rounding would seem a boundless gain.
            self.excess[last] = 0.0;
        }
        for list in [&mut self.left, &mut self.right, &mut self.excess] {
            let end = list[last];
            list[last + 1..][..4].fill(end);
        }
        self.falls[last + 1..][..4].fill(0.0);
        self.rises[last + 1..][..4].fill(0.0);
    }

    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, first: usize) -> [f64x4<S>; 3] {
        [
            four(simd, &self.left, first),
            four(simd, &self.excess, first),
            four(simd, &self.right, first),
        ]
    }

    /// Fills `gains`, whose length is `last` rounded up to whole vectors, and returns the greatest.
    #[inline(always)]
    pub fn gains<S: Simd>(&self, simd: S, search: Search, gains: &mut [f64]) -> f64 {
        let (least, weight) = (search.problem.least_weight(), search.node.weight);
        let ruled_out = f64x4::splat(simd, f64::NEG_INFINITY);
        let mut most = ruled_out;
        for (at, gains) in gains.chunks_exact_mut(4).enumerate() {
            let [left, excess, right] = self.at(simd, 4 * at);
            let gain = left
                .min(right)
                .simd_ge(least)
                .select(excess * excess * weight / (left * right), ruled_out);
            gain.store_slice(gains);
            most = most.max(gain);
        }
        most.reduce_max()
    }

    /// Marks the bins that may hide a split with a gain above `to_beat`.
    ///
    /// Take any rows of a bin. They move the excess by between `falls` and `rises`, and to reach
    /// either they must weigh at least that over the most extreme residual. This confines them to a
    /// hexagon of (weight, excess), and gain is convex, so it is greatest at a corner. Two corners
    /// are the bin's edges; two lie at `rises`, and two at `falls`.
    #[inline(always)]
    pub fn mark<S: Simd>(&self, simd: S, search: Search, to_beat: f64, marks: &mut Marks) {
        let (to_beat, least) = (to_beat / search.node.weight, search.problem.least_weight());
        let per_unit = |extreme: f64| if extreme.is_normal() { extreme.recip() } else { 0.0 };
        let (per_fall, per_rise) =
            (per_unit(search.node.extremes[0]), per_unit(search.node.extremes[1]));
        for before in (0..self.last).step_by(4) {
            let (falls, rises) =
                (four(simd, &self.falls, before + 1), four(simd, &self.rises, before + 1));
            let (falling, rising) = (falls * per_fall, rises * per_rise);
            let [left, excess, right_before] = self.at(simd, before);
            let [left_after, excess_after, right] = self.at(simd, before + 1);
            let (low, high) = (excess + falls, excess + rises);
            let mut beats = (high * high).simd_gt((left + rising) * (right + falling) * to_beat)
                | (low * low).simd_gt((left + falling) * (right + rising) * to_beat);
            if search.problem.limits_children() {
                // An edge that leaves too small a child was never offered, so it bounds too.
                beats |= (excess * excess).simd_gt(left * right_before * to_beat)
                    | (excess_after * excess_after).simd_gt(left_after * right * to_beat);
                beats &= left_after.min(right_before).simd_gt(least);
            }
            marks[before / 8 % marks.len()] |= (beats.to_bitmask() as u8) << (before % 8);
        }
        // The first bin has one rank, and so no inside.
        marks[0] &= !1;
    }
}

#[inline(always)]
fn four<S: Simd>(simd: S, values: &[f64; LENGTH], first: usize) -> f64x4<S> {
    f64x4::from_slice(simd, &values[first % MOST_BINS..][..4])
}
