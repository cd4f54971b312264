//! The variance kernel for large nodes: exact splits at the cost of a histogram.
//!
//! Every edge between two buckets is a real split. The edges of several features set a bar, and
//! summing a bucket's positive and negative residuals apart bounds the gain of any split inside it.
//! Only the rows of buckets whose bound clears the bar are sorted: usually a few, on one feature.

use fearless_simd::{f64x4, prelude::*, u8x32, u8x64, u16x16};

use super::groups::add;
use super::histogram::{Cells, Histogram, MOST_BUCKETS, MissingSide, RUN, four};
use super::search::{Best, Cut, Search};
use crate::scratch::Scratch;
use crate::sort::{Keyed, Sorter};

/// The features whose edges are all searched before any of their buckets is opened.
pub(super) const MOST_FEATURES: usize = 8;

/// One bit for each bucket, counted from bucket 1.
type Marks = [u8; MOST_BUCKETS / 8];

/// Working memory for the kernel.
#[derive(Default)]
pub(super) struct Buckets {
    cells: Cells,
    histograms: Box<[Histogram; MOST_FEATURES]>,
    /// The histograms whose buckets are yet to be opened.
    n_waiting: usize,
    gains: Scratch<f64>,
    /// The places of the rows in marked buckets.
    picked: Scratch<u32>,
    sorter: Sorter,
    weight_after: Scratch<f64>,
}

impl Buckets {
    /// Offers the best edge of one feature. [`Self::search_insides`] must follow.
    #[inline(always)]
    pub fn search_edges<S: Simd>(&mut self, simd: S, search: Search, best: &mut Best) {
        let histogram = &mut self.histograms[self.n_waiting];
        if !histogram.fill(simd, search, &mut self.cells) {
            return;
        }
        self.n_waiting += usize::from(histogram.shift > 0);
        let (least, barred) = (least_weight(search), f64x4::splat(simd, f64::NEG_INFINITY));
        let (gains, weight) =
            (self.gains.take(histogram.last_bucket.next_multiple_of(4)), search.node.weight);
        for side in histogram.missing_sides() {
            let mut most = barred;
            for (at, gains) in gains.chunks_exact_mut(4).enumerate() {
                let [left, sum, right] = histogram.edges(simd, 4 * at, side);
                let gain = left
                    .min(right)
                    .simd_ge(least)
                    .select(sum * sum * weight / (left * right), barred);
                gain.store_slice(gains);
                most = most.max(gain);
            }
            let most = most.reduce_max();
            let tied = most - best.tie;
            best.offer(search.feature, most, || {
                let edge = gains.iter().take_while(|&&gain| gain < tied).count();
                Cut::after(histogram.span.end_of(edge as u32, histogram.shift), side.is_left)
            });
        }
    }

    /// Offers the splits that lie inside the buckets of the features just searched.
    #[inline(always)]
    pub fn search_insides<S: Simd>(&mut self, simd: S, search: Search, best: &mut Best) {
        for at in 0..std::mem::take(&mut self.n_waiting) {
            let histogram = &self.histograms[at];
            let search = Search { feature: histogram.feature, ..search };
            let marks = promising(simd, histogram, search, best.bar);
            if marks != [0; _] {
                pick(simd, &histogram.places, search.draws.len(), &marks, &mut self.picked);
                self.sweep_picked(at, search, best);
            }
        }
    }

    /// Sorts the picked rows, and offers the splits between them.
    #[inline(always)]
    fn sweep_picked(&mut self, histogram: usize, search: Search, best: &mut Best) {
        let (histogram, picked, terms) =
            (&self.histograms[histogram], &*self.picked, &*search.node.terms);
        let (column, span) = (search.ranks(), histogram.span);
        let keys = picked.iter().map(|&place| column.rank(place as usize) - span.lowest);
        let sorted = self.sorter.sort(keys, span.highest - span.lowest);
        let rank = |item: Keyed| item.key + span.lowest;
        let term = |item: Keyed| &terms[picked[item.place as usize] as usize];
        let bucket = |item: Keyed| (item.key >> histogram.shift) as usize + 1;
        let (least, weight) = (least_weight(search), search.node.weight);
        for run in sorted.chunk_by(|&a, &b| bucket(a) == bucket(b)) {
            let (bucket, weight_after) = (bucket(run[0]), self.weight_after.take(run.len()));
            weight_after.iter_mut().zip(run).rfold(
                histogram.right_weight[bucket],
                |weight, (after, &at)| {
                    *after = weight;
                    weight + term(at)[0]
                },
            );
            for MissingSide { is_left, mut left, right_weight } in histogram.missing_sides() {
                add(
                    &mut left,
                    &[histogram.left_weight[bucket - 1], histogram.left_sum[bucket - 1]],
                );
                for (pair, after) in run.windows(2).zip(&*weight_after) {
                    add(&mut left, term(pair[0]));
                    let right = after + right_weight;
                    let gain = left[1] * left[1] * weight / (left[0] * right);
                    if gain > best.bar
                        && rank(pair[0]) != rank(pair[1])
                        && left[0].min(right) >= least
                    {
                        best.offer(search.feature, gain, || Cut::after(rank(pair[0]), is_left));
                    }
                }
            }
        }
    }
}

/// Marks the buckets that may hide a split with a gain above `bar`.
///
/// Take any rows of a bucket. Their sum lies between `falls` and `rises`, and to reach either they
/// must weigh at least that sum over the most extreme residual. This confines them to a hexagon of
/// (weight, sum), and gain is convex, so it is greatest at a corner. Two corners are the bucket's
/// edges; two have the sum `rises`, and two `falls`.
#[inline(always)]
fn promising<S: Simd>(simd: S, histogram: &Histogram, search: Search, bar: f64) -> Marks {
    let (bar, least) = (bar / search.node.weight, least_weight(search));
    let [per_fall, per_rise] = search.node.extremes.map(|extreme| match extreme.recip() {
        inverse if inverse.is_finite() => inverse,
        _ => 0.0,
    });
    let mut marks: Marks = [0; _];
    for side in histogram.missing_sides() {
        for first in (1..histogram.last_bucket + 1).step_by(4) {
            let (falls, rises) =
                (four(simd, &histogram.falls, first), four(simd, &histogram.rises, first));
            let (falling, rising) = (falls * per_fall, rises * per_rise);
            let [left, sum, right_before] = histogram.edges(simd, first - 1, side);
            let [left_after, sum_after, right] = histogram.edges(simd, first, side);
            let (low, high) = (sum + falls, sum + rises);
            let mut beats = (high * high).simd_gt((left + rising) * (right + falling) * bar)
                | (low * low).simd_gt((left + falling) * (right + rising) * bar);
            if least > 1.0 {
                // An edge that leaves too small a child was never offered, so it bounds too.
                beats |= (sum * sum).simd_gt(left * right_before * bar)
                    | (sum_after * sum_after).simd_gt(left_after * right * bar);
                beats &= left_after.min(right_before).simd_gt(least);
            }
            marks[(first - 1) / 8 % marks.len()] |= (beats.to_bitmask() as u8) << ((first - 1) % 8);
        }
    }
    marks
}

/// Lists the rows whose bucket is marked, looking up a run of them with two byte shuffles.
#[inline(always)]
fn pick<S: Simd>(simd: S, places: &[u16], n_rows: usize, marks: &Marks, picked: &mut Scratch<u32>) {
    let marks = u8x64::from_slice(simd, marks);
    let bits = u8x64::from_fn(simd, |lane| 1 << (lane % 8));
    let (list, mut n_picked) = (picked.take(places.len()), 0);
    for (run, first) in places.as_chunks::<RUN>().0.iter().zip((0..n_rows).step_by(RUN)) {
        let mut halves = [[u8x32::splat(simd, 0); 2]; 2];
        for (half, places) in run.chunks_exact(32).enumerate() {
            // Missing rows wrap round to a byte past the last mark, which reads as zero.
            let a = (u16x16::from_slice(simd, &places[..16]) >> 1) - 1;
            let b = (u16x16::from_slice(simd, &places[16..]) >> 1) - 1;
            halves[0][half] = (a >> 3).narrow(b >> 3);
            halves[1][half] = (a & 7).narrow(b & 7);
        }
        let [bytes, shifts] =
            [halves[0][0].combine(halves[0][1]), halves[1][0].combine(halves[1][1])];
        let unmarked =
            (marks.swizzle_dyn_precise(bytes) & bits.swizzle_dyn_within_blocks(shifts)).simd_eq(0);
        let mut marked = !unmarked.to_bitmask() & u64::MAX >> (first + RUN).saturating_sub(n_rows);
        while marked != 0 {
            list[n_picked] = first as u32 + marked.trailing_zeros();
            n_picked += 1;
            marked &= marked - 1;
        }
    }
    picked.take(n_picked);
}

/// The least weight of a child.
#[inline(always)]
fn least_weight(search: Search) -> f64 {
    if search.problem.weights.is_some() {
        f64::MIN_POSITIVE
    } else {
        search.problem.min_leaf.into()
    }
}
