//! The kernel for large nodes: exact splits at the cost of a histogram.
//!
//! Every edge between two buckets of ranks is a real split. The edges of several features set a bar,
//! and a bucket's totals bound the gain of any split inside it. Only the rows of buckets whose bound
//! clears the bar are sorted: usually a few, on one feature.

mod classes;
mod edges;
mod histogram;
mod insides;
mod pick;
mod window;

use fearless_simd::prelude::*;

pub(super) use self::classes::MOST_CLASSES;
use self::edges::Marks;
use self::histogram::{Cells, Histogram};
use self::insides::Insides;
use super::best::{Best, Cut};
use super::search::Search;
use crate::scratch::Scratch;

/// The features whose edges are all searched before any of their buckets is opened.
pub(super) const MOST_FEATURES: usize = 8;

/// Working memory for the kernel.
#[derive(Default)]
pub(super) struct Buckets {
    cells: Cells,
    histograms: Vec<Histogram>,
    /// The histograms whose buckets are yet to be opened.
    n_waiting: usize,
    gains: Scratch<f64>,
    insides: Insides,
}

impl Buckets {
    /// Offers the best edge of one feature. [`Self::search_insides`] must follow.
    #[inline(always)]
    pub fn search_edges<S: Simd>(&mut self, simd: S, search: Search, best: &mut Best) {
        if self.n_waiting == self.histograms.len() {
            self.add_histogram();
        }
        let histogram = &mut self.histograms[self.n_waiting];
        if !histogram.fill(simd, search, &mut self.cells) {
            return;
        }
        histogram.turn = best.turn;
        self.n_waiting += usize::from(histogram.shift > 0);
        for edges in histogram.sides() {
            let gains = self.gains.take(edges.last.next_multiple_of(4));
            let mut most = edges.gains(simd, search, gains);
            if !search.problem.weight_tells_size() && most > best.bar {
                most = histogram.bar_small_children(search, edges, gains, best.bar - best.tie);
            }
            let tied = most - best.tie;
            best.offer(search.feature, most, || {
                let edge = gains.iter().take_while(|&&gain| gain < tied).count();
                Cut::after(histogram.span.end_of(edge as u32, histogram.shift), edges.missing_left)
            });
        }
    }

    #[cold]
    fn add_histogram(&mut self) {
        self.histograms.push(Histogram::default());
    }

    /// Offers the splits that lie inside the buckets of the features just searched.
    #[inline(always)]
    pub fn search_insides<S: Simd>(&mut self, simd: S, search: Search, best: &mut Best) {
        for at in 0..std::mem::take(&mut self.n_waiting) {
            let search = Search { feature: self.histograms[at].feature, ..search };
            best.revisit(
                self.histograms[at].turn,
                #[inline(always)]
                |best| {
                    let (histogram, mut marks): (_, Marks) = (&self.histograms[at], [0; _]);
                    for edges in histogram.sides() {
                        edges.mark(simd, search, best.bar, &mut marks);
                    }
                    if marks != [0; _] {
                        self.insides.search(simd, search, histogram, &marks, best);
                    }
                },
            );
        }
    }
}
