//! One pass over a node's rows: enough to make it a leaf, or to decide that it may be split.

use std::hint::select_unpredictable;

use super::bounds::Bounds;
use super::problem::{Draw, Problem};

use crate::scratch::Scratch;

/// Neighbouring rows often share a class, so they take turns among this many sums for it.
const TURNS: usize = 4;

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
    classes: Scratch<(u32, f64)>,
    /// By class, in turns. All zero between calls.
    class_weights: Vec<[f64; TURNS]>,
}

impl Summary {
    #[inline(always)]
    pub fn measure(&mut self, problem: &Problem, draws: &[Draw]) {
        match problem.n_classes {
            None => self.measure_numbers(*problem, draws),
            Some(..=2) => self.measure_two_classes(*problem, draws),
            Some(n_classes) => self.measure_classes(*problem, draws, n_classes as usize),
        }
    }

    #[inline(always)]
    fn measure_numbers(&mut self, problem: Problem, draws: &[Draw]) {
        let pivot = draws[0].target;
        let (mut count, mut weight, mut sums, mut lowest, mut highest) =
            (0, 0.0, [0.0; 2], pivot, pivot);
        for draw in draws {
            let (own, target) = (problem.weight(draw), draw.target);
            count += draw.count;
            if problem.weights.is_some() {
                weight += own;
            }
            // Two sums in turn, as each addition waits for the last.
            sums = [sums[1], sums[0] + own * (target - pivot)];
            // Targets are never NaN, and `f64::min` would pay for handling it.
            lowest = if lowest < target { lowest } else { target };
            highest = if highest > target { highest } else { target };
        }
        let weight = if problem.weights.is_some() { weight } else { count.into() };
        (self.draws, self.weight, self.lowest, self.highest) = (count, weight, lowest, highest);
        (self.pivot, self.offset) = (pivot, (sums[0] + sums[1]) / weight);
    }

    #[inline(always)]
    fn measure_two_classes(&mut self, problem: Problem, draws: &[Draw]) {
        let (mut count, mut seconds) = (0, 0);
        for draw in draws {
            count += draw.count;
            seconds += draw.count * draw.class() as u32;
        }
        let mut weights = [f64::from(count - seconds), f64::from(seconds)];
        if problem.weights.is_some() {
            weights = draws.iter().fold([0.0; 2], |[first, second], draw| {
                let weight = problem.weight(draw);
                [first + weight * (1.0 - draw.target), second + weight * draw.target]
            });
        }
        let (first, mixed) = (usize::from(seconds == count), (seconds > 0) & (seconds < count));
        self.classes.take(2).copy_from_slice(&[(first as u32, weights[first]), (1, weights[1])]);
        self.classes.take(1 + usize::from(mixed));
        (self.draws, self.weight) = (count, weights[0] + weights[1]);
        self.place_classes();
    }

    fn measure_classes(&mut self, problem: Problem, draws: &[Draw], n_classes: usize) {
        self.class_weights.resize(n_classes, [0.0; TURNS]);
        let (class_weights, mut count) = (&mut self.class_weights[..], 0);
        for (at, draw) in draws.iter().enumerate() {
            count += draw.count;
            class_weights[draw.class()][at % TURNS] += problem.weight(draw);
        }
        let (classes, mut n_present) = (self.classes.take(n_classes + 1), 0);
        let mut take = |class: usize| {
            let weight = std::mem::take(&mut class_weights[class]).iter().sum();
            classes[n_present] = (class as u32, weight);
            n_present += usize::from(weight > 0.0);
        };
        if n_classes <= 2 * draws.len() {
            (0..n_classes).for_each(take);
        } else {
            draws.iter().for_each(|draw| take(draw.class()));
            classes[..n_present].sort_unstable_by_key(|&(class, _)| class);
        }
        self.weight = self.classes.take(n_present).iter().map(|&(_, weight)| weight).sum();
        self.draws = count;
        self.place_classes();
    }

    /// Takes the first and last class as numbers, which is of use where there are no others. The
    /// pivot is the heavier, so that the tiny residual of a dominant class keeps its precision.
    #[inline(always)]
    fn place_classes(&mut self) {
        let (first, last) = (self.classes[0], self.classes[self.classes.len() - 1]);
        (self.lowest, self.highest) = (first.0.into(), last.0.into());
        let (heavier, lighter) =
            select_unpredictable(first.1 >= last.1, (first, last), (last, first));
        self.pivot = heavier.0.into();
        self.offset = (f64::from(lighter.0) - self.pivot) * lighter.1 / self.weight;
    }

    /// The classes present, ascending, with their weights. Empty for numbers.
    #[inline(always)]
    pub(crate) fn classes(&self) -> &[(u32, f64)] {
        &self.classes
    }

    #[inline]
    pub fn is_pure(&self) -> bool {
        self.lowest == self.highest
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
            self.classes.take(2).copy_from_slice(&[(0, 1.0 - second), (1, second)]);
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
