//! A node's rows in the form that the kernels add up.

use super::bounds::Bounds;
use super::criterion::Criterion;
use super::problem::{Draw, Problem};
use super::summary::Summary;

/// A row's weight, and its weight times its residual.
pub(super) type Term = [f64; 2];

/// A node being searched.
///
/// Residuals are centred on the node's mean and scaled by its range, and real weights are scaled to
/// sum to one, so neither the offset nor the unit of the data can matter. Poisson terms hold the
/// ratio to the mean instead, as a side without events must sum to exactly zero.
pub(super) struct Node {
    pub terms: Vec<Term>,
    /// Each row's place among the classes present. For numbers, whether it is above the mean.
    pub classes: Vec<u32>,
    /// The classes that the criterion tells apart, or 1 if it needs only the terms.
    pub n_classes: usize,
    /// Whether the impurity is a multiple of the variance of the residuals.
    pub is_variance: bool,
    pub weight: f64,
    /// The weighted sum of squared residuals, or the weighted Gini impurity of many classes.
    pub squares: f64,
    /// The lowest and highest residual.
    pub extremes: [f64; 2],
    /// Turns a gain in the units of the terms into one in the criterion's own.
    pub gain_unit: f64,
    pub bounds: Bounds,
    /// A side's mean target is `origin + sum / weight * spread`.
    origin: f64,
    spread: f64,
    place_of_class: Vec<u32>,
}

impl Node {
    pub fn new() -> Self {
        Self {
            terms: Vec::new(),
            classes: Vec::new(),
            n_classes: 1,
            is_variance: true,
            weight: 0.0,
            squares: 0.0,
            extremes: [0.0; 2],
            gain_unit: 1.0,
            bounds: Bounds::FREE,
            origin: 0.0,
            spread: 1.0,
            place_of_class: Vec::new(),
        }
    }

    /// Takes on a node that is not pure.
    #[inline(always)]
    pub fn load(&mut self, problem: &Problem, summary: &Summary, draws: &[Draw], bounds: Bounds) {
        let weight_unit = if problem.weights.is_some() { summary.weight } else { 1.0 };
        let per_weight = weight_unit.max(f64::MIN_POSITIVE).recip();
        let weight = |draw: &Draw| problem.weight(draw) * per_weight;
        self.weight = summary.weight * per_weight;
        self.bounds = bounds;
        self.terms.resize(draws.len(), [0.0; 2]);
        self.classes.resize(draws.len(), 0);
        match summary.classes[..] {
            [] => self.load_numbers(problem.criterion, summary, draws, weight),
            [first, second] => {
                self.load_two_classes(problem.criterion, [first, second], draws, weight)
            }
            _ => self.load_classes(summary, draws, weight),
        }
        self.gain_unit = weight_unit
            * match problem.criterion {
                Criterion::SquaredError => self.spread * self.spread,
                Criterion::Poisson => 2.0 * self.spread,
                Criterion::Gini if self.is_variance => 2.0,
                Criterion::Gini => 1.0,
                Criterion::Entropy => std::f64::consts::LOG2_E,
            };
    }

    #[inline(always)]
    fn load_numbers(
        &mut self,
        criterion: Criterion,
        summary: &Summary,
        draws: &[Draw],
        weight: impl Fn(&Draw) -> f64,
    ) {
        (self.n_classes, self.is_variance) = (1, criterion == Criterion::SquaredError);
        let (origin, spread) = match self.is_variance {
            true => (summary.mean(), summary.highest - summary.lowest),
            false => (0.0, summary.mean()),
        };
        (self.origin, self.spread) = (origin, spread.max(f64::MIN_POSITIVE));
        let scale = self.spread.recip();
        let residual = |target: f64| (target - summary.pivot - summary.offset) * scale;
        self.extremes = [summary.lowest, summary.highest].map(residual);
        let mut squares = 0.0;
        for ((term, class), draw) in self.terms.iter_mut().zip(&mut self.classes).zip(draws) {
            let (weight, residual) = (weight(draw), residual(draw.target));
            *term = [weight, weight * residual];
            *class = u32::from(residual > 0.0);
            squares += term[1] * residual;
        }
        self.squares = squares;
        if !self.is_variance {
            for (term, draw) in self.terms.iter_mut().zip(draws) {
                term[1] = term[0] * (draw.target * scale);
            }
        }
    }

    #[inline(always)]
    fn load_two_classes(
        &mut self,
        criterion: Criterion,
        [(_, first_weight), (second, second_weight)]: [(u32, f64); 2],
        draws: &[Draw],
        weight: impl Fn(&Draw) -> f64,
    ) {
        self.is_variance = criterion == Criterion::Gini;
        self.n_classes = if self.is_variance { 1 } else { 2 };
        let total = first_weight + second_weight;
        let residuals = [-second_weight / total, first_weight / total];
        (self.origin, self.spread, self.extremes) = (-residuals[0], 1.0, residuals);
        self.squares = -self.weight * residuals[0] * residuals[1];
        for ((term, class), draw) in self.terms.iter_mut().zip(&mut self.classes).zip(draws) {
            let (weight, is_second) = (weight(draw), draw.target == f64::from(second));
            *term = [weight, weight * residuals[usize::from(is_second)]];
            *class = is_second.into();
        }
    }

    #[inline(always)]
    fn load_classes(&mut self, summary: &Summary, draws: &[Draw], weight: impl Fn(&Draw) -> f64) {
        (self.n_classes, self.is_variance) = (summary.classes.len(), false);
        let last_class = summary.classes[self.n_classes - 1].0 as usize;
        self.place_of_class.resize(self.place_of_class.len().max(last_class + 1), 0);
        let (mut earlier, mut pairs) = (0.0, 0.0);
        for (&(class, weight), place) in summary.classes.iter().zip(0..) {
            self.place_of_class[class as usize] = place;
            pairs += earlier * (weight / summary.weight);
            earlier += weight / summary.weight;
        }
        self.squares = 2.0 * pairs * self.weight;
        for ((term, class), draw) in self.terms.iter_mut().zip(&mut self.classes).zip(draws) {
            *term = [weight(draw), 0.0];
            *class = self.place_of_class[draw.target as usize];
        }
    }

    /// The mean target of rows whose terms add up to this.
    pub fn mean(&self, [weight, sum]: Term) -> f64 {
        self.origin + sum / weight * self.spread
    }

    /// What a split on this many levels would gain by chance, in the units of `squares`.
    ///
    /// Free to order them, a tree finds a fine split in any column of many levels, noise or not.
    #[inline(always)]
    pub fn chance_gain(&self, n_levels: usize) -> f64 {
        let freedom = if n_levels > 2 { n_levels - 1 } else { 0 };
        freedom as f64 * self.squares / (self.terms.len() - 1) as f64
    }
}
