//! Histograms for the squared error of a vector of labels. They are bounded as for many classes,
//! but more tightly, since a bin adds up the lengths of its own residuals.

use fearless_simd::{f64x4, prelude::*};

use super::bins::{Cells, Histogram, TURNS};
use super::classes::Excess;
use super::edges::MOST_BINS;
use crate::split::groups::{accumulate, add};
use crate::split::octets::total;
use crate::split::search::Search;

const ROWS_PER_BIN: usize = 6;

impl Excess<'_> {
    /// Moves a row to the left, and returns the squared length.
    #[inline(always)]
    pub fn add_vector<S: Simd>(&mut self, simd: S, place: usize) -> f64 {
        let (mut squares, row) = (f64x4::splat(simd, 0.0), self.node.vectors.row(place));
        for (excess, &quad) in self.by_class.as_chunks_mut::<4>().0.iter_mut().zip(&row[1..]) {
            let moved = f64x4::simd_from(simd, *excess) + f64x4::simd_from(simd, quad);
            moved.store_array(excess);
            squares += moved * moved;
        }
        total(squares)
    }
}

impl Histogram {
    #[inline(always)]
    pub(super) fn fill_vectors<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        cells: &mut Cells,
    ) -> bool {
        let Some(last) =
            self.place_rows(simd, search, ROWS_PER_BIN, &mut cells.ranks, |_, _, _| ())
        else {
            return false;
        };
        assert!(last < MOST_BINS);
        let terms = &mut *cells.cells;
        terms[..last + 1 + TURNS].fill([0.0; 2]);
        accumulate(&self.places, &search.node.terms, terms, |place| {
            usize::from(place / 2) % MOST_BINS
        });
        for turn in 0..TURNS {
            let term = terms[last + 1 + turn];
            add(&mut terms[1], &term);
        }
        let (edges, mut left) = (&mut self.sides[0], 0.0);
        for (bin, &[weight, _]) in terms[..last + 1].iter().enumerate() {
            left += weight;
            (edges.rises[bin], edges.left[bin]) = (weight, left);
        }
        // With a constant width, the loops over labels are unrolled.
        let n_quads = search.node.vectors.n_quads();
        match n_quads {
            1 => self.sum_vectors(simd, search, 1, last),
            2 => self.sum_vectors(simd, search, 2, last),
            _ => self.sum_vectors(simd, search, n_quads, last),
        }
        self.bound_sides(simd, n_quads, last, |bin, _| terms[bin][1]);
        true
    }

    /// Finds the excess at each edge, and its squared length.
    #[inline(always)]
    fn sum_vectors<S: Simd>(&mut self, simd: S, search: Search, n_quads: usize, last: usize) {
        let cells = self.class_excess.take((last + 1 + TURNS) * 4 * n_quads).as_chunks_mut::<4>().0;
        cells.fill([0.0; 4]);
        let rows = search.node.vectors.rows.chunks_exact(n_quads + 1);
        for (&place, row) in self.places.iter().zip(rows) {
            let bin = &mut cells[usize::from(place / 2) * n_quads..][..n_quads];
            for (cell, &quad) in bin.iter_mut().zip(&row[1..]) {
                (f64x4::simd_from(simd, *cell) + f64x4::simd_from(simd, quad)).store_array(cell);
            }
        }
        let (cells, turns) = cells.split_at_mut((last + 1) * n_quads);
        for turn in turns.chunks_exact(n_quads) {
            for (cell, &quad) in cells[n_quads..].iter_mut().zip(turn) {
                (f64x4::simd_from(simd, *cell) + f64x4::simd_from(simd, quad)).store_array(cell);
            }
        }
        let (zero, lengths) = (f64x4::splat(simd, 0.0), &mut self.sides[0].excess[..last + 1]);
        lengths.fill(0.0);
        for quad in 0..n_quads {
            let mut excess = zero;
            for (bin, length) in cells.chunks_exact_mut(n_quads).zip(&mut *lengths) {
                excess += f64x4::simd_from(simd, bin[quad]);
                excess.store_array(&mut bin[quad]);
                *length += total(excess * excess);
            }
        }
    }
}
