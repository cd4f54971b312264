//! Stacking: the weights, none negative, under which parts best predict the held-out rows.

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

use super::folds::Folds;
use super::link::Link;
use super::objective::Objective;

/// The precision of a normal prior on the differences between weights. Parts predict much the same,
/// so that without it, noise would decide among them on a small table.
const EVENNESS: f64 = 10.0;
/// The precision of a prior on their sum, about 1. It keeps them finite where classes separate.
const UNIT_SUM: f64 = 0.1;
const MOST_NEWTON_STEPS: usize = 25;
const MOST_HALVINGS: usize = 20;
/// A fit has converged once a step gains less than this much log-likelihood.
const TOLERANCE: f64 = 1e-2;
const COORDINATE_SWEEPS: usize = 500;

/// An intercept, and a weight for each of some parts.
#[derive(Clone, Debug)]
pub(super) struct Blend {
    pub weights: Array1<f64>,
    pub intercept: Array1<f64>,
}

impl Blend {
    /// The blend of some parts' scores, each rows x outputs.
    pub fn apply(&self, parts: &[ArrayView2<f64>], n_rows: usize) -> Array2<f64> {
        let mut scores = Array2::zeros([n_rows, self.intercept.len()]) + &self.intercept;
        parts.iter().zip(&self.weights).for_each(|(part, &weight)| scores.scaled_add(weight, part));
        scores
    }
}

/// The scores that some parts give to the held-out rows, above the baseline.
pub(super) struct Stack<'a> {
    pub objective: &'a Objective,
    pub folds: &'a Folds,
    pub parts: Vec<ArrayView2<'a, f64>>,
    pub has_intercept: bool,
}

/// The penalised loss at a blend, and its derivatives. The intercept is minimised out of them.
struct Expansion {
    loss: f64,
    gradient: Array1<f64>,
    hessian: Array2<f64>,
    /// The intercept's step is this, less `coupling` times the weights' step.
    shift: Array1<f64>,
    coupling: Array2<f64>,
}

impl Stack<'_> {
    /// The blend of greatest posterior density on all held-out rows.
    pub fn fit(&self) -> Blend {
        let n_parts = self.parts.len();
        let weights = Array1::from_elem(n_parts, 1.0 / n_parts as f64);
        let start = Blend { weights, intercept: Array1::zeros(self.objective.width) };
        self.fit_on(start, &(0..self.folds.held_out.len()).collect::<Vec<_>>())
    }

    /// Each held-out row's scores, under a blend that was fitted without its fold. Those of `whole`
    /// itself would flatter it.
    pub fn cross_fitted(&self, whole: &Blend) -> Array2<f64> {
        let rows = &self.folds.held_out;
        let n_sets = self.folds.n_validation.max(2);
        let set_of = |at: usize| match self.folds.n_validation {
            1 => 2 * at / rows.len(),
            _ => self.folds.of_row(rows[at]),
        };
        let without = |set| {
            let others: Vec<_> = (0..rows.len()).filter(|&at| set_of(at) != set).collect();
            self.fit_on(whole.clone(), &others)
        };
        let blends: Vec<_> = (0..n_sets).into_par_iter().map(without).collect();
        Array2::from_shape_fn([rows.len(), self.objective.width], |(at, output)| {
            let Blend { weights, intercept } = &blends[set_of(at)];
            let terms = self.parts.iter().zip(weights).map(|(part, w)| w * part[[at, output]]);
            intercept[output] + terms.sum::<f64>()
        })
    }

    /// Projected Newton steps, each halved until it lowers the loss.
    fn fit_on(&self, mut blend: Blend, places: &[usize]) -> Blend {
        let dispersion = self.dispersion(&blend);
        let mut here = self.expand(&blend, places, dispersion);
        for _ in 0..MOST_NEWTON_STEPS {
            let step = nonnegative_step(&here.hessian, &here.gradient, &blend.weights);
            let shift = &here.shift - here.coupling.dot(&step);
            let attempt = |halvings: usize| {
                let size = 0.5f64.powi(halvings as i32);
                let weights = (&blend.weights + &step * size).mapv(|weight| weight.max(0.0));
                let moved = Blend { weights, intercept: &blend.intercept + &shift * size };
                let there = self.expand(&moved, places, dispersion);
                (there.loss <= here.loss).then_some((moved, there))
            };
            let Some((moved, there)) = (0..MOST_HALVINGS).find_map(attempt) else { break };
            // A squared loss is its own expansion, so one step reaches its least.
            let is_done =
                self.objective.link == Link::Identity || here.loss - there.loss < TOLERANCE;
            (blend, here) = (moved, there);
            if is_done {
                break;
            }
        }
        blend
    }

    /// The variance of the noise, by which a squared loss becomes a log-likelihood.
    fn dispersion(&self, blend: &Blend) -> f64 {
        let rows = &self.folds.held_out;
        match self.objective.link {
            Link::Identity => {
                self.objective.mean_error(rows, blend.apply(&self.parts, rows.len()).view())
            }
            Link::Logit | Link::Softmax => 1.0,
        }
    }

    fn expand(&self, blend: &Blend, places: &[usize], dispersion: f64) -> Expansion {
        let Objective { link, width, .. } = *self.objective;
        let n_parts = self.parts.len();
        let parts: Vec<_> =
            self.parts.iter().map(|part| part.as_slice().expect("rows are contiguous")).collect();
        let (weights, intercept) = (blend.weights.to_vec(), blend.intercept.to_vec());
        let (mut loss, mut gradient, mut hessian) =
            (0.0, vec![0.0; n_parts], vec![0.0; n_parts * n_parts]);
        let [mut residuals, mut curvatures, mut offsets, mut means] =
            [(); 4].map(|()| vec![0.0; width]);
        let mut coupling = vec![0.0; width * n_parts];
        let [mut centres, mut scores] = [(); 2].map(|()| vec![0.0; n_parts]);
        for &at in places {
            let row = self.folds.held_out[at] as usize;
            let weight = self.objective.weights[row];
            let own = |part: usize| &parts[part][at * width..][..width];
            for (output, offset) in offsets.iter_mut().enumerate() {
                let terms = weights.iter().enumerate().map(|(part, w)| w * own(part)[output]);
                *offset = intercept[output] + terms.sum::<f64>();
            }
            self.objective.expect(&offsets, &mut means);
            loss += weight * self.objective.negative_log_likelihood(row, &means);
            // Softmax ignores what all scores share, so each part is measured from its mean.
            if link == Link::Softmax {
                for (part, centre) in centres.iter_mut().enumerate() {
                    *centre = own(part).iter().zip(&means).map(|(score, mean)| score * mean).sum();
                }
            }
            for (output, &mean) in means.iter().enumerate() {
                let residual = weight * (self.objective.response(row, output) - mean);
                // For the intercept of a softmax, this bounds the Hessian with a diagonal one.
                let curvature =
                    weight * if link == Link::Softmax { mean } else { link.hessian(mean) };
                residuals[output] += residual;
                curvatures[output] += curvature;
                (0..n_parts).for_each(|part| scores[part] = own(part)[output] - centres[part]);
                for (part, &score) in scores.iter().enumerate() {
                    gradient[part] -= residual * score;
                    coupling[output * n_parts + part] += curvature * score;
                    let sums = hessian[part * n_parts..].iter_mut().zip(&scores);
                    sums.for_each(|(sum, other)| *sum += curvature * score * other);
                }
            }
        }
        let matrix =
            |cells, n_rows| Array2::from_shape_vec([n_rows, n_parts], cells).expect("sized");
        let (sums, residuals) = (matrix(coupling, width), Array1::from(residuals));
        // One row's worth of curvature keeps the intercept still where classes separate.
        let inverse =
            Array1::from(curvatures).mapv(|sum| f64::from(self.has_intercept) / (sum + 1.0));
        let coupling = &sums * &inverse.view().insert_axis(ndarray::Axis(1));

        let prior = Array2::from_shape_fn([n_parts; 2], |(a, b)| {
            dispersion * (EVENNESS * (f64::from(a == b) - 1.0 / n_parts as f64) + UNIT_SUM)
        });
        let excess = &blend.weights - 1.0 / n_parts as f64;
        let pull = prior.dot(&excess);
        Expansion {
            loss: loss + excess.dot(&pull) / 2.0,
            gradient: Array1::from(gradient) + coupling.t().dot(&residuals) + pull,
            hessian: matrix(hessian, n_parts) - sums.t().dot(&coupling) + prior,
            shift: residuals * inverse,
            coupling,
        }
    }
}

/// The step to the least of a quadratic at which no weight is negative, by coordinate descent.
fn nonnegative_step(
    hessian: &Array2<f64>,
    gradient: &Array1<f64>,
    weights: &Array1<f64>,
) -> Array1<f64> {
    let mut step = Array1::<f64>::zeros(weights.len());
    for _ in 0..COORDINATE_SWEEPS {
        let mut largest = 0.0f64;
        for at in (0..weights.len()).filter(|&at| hessian[[at, at]] > 0.0) {
            let slope = gradient[at] + hessian.row(at).dot(&step);
            let moved = (step[at] - slope / hessian[[at, at]]).max(-weights[at]);
            largest = largest.max((moved - std::mem::replace(&mut step[at], moved)).abs());
        }
        if largest < 1e-9 {
            break;
        }
    }
    step
}
