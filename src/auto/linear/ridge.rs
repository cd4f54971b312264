//! Ridge regression, with its penalty chosen on the validation folds.
//!
//! Each fold's cross-products are summed once. Any fit is then a Cholesky solve of a sum of them,
//! and its held-out error a quadratic form in another, so that neither reads a row.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{Llt, Solve};
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::Array2;
use rayon::prelude::*;

use super::design::{Design, thinned};
use crate::auto::folds::Folds;
use crate::auto::objective::Objective;
use crate::{Result, job};

/// The largest system that is solved. With more terms than this, it has one unknown for each row.
const MOST_UNKNOWNS: usize = 1000;
/// Rows are thinned until their cross-products take this many multiplications...
const MOST_PRODUCTS: usize = 2_000_000_000;
/// ...but not to fewer than this many for each term.
const LEAST_ROWS_PER_TERM: usize = 20;
const ROWS_AT_ONCE: usize = 256;
const FEATURES_AT_ONCE: usize = 128;
/// Penalties are powers of the root of ten. These are the powers at which the search starts and
/// ends.
const FIRST_POWER: i32 = 2;
const POWERS: std::ops::RangeInclusive<i32> = -10..=14;
/// Added to the diagonal of the rows' kernel, as a fraction of its mean, so that it can be
/// factored.
const JITTER: f64 = 1e-10;

/// The solutions at the best penalty. Each is the intercept and then the terms, by outputs.
pub(super) struct Ridge {
    pub penalty: f64,
    /// The fit that leaves out each fold.
    pub by_fold: Vec<Array2<f64>>,
    pub whole: Array2<f64>,
}

/// Whether a design has at least two rows for each term, and is solved for its terms.
pub(super) fn is_narrow(n_terms: usize, n_rows: usize) -> bool {
    n_terms <= MOST_UNKNOWNS.min(n_rows / 2)
}

/// Regresses the responses, less their means, on a design. `None` if rounding leaves no solution.
pub(super) fn fit(design: &Design, objective: &Objective, folds: &Folds) -> Result<Option<Ridge>> {
    let (n_terms, n_rows) = (design.n_terms(), folds.rows.iter().map(Vec::len).sum::<usize>());
    let most_rows = match n_terms {
        0..=MOST_UNKNOWNS => {
            (MOST_PRODUCTS / (n_terms + 1).pow(2)).max(LEAST_ROWS_PER_TERM * n_terms)
        }
        _ => MOST_UNKNOWNS,
    };
    let thin = |rows: &Vec<u32>| thinned(rows, (rows.len() * most_rows).div_ceil(n_rows));
    let rows: Vec<_> = folds.rows.iter().map(thin).collect();
    if n_terms > n_rows.min(MOST_UNKNOWNS) {
        return fit_dual(design, objective, folds, &rows);
    }
    let cross_products = |rows: &Vec<u32>| {
        let mut products = Mat::zeros(1 + n_terms + objective.width, 1 + n_terms + objective.width);
        for rows in rows.chunks(ROWS_AT_ONCE) {
            job::checkpoint()?;
            let terms = design.terms(rows, 0..design.bases.len());
            add_products(&mut products, bordered(view(&terms), rows, objective).transpose());
        }
        Ok(products)
    };
    let products = rows.par_iter().map(cross_products).collect::<Result<_>>()?;
    NormalEquations::new(products, objective.width, folds).solve(|solution| solution)
}

/// With more terms than rows, the Cholesky factor of the rows' kernel is a narrower design that
/// gives the same fits.
fn fit_dual(
    design: &Design,
    objective: &Objective,
    folds: &Folds,
    rows_by_fold: &[Vec<u32>],
) -> Result<Option<Ridge>> {
    let (rows, n_bases) = (rows_by_fold.concat(), design.bases.len());
    let runs =
        || (0..n_bases).step_by(FEATURES_AT_ONCE).map(|at| at..n_bases.min(at + FEATURES_AT_ONCE));
    let mut kernel = Mat::zeros(rows.len(), rows.len());
    for bases in runs() {
        job::checkpoint()?;
        add_products(&mut kernel, view(&design.terms(&rows, bases)));
    }
    let jitter =
        JITTER * (0..rows.len()).map(|at| kernel[(at, at)]).sum::<f64>() / rows.len() as f64;
    (0..rows.len()).for_each(|at| kernel[(at, at)] += jitter);
    let Ok(factor) = kernel.llt(Side::Lower) else { return Ok(None) };

    let mut start = 0;
    let cross_products = |own: &Vec<u32>| {
        start += own.len();
        let terms = bordered(factor.L().subrows(start - own.len(), own.len()), own, objective);
        let mut products = Mat::zeros(terms.ncols(), terms.ncols());
        add_products(&mut products, terms.transpose());
        products
    };
    let products = rows_by_fold.iter().map(cross_products).collect();
    NormalEquations::new(products, objective.width, folds).solve(|mut solutions| {
        let mut duals = solutions.subrows_mut(1, rows.len());
        factor.L().transpose().solve_upper_triangular_in_place(duals.as_mut());
        let (mut primal, mut start) = (Mat::zeros(1 + design.n_terms(), duals.ncols()), 1);
        for bases in runs() {
            let own = view(&design.terms(&rows, bases)).transpose() * duals.as_ref();
            primal.subrows_mut(start, own.nrows()).copy_from(&own);
            start += own.nrows();
        }
        primal.row_mut(0).copy_from(solutions.row(0));
        primal
    })
}

/// The cross-products of a one, the terms and the responses.
struct NormalEquations {
    /// Of each validation fold.
    held_out: Vec<Mat<f64>>,
    /// Of the rows that each fold's copy is fitted on, and last of all rows.
    training: Vec<Mat<f64>>,
    width: usize,
}

impl NormalEquations {
    /// Takes the lower triangle of each fold's cross-products.
    fn new(mut products: Vec<Mat<f64>>, width: usize, folds: &Folds) -> Self {
        let size = products[0].nrows();
        let sum = |fold: Option<usize>| {
            let mut sum = Mat::zeros(size, size);
            let others = (0..products.len()).filter(|&other| folds.is_fitted_on(fold, other));
            others.for_each(|other| sum += &products[other]);
            sum
        };
        let copies: Vec<_> = (0..products.len()).map(Some).chain([None]).collect();
        let training = copies.into_par_iter().map(sum).collect();
        products.truncate(folds.n_validation);
        let symmetric =
            |lower: &Mat<f64>| Mat::from_fn(size, size, |a, b| lower[(a.max(b), a.min(b))]);
        Self { held_out: products.par_iter().map(symmetric).collect(), training, width }
    }

    /// Solves at the best penalty. `to_terms` maps solutions, side by side, to the design's terms.
    fn solve(self, to_terms: impl FnOnce(Mat<f64>) -> Mat<f64>) -> Result<Option<Ridge>> {
        let penalty = penalty(self.best_power()?);
        let solutions = self.training.par_iter().map(|products| self.solution(products, penalty));
        let Some(solutions) = solutions.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let (n_unknowns, width) = solutions[0].shape();
        let all = to_terms(Mat::from_fn(n_unknowns, width * solutions.len(), |term, at| {
            solutions[at / width][(term, at % width)]
        }));
        let copy = |copy: usize| {
            Array2::from_shape_fn([all.nrows(), width], |(term, at)| all[(term, copy * width + at)])
        };
        let n_folds = solutions.len() - 1;
        Ok(Some(Ridge { penalty, by_fold: (0..n_folds).map(copy).collect(), whole: copy(n_folds) }))
    }

    /// Walks downhill in whole powers of ten, and then in halves.
    fn best_power(&self) -> Result<i32> {
        let mut tried = vec![FIRST_POWER];
        let (mut best, mut least) = (FIRST_POWER, self.held_out_error(FIRST_POWER));
        for step in [2, -2, 1, -1] {
            while POWERS.contains(&(best + step)) && !tried.contains(&(best + step)) {
                job::checkpoint()?;
                tried.push(best + step);
                let error = self.held_out_error(best + step);
                if error < least {
                    (best, least) = (best + step, error);
                }
            }
        }
        Ok(best)
    }

    fn held_out_error(&self, power: i32) -> f64 {
        let error = |(held_out, training): (&Mat<f64>, &Mat<f64>)| {
            let solution = self.solution(training, penalty(power))?;
            let n_unknowns = solution.nrows();
            // Times this, a row of terms and responses gives its residuals.
            let residual = Mat::from_fn(held_out.nrows(), self.width, |term, output| {
                term.checked_sub(n_unknowns)
                    .map_or_else(|| -solution[(term, output)], |own| f64::from(own == output))
            });
            let products = held_out * &residual;
            Some(
                (0..self.width)
                    .map(|at| residual.col(at).transpose() * products.col(at))
                    .sum::<f64>(),
            )
        };
        let errors: Vec<_> = self.held_out.par_iter().zip(&self.training).map(error).collect();
        errors.into_iter().sum::<Option<f64>>().unwrap_or(f64::INFINITY)
    }

    fn solution(&self, products: &Mat<f64>, penalty: f64) -> Option<Mat<f64>> {
        let n_unknowns = products.nrows() - self.width;
        let mut system = products.submatrix(0, 0, n_unknowns, n_unknowns).to_owned();
        // The intercept is free, but for a trace that serves a copy with no rows.
        system[(0, 0)] += f64::EPSILON;
        (1..n_unknowns).for_each(|term| system[(term, term)] += penalty);
        let responses = products.submatrix(n_unknowns, 0, self.width, n_unknowns).transpose();
        Some(Llt::new(system.as_ref(), Side::Lower).ok()?.solve(responses))
    }
}

fn penalty(power: i32) -> f64 {
    10f64.powf(f64::from(power) / 2.0)
}

/// Each row's one, terms and centred responses, times the root of its weight.
fn bordered(terms: MatRef<f64>, rows: &[u32], objective: &Objective) -> Mat<f64> {
    let roots: Vec<_> = rows.iter().map(|&row| objective.weights[row as usize].sqrt()).collect();
    Mat::from_fn(rows.len(), 1 + terms.ncols() + objective.width, |at, column| {
        roots[at]
            * match column.checked_sub(1 + terms.ncols()) {
                None if column == 0 => 1.0,
                None => terms[(at, column - 1)],
                Some(own) => objective.response(rows[at] as usize, own) - objective.means[own],
            }
    })
}

/// Adds the lower triangle of `factor` times its transpose.
fn add_products(sums: &mut Mat<f64>, factor: MatRef<f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(sums.as_mut(), lower, Accum::Add, factor, full, factor.transpose(), full, 1.0, Par::Seq);
}

fn view(matrix: &Array2<f64>) -> MatRef<'_, f64> {
    let cells = matrix.as_slice().expect("rows are contiguous");
    MatRef::from_row_major_slice(cells, matrix.nrows(), matrix.ncols())
}
