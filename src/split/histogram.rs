//! One feature's terms, summed by buckets of neighbouring ranks.

use fearless_simd::{f64x4, prelude::*, u32x8};

use super::groups::{Span, accumulate, add};
use super::node::Term;
use super::search::Search;
use crate::scratch::Scratch;

/// Counting the one for missing values. The cells must stay in the first-level cache.
pub(super) const MOST_BUCKETS: usize = 512;
const FEWEST_BUCKETS: usize = 16;
const ROWS_PER_BUCKET: usize = 6;
/// Neighbouring rows of a column with few values often share one, and each addition to a cell
/// waits for the last. So such a column's rows take turns among this many cells for each value.
const TURNS: usize = 4;
/// With a vector's worth of padding.
const EDGES: usize = MOST_BUCKETS + 4;
/// Rows are picked out of a histogram this many at a time.
pub(super) const RUN: usize = 64;

/// The memory in which histograms are added up.
pub(super) struct Cells {
    ranks: Scratch<u32>,
    cells: Box<[Term; 2 * MOST_BUCKETS]>,
}

impl Default for Cells {
    fn default() -> Self {
        Self { ranks: Scratch::default(), cells: Box::new([[0.0; 2]; 2 * MOST_BUCKETS]) }
    }
}

/// Bucket 0 holds the missing rows, and edge `e` follows bucket `e`.
pub(super) struct Histogram {
    pub feature: u32,
    pub span: Span,
    /// The log of the ranks in a bucket. Where it is 0, the edges are all the splits there are.
    pub shift: u32,
    pub last_bucket: usize,
    /// For each row, twice its bucket, plus one if its residual is positive. Padded to whole runs.
    pub places: Scratch<u16>,
    missing: Term,
    /// By edge, missing rows aside.
    pub left_weight: [f64; EDGES],
    pub left_sum: [f64; EDGES],
    pub right_weight: [f64; EDGES],
    /// By bucket, the sums of its negative and of its positive terms.
    pub falls: [f64; EDGES],
    pub rises: [f64; EDGES],
}

/// What the missing rows add to the two sides.
#[derive(Clone, Copy)]
pub(super) struct MissingSide {
    pub is_left: bool,
    pub left: Term,
    pub right_weight: f64,
}

impl Default for Histogram {
    fn default() -> Self {
        let [left_weight, left_sum, right_weight, falls, rises] = [[0.0; EDGES]; 5];
        let (feature, span, shift, last_bucket, places, missing) = Default::default();
        Self {
            feature,
            span,
            shift,
            last_bucket,
            places,
            missing,
            left_weight,
            left_sum,
            right_weight,
            falls,
            rises,
        }
    }
}

impl Histogram {
    /// Makes the histogram of a feature. False if that is seen to be constant.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        Cells { ranks, cells }: &mut Cells,
    ) -> bool {
        let (column, terms) = (search.column(), &*search.node.terms);
        self.feature = search.feature;
        if column.n_values() <= (terms.len() / TURNS).min(u8::MAX.into()) {
            let last = column.n_values();
            (self.span, self.shift) =
                (Span { lowest: 1, highest: last as u32, has_missing: column.has_missing }, 0);
            let cells = cells.as_chunks_mut::<TURNS>().0;
            cells[..=last].fill([[0.0; 2]; TURNS]);
            for (ranks, terms) in search.ranks().byte_octets().zip(terms.as_chunks::<8>().0) {
                (0..8).for_each(|at| add(&mut cells[ranks[at]][at % TURNS], &terms[at]));
            }
            self.cumulate(last, |bucket| {
                let [mut a, mut b, c, d] = cells[bucket % cells.len()];
                add(&mut a, &c);
                add(&mut b, &d);
                [a, b]
            });
            return true;
        }
        let Some(span) = Span::gather(simd, search, ranks) else { return false };
        let width = (span.highest - span.lowest) as usize;
        let wanted = (terms.len() / ROWS_PER_BUCKET).clamp(FEWEST_BUCKETS, MOST_BUCKETS / 2 - 1);
        let exact = width < (terms.len() / 2).min(MOST_BUCKETS - 2);
        let shift = if exact { 0 } else { (width / wanted).max(1).ilog2() };
        (self.span, self.shift) = (span, shift);
        let places = self.places.take(terms.len().next_multiple_of(RUN));
        let rows = ranks.as_chunks::<8>().0.iter().zip(search.node.classes.as_chunks::<8>().0);
        for (places, (&ranks, &rises)) in places.as_chunks_mut::<8>().0.iter_mut().zip(rows) {
            let buckets = span.buckets(u32x8::simd_from(simd, ranks), shift);
            let (first, second) = (buckets + buckets + u32x8::simd_from(simd, rises)).split();
            first.relaxed_narrow(second).store_array(places);
        }
        let last = span.bucket(span.highest, shift) as usize;
        cells[..2 * last + 2].fill([0.0; 2]);
        accumulate(places, terms, &mut **cells, |place| usize::from(place) % (2 * MOST_BUCKETS));
        self.cumulate(last, |bucket| cells.as_chunks().0[bucket % MOST_BUCKETS]);
        true
    }

    /// Sums the buckets on either side of each edge. The right side is summed from its own end:
    /// a subtraction would lose light rows in the rounding of heavy ones.
    #[inline(always)]
    fn cumulate(&mut self, last: usize, halves: impl Fn(usize) -> [Term; 2]) {
        assert!(last < MOST_BUCKETS);
        let whole = |[mut below, above]: [Term; 2]| {
            add(&mut below, &above);
            below
        };
        (self.last_bucket, self.missing) = (last, whole(halves(0)));
        let (mut left, mut right_weight) = ([0.0; 2], 0.0);
        for bucket in 1..last + 1 {
            let [below, above] = halves(bucket);
            (self.falls[bucket], self.rises[bucket]) = (below[1], above[1]);
            add(&mut left, &whole([below, above]));
            [self.left_weight[bucket], self.left_sum[bucket]] = left;
            right_weight += whole(halves(last + 1 - bucket))[0];
            self.right_weight[last - bucket] = right_weight;
        }
        // The padding repeats the last edge, with empty buckets between.
        self.left_weight[last..][..4].fill(left[0]);
        self.left_sum[last..][..4].fill(left[1]);
        self.right_weight[last..][..4].fill(0.0);
        self.falls[last + 1..][..4].fill(0.0);
        self.rises[last + 1..][..4].fill(0.0);
    }

    /// The ways to place the missing rows: both, or either if there are none.
    #[inline(always)]
    pub fn missing_sides(&self) -> impl Iterator<Item = MissingSide> + use<> {
        let missing = self.missing;
        (0..1 + u8::from(missing[0] > 0.0)).map(move |side| match side {
            0 => MissingSide { is_left: true, left: missing, right_weight: 0.0 },
            _ => MissingSide { is_left: false, left: [0.0; 2], right_weight: missing[0] },
        })
    }

    /// The left weight, left sum and right weight at four edges.
    #[inline(always)]
    pub fn edges<S: Simd>(&self, simd: S, first: usize, side: MissingSide) -> [f64x4<S>; 3] {
        [
            four(simd, &self.left_weight, first) + side.left[0],
            four(simd, &self.left_sum, first) + side.left[1],
            four(simd, &self.right_weight, first) + side.right_weight,
        ]
    }
}

#[inline(always)]
pub(super) fn four<S: Simd>(simd: S, values: &[f64; EDGES], first: usize) -> f64x4<S> {
    f64x4::from_slice(simd, &values[first % MOST_BUCKETS..][..4])
}
