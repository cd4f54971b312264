//! The terms of the ridge regression: what each feature is expanded into.

use std::ops::Range;

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::Shape;
use super::effect::{Effect, fraction_between};
use crate::data::{Dataset, Ranked, Rows};

/// Knots and scales are taken from this many rows.
const SAMPLED_ROWS: usize = 2000;
/// A number is clipped at these tails, which would otherwise have most of the say in its slope.
const TAIL: f64 = 0.005;
const SPLINE_SEGMENTS: usize = 4;
/// The deviation of a number's term, which is that of an even indicator.
const SLOPE_SCALE: f64 = 0.5;
/// A bend has a smaller term, and so a larger penalty.
const BEND_SCALE: f64 = 0.25;
/// Categories get an indicator for each level, the smallest first, up to this many in all.
const MOST_INDICATORS: usize = 400;

/// A design matrix that is never held whole. Each feature's terms are the outputs of an [`Effect`].
pub(super) struct Design<'a> {
    dataset: &'a Dataset,
    pub bases: Vec<Effect>,
    /// The categories that have too many levels for indicators.
    pub large_categories: Vec<usize>,
}

impl<'a> Design<'a> {
    /// Expands `features`, by their values in `rows`.
    pub fn new(dataset: &'a Dataset, features: &[usize], rows: &[u32], shape: Shape) -> Self {
        let kind = |feature: usize| &dataset.schema().features[feature].kind;
        let (mut categories, numbers): (Vec<_>, Vec<_>) =
            features.iter().partition(|&&feature| kind(feature).is_categorical());
        let sample = thinned(rows, SAMPLED_ROWS);
        let expand =
            |&feature: &usize| number(feature, &dataset.columns()[feature], &sample, shape);
        let mut bases: Vec<_> = numbers.par_iter().filter_map(expand).collect();

        categories.sort_by_key(|&feature| kind(feature).n_levels());
        let (mut large_categories, mut n_indicators) = (Vec::new(), 0);
        for feature in categories {
            let n_levels = kind(feature).n_levels();
            let n_terms = n_levels + usize::from(dataset.columns()[feature].has_missing);
            n_indicators += n_terms;
            if n_indicators > MOST_INDICATORS && n_levels > SPLINE_SEGMENTS {
                large_categories.push(feature);
                continue;
            }
            let values = Array2::from_shape_fn([n_levels + 1, n_terms], |(a, b)| f64::from(a == b));
            bases.push(Effect { feature, knots: Vec::new(), values });
        }
        Self { dataset, bases, large_categories }
    }

    pub fn n_terms(&self) -> usize {
        self.bases.iter().map(Effect::width).sum()
    }

    pub fn has_bends(&self) -> bool {
        self.bases.iter().any(|basis| basis.knots.len() > 2)
    }

    /// The terms of some features at some rows: rows x terms.
    pub fn terms(&self, rows: &[u32], bases: Range<usize>) -> Array2<f64> {
        let n_terms = self.bases[bases.clone()].iter().map(Effect::width).sum();
        let (mut terms, mut start) = (Array2::zeros([rows.len(), n_terms]), 0);
        let cells = terms.as_slice_mut().expect("a new array");
        for basis in &self.bases[bases] {
            let column = &self.dataset.columns()[basis.feature];
            for (terms, &row) in cells.chunks_exact_mut(n_terms).zip(rows) {
                basis.add_to(column.cell(row), &mut terms[start..]);
            }
            start += basis.width();
        }
        terms
    }

    /// Each feature's effect under coefficients, which are terms x outputs.
    pub fn effects(&self, coefficients: ndarray::ArrayView2<f64>) -> Vec<Effect> {
        let mut start = 0;
        let effect = |basis: &Effect| {
            start += basis.width();
            let own = coefficients.slice(s![start - basis.width()..start, ..]);
            let shape = [basis.values.nrows(), own.ncols()];
            let value = |(point, output)| basis.values.row(point).dot(&own.column(output));
            let values = Array2::from_shape_fn(shape, value);
            Effect { feature: basis.feature, knots: basis.knots.clone(), values }
        };
        self.bases.iter().map(effect).collect()
    }
}

/// At most `most` of `rows`, spread evenly over them.
pub(in crate::auto) fn thinned(rows: &[u32], most: usize) -> Vec<u32> {
    let count = rows.len().min(most);
    (0..count).map(|at| rows[at * rows.len() / count]).collect()
}

/// A number's terms: itself, each segment of a spline, and whether it is missing. All but the last
/// are clipped and standardised, and 0 where it is missing.
fn number(feature: usize, column: &Ranked, sample: &[u32], shape: Shape) -> Option<Effect> {
    let cells = sample.iter().map(|&row| column.cell(row));
    let mut cells: Vec<_> = cells.filter(|cell| cell.is_finite()).collect();
    cells.sort_unstable_by(f64::total_cmp);
    let knots = knots(&cells, shape)?;
    let whole = ([knots[0], knots[knots.len() - 1]], SLOPE_SCALE);
    let segments = knots.windows(2).map(|ends| ([ends[0], ends[1]], BEND_SCALE));
    let ramps: Vec<_> = [whole].into_iter().chain(segments.filter(|_| knots.len() > 2)).collect();

    let mut values =
        Array2::zeros([knots.len() + 1, ramps.len() + usize::from(column.has_missing)]);
    for (term, &([low, high], scale)) in ramps.iter().enumerate() {
        let ramp = |cell: &f64| fraction_between(low, high, cell.clamp(low, high));
        let (sum, squares) =
            cells.iter().map(ramp).fold((0.0, 0.0), |(a, b), x| (a + x, b + x * x));
        let mean = sum / cells.len() as f64;
        let deviation = (squares / cells.len() as f64 - mean * mean).sqrt();
        for (point, knot) in knots.iter().enumerate() {
            values[[point, term]] = (ramp(knot) - mean) * scale / deviation;
        }
    }
    values.slice_mut(s![knots.len(), ramps.len()..]).fill(1.0);
    Some(Effect { feature, knots, values })
}

/// The ends at which sorted cells are clipped, and for a spline their quantiles in between.
fn knots(cells: &[f64], shape: Shape) -> Option<Vec<f64>> {
    let differ = |low: f64, high: f64| low / 2.0 < high / 2.0;
    let last = cells.len().checked_sub(1)?;
    // A column that is nearly constant has all its variation in the tails.
    let ends =
        [(TAIL * last as f64).round() as usize, 0].map(|tail| [cells[tail], cells[last - tail]]);
    let [low, high] = ends.into_iter().find(|&[low, high]| differ(low, high))?;
    let inner: Vec<_> = cells.iter().filter(|&&x| differ(low, x) && differ(x, high)).collect();
    let n_segments = if shape == Shape::Spline && !inner.is_empty() { SPLINE_SEGMENTS } else { 1 };
    let quantiles = (1..n_segments).map(|at| *inner[at * inner.len() / n_segments]);
    let mut knots: Vec<_> = [low].into_iter().chain(quantiles).chain([high]).collect();
    knots.dedup_by(|later, earlier| !differ(*earlier, *later));
    Some(knots)
}
