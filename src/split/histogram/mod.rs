//! The kernel for large nodes: exact splits at the cost of a histogram.
//!
//! Every edge between two bins of ranks is a real split. The edges of several features set a gain
//! to beat, and a bin's totals bound the gain of any split inside it. Only the rows of bins whose
//! bound is higher are sorted: usually a few, on one feature.

mod bins;
mod classes;
mod edges;
mod min_leaf;
mod pick;
mod refine;
mod vectors;

use fearless_simd::prelude::*;

use self::bins::{Cells, Histogram};
pub(super) use self::classes::MOST_CLASSES;
use self::edges::Marks;
use self::refine::BinRefiner;
use super::best::{BestSoFar, Cut};
use super::search::Search;
use crate::scratch::Scratch;

/// The features whose edges are all searched before any of their bins is opened.
pub(super) const MOST_FEATURES: usize = 8;

/// Working memory for the kernel.
#[derive(Default)]
pub(super) struct HistogramSearch {
    cells: Cells,
    histograms: Vec<Histogram>,
    /// The histograms whose bins are yet to be opened.
    n_waiting: usize,
    gains: Scratch<f64>,
    refiner: BinRefiner,
}

impl HistogramSearch {
    /// Offers the best edge of one feature. [`Self::refine_bins`] must follow. Nodes whose labels
    /// are vectors have a copy of their own, so that they cost the others nothing. Returns whether
    /// the feature was seen to be constant.
    #[inline(always)]
    pub fn search_edges<S: Simd, const VECTORS: bool>(
        &mut self,
        simd: S,
        search: Search,
        best: &mut BestSoFar,
    ) -> bool {
        if self.n_waiting == self.histograms.len() {
            self.add_histogram();
        }
        let histogram = &mut self.histograms[self.n_waiting];
        if !histogram.fill::<S, VECTORS>(simd, search, &mut self.cells) {
            return true;
        }
        histogram.turn = best.turn;
        self.n_waiting += usize::from(histogram.shift > 0);
        let mut has_cut = histogram.shift > 0 || search.problem.limits_children();
        for edges in histogram.sides() {
            let gains = self.gains.take(edges.last.next_multiple_of(4));
            let mut most = edges.gains(simd, search, gains);
            has_cut |= most > f64::NEG_INFINITY;
            if !search.problem.weight_tells_size() && most > best.to_beat {
                most = histogram.rule_out_small_children(
                    search,
                    edges,
                    gains,
                    best.to_beat - best.tie,
                );
            }
            let tied = most - best.tie;
            best.offer(search.feature, most, || {
                let edge = gains.iter().take_while(|&&gain| gain < tied).count();
                Cut::after(histogram.span.end_of(edge as u32, histogram.shift), edges.missing_left)
            });
        }
        !has_cut
    }

    #[cold]
    fn add_histogram(&mut self) {
        self.histograms.push(Histogram::default());
    }

    /// Offers the splits that lie inside the bins of the features just searched.
    #[inline(always)]
    pub fn refine_bins<S: Simd, const VECTORS: bool>(
        &mut self,
        simd: S,
        search: Search,
        best: &mut BestSoFar,
    ) {
        for at in 0..std::mem::take(&mut self.n_waiting) {
            let search = Search { feature: self.histograms[at].feature, ..search };
            best.revisit(
                self.histograms[at].turn,
                #[inline(always)]
                |best| {
                    let (histogram, mut marks): (_, Marks) = (&self.histograms[at], [0; _]);
                    for edges in histogram.sides() {
                        edges.mark(simd, search, best.to_beat, &mut marks);
                    }
                    if marks != [0; _] {
                        self.refiner.search::<S, VECTORS>(simd, search, histogram, &marks, best);
                    }
                },
            );
        }
    }
}
