//! Gives each row a vector of labels, from the targets that vary in its node.
//!
//! Where only one does, the rows are relabelled with it, and the faster kernels for one target
//! serve.

use std::f64::consts::{LOG2_E, SQRT_2};

use super::{MultiClassification, MultiRegression};
use crate::Criterion;
use crate::split::{Bounds, Draw, Problem, Searcher, Summary, quad_at};
use crate::task::{Classification, Regression, SplitRule};

/// Searches a node on one of its targets alone, which `rule` measures.
fn prepare_one(
    rule: impl SplitRule,
    column: usize,
    problem: &Problem,
    draws: &[Draw],
    searcher: &mut Searcher,
) {
    let relabel = |draw: &Draw| {
        let row = draw.row as usize;
        (problem.target.row(row)[column], problem.weights.map_or(1.0, |weights| weights[row]))
    };
    searcher.begin_relabelled(
        problem,
        draws,
        problem.criterion,
        relabel,
        |problem, draws, summary| {
            rule.measure(problem, draws, summary);
        },
    );
}

impl SplitRule for MultiRegression {
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary) {
        summary.measure_columns(problem, draws);
    }

    #[inline(never)]
    fn prepare(
        self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        _: Bounds,
        searcher: &mut Searcher,
    ) {
        if problem.criterion == Criterion::AbsoluteError {
            return searcher.begin_medians(problem, summary, draws, Bounds::FREE);
        }
        let columns = &summary.columns;
        let (pivots, offsets, ranges) = (&*columns.pivots, &*columns.offsets, &*columns.ranges);
        let mut varying = (0..self.0).filter(|&at| ranges.as_flattened()[at] > 0.0);
        if let (Some(column), None) = (varying.next(), varying.next()) {
            return prepare_one(Regression, column, problem, draws, searcher);
        }
        // One scale serves all targets, so that each counts in its own unit.
        let largest = |values: &[f64]| values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let (scale, unit, centring) = match problem.criterion {
            Criterion::SquaredError => {
                let range = largest(ranges.as_flattened());
                (range.recip(), range * range, 1.0)
            }
            Criterion::Poisson => {
                let mean = largest(&columns.means);
                (mean.recip(), 2.0 * mean, 0.0)
            }
            Criterion::AbsoluteError => unreachable!("it needs no labels"),
            Criterion::Gini | Criterion::Entropy | Criterion::LogRank => {
                unreachable!("checked before growing")
            }
        };
        let values = problem.target.values();
        searcher.begin_vectors(
            problem,
            summary,
            draws,
            (self.0, unit),
            #[inline(always)]
            |draw, labels| {
                let moments = pivots.iter().zip(offsets).zip(ranges);
                for (quad, (labels, ((pivots, offsets), ranges))) in
                    labels.iter_mut().zip(moments).enumerate()
                {
                    let targets = quad_at(values, draw.row as usize * self.0 + 4 * quad);
                    for lane in 0..4 {
                        let label =
                            targets[lane] - centring * pivots[lane] - centring * offsets[lane];
                        labels[lane] = if ranges[lane] > 0.0 { label * scale } else { 0.0 };
                    }
                }
            },
        );
    }
}

/// A label that says whether a row has one class of one target.
struct Indicator {
    column: usize,
    class: f64,
    /// The label of a row that does not, and of one that does.
    labels: [f64; 2],
}

impl SplitRule for MultiClassification<'_> {
    fn measure(self, problem: &Problem, draws: &[Draw], summary: &mut Summary) {
        summary.measure_class_lists(problem, draws, self.ranges());
    }

    #[inline(never)]
    fn prepare(
        self,
        problem: &Problem,
        summary: &Summary,
        draws: &[Draw],
        _: Bounds,
        searcher: &mut Searcher,
    ) {
        let (is_gini, unit) = match problem.criterion {
            Criterion::Gini => (true, 1.0),
            Criterion::Entropy => (false, LOG2_E),
            Criterion::SquaredError
            | Criterion::AbsoluteError
            | Criterion::Poisson
            | Criterion::LogRank => {
                unreachable!("checked before growing")
            }
        };
        let mut indicators = Vec::with_capacity(summary.classes().len());
        for (column, (start, classes)) in self.by_target(summary.classes()).enumerate() {
            let (classes, scale) = match classes {
                [_] => continue,
                // The residuals of two classes mirror each other. The rarer one's keep more digits.
                [a, b] if is_gini => (std::slice::from_ref(if a.1 < b.1 { a } else { b }), SQRT_2),
                _ => (classes, 1.0),
            };
            indicators.extend(classes.iter().map(|&(class, weight)| {
                let mean = if is_gini { weight / summary.weight } else { 0.0 };
                let labels = [0.0 - mean * scale, (1.0 - mean) * scale];
                Indicator { column, class: (class as usize - start) as f64, labels }
            }));
        }
        let column = indicators[0].column;
        if indicators[indicators.len() - 1].column == column {
            return prepare_one(Classification(&self.0[column]), column, problem, draws, searcher);
        }
        searcher.begin_vectors(
            problem,
            summary,
            draws,
            (indicators.len(), unit),
            #[inline(always)]
            |draw, labels| {
                let row = problem.target.row(draw.row as usize);
                labels[labels.len() - 1] = [0.0; 4];
                for (label, own) in labels.as_flattened_mut().iter_mut().zip(&indicators) {
                    *label = own.labels[usize::from(row[own.column] == own.class)];
                }
            },
        );
    }
}
