//! One target of a node, in ascending order, and its weighted medians.

use crate::float::{ROUNDING, from_ordered_bits, ordered_bits};
use crate::split::{Draw, Problem};

/// A row's target and weight, and its place in the node.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    /// As [`ordered_bits`], which sort faster.
    key: u64,
    pub weight: f64,
    pub place: u32,
}

impl Point {
    #[inline(always)]
    pub fn value(self) -> f64 {
        from_ordered_bits(self.key)
    }
}

/// A node's rows in the order of one target.
#[derive(Default)]
pub(super) struct SortedTarget {
    pub points: Vec<Point>,
    /// By place in the node, the position among `points`.
    pub positions: Vec<u32>,
    /// For each point, its weight and its distance above the median. Sums of those keep their
    /// precision under any offset of the target.
    pub residuals: Vec<[f64; 2]>,
    pub deviance: f64,
    /// The mean weight over the least.
    pub unevenness: f64,
}

impl SortedTarget {
    /// `weight` is given a row's place in the node.
    pub fn sort(
        &mut self,
        problem: &Problem,
        draws: &[Draw],
        column: usize,
        weight: impl Fn(usize) -> f64,
    ) {
        sort_points(problem, draws, column, weight, &mut self.points);
        let median = self.median_where(|_| true);
        self.positions.resize(draws.len(), 0);
        self.residuals.clear();
        let (mut total, mut least) = (0.0, f64::INFINITY);
        for (point, position) in self.points.iter().zip(0..) {
            self.positions[point.place as usize] = position;
            self.residuals.push([point.weight, point.value() - median]);
            (total, least) = (total + point.weight, least.min(point.weight));
        }
        self.deviance = deviance(&self.points, median);
        self.unevenness = total / draws.len() as f64 / least;
    }

    /// The median of the rows whose places pass `keep`.
    pub fn median_where(&self, keep: impl Fn(u32) -> bool + Copy) -> f64 {
        median(self.points.iter().filter(move |point| keep(point.place)))
    }

    /// The summed deviances of two sides with these weights. That of a side is the weighted sum of
    /// its upper half, less that of its lower half.
    pub fn divided_deviance(&self, weights: [f64; 2], goes_right: impl Fn(u32) -> bool) -> f64 {
        let (mut lower_halves, mut deviance) = (weights.map(|weight| weight / 2.0), 0.0);
        for (point, &[weight, residual]) in self.points.iter().zip(&self.residuals) {
            let unfilled = &mut lower_halves[usize::from(goes_right(point.place))];
            let in_lower_half = if weight < *unfilled { weight } else { *unfilled };
            *unfilled -= in_lower_half;
            deviance += (weight - 2.0 * in_lower_half) * residual;
        }
        deviance
    }
}

/// The weighted median of each target in a node, and the node's deviance about them.
pub(crate) fn medians_of(problem: &Problem, draws: &[Draw]) -> (Vec<f64>, f64) {
    let (mut points, mut total) = (Vec::new(), 0.0);
    let of_column = |column| {
        sort_points(problem, draws, column, |place| problem.weight(&draws[place]), &mut points);
        let median = median(points.iter());
        total += deviance(&points, median);
        median
    };
    ((0..problem.target.n_columns()).map(of_column).collect(), total)
}

fn sort_points(
    problem: &Problem,
    draws: &[Draw],
    column: usize,
    weight: impl Fn(usize) -> f64,
    points: &mut Vec<Point>,
) {
    points.clear();
    points.extend(draws.iter().enumerate().map(|(place, draw)| {
        let value =
            if column == 0 { draw.target } else { problem.target.row(draw.row as usize)[column] };
        Point { key: ordered_bits(value), weight: weight(place), place: place as u32 }
    }));
    points.sort_unstable_by_key(|point| point.key);
}

/// The two weights at which the lower and the upper median are reached. They differ only by
/// rounding, so that the scale of the weights cannot break an even division.
pub(super) fn halfway(weight: f64) -> [f64; 2] {
    [0.5 - ROUNDING, 0.5 + ROUNDING].map(|fraction| fraction * weight)
}

/// Of ascending points. Where the weight divides evenly between two, it is their midpoint.
fn median<'a>(points: impl Iterator<Item = &'a Point> + Clone) -> f64 {
    let [lower, upper] = halfway(points.clone().map(|point| point.weight).sum());
    let (mut reached, mut medians) = (0.0, [f64::NAN; 2]);
    for point in points {
        if reached > upper {
            break;
        } else if reached <= lower {
            medians[0] = point.value();
        }
        (medians[1], reached) = (point.value(), reached + point.weight);
    }
    medians[0].midpoint(medians[1])
}

fn deviance(points: &[Point], median: f64) -> f64 {
    points.iter().map(|point| point.weight * (point.value() - median).abs()).sum()
}
