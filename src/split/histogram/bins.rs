//! One feature's terms, summed by bins of neighbouring ranks.

use std::cell::OnceCell;

use fearless_simd::{prelude::*, u32x8};

use super::edges::{Edges, MOST_BINS};
use super::min_leaf::DrawsUpTo;
use super::pick::RUN;
use crate::scratch::Scratch;
use crate::split::groups::{Span, add, sum_by_rank};
use crate::split::search::Search;
use crate::split::terms::Term;

const FEWEST_BINS: usize = 16;
const ROWS_PER_BIN: usize = 8;
/// Most rows may share the lowest rank, and each addition to a cell waits for the last. So those
/// rows take turns among this many spare bins, which follow the last.
pub(super) const TURNS: usize = 4;

/// The memory in which histograms are added up.
pub(super) struct Cells {
    pub ranks: Scratch<u32>,
    pub cells: Box<[Term; 4 * MOST_BINS]>,
}

impl Default for Cells {
    fn default() -> Self {
        Self { ranks: Scratch::default(), cells: Box::new([[0.0; 2]; _]) }
    }
}

/// Bin 0 holds the missing rows.
#[derive(Default)]
pub(super) struct Histogram {
    pub feature: u32,
    /// The feature's position among those searched.
    pub turn: usize,
    pub span: Span,
    /// The log of the ranks in a bin. Where it is 0, the edges are all the splits there are.
    pub shift: u32,
    /// For each row, twice its bin, plus one if its residual is positive. Padded to whole runs.
    pub places: Scratch<u16>,
    /// With the missing rows on the left and, if there are any, on the right.
    pub sides: [Edges; 2],
    pub has_missing: bool,
    /// The excess of each class or label at each edge, with the missing rows on the left.
    pub class_excess: Scratch<f64>,
    pub draws_up_to: OnceCell<DrawsUpTo>,
}

impl Histogram {
    #[inline(always)]
    pub fn sides(&self) -> &[Edges] {
        &self.sides[..1 + usize::from(self.has_missing)]
    }

    /// Makes the histogram of a feature. False if that is seen to be constant.
    #[inline(always)]
    pub fn fill<S: Simd, const VECTORS: bool>(
        &mut self,
        simd: S,
        search: Search,
        cells: &mut Cells,
    ) -> bool {
        let (n_values, n_rows) = (search.column().n_values(), search.node.terms.len());
        self.feature = search.feature;
        self.draws_up_to = OnceCell::new();
        if VECTORS {
            return self.fill_vectors(simd, search, cells);
        } else if search.node.n_classes > 1 {
            return self.fill_classes(simd, search, &mut cells.ranks);
        } else if n_values <= (n_rows / 16).min(32) {
            self.fill_by_value::<8>(search, &mut cells.cells);
        } else if n_values <= (n_rows / 4).min(u8::MAX.into()) {
            self.fill_by_value::<4>(search, &mut cells.cells);
        } else if let Some(last) =
            self.place_rows(simd, search, ROWS_PER_BIN, &mut cells.ranks, |_, _, _| ())
        {
            let cells = &mut cells.cells;
            cells[..2 * (last + 1 + TURNS)].fill([0.0; 2]);
            for_each_place(&self.places, &search.node.terms, |place, term| {
                add(&mut cells[place % (2 * MOST_BINS)], term)
            });
            for turn in 0..2 * TURNS {
                let term = cells[2 * (last + 1) + turn];
                add(&mut cells[2 + turn % 2], &term);
            }
            self.cumulate(search, last, |bin| cells.as_chunks().0[bin % MOST_BINS]);
        } else {
            return false;
        }
        true
    }

    /// One bin for each of a few values.
    #[inline(always)]
    fn fill_by_value<const N_TURNS: usize>(
        &mut self,
        search: Search,
        cells: &mut [Term; 4 * MOST_BINS],
    ) {
        let last = search.column().n_values();
        (self.span, self.shift) = (Span { lowest: 1, highest: last as u32, has_missing: true }, 0);
        self.cumulate(search, last, sum_by_rank::<N_TURNS>(search, cells));
    }

    /// Chooses the bins and places the rows. Returns the last bin, unless all ranks are equal.
    /// `visit` is given each eight ranks, with their bins and classes.
    #[inline(always)]
    pub fn place_rows<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        rows_per_bin: usize,
        ranks: &mut Scratch<u32>,
        mut visit: impl FnMut(&mut [u32; 8], u32x8<S>, u32x8<S>),
    ) -> Option<usize> {
        let span = Span::gather(simd, search, ranks)?;
        let (width, n_rows) = ((span.highest - span.lowest) as usize, ranks.len());
        let wanted = (n_rows / rows_per_bin).clamp(FEWEST_BINS, (MOST_BINS - TURNS) / 2 - 2);
        let exact = width < (ROWS_PER_BIN * wanted).min(MOST_BINS - TURNS - 2);
        let shift = if exact { 0 } else { (width / wanted).ilog2() };
        (self.span, self.shift) = (span, shift);
        let places = self.places.take(n_rows.next_multiple_of(RUN)).as_chunks_mut::<8>().0;
        let last = span.bin(span.highest, shift);
        let turns =
            (u32x8::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7]) & (TURNS as u32 - 1)) + (last + 1);
        let rows =
            ranks.as_chunks_mut::<8>().0.iter_mut().zip(search.node.classes.as_chunks::<8>().0);
        for (places, (ranks, classes)) in places.iter_mut().zip(rows) {
            let (bins, classes) = (
                span.bins(u32x8::load_array_ref(simd, ranks), shift),
                u32x8::load_array_ref(simd, classes),
            );
            let bins = bins.simd_eq(1).select(turns, bins);
            let (first, second) = (bins + bins + (classes & 1)).split();
            first.relaxed_narrow(second).store_array(places);
            visit(ranks, bins, classes);
        }
        Some(last as usize)
    }

    /// Sums the bins on either side of each edge, given each one's falling and rising terms.
    #[inline(always)]
    fn cumulate(&mut self, search: Search, last: usize, halves: impl Fn(usize) -> [Term; 2]) {
        assert!(last < MOST_BINS);
        let whole = |[below, above]: [Term; 2]| [below[0] + above[0], below[1] + above[1]];
        let missing = whole(halves(0));
        self.has_missing = missing[0] > 0.0;
        for (edges, missing_left) in self.sides.iter_mut().zip([true, false]) {
            let (mut left, mut right) =
                if missing_left { (missing, 0.0) } else { ([0.0; 2], missing[0]) };
            [edges.left[0], edges.excess[0]] = left;
            for bin in 1..last + 1 {
                let [below, above] = halves(bin);
                (edges.falls[bin], edges.rises[bin]) = (below[1], above[1]);
                add(&mut left, &whole([below, above]));
                [edges.left[bin], edges.excess[bin]] = left;
            }
            if missing_left && self.shift > 0 {
                // Counted back from the end, the last bin's bounds hold no error of rounding.
                // Without refinement, this edge may repeat an earlier one, which must keep the
                // lead.
                edges.excess[last - 1] = -(edges.falls[last] + edges.rises[last]);
            }
            if search.problem.weights.is_none() {
                edges.subtract_lefts(last, search.node.weight);
            } else {
                // A subtraction would lose light rows in the rounding of heavy ones.
                for bin in (0..last + 1).rev() {
                    edges.right[bin] = right;
                    right += whole(halves(bin))[0];
                }
            }
            edges.pad(last, missing_left);
            if !self.has_missing {
                break;
            }
        }
    }
}

/// Calls `visit` with each row's place and term.
///
/// The loop is bound by its loads, so four places are read as one word, and an octet ahead.
#[inline(never)]
fn for_each_place(places: &[u16], terms: &[Term], mut visit: impl FnMut(usize, &Term)) {
    let word = |four: &[u16; 4]| four.iter().rfold(0, |word, &place| word << 16 | u64::from(place));
    let mut words =
        places.as_chunks::<4>().0.as_chunks::<2>().0.iter().map(|octet| octet.each_ref().map(word));
    let mut next = words.next().unwrap_or_default();
    for terms in terms.as_chunks::<8>().0 {
        let own = std::mem::replace(&mut next, words.next().unwrap_or_default());
        for (at, term) in terms.iter().enumerate() {
            visit(usize::from((own[at / 4] >> (at % 4 * 16)) as u16), term);
        }
    }
}
