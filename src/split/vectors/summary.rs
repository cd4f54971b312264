//! One pass over a node's rows, where each has several targets.

use std::ops::Range;

use fearless_simd::{f64x4, prelude::*};

use crate::scratch::Scratch;
use crate::simd::dispatch;
use crate::split::{Draw, Problem, Summary};

/// The mean and range of each of several numeric targets, padded with zeros to whole quads.
#[derive(Default)]
pub(crate) struct ColumnMoments {
    /// A mean is `pivot + offset`. Kept apart, they centre the target even under a huge offset.
    pub pivots: Scratch<[f64; 4]>,
    pub offsets: Scratch<[f64; 4]>,
    pub ranges: Scratch<[f64; 4]>,
    /// Not padded.
    pub means: Scratch<f64>,
}

/// Four values from `start` on, and zeros past the end.
#[inline(always)]
pub(crate) fn quad_at(values: &[f64], start: usize) -> [f64; 4] {
    #[cold]
    fn padded(rest: &[f64]) -> [f64; 4] {
        std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(0.0))
    }
    let rest = &values[start..];
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}

impl Summary {
    /// Measures rows whose targets are all numbers.
    pub fn measure_columns(&mut self, problem: &Problem, draws: &[Draw]) {
        dispatch!(self.level(), simd => self.sum_columns(simd, problem, draws));
    }

    #[inline(always)]
    fn sum_columns<S: Simd>(&mut self, simd: S, problem: &Problem, draws: &[Draw]) {
        self.draws = draws.iter().map(|draw| draw.count).sum();
        self.weight = problem.total_weight(draws);
        let (values, n_columns) = (problem.target.values(), problem.target.n_columns());
        let ColumnMoments { pivots, offsets, ranges, means } = &mut self.columns;
        let n_quads = n_columns.div_ceil(4);
        let [pivots, offsets, ranges] = [pivots, offsets, ranges].map(|list| list.take(n_quads));
        for quad in 0..n_quads {
            let start = |draw: &Draw| draw.row as usize * n_columns + 4 * quad;
            let pivot = f64x4::simd_from(simd, quad_at(values, start(&draws[0])));
            let (mut sums, mut lowest, mut highest) = (f64x4::splat(simd, 0.0), pivot, pivot);
            for draw in draws {
                let targets = f64x4::simd_from(simd, quad_at(values, start(draw)));
                sums += (targets - pivot) * problem.weight(draw);
                (lowest, highest) = (lowest.min(targets), highest.max(targets));
            }
            (pivots[quad], offsets[quad]) = (pivot.to_array(), (sums / self.weight).to_array());
            ranges[quad] = (highest - lowest).to_array();
        }
        let [pivots, offsets, ranges] = [pivots, offsets, ranges].map(<[_]>::as_flattened_mut);
        // The last quad has run on into the next row.
        for padding in n_columns..4 * n_quads {
            (pivots[padding], offsets[padding], ranges[padding]) = (0.0, 0.0, 0.0);
        }
        for ((mean, pivot), offset) in means.take(n_columns).iter_mut().zip(pivots).zip(offsets) {
            *mean = *pivot + *offset;
        }
        (self.lowest, self.highest) = (0.0, ranges.iter().copied().fold(0.0, f64::max));
    }

    /// Measures rows whose targets are all classes. Each target's are numbered over its own range.
    pub fn measure_class_lists(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        ranges: impl Iterator<Item = Range<usize>> + Clone,
    ) {
        let n_classes = ranges.clone().last().map_or(0, |range| range.end);
        self.class_weights.resize(n_classes, [0.0; 4]);
        let (classes, mut n_present) = (self.classes.take(n_classes + 1), 0);
        (self.draws, self.weight) = (0, 0.0);
        for draw in draws {
            let weight = problem.weight(draw);
            (self.draws, self.weight) = (self.draws + draw.count, self.weight + weight);
            for (&class, range) in problem.target.row(draw.row as usize).iter().zip(ranges.clone())
            {
                let class = range.start + class as u32 as usize;
                let sum = &mut self.class_weights[class][0];
                classes[n_present].0 = class as u32;
                n_present += usize::from(*sum == 0.0);
                *sum += weight;
            }
        }
        let classes = self.classes.take(n_present);
        classes.sort_unstable_by_key(|&(class, _)| class);
        for (class, weight) in classes {
            *weight = std::mem::take(&mut self.class_weights[*class as usize][0]);
        }
        (self.lowest, self.highest) = (problem.target.n_columns() as f64, n_present as f64);
    }
}
