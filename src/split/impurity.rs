//! Running totals of one side of a split, one kind for each criterion.
//!
//! A side only ever gains rows. Taking rows away instead would lose a light row's weight in the
//! rounding of a heavy one's.

use super::criterion::x_ln_ratio;
use super::groups::Group;

/// One side of a split. A split's gain is the cost of the whole, less that of its two sides.
pub(super) trait RunningImpurity {
    fn add(&mut self, group: &Group);

    /// The side's impurity times its weight, less any part that is the same for all splits.
    fn cost(&self) -> f64;
}

#[derive(Default)]
pub(super) struct Variance {
    weight: f64,
    sum: f64,
}

impl RunningImpurity for Variance {
    #[inline(always)]
    fn add(&mut self, group: &Group) {
        self.weight += group.weight;
        self.sum += group.sum;
    }

    #[inline(always)]
    fn cost(&self) -> f64 {
        -self.sum * self.sum / self.weight
    }
}

pub(super) struct Poisson {
    exposure: f64,
    events: f64,
    cost_without_events: f64,
}

impl Poisson {
    /// A side that predicts a rate of zero has infinite deviance on any new event.
    pub fn new(allow_no_events: bool) -> Self {
        let cost_without_events = if allow_no_events { 0.0 } else { f64::INFINITY };
        Self { exposure: 0.0, events: 0.0, cost_without_events }
    }
}

impl RunningImpurity for Poisson {
    #[inline(always)]
    fn add(&mut self, group: &Group) {
        self.exposure += group.weight;
        self.events += group.sum;
    }

    #[inline(always)]
    fn cost(&self) -> f64 {
        if self.events > 0.0 {
            -x_ln_ratio(self.events, self.exposure)
        } else {
            self.cost_without_events
        }
    }
}

pub(super) struct Gini<'a> {
    class_weights: &'a mut [f64],
    weight: f64,
    /// The sum, over pairs of rows that differ in class, of the product of their weights.
    mixed_pairs: f64,
}

impl<'a> Gini<'a> {
    #[inline(always)]
    pub fn new(class_weights: &'a mut [f64]) -> Self {
        class_weights.fill(0.0);
        Self { class_weights, weight: 0.0, mixed_pairs: 0.0 }
    }
}

impl RunningImpurity for Gini<'_> {
    #[inline(always)]
    fn add(&mut self, group: &Group) {
        let own = &mut self.class_weights[group.class as usize];
        self.mixed_pairs += group.weight * (self.weight - *own);
        *own += group.weight;
        self.weight += group.weight;
    }

    #[inline(always)]
    fn cost(&self) -> f64 {
        2.0 * self.mixed_pairs / self.weight
    }
}

pub(super) struct Entropy<'a> {
    /// Each class's weight `w`, and `w ln w`.
    classes: &'a mut [[f64; 2]],
    weight: f64,
    class_terms: f64,
    /// `n ln n` up to the node's weight, where weights are whole. Otherwise empty.
    table: &'a [f64],
}

impl<'a> Entropy<'a> {
    #[inline(always)]
    pub fn new(classes: &'a mut [[f64; 2]], table: &'a [f64]) -> Self {
        classes.fill([0.0; 2]);
        Self { classes, weight: 0.0, class_terms: 0.0, table }
    }

    #[inline(always)]
    fn x_ln_x(table: &[f64], x: f64) -> f64 {
        table.get(x as u32 as usize).copied().unwrap_or_else(|| x_ln_ratio(x, 1.0))
    }
}

impl RunningImpurity for Entropy<'_> {
    #[inline(always)]
    fn add(&mut self, group: &Group) {
        let [own, term] = &mut self.classes[group.class as usize];
        *own += group.weight;
        let before = std::mem::replace(term, Self::x_ln_x(self.table, *own));
        self.class_terms += *term - before;
        self.weight += group.weight;
    }

    #[inline(always)]
    fn cost(&self) -> f64 {
        Self::x_ln_x(self.table, self.weight) - self.class_terms
    }
}
