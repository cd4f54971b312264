//! How much each feature's contribution to the scores covaries with what the other features leave
//! unexplained, on held-out rows.
//!
//! For a feature that was fitted only by chance, that is zero on average. For a true cause, it is
//! the variance of its contribution. Covariance with the target itself would make a cause negative
//! wherever it works against a correlated one, as a diamond's colour does against its size.

use ndarray::{Array2, Array3, Axis, s};
use rayon::prelude::*;

use super::additive::Additive;
use super::linear::thinned;
use super::training::Training;
use crate::data::Rows;
use crate::tree::Tree;
use crate::{Criterion, Result, job};

/// It is measured on at most this many rows, and on fewer where a fold's contributions would be
/// more than this many numbers.
const MOST_ROWS: usize = 3000;
const MOST_CELLS: usize = 1 << 22;

/// A part's copy for one validation fold: effects with a factor on them, and a sum of trees.
pub(super) struct FoldCopy<'a> {
    pub linear: Option<(&'a Additive, f64)>,
    pub trees: &'a [Tree],
}

/// Each feature's importance in a part, where `copy` gives that for each validation fold.
pub(super) fn of_copies<'a>(
    training: &Training,
    copy: impl Fn(usize) -> FoldCopy<'a> + Sync,
) -> Result<Vec<f64>> {
    let Training { dataset, objective, folds, .. } = *training;
    let n_features = dataset.schema().features.len();
    let most_rows =
        (MOST_ROWS / folds.n_validation).min(MOST_CELLS.div_ceil(n_features * objective.width));
    let of_fold = |fold: usize| {
        let rows = thinned(&folds.rows[fold], most_rows);
        let weight: f64 = rows.iter().map(|&row| objective.weights[row as usize]).sum();
        Ok((weight, covariances(training, &copy(fold), &rows)?))
    };
    let by_fold: Vec<_> =
        (0..folds.n_validation).into_par_iter().map(of_fold).collect::<Result<_>>()?;
    let total: f64 = by_fold.iter().map(|(weight, _)| weight).sum();
    let mean =
        |feature: usize| by_fold.iter().map(|(weight, own)| weight / total * own[feature]).sum();
    Ok((0..n_features).map(mean).collect())
}

fn covariances(training: &Training, copy: &FoldCopy, rows: &[u32]) -> Result<Vec<f64>> {
    let objective = training.objective;
    let (contributions, mut means) = contributions(training, copy, rows)?;
    for mut row in means.outer_iter_mut() {
        objective.expect(&row.to_vec(), row.as_slice_mut().expect("rows are contiguous"));
    }
    let of_output = |feature: usize, output: usize| {
        let own = contributions.slice(s![.., feature, output]);
        let centre = objective.average(rows, own.iter().copied());
        let terms = rows.iter().zip(own).zip(means.column(output)).map(|((&row, own), &mean)| {
            // To first order, this is the residual that the row would have without the feature.
            let residual = objective.response(row as usize, output) - mean;
            (own - centre) * (residual + objective.link.hessian(mean) * (own - centre))
        });
        objective.average(rows, terms)
    };
    let of_feature = |feature| (0..objective.width).map(|output| of_output(feature, output)).sum();
    Ok((0..contributions.len_of(Axis(1))).map(of_feature).collect())
}

/// What each feature adds to each row's scores (rows x features x scores), and those scores. A
/// split credits its feature with the change in value from the node to the row's child.
fn contributions(
    &Training { dataset, objective, .. }: &Training,
    copy: &FoldCopy,
    rows: &[u32],
) -> Result<(Array3<f64>, Array2<f64>)> {
    let (columns, width) = (dataset.columns(), objective.width);
    let mut contributions = Array3::zeros([rows.len(), columns.len(), width]);
    let mut intercept = ndarray::Array1::zeros(width);
    let cells = contributions.as_slice_mut().expect("a new array");
    if let Some((linear, factor)) = copy.linear {
        for effect in &linear.effects {
            for (&row, sums) in rows.iter().zip(cells.chunks_exact_mut(columns.len() * width)) {
                effect
                    .add_to(columns[effect.feature].cell(row), &mut sums[effect.feature * width..]);
            }
        }
        cells.iter_mut().for_each(|cell| *cell *= factor);
        intercept.scaled_add(factor, &linear.intercept);
    }
    for tree in copy.trees {
        job::checkpoint()?;
        let stats = tree.stats(Criterion::SquaredError);
        intercept += &stats.values.row(0);
        let values = stats.values.as_slice().expect("a new array");
        for (&row, sums) in rows.iter().zip(cells.chunks_exact_mut(columns.len() * width)) {
            let mut node = 0;
            while let Some((feature, [left, _])) = tree.feature(node).zip(tree.children(node)) {
                let child = left + usize::from(!tree.sends_left(node, columns[feature].cell(row)));
                for at in 0..width {
                    sums[feature * width + at] +=
                        values[child * width + at] - values[node * width + at];
                }
                node = child;
            }
        }
    }
    let scores = contributions.sum_axis(Axis(1)) + intercept;
    Ok((contributions, scores.as_standard_layout().into_owned()))
}
