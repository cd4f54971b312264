//! One pass over a node's rows: enough to make it a leaf, or to decide that it may be split.

use super::bounds::Bounds;
use super::problem::{Draw, Problem};

/// The size and target of a node.
#[derive(Default)]
pub(crate) struct Summary {
    pub draws: u32,
    pub weight: f64,
    /// The mean is `pivot + offset`. Kept apart, they centre the target even under a huge offset.
    pub(super) pivot: f64,
    pub(super) offset: f64,
    pub(super) lowest: f64,
    pub(super) highest: f64,
    /// The classes present, ascending, with their weights.
    pub(super) classes: Vec<(u32, f64)>,
    /// By class. All zero between calls.
    class_weights: Vec<f64>,
}

impl Summary {
    #[inline]
    pub fn measure(&mut self, problem: &Problem, draws: &[Draw]) {
        match problem.n_classes {
            None => self.measure_numbers(problem, draws),
            Some(..=2) => self.measure_two_classes(problem, draws),
            Some(n_classes) => self.measure_classes(problem, draws, n_classes as usize),
        }
    }

    #[inline]
    fn measure_numbers(&mut self, problem: &Problem, draws: &[Draw]) {
        let pivot = draws[0].target;
        let (mut count, mut weight, mut sum, mut lowest, mut highest) = (0, 0.0, 0.0, pivot, pivot);
        for draw in draws {
            let (own, target) = (problem.weight(draw), draw.target);
            count += draw.count;
            weight += own;
            sum += own * (target - pivot);
            // Targets are never NaN, and `f64::min` would pay for handling it.
            lowest = if lowest < target { lowest } else { target };
            highest = if highest > target { highest } else { target };
        }
        (self.draws, self.weight, self.pivot, self.offset) = (count, weight, pivot, sum / weight);
        (self.lowest, self.highest) = (lowest, highest);
    }

    #[inline]
    fn measure_two_classes(&mut self, problem: &Problem, draws: &[Draw]) {
        let (mut count, mut seconds) = (0, 0);
        for draw in draws {
            count += draw.count;
            seconds += draw.count * u32::from(draw.target.to_bits() != 0);
        }
        let mut weights = [f64::from(count - seconds), f64::from(seconds)];
        if problem.weights.is_some() {
            weights = draws.iter().fold([0.0; 2], |[first, second], draw| {
                let weight = problem.weight(draw);
                [first + weight * (1.0 - draw.target), second + weight * draw.target]
            });
        }
        self.classes.clear();
        self.classes.extend([(0, weights[0]), (1, weights[1])]);
        self.classes[0] = self.classes[usize::from(weights[0] == 0.0)];
        self.classes.truncate(1 + usize::from((weights[0] > 0.0) & (weights[1] > 0.0)));
        (self.draws, self.weight) = (count, weights[0] + weights[1]);
        (self.pivot, self.offset) = (0.0, weights[1] / self.weight);
    }

    fn measure_classes(&mut self, problem: &Problem, draws: &[Draw], n_classes: usize) {
        self.class_weights.resize(n_classes, 0.0);
        self.classes.clear();
        self.draws = 0;
        for draw in draws {
            self.draws += draw.count;
            self.class_weights[draw.target as usize] += problem.weight(draw);
        }
        let mut take = |class: u32| {
            let weight = std::mem::take(&mut self.class_weights[class as usize]);
            (weight > 0.0).then_some((class, weight))
        };
        if n_classes <= 4 * draws.len() {
            self.classes.extend((0..n_classes as u32).filter_map(take));
        } else {
            self.classes.extend(draws.iter().filter_map(|draw| take(draw.target as u32)));
            self.classes.sort_unstable_by_key(|&(class, _)| class);
        }
        self.weight = self.classes.iter().map(|&(_, weight)| weight).sum();
    }

    #[inline]
    pub fn is_pure(&self) -> bool {
        if self.classes.is_empty() { self.lowest == self.highest } else { self.classes.len() == 1 }
    }

    /// The mean of a numeric target, or the share of the second of two classes.
    #[inline]
    pub fn mean(&self) -> f64 {
        self.pivot + self.offset
    }

    /// Turns the class weights into a leaf's shares.
    #[inline]
    pub fn shares(&mut self, bounds: Bounds) -> &[(u32, f64)] {
        let second = bounds.clamp(self.mean());
        if second == self.mean() {
            self.classes.iter_mut().for_each(|(_, weight)| *weight /= self.weight);
        } else {
            self.classes.clear();
            self.classes.extend([(0, 1.0 - second), (1, second)]);
        }
        &self.classes
    }

    /// The deviance of a numeric target about its mean.
    #[inline]
    pub fn deviance(&self, problem: &Problem, draws: &[Draw]) -> f64 {
        let loss = |draw: &Draw| match problem.criterion {
            crate::Criterion::SquaredError => (draw.target - self.pivot - self.offset).powi(2),
            criterion => criterion.divergence(&[draw.target], &[self.mean()]),
        };
        draws.iter().map(|draw| problem.weight(draw) * loss(draw)).sum()
    }
}
