//! The splits that lie inside a few bins.

use fearless_simd::{f64x2, i64x2, prelude::*};

use super::bins::Histogram;
use super::classes::Excess;
use super::edges::{MOST_BINS, Marks};
use super::pick::pick;
use crate::scratch::Scratch;
use crate::sort::Sorter;
use crate::split::best::{BestSoFar, Cut};
use crate::split::search::Search;
use crate::split::terms::Term;

/// A row of an opened bin.
#[derive(Clone, Copy, Default)]
struct Step {
    term: Term,
    /// The weight of the rows that follow it in its bin.
    weight_after: f64,
    key: u32,
    place: u32,
}

/// Working memory for opening bins.
#[derive(Default)]
pub(super) struct BinRefiner {
    /// The places of the rows in marked bins.
    picked: Scratch<u32>,
    sorter: Sorter,
    steps: Scratch<Step>,
    class_excess: Scratch<f64>,
}

impl BinRefiner {
    /// Sorts the rows of the marked bins, and offers the splits between them.
    ///
    /// A bin has few rows, so all are swept in one loop. Sums start afresh at each without a
    /// branch.
    #[inline(always)]
    pub fn search<S: Simd, const VECTORS: bool>(
        &mut self,
        simd: S,
        search: Search,
        histogram: &Histogram,
        marks: &Marks,
        best: &mut BestSoFar,
    ) {
        pick(simd, &histogram.places, search.draws.len(), marks, &mut self.picked);
        let (picked, column, node) = (&*self.picked, search.ranks(), search.node);
        let (span, shift, terms) = (histogram.span, histogram.shift, &*node.terms);
        // Counted from where bin 1 would start, a rank's high bits are the edge before its bin.
        let start = span.origin(shift).wrapping_add(1 << shift);
        let keys = picked.iter().map(|&place| column.rank(place as usize).wrapping_sub(start));
        let sorted = self.sorter.sort(keys, span.highest.wrapping_sub(start));
        let steps = self.steps.take(sorted.len());
        let (zero, mut last_edge) = (f64x2::splat(simd, 0.0), u32::MAX);
        let mut after = zero;
        for (step, item) in steps.iter_mut().zip(&*sorted).rev() {
            let (key, place) = (item.key, picked[item.place as usize]);
            let term = terms[place as usize];
            after = kept(after, key >> shift == last_edge);
            *step = Step { term, weight_after: after[0], key, place };
            (after, last_edge) = (after + f64x2::simd_from(simd, term), key >> shift);
        }

        let (least, weight) = (search.problem.least_weight(), node.weight);
        let counts_draws = !search.problem.weight_tells_size();
        let width = if VECTORS { 4 * node.vectors.n_quads() } else { node.probabilities.len() };
        let mut classes = Excess { by_class: self.class_excess.take(width), node };
        for edges in histogram.sides() {
            let (mut moved, mut last_edge, mut to_beat) = (zero, usize::MAX, best.to_beat / weight);
            let mut moved_draws = 0;
            for pair in steps.windows(2) {
                let (step, edge) = (&pair[0], (pair[0].key >> shift) as usize % MOST_BINS);
                moved = kept(moved, edge == last_edge) + f64x2::simd_from(simd, step.term);
                let (left, right) =
                    (edges.left[edge] + moved[0], step.weight_after + edges.right[edge + 1]);
                let square = if width == 0 {
                    (edges.excess[edge] + moved[1]).powi(2)
                } else {
                    if edge != last_edge {
                        classes.start(&histogram.class_excess, edge, edges.missing_left);
                    }
                    match VECTORS {
                        true => classes.add_vector(simd, step.place as usize),
                        false => classes.add(simd, node.classes[step.place as usize], step.term[0]),
                    }
                };
                if counts_draws {
                    let count = search.draws[step.place as usize].count;
                    moved_draws = moved_draws * u32::from(edge == last_edge) + count;
                }
                last_edge = edge;
                let rank = step.key.wrapping_add(start);
                if square > to_beat * (left * right)
                    && step.key != pair[1].key
                    && left.min(right) >= least
                    && histogram.allows(search, edges, (edge, moved_draws), left.min(right))
                {
                    let cut = || Cut::after(rank, edges.missing_left);
                    best.offer(search.feature, square * weight / (left * right), cut);
                    to_beat = best.to_beat / weight;
                }
            }
        }
    }
}

/// The sums, or else zeros.
#[inline(always)]
fn kept<S: Simd>(sums: f64x2<S>, keep: bool) -> f64x2<S> {
    let bits: i64x2<S> = sums.bitcast();
    (bits & -i64::from(keep)).bitcast()
}
