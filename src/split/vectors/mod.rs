//! The kernels for rows that each have a vector of labels, whose impurities add up.
//!
//! A row, a level and a side of a split are all held alike, as a run of quads of numbers. The first
//! quad is the weight and the draws, and the others are the weighted labels. Under squared error
//! and Gini the labels are residuals. Under entropy and Poisson deviance they are not negative, and
//! both criteria then have one form.

mod levels;
mod summary;
mod sweep;

use fearless_simd::{f64x4, prelude::*};

pub(crate) use self::summary::{ColumnMoments, quad_at};
pub(super) use self::sweep::VectorSweeper;
use super::criterion::{Criterion, x_ln_ratio};
use super::octets::total;
use super::problem::Draw;
use super::search::Search;
use super::terms::NodeTerms;
use crate::scratch::Scratch;

/// The labels of a node's rows.
#[derive(Default)]
pub(super) struct Vectors {
    /// `stride` quads for each row.
    pub rows: Scratch<[f64; 4]>,
    stride: usize,
    /// The mean of each label, unless they are residuals.
    means: Scratch<[f64; 4]>,
}

impl Vectors {
    /// The quads that hold one row's labels.
    #[inline(always)]
    pub fn n_quads(&self) -> usize {
        self.stride - 1
    }

    #[inline(always)]
    pub fn row(&self, place: usize) -> &[[f64; 4]] {
        &self.rows[place * self.stride..][..self.stride]
    }
}

impl NodeTerms {
    /// Lists the labels of rows whose weights are listed. A row's term becomes its weight, and its
    /// weight times the length of its residual.
    #[inline(always)]
    pub(super) fn list_vectors<S: Simd>(
        &mut self,
        simd: S,
        draws: &[Draw],
        n_labels: usize,
        mut label: impl FnMut(&Draw, &mut [[f64; 4]]),
    ) {
        let stride = 1 + n_labels.div_ceil(4);
        self.vectors.stride = stride;
        let rows = self.vectors.rows.take(draws.len() * stride).chunks_exact_mut(stride);
        let (mut sum_of_squares, mut longest) = (0.0, 0.0);
        for ((row, draw), term) in rows.zip(draws).zip(self.terms.iter_mut()) {
            let (weight, mut squares) = (term[0], f64x4::splat(simd, 0.0));
            row[0] = [weight, draw.count.into(), 0.0, 0.0];
            label(draw, &mut row[1..]);
            for quad in &mut row[1..] {
                let labels = f64x4::simd_from(simd, *quad);
                squares += labels * labels;
                (labels * weight).store_array(quad);
            }
            let length = total(squares).sqrt();
            term[1] = weight * length;
            sum_of_squares += term[1] * length;
            longest = if length > longest { length } else { longest };
        }
        (self.squares, self.extremes) = (sum_of_squares, [-longest, longest]);
        if !self.is_squares {
            self.centre();
        }
    }

    /// Finds the means of labels that are not residuals, and the squares about them.
    fn centre(&mut self) {
        let Vectors { rows, stride, means } = &mut self.vectors;
        let means = means.take(*stride - 1);
        means.fill([0.0; 4]);
        rows.chunks_exact(*stride).for_each(|row| add(means, &row[1..]));
        means.as_flattened_mut().iter_mut().for_each(|sum| *sum /= self.weight);
        let rows = self.vectors.rows.chunks_exact(self.vectors.stride);
        self.squares = rows.map(|row| self.squared_score(row)).sum();
    }

    /// What a side would score under squared error, where the labels are not residuals.
    fn squared_score(&self, side: &[[f64; 4]]) -> f64 {
        let sums = side[1..].as_flattened().iter().zip(self.vectors.means.as_flattened());
        let weight = side[0][0].max(f64::MIN_POSITIVE);
        sums.map(|(sum, mean)| weight * (sum / weight - mean).powi(2)).sum()
    }
}

/// Adds a row, a level or a side to another.
#[inline(always)]
fn add(sums: &mut [[f64; 4]], more: &[[f64; 4]]) {
    for (sums, more) in sums.iter_mut().zip(more) {
        *sums = std::array::from_fn(|lane| sums[lane] + more[lane]);
    }
}

/// A side's part of the gain of a split, or minus infinity if it may not be a child.
#[inline(always)]
fn score(Search { problem, node, .. }: Search, side: &[[f64; 4]]) -> f64 {
    let [weight, draws, ..] = side[0];
    if draws < f64::from(problem.min_leaf) || weight <= problem.min_leaf_fraction {
        return f64::NEG_INFINITY;
    }
    let needs_events = match problem.criterion {
        Criterion::SquaredError | Criterion::Gini => {
            let add_squares = |squares: [f64; 4], sums: &[f64; 4]| {
                std::array::from_fn(|lane| squares[lane] + sums[lane] * sums[lane])
            };
            let [a, b, c, d] = side[1..].iter().fold([0.0; 4], add_squares);
            return ((a + c) + (b + d)) / weight;
        }
        // A rate of zero has infinite deviance on any new event.
        Criterion::Poisson => true,
        Criterion::Entropy => false,
        Criterion::LogRank => unreachable!("its nodes are relabelled"),
        Criterion::AbsoluteError => unreachable!("it has a kernel of its own"),
    };
    let term = |(&sum, &mean): (&f64, &f64)| match needs_events && sum == 0.0 && mean > 0.0 {
        true => f64::NEG_INFINITY,
        false => x_ln_ratio(sum, weight * mean),
    };
    side[1..].as_flattened().iter().zip(node.vectors.means.as_flattened()).map(term).sum()
}
