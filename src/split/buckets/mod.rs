//! The kernel for large nodes: exact splits at the cost of a histogram.
//!
//! Every edge between two buckets of ranks is a real split. The edges of several features set a bar,
//! and a bucket's totals bound the gain of any split inside it. Only the rows of buckets whose bound
//! clears the bar are sorted: usually a few, on one feature.

mod classes;
mod edges;
mod histogram;
mod pick;

use fearless_simd::prelude::*;

use self::classes::Excess;
pub(super) use self::classes::MOST_CLASSES;
use self::edges::Marks;
use self::histogram::{Cells, Histogram};
use super::problem::Role;
use super::search::{Best, Cut, Search};
use crate::scratch::Scratch;
use crate::sort::{Keyed, Sorter};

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
    /// The places of the rows in marked buckets.
    picked: Scratch<u32>,
    sorter: Sorter,
    weight_after: Scratch<f64>,
    class_excess: Scratch<f64>,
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
        self.n_waiting += usize::from(histogram.shift > 0);
        for edges in histogram.sides() {
            let gains = self.gains.take(edges.last.next_multiple_of(4));
            let most = edges.gains(simd, search, gains);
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
            // A lone tree favours the earliest column. In a forest, no column is earlier.
            let place = if search.problem.role == Role::Alone { search.feature } else { u32::MAX };
            best.revisit(
                place,
                #[inline(always)]
                |best| {
                    let (histogram, mut marks): (_, Marks) = (&self.histograms[at], [0; _]);
                    for edges in histogram.sides() {
                        edges.mark(simd, search, best.bar, &mut marks);
                    }
                    if marks != [0; _] {
                        pick::pick(
                            simd,
                            &histogram.places,
                            search.draws.len(),
                            &marks,
                            &mut self.picked,
                        );
                        self.sweep_picked(simd, at, search, best);
                    }
                },
            );
        }
    }

    /// Sorts the picked rows, and offers the splits between them.
    #[inline(always)]
    fn sweep_picked<S: Simd>(
        &mut self,
        simd: S,
        histogram: usize,
        search: Search,
        best: &mut Best,
    ) {
        let (histogram, picked, node) = (&self.histograms[histogram], &*self.picked, search.node);
        let (column, span) = (search.ranks(), histogram.span);
        let keys = picked.iter().map(|&place| column.rank(place as usize) - span.lowest);
        let sorted = self.sorter.sort(keys, span.highest - span.lowest);
        let (terms, least, width) =
            (&*node.terms, search.problem.least_weight(), node.shares.len());
        let place = |item: &Keyed| picked[item.place as usize] as usize;
        let edge_before = |item: &Keyed| (item.key >> histogram.shift) as usize;
        for run in sorted.chunk_by(|a, b| edge_before(a) == edge_before(b)) {
            let (edge, weight_after) = (edge_before(&run[0]), self.weight_after.take(run.len()));
            let mut weight = 0.0;
            for (after, item) in weight_after.iter_mut().zip(run).rev() {
                *after = weight;
                weight += terms[place(item)][0];
            }
            for edges in histogram.sides() {
                let (mut left, mut excess) = (edges.left[edge], edges.excess[edge]);
                let mut classes = Excess { by_class: self.class_excess.take(width), node };
                for (class, excess) in classes.by_class.iter_mut().enumerate() {
                    let missing =
                        if edges.missing_left { 0.0 } else { histogram.class_excess[class] };
                    *excess = histogram.class_excess[edge * width + class] - missing;
                }
                for (pair, after) in run.windows(2).zip(&*weight_after) {
                    let [weight, sum] = terms[place(&pair[0])];
                    (left, excess) = (left + weight, excess + sum);
                    let mut square = excess * excess;
                    if width > 0 {
                        square = classes.add(simd, node.classes[place(&pair[0])], weight);
                    }
                    let right = after + edges.right[edge + 1];
                    let gain = square * node.weight / (left * right);
                    if gain > best.bar && pair[0].key != pair[1].key && left.min(right) >= least {
                        best.offer(search.feature, gain, || {
                            Cut::after(pair[0].key + span.lowest, edges.missing_left)
                        });
                    }
                }
            }
        }
    }
}
