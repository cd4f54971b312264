//! Histograms for the Gini impurity of many classes.
//!
//! That impurity is the variance of a vector with a 1 for the row's class, so a row's residual is
//! that vector less the node's probabilities. A row moves the length of the excess by at most the
//! length of its residual, which lets the bins be bounded just as they are for a number.

use fearless_simd::{f64x4, prelude::*, u32x8};

use super::bins::{Histogram, TURNS};
use super::edges::{Edges, MOST_BINS};
use crate::scratch::Scratch;
use crate::split::octets::total;
use crate::split::search::Search;
use crate::split::terms::NodeTerms;

/// Above this, a pass over all classes for each bin costs more than sorting the rows.
pub(in crate::split) const MOST_CLASSES: usize = 48;

/// The excess of each class, padded to whole vectors.
pub(super) struct Excess<'a> {
    pub by_class: &'a mut [f64],
    pub node: &'a NodeTerms,
}

impl Excess<'_> {
    /// Starts from an edge, given the excess at every edge with the missing rows on the left.
    #[inline(always)]
    pub fn start(&mut self, by_edge: &[f64], edge: usize, missing_left: bool) {
        let (width, factor) = (self.by_class.len(), if missing_left { 0.0 } else { 1.0 });
        for ((excess, at_edge), missing) in
            self.by_class.iter_mut().zip(&by_edge[edge * width..]).zip(by_edge)
        {
            *excess = at_edge - factor * missing;
        }
    }

    /// Moves a row to the left, and returns the squared length.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, class: u32, weight: f64) -> f64 {
        let zero = f64x4::splat(simd, 0.0);
        let (mut squares, mut classes) = (zero, f64x4::simd_from(simd, [0.0, 1.0, 2.0, 3.0]));
        for (excess, &probabilities) in self
            .by_class
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .zip(self.node.probabilities.as_chunks::<4>().0)
        {
            let residual = classes.simd_eq(f64::from(class)).select(zero + 1.0, zero)
                - f64x4::simd_from(simd, probabilities);
            let moved = f64x4::simd_from(simd, *excess) + residual * weight;
            moved.store_array(excess);
            squares += moved * moved;
            classes += 4.0;
        }
        total(squares)
    }
}

impl Histogram {
    #[inline(always)]
    pub(super) fn fill_classes<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        ranks: &mut Scratch<u32>,
    ) -> bool {
        // With a constant width, the loops over classes are unrolled.
        match search.node.probabilities.len() {
            4 => self.fill_as_wide(simd, search, 4, ranks),
            8 => self.fill_as_wide(simd, search, 8, ranks),
            12 => self.fill_as_wide(simd, search, 12, ranks),
            width => self.fill_as_wide(simd, search, width, ranks),
        }
    }

    #[inline(always)]
    fn fill_as_wide<S: Simd>(
        &mut self,
        simd: S,
        search: Search,
        width: usize,
        ranks: &mut Scratch<u32>,
    ) -> bool {
        let node = search.node;
        let to_cells = |ranks: &mut [u32; 8], bins: u32x8<S>, classes: u32x8<S>| {
            (bins * width as u32 + classes).store_array(ranks)
        };
        let Some(last) = self.place_rows(simd, search, 6 + width / 4, ranks, to_cells) else {
            return false;
        };
        assert!(last < MOST_BINS);
        let cells = self.class_excess.take((last + 1 + TURNS) * width);
        cells.fill(0.0);
        add_weights(ranks, &node.terms, cells);
        let (cells, turns) = cells.split_at_mut((last + 1) * width);
        for turn in turns.chunks_exact(width) {
            let cells = cells[width..].as_chunks_mut::<4>().0;
            for (cell, &turn) in cells.iter_mut().zip(turn.as_chunks::<4>().0) {
                (f64x4::simd_from(simd, *cell) + f64x4::simd_from(simd, turn)).store_array(cell);
            }
        }

        // Until the bounds are set, `rises` holds each bin's weight and `excess` its square.
        let (edges, cells) = (&mut self.sides[0], cells.as_chunks_mut::<4>().0);
        let (probabilities, zero) =
            (&node.probabilities.as_chunks::<4>().0[..width / 4], f64x4::splat(simd, 0.0));
        let (mut running, mut left) = ([zero; MOST_CLASSES / 4], 0.0);
        for (bin, cells) in cells.chunks_exact_mut(probabilities.len()).enumerate().take(MOST_BINS)
        {
            let (mut weights, mut squares) = (zero, zero);
            cells.iter().for_each(
                #[inline(always)]
                |&cell| weights += f64x4::simd_from(simd, cell),
            );
            edges.rises[bin] = total(weights);
            left += edges.rises[bin];
            for ((cell, running), &probabilities) in
                cells.iter_mut().zip(&mut running).zip(probabilities)
            {
                *running += f64x4::simd_from(simd, *cell);
                let excess = *running - f64x4::simd_from(simd, probabilities) * left;
                excess.store_array(cell);
                squares += excess * excess;
            }
            (edges.left[bin], edges.excess[bin]) = (left, total(squares));
        }
        let slope = node.extremes[1];
        self.bound_sides(simd, width / 4, last, |_, weight| slope * weight);
        true
    }

    /// Completes both sides, given the first as [`bound`] takes it and the excess at each edge.
    #[inline(always)]
    pub(super) fn bound_sides<S: Simd>(
        &mut self,
        simd: S,
        n_quads: usize,
        last: usize,
        reach: impl Fn(usize, f64) -> f64,
    ) {
        let [edges, other] = &mut self.sides;
        let cells = &self.class_excess.as_chunks::<4>().0[..(last + 1) * n_quads];
        self.has_missing = edges.left[0] > 0.0;
        if self.has_missing {
            let (missing, mut left) = (&cells[..n_quads], -edges.left[0]);
            for (bin, cells) in cells.chunks_exact(n_quads).enumerate() {
                let mut squares = f64x4::splat(simd, 0.0);
                for (&cell, &missing) in cells.iter().zip(missing) {
                    let excess = f64x4::simd_from(simd, cell) - f64x4::simd_from(simd, missing);
                    squares += excess * excess;
                }
                left += edges.rises[bin];
                (other.left[bin], other.excess[bin], other.rises[bin]) =
                    (left, total(squares), edges.rises[bin]);
            }
            bound(other, last, false, &reach);
        }
        bound(edges, last, true, &reach);
    }
}

/// Completes edges that hold only left weights, squared excesses and, as `rises`, bin weights.
///
/// Within a bin the length can climb from the first edge and then drop to the second. In all it
/// moves no further than `reach(bin, weight)`.
#[inline(always)]
fn bound(edges: &mut Edges, last: usize, missing_left: bool, reach: impl Fn(usize, f64) -> f64) {
    let mut right = if missing_left { 0.0 } else { edges.rises[0] };
    for bin in (0..last + 1).rev() {
        edges.right[bin] = right;
        right += edges.rises[bin];
    }
    for excess in &mut edges.excess[..last + 1] {
        *excess = excess.sqrt();
    }
    for bin in 1..last + 1 {
        let (reach, change) =
            (reach(bin, edges.rises[bin]), edges.excess[bin] - edges.excess[bin - 1]);
        (edges.rises[bin], edges.falls[bin]) = ((change + reach) / 2.0, (change - reach) / 2.0);
    }
    edges.pad(last, missing_left);
}

/// Adds each row's weight to the cell at its place. Compiled apart, it keeps to its registers.
#[inline(never)]
fn add_weights(places: &[u32], terms: &[[f64; 2]], cells: &mut [f64]) {
    let words = places.as_chunks::<2>().0.as_chunks::<4>().0;
    for (words, terms) in words.iter().zip(terms.as_chunks::<8>().0) {
        let places = *words;
        for at in 0..8 {
            cells[places[at / 2][at % 2] as usize] += terms[at][0];
        }
    }
}
