//! The linear part: a ridge regression on clipped numbers, missing flags and level indicators.
//!
//! For classes it is fitted to their indicators by least squares, and then calibrated. In a blend
//! that does as well as logistic regression, and it needs the cross-products only once.

mod design;
mod effect;
mod levels;
mod ridge;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use self::design::Design;
pub(super) use self::design::thinned;
pub(crate) use self::effect::Effect;
use super::additive::Additive;
use super::importance::{self, FoldCopy};
use super::part::{Calibration, Part, PartSettings};
use super::training::Training;
use crate::data::Rows;
use crate::{Result, job, memory};

/// An effect is centred on its mean over this many rows.
const CENTRING_ROWS: usize = 20_000;

/// The form of a number's effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Line,
    /// A broken line, with knots at the quartiles.
    Spline,
}

#[derive(Clone)]
pub(super) struct LinearPart {
    pub shape: Shape,
    pub additive: Additive,
    /// Every row's scores, from the copy that was fitted without its fold: rows x scores.
    pub cross_fitted: Array2<f64>,
    /// The copies for the validation folds.
    pub copies: Vec<Additive>,
    held_out: Array2<f64>,
    settings: PartSettings,
}

impl LinearPart {
    /// `None` if the table has no terms of this shape, or for a spline, too few rows for them.
    pub fn fit(training: &Training, shape: Shape) -> Result<Option<Self>> {
        let Training { dataset, objective, folds, monotonic_cst, .. } = *training;
        let rows = folds.training_rows(None);
        // A ridge regression cannot keep to a direction, so constrained features are left to trees.
        let features = dataset.schema().candidates().into_iter().map(|feature| feature as usize);
        let features: Vec<_> =
            features.filter(|&at| monotonic_cst.get(at).is_none_or(|&sign| sign == 0)).collect();
        let design = Design::new(dataset, &features, &rows, shape);
        let is_usable = match shape {
            Shape::Line => design.n_terms() + design.large_categories.len() > 0,
            Shape::Spline => design.has_bends() && ridge::is_narrow(design.n_terms(), rows.len()),
        };
        let Some(ridge) =
            is_usable.then(|| ridge::fit(&design, objective, folds)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let additive = |solution: &Array2<f64>| Additive {
            effects: design.effects(solution.slice(s![1.., ..])),
            ..Additive::constant(solution.row(0).to_owned())
        };

        let mut copies: Vec<_> = ridge.by_fold.par_iter().map(additive).collect();
        let mut estimates =
            memory::zeros([dataset.n_rows(), objective.width], "the linear scores")?;
        add_cross_fitted(training, &copies, &mut estimates)?;
        let mut whole = additive(&ridge.whole);
        for &feature in &design.large_categories {
            let residuals = residuals(training, &estimates);
            let Some(mut effects) = levels::fit(training, feature, &residuals)? else { continue };
            whole.effects.extend(effects.pop());
            let alone = |effect| Additive {
                effects: vec![effect],
                ..Additive::constant(Array1::zeros(objective.width))
            };
            let levels: Vec<_> = effects.into_iter().map(alone).collect();
            add_cross_fitted(training, &levels, &mut estimates)?;
            let scored = copies.iter_mut().zip(levels).take(folds.n_validation);
            scored.for_each(|(copy, own)| copy.effects.extend(own.effects));
        }
        copies.truncate(folds.n_validation);
        centre(&mut whole, training, &thinned(&rows, CENTRING_ROWS));

        let held_out: Vec<_> = folds.held_out.iter().map(|&row| row as usize).collect();
        let held_out = estimates.select(Axis(0), &held_out).as_standard_layout().into_owned();
        let calibration = Calibration::fit(training, held_out.view());
        let n_terms =
            whole.effects[design.bases.len()..].iter().map(|effect| effect.values.nrows());
        let n_terms = design.n_terms() + n_terms.sum::<usize>();
        Ok(Some(Self {
            shape,
            additive: calibration.of_additive(whole),
            cross_fitted: calibration.of_estimates(estimates.view()),
            copies: copies.into_iter().map(|copy| calibration.of_additive(copy)).collect(),
            held_out: calibration.of_estimates(held_out.view()),
            settings: PartSettings::Linear {
                splines: shape == Shape::Spline,
                n_terms,
                penalty: ridge.penalty,
            },
        }))
    }
}

impl Part for LinearPart {
    fn held_out_scores(&self) -> ArrayView2<'_, f64> {
        self.held_out.view()
    }

    fn importance(&self, training: &Training) -> Result<Vec<f64>> {
        importance::of_copies(training, |fold| FoldCopy {
            linear: Some((&self.copies[fold], 1.0)),
            trees: &[],
        })
    }

    fn finish(self: Box<Self>, _: &Training, _: f64) -> Result<(Additive, PartSettings)> {
        Ok((self.additive, self.settings))
    }
}

/// Adds to each row of `estimates` what the copy for its fold gives it.
fn add_cross_fitted(
    training: &Training,
    copies: &[Additive],
    estimates: &mut Array2<f64>,
) -> Result<()> {
    let Training { dataset, objective, folds, .. } = *training;
    let of_fold = |(copy, rows): (&Additive, &Vec<u32>)| {
        let mut sums = copy.intercept.to_vec().repeat(rows.len());
        for effect in &copy.effects {
            job::checkpoint()?;
            let column = &dataset.columns()[effect.feature];
            for (&row, sums) in rows.iter().zip(sums.chunks_exact_mut(objective.width)) {
                effect.add_to(column.cell(row), sums);
            }
        }
        Ok(sums)
    };
    let by_fold: Vec<_> = copies.par_iter().zip(&folds.rows).map(of_fold).collect::<Result<_>>()?;
    for (sums, rows) in by_fold.iter().zip(&folds.rows) {
        for (&row, sums) in rows.iter().zip(sums.chunks_exact(objective.width)) {
            sums.iter().enumerate().for_each(|(at, sum)| estimates[[row as usize, at]] += sum);
        }
    }
    Ok(())
}

fn residuals(Training { objective, .. }: &Training, estimates: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn(estimates.raw_dim(), |(row, output)| {
        objective.response(row, output) - objective.means[output] - estimates[[row, output]]
    })
}

/// Moves each effect's mean over `rows` into the intercept, so that the effect is its SHAP value.
fn centre(additive: &mut Additive, Training { dataset, objective, .. }: &Training, rows: &[u32]) {
    let total: f64 = rows.iter().map(|&row| objective.weights[row as usize]).sum();
    let centre = |effect: &mut Effect| {
        let [mut sums, mut terms] = [(); 2].map(|()| vec![0.0; objective.width]);
        for &row in rows {
            effect.add_to(dataset.columns()[effect.feature].cell(row), &mut terms);
            for (sum, term) in sums.iter_mut().zip(&mut terms) {
                *sum += objective.weights[row as usize] * std::mem::take(term);
            }
        }
        let mean = Array1::from(sums) / total;
        effect.values -= &mean;
        mean
    };
    let means: Vec<_> = additive.effects.par_iter_mut().map(centre).collect();
    means.iter().for_each(|mean| additive.intercept += mean);
}
