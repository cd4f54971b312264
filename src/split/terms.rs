//! A node's rows in the form that the kernels add up.

use fearless_simd::{f64x8, i64x8, prelude::*};

use super::bounds::Bounds;
use super::criterion::Criterion;
use super::octets::{
    Octet, for_each_padded, in_draw_order, low_halves_in_draw_order, rounded, transposed,
};
use super::problem::{Draw, Problem};
use super::summary::Summary;
use super::vectors::Vectors;
use crate::data::{Gather, RanksByRow, RowList};
use crate::scratch::Scratch;

/// A node's lists are padded to a multiple of this, with copies of its rows that weigh nothing.
pub(super) const PADDING: usize = 8;

/// A row's weight, and its weight times its residual.
pub(super) type Term = [f64; 2];

/// A node being searched.
///
/// Residuals are centred on the node's mean and scaled by its range, and real weights are scaled to
/// sum to one, so neither the offset nor the unit of the data can matter. Poisson terms hold the
/// ratio to the mean instead, as a side without events must sum to exactly zero.
#[derive(Default)]
pub(super) struct NodeTerms {
    /// The rows, as listed for the columns or for the ranks by row. Only one is current.
    rows: [RowList; 2],
    pub terms: Scratch<Term>,
    /// Each row's place among the classes present. If `n_classes` is 1, whether it is above the
    /// mean.
    pub classes: Scratch<u32>,
    pub n_rows: usize,
    /// The classes that the criterion tells apart, 1 if it needs only the terms, or 0 for vectors.
    pub n_classes: usize,
    /// Whether the criterion is squared error or Gini, which are both sums of squared residuals.
    pub is_squares: bool,
    /// The probability of each class, padded to whole vectors. Empty if `n_classes` is 1.
    pub probabilities: Scratch<f64>,
    pub weight: f64,
    /// A side of this weight surely has enough draws. It is 0 where weight tells size anyway.
    pub ample_weight: f64,
    /// The weighted sum of squared residuals, or the weighted Gini impurity of many classes.
    pub squares: f64,
    /// The lowest and highest residual, or among many classes the length of the longest, both ways.
    pub extremes: [f64; 2],
    /// Turns a gain in the units of the terms into one in the criterion's own.
    pub gain_unit: f64,
    /// What chance gains, as a multiple of what it would among rows of like residuals.
    pub chance_factor: f64,
    pub bounds: Bounds,
    pub scaling: Scaling,
    /// Where each row has a vector of labels.
    pub vectors: Vectors,
    place_of_class: Scratch<u32>,
}

/// Turns a draw into a term. Two classes are taken as numbers, like any other two values.
#[derive(Clone, Copy, Default)]
pub(super) struct Scaling {
    per_weight: f64,
    pivot: f64,
    offset: f64,
    per_spread: f64,
}

impl Scaling {
    #[inline(always)]
    pub fn residual(self, target: f64) -> f64 {
        (target - self.pivot - self.offset) * self.per_spread
    }

    #[inline(always)]
    pub fn residuals<S: Simd>(self, targets: f64x8<S>) -> f64x8<S> {
        (targets - self.pivot - self.offset) * self.per_spread
    }

    /// The two parts of each draw's term.
    #[inline(always)]
    pub fn terms<S: Simd>(self, octet: Octet<S>) -> [f64x8<S>; 2] {
        let weights = octet.weights * self.per_weight;
        [weights, weights * self.residuals(octet.targets)]
    }

    /// The same, but centred on the pivot, which of two classes is the commoner.
    #[inline(always)]
    pub fn about_pivot(self) -> Self {
        Self { offset: 0.0, ..self }
    }
}

impl NodeTerms {
    /// Takes on a node that is not pure. Its rows are not yet listed.
    #[inline(always)]
    pub fn describe(&mut self, problem: &Problem, summary: &Summary, n_rows: usize) {
        let (weight_unit, per_weight) = self.weigh(problem, summary, n_rows);
        let range = summary.range();
        let scaling = Scaling {
            per_weight,
            pivot: summary.pivot,
            offset: summary.offset,
            per_spread: range.recip(),
        };
        self.scaling = scaling;
        self.extremes = [scaling.residual(summary.lowest), scaling.residual(summary.highest)];
        self.squares = match summary.classes() {
            [] => summary.squares * per_weight,
            [_, _] => -self.weight * self.extremes[0] * self.extremes[1],
            classes => {
                let pair = |(earlier, pairs): (f64, f64), &(_, weight): &(u32, f64)| {
                    (earlier + weight * per_weight, pairs + earlier * (weight * per_weight))
                };
                2.0 * classes.iter().fold((0.0, 0.0), pair).1 / self.weight
            }
        };
        let n_present = summary.classes().len();
        let unit;
        (self.n_classes, self.is_squares, unit) = match problem.criterion {
            Criterion::SquaredError => (1, true, range * range),
            Criterion::Gini if n_present == 2 => (1, true, 2.0),
            Criterion::Gini => (n_present, true, 1.0),
            Criterion::Entropy => (n_present, false, std::f64::consts::LOG2_E),
            Criterion::LogRank => unreachable!("its nodes are relabelled"),
            Criterion::AbsoluteError => unreachable!("it has a kernel of its own"),
            Criterion::Poisson => {
                let mean = summary.mean().max(f64::MIN_POSITIVE);
                self.squares *= (range / mean).powi(2);
                self.scaling =
                    Scaling { per_weight, pivot: 0.0, offset: 0.0, per_spread: mean.recip() };
                (1, false, 2.0 * mean)
            }
        };
        self.gain_unit = weight_unit * unit;
    }

    /// Notes the node's size. Returns the unit of its terms' weights, and the inverse of that.
    #[inline(always)]
    fn weigh(&mut self, problem: &Problem, summary: &Summary, n_rows: usize) -> (f64, f64) {
        let (weight_unit, per_weight) = match problem.weights {
            Some(_) => (summary.weight, summary.weight.max(f64::MIN_POSITIVE).recip()),
            None => (1.0, 1.0),
        };
        (self.n_rows, self.weight) = (n_rows, summary.weight * per_weight);
        self.chance_factor = 1.0;
        (weight_unit, per_weight)
    }

    /// Takes on a node whose labels are vectors, and lists its rows with only their weights.
    #[inline(always)]
    pub fn list_weights<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
    ) {
        let (weight_unit, per_weight) = self.weigh(problem, summary, draws.len());
        (self.scaling, self.gain_unit) =
            (Scaling { per_weight, ..Scaling::default() }, weight_unit);
        (self.n_classes, self.is_squares) = (1, problem.criterion.is_squares());
        self.list(simd, problem, summary, draws);
        self.n_classes = 0;
    }

    /// Lists the rows, with their terms and classes.
    #[inline(always)]
    pub fn list<S: Simd>(&mut self, simd: S, problem: &Problem, summary: &Summary, draws: &[Draw]) {
        self.ample_weight = match problem.weights.filter(|_| !problem.weight_tells_size()) {
            Some(weights) => {
                // The bits of weights sort as they do, and are quicker to compare.
                let bits = draws.iter().map(|draw| weights[draw.row as usize].abs().to_bits());
                let heaviest = f64::from_bits(bits.fold(0, u64::max));
                heaviest * self.scaling.per_weight * f64::from(problem.min_leaf)
            }
            None => 0.0,
        };
        let n_classes = self.n_classes;
        match n_classes {
            1 => self.list_terms(
                simd,
                problem,
                draws,
                #[inline(always)]
                |_, sums| sums.simd_gt(0.0).to_vector() & 1,
            ),
            _ => self.list_terms(
                simd,
                problem,
                draws,
                #[inline(always)]
                |targets, _| rounded(targets),
            ),
        }
        let probabilities =
            self.probabilities.take(if n_classes > 1 { n_classes.next_multiple_of(4) } else { 0 });
        if n_classes > 1 {
            probabilities.fill(0.0);
            let (mut squares, mut rarest) = (0.0, 1f64);
            for (probability, &(_, weight)) in probabilities.iter_mut().zip(summary.classes()) {
                *probability = weight / summary.weight;
                (squares, rarest) =
                    (squares + *probability * *probability, rarest.min(*probability));
            }
            let longest = (1.0 - 2.0 * rarest + squares).sqrt();
            self.extremes = [-longest, longest];
            if summary.classes()[n_classes - 1].0 as usize >= n_classes {
                let places =
                    self.place_of_class.take(summary.classes()[n_classes - 1].0 as usize + 1);
                places[0] = 0;
                for (&(class, _), place) in summary.classes().iter().zip(0..) {
                    places[class as usize] = place;
                }
                self.classes.iter_mut().for_each(|class| *class = places[*class as usize]);
            }
        }
    }

    /// `classes_of` is given eight targets and their weighted residuals.
    #[inline(always)]
    fn list_terms<S: Simd>(
        &mut self,
        simd: S,
        problem: &Problem,
        draws: &[Draw],
        classes_of: impl Fn(f64x8<S>, f64x8<S>) -> i64x8<S>,
    ) {
        let (scaling, n_octets) = (self.scaling, draws.len().div_ceil(PADDING));
        let terms = self.terms.take(8 * n_octets).as_flattened_mut();
        let terms = &mut terms.as_chunks_mut::<16>().0[..n_octets];
        let classes = &mut self.classes.take(8 * n_octets).as_chunks_mut::<8>().0[..n_octets];
        let by_row = problem.by_row_for(draws.len());
        let stride = by_row.map_or(1, RanksByRow::stride);
        let mut rows =
            self.rows[usize::from(by_row.is_some())].begin(n_octets, problem.n_rows(), stride);
        for_each_padded(
            simd,
            draws,
            #[inline(always)]
            |at, octet| {
                let [weights, sums] = scaling.terms(octet.weighted(problem.weights));
                let [first, second] = transposed([weights, sums]);
                rows.set(at, in_draw_order(octet.rows));
                first.store_slice(&mut terms[at][..8]);
                second.store_slice(&mut terms[at][8..]);
                let own = low_halves_in_draw_order(classes_of(octet.targets, sums));
                classes[at] = own.cast_unsigned().to_array();
            },
        );
    }

    /// A feature's ranks at the listed rows.
    #[inline(always)]
    pub fn ranks<'a>(&'a self, problem: &'a Problem, feature: u32) -> Gather<'a> {
        match problem.by_row_for(self.n_rows) {
            Some(by_row) => by_row.at(&self.rows[1]).column(feature),
            None => problem.column(feature).reader().at(&self.rows[0]),
        }
    }

    /// The mean target of rows whose terms add up to this.
    pub fn mean(&self, [weight, sum]: Term) -> f64 {
        self.scaling.pivot + self.scaling.offset + sum / weight / self.scaling.per_spread
    }

    /// What this many degrees of freedom gain by chance, in the units of `squares`.
    #[inline(always)]
    pub fn chance_gain(&self, freedom: usize) -> f64 {
        freedom as f64 * self.squares / (self.n_rows - 1) as f64 * self.chance_factor
    }

    /// What a forest takes off the gain of a split on this many levels. Free to order them, a tree
    /// would find a fine split in any column of many levels, noise or not.
    #[inline(always)]
    pub fn penalty(&self, n_levels: usize) -> f64 {
        self.chance_gain(if n_levels > 2 { n_levels - 1 } else { 0 })
    }
}
