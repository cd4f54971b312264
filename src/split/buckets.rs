//! The variance kernel for large nodes: exact splits at the cost of a histogram.
//!
//! Rows are added into buckets of neighbouring ranks. Every edge between buckets is a real split,
//! and with one rank to a bucket those are all the splits. Otherwise, summing a bucket's positive
//! and negative residuals apart bounds the gain of any split inside it, and only the rows of
//! buckets whose bound beats the best split so far are sorted: usually a few, or none.

use fearless_simd::{f64x4, prelude::*};

use super::groups::{Span, accumulate};
use super::node::Term;
use super::search::{Best, Cut, Search};

/// The histogram must stay in the first-level cache.
const MOST_BUCKETS: usize = 512;
const FEWEST_BUCKETS: usize = 16;
const ROWS_PER_BUCKET: usize = 6;
/// Neighbouring rows of a column with few values often share one, and each addition to a cell
/// waits for the last. So such a column's rows take turns among this many copies of the histogram.
const COPIES: usize = 4;
/// Room for the missing bucket, a last partial one, and a vector's worth of padding.
const EDGES: usize = MOST_BUCKETS + 8;

/// Working memory for one feature's histogram.
pub(super) struct Buckets {
    ranks: Vec<u32>,
    places: Vec<u32>,
    cells: Vec<Term>,
    /// The number of buckets, missing aside. Edge `e` follows bucket `e`.
    n_buckets: usize,
    missing: Term,
    /// By edge, missing aside.
    left_weight: [f64; EDGES],
    left_sum: [f64; EDGES],
    right_weight: [f64; EDGES],
    scores: [f64; EDGES],
    /// By bucket: its weight, and the sums of its negative and of its positive terms.
    weight: [f64; EDGES],
    falls: [f64; EDGES],
    rises: [f64; EDGES],
    promising: [bool; EDGES],
    /// A row's rank in the high half, and its place in the node in the low half.
    picked: Vec<u64>,
    weight_after: Vec<f64>,
}

/// What the missing rows add to the two sides.
#[derive(Clone, Copy)]
struct MissingSide {
    is_left: bool,
    left: Term,
    right_weight: f64,
}

impl Default for Buckets {
    fn default() -> Self {
        let zeros = [0.0; EDGES];
        Self {
            ranks: Vec::new(),
            places: Vec::new(),
            cells: Vec::new(),
            n_buckets: 0,
            missing: [0.0; 2],
            left_weight: zeros,
            left_sum: zeros,
            right_weight: zeros,
            scores: zeros,
            weight: zeros,
            falls: zeros,
            rises: zeros,
            promising: [false; EDGES],
            picked: Vec::new(),
            weight_after: Vec::new(),
        }
    }
}

impl Buckets {
    /// Offers the best threshold on one feature.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, search: Search, best: &mut Best) {
        let Some((span, shift)) = self.fill(search) else { return };
        self.cumulate();
        let sides = [
            MissingSide { is_left: true, left: self.missing, right_weight: 0.0 },
            MissingSide { is_left: false, left: [0.0; 2], right_weight: self.missing[0] },
        ];
        let sides = &sides[..1 + usize::from(self.missing[0] > 0.0)];
        for &side in sides {
            if let Some((edge, gain)) = self.best_edge(simd, search, side, best) {
                best.offer(search.feature, gain, || {
                    Cut::after(span.end_of(edge, shift), side.is_left)
                });
            }
        }
        if shift > 0 && self.mark_promising(simd, search, sides, best.bar) {
            self.look_inside(search, span, shift, sides, best);
        }
    }

    /// Makes the histogram. Returns the span of ranks, and the log of the ranks in a bucket.
    #[inline(always)]
    fn fill(&mut self, search: Search) -> Option<(Span, u32)> {
        let (Search { node, draws, .. }, column) = (search, search.column());
        self.cells.clear();
        if column.n_values() <= (draws.len() / COPIES).min(MOST_BUCKETS / 2) {
            self.n_buckets = column.n_values();
            self.cells.resize((self.n_buckets + 1) * COPIES, [0.0; 2]);
            let place = |(draw, at): (&super::Draw, u32)| {
                column.rank(draw.row) * COPIES as u32 + at % COPIES as u32
            };
            accumulate(&mut self.cells, &node.terms, draws.iter().zip(0..).map(place));
            for (bucket, [a, b, c, d]) in self.cells.as_chunks::<COPIES>().0.iter().enumerate() {
                self.weight[bucket] = (a[0] + b[0]) + (c[0] + d[0]);
                (self.falls[bucket], self.rises[bucket]) = (a[1] + b[1], c[1] + d[1]);
            }
            let highest = self.n_buckets as u32;
            return Some((Span { lowest: 1, highest, has_missing: column.has_missing }, 0));
        }
        let span = Span::gather(column, draws, &mut self.ranks)?;
        let width = (span.highest - span.lowest) as usize;
        let wanted = (draws.len() / ROWS_PER_BUCKET).clamp(FEWEST_BUCKETS, MOST_BUCKETS / 2);
        let exact = width < (draws.len() / 2).min(MOST_BUCKETS);
        let shift = if exact { 0 } else { (width / wanted).max(1).ilog2() };
        self.n_buckets = span.bucket(span.highest, shift) as usize;
        self.cells.resize((self.n_buckets + 1) * 2, [0.0; 2]);
        self.places.clear();
        let place = |(&rank, &rises): (&u32, &u32)| span.bucket(rank, shift) * 2 + rises;
        self.places.extend(self.ranks.iter().zip(&node.classes).map(place));
        accumulate(&mut self.cells, &node.terms, self.places.iter().copied());
        let by_bucket = self.weight.iter_mut().zip(&mut self.falls).zip(&mut self.rises);
        for (((weight, falls), rises), [below, above]) in by_bucket.zip(self.cells.as_chunks().0) {
            (*weight, *falls, *rises) = (below[0] + above[0], below[1], above[1]);
        }
        Some((span, shift))
    }

    /// Sums the buckets on either side of each edge. The right side is summed from its own end:
    /// a subtraction would lose light rows in the rounding of heavy ones.
    #[inline(always)]
    fn cumulate(&mut self) {
        let last = self.n_buckets.min(MOST_BUCKETS);
        self.missing = [self.weight[0], self.falls[0] + self.rises[0]];
        let (mut weight, mut sum, mut right_weight) = (0.0, 0.0, 0.0);
        for bucket in 1..last + 1 {
            weight += self.weight[bucket];
            sum += self.falls[bucket] + self.rises[bucket];
            right_weight += self.weight[last + 1 - bucket];
            (self.left_weight[bucket], self.left_sum[bucket]) = (weight, sum);
            self.right_weight[last - bucket] = right_weight;
        }
        // The padding repeats the last edge, with empty buckets between.
        self.left_weight[last..][..5].fill(weight);
        self.left_sum[last..][..5].fill(sum);
        self.right_weight[last..][..5].fill(0.0);
        self.falls[last + 1..][..4].fill(0.0);
        self.rises[last + 1..][..4].fill(0.0);
    }

    /// The left weight, left sum and right weight at four edges.
    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, first: usize, side: MissingSide) -> [f64x4<S>; 3] {
        [
            load(simd, &self.left_weight, first) + side.left[0],
            load(simd, &self.left_sum, first) + side.left[1],
            load(simd, &self.right_weight, first) + side.right_weight,
        ]
    }

    /// The first of the best edges and its gain, if that beats the best so far.
    #[inline(always)]
    fn best_edge<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        side: MissingSide,
        best: &Best,
    ) -> Option<(u32, f64)> {
        let (least, barred) = (least_weight(search), f64x4::splat(simd, f64::NEG_INFINITY));
        let mut most = barred;
        for first in (0..self.n_buckets.min(MOST_BUCKETS)).step_by(4) {
            let [left, sum, right] = self.edges(simd, first, side);
            let gains = sum * sum * search.node.weight / (left * right);
            let gains = left.min(right).simd_ge(least).select(gains, barred);
            gains.store_slice(&mut self.scores[first..][..4]);
            most = most.max(gains);
        }
        let most = most.reduce_max();
        if most <= best.bar {
            return None;
        }
        let edge = self.scores.iter().position(|&gain| gain >= most - best.tie)?;
        Some((edge as u32, most))
    }

    /// Marks the buckets that may hide a split with a gain above `bar`, and says if there are any.
    ///
    /// Take any rows of a bucket. Their sum lies between `falls` and `rises`, and to reach either
    /// they must weigh at least that sum over the most extreme residual. This confines them to a
    /// hexagon of (weight, sum), and gain is convex, so it is greatest at a corner. Two corners are
    /// the bucket's edges; two have the sum `rises`, and two `falls`.
    #[inline(always)]
    fn mark_promising<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        sides: &[MissingSide],
        bar: f64,
    ) -> bool {
        let (bar, least) = (bar / search.node.weight, least_weight(search));
        let [per_fall, per_rise] = search.node.extremes.map(|extreme| match extreme.recip() {
            inverse if inverse.is_finite() => inverse,
            _ => 0.0,
        });
        let mut any = 0;
        for first in (1..self.n_buckets.min(MOST_BUCKETS) + 1).step_by(4) {
            let (falls, rises) = (load(simd, &self.falls, first), load(simd, &self.rises, first));
            let (falling, rising) = (falls * per_fall, rises * per_rise);
            let mut marks = 0;
            for &side in sides {
                let [left, sum, right_before] = self.edges(simd, first - 1, side);
                let [left_after, sum_after, right] = self.edges(simd, first, side);
                let (low, high) = (sum + falls, sum + rises);
                let mut beats = (high * high).simd_gt((left + rising) * (right + falling) * bar)
                    | (low * low).simd_gt((left + falling) * (right + rising) * bar);
                if least > 1.0 {
                    // An edge that leaves too small a child was never offered, so it bounds too.
                    beats |= (sum * sum).simd_gt(left * right_before * bar)
                        | (sum_after * sum_after).simd_gt(left_after * right * bar);
                    beats &= left_after.min(right_before).simd_gt(least);
                }
                marks |= beats.to_bitmask();
            }
            for (lane, promising) in self.promising[first..][..4].iter_mut().enumerate() {
                *promising = marks >> lane & 1 == 1;
            }
            any |= marks;
        }
        any != 0
    }

    /// Sorts the rows of the marked buckets, and offers the splits between them.
    #[inline(always)]
    fn look_inside(
        &mut self,
        search: Search,
        span: Span,
        shift: u32,
        sides: &[MissingSide],
        best: &mut Best,
    ) {
        let (terms, least) = (&search.node.terms, least_weight(search));
        self.picked.resize(self.picked.len().max(terms.len()), 0);
        let mut n_picked = 0;
        for (&place, at) in self.places.iter().zip(0..) {
            self.picked[n_picked] = at;
            n_picked += usize::from(self.promising[place as usize / 2]);
        }
        let picked = &mut self.picked[..n_picked];
        picked.iter_mut().for_each(|key| *key |= u64::from(self.ranks[*key as usize]) << 32);
        picked.sort_unstable();
        let (rank, term) = (|key: u64| (key >> 32) as u32, |key: u64| terms[key as u32 as usize]);
        for run in
            picked.chunk_by(|&a, &b| span.bucket(rank(a), shift) == span.bucket(rank(b), shift))
        {
            let bucket = span.bucket(rank(run[0]), shift) as usize;
            self.weight_after.clear();
            let mut after = self.right_weight[bucket];
            self.weight_after.extend(run[1..].iter().rev().map(|&key| {
                after += term(key)[0];
                after
            }));
            for side in sides {
                let mut left = self.left_weight[bucket - 1] + side.left[0];
                let mut sum = self.left_sum[bucket - 1] + side.left[1];
                for (pair, after) in run.windows(2).zip(self.weight_after.iter().rev()) {
                    (left, sum) = (left + term(pair[0])[0], sum + term(pair[0])[1]);
                    let right = after + side.right_weight;
                    let gain = sum * sum * search.node.weight / (left * right);
                    if (gain > best.bar) & (rank(pair[0]) != rank(pair[1]))
                        && left.min(right) >= least
                    {
                        best.offer(search.feature, gain, || {
                            Cut::after(rank(pair[0]), side.is_left)
                        });
                    }
                }
            }
        }
    }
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

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f64; EDGES], first: usize) -> f64x4<S> {
    f64x4::from_slice(simd, &values[first..][..4])
}
