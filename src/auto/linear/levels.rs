//! The effects of a category with too many levels for the ridge regression.
//!
//! On its own, such a category's ridge regression is diagonal: each level's effect is the sum of
//! its residuals over its weight plus the penalty. So it costs one pass, however many levels there
//! are.

use ndarray::Array2;

use super::effect::Effect;
use crate::auto::training::Training;
use crate::data::Rows;
use crate::{Result, memory};

/// In rows. An infinite one leaves the category out.
const PENALTIES: [f64; 8] = [f64::INFINITY, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0];

/// A category's effect on `residuals` (rows x outputs), fitted without each fold and then on all
/// rows. `None` if the category does not help to predict them.
pub(super) fn fit(
    training: &Training,
    feature: usize,
    residuals: &Array2<f64>,
) -> Result<Option<Vec<Effect>>> {
    let Training { dataset, objective, folds, .. } = *training;
    let (column, width) = (&dataset.columns()[feature], objective.width);
    let n_levels = dataset.schema().features[feature].kind.n_levels();
    let level =
        |row: u32| Some(column.cell(row)).filter(|x| !x.is_nan()).map_or(n_levels, |x| x as usize);

    // By copy and level: the sum of each output's residuals, and then the weight.
    let copies: Vec<_> = (0..folds.rows.len()).map(Some).chain([None]).collect();
    let shape = [copies.len(), n_levels + 1, width + 1];
    let mut sums = memory::zeros::<f64, _>(shape, "the sums of a category's levels")?;
    for (fold, rows) in folds.rows.iter().enumerate() {
        let levels: Vec<_> = rows.iter().map(|&row| level(row)).collect();
        for copy in (0..copies.len()).filter(|&copy| folds.is_fitted_on(copies[copy], fold)) {
            for (row, &level) in rows.iter().map(|&row| row as usize).zip(&levels) {
                let weight = objective.weights[row];
                (0..width).for_each(|at| sums[[copy, level, at]] += weight * residuals[[row, at]]);
                sums[[copy, level, width]] += weight;
            }
        }
    }
    let shrunken = |copy, level, at, penalty: f64| {
        sums[[copy, level, at]] / (sums[[copy, level, width]] + penalty)
    };
    let error = |penalty: f64| {
        let squares = |&row: &u32| {
            let (fold, level) = (folds.of_row(row), level(row));
            let error = |at| residuals[[row as usize, at]] - shrunken(fold, level, at, penalty);
            (0..width).map(|at| error(at).powi(2)).sum()
        };
        objective.average(&folds.held_out, folds.held_out.iter().map(squares))
    };
    let errors = PENALTIES.into_iter().map(|penalty| (penalty, error(penalty)));
    let best = errors.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(penalty, _)| penalty);
    Ok(best.filter(|penalty| penalty.is_finite()).map(|penalty| {
        let effect = |copy| {
            let value = |(level, at)| shrunken(copy, level, at, penalty);
            Effect {
                feature,
                knots: Vec::new(),
                values: Array2::from_shape_fn([n_levels + 1, width], value),
            }
        };
        (0..copies.len()).map(effect).collect()
    }))
}
