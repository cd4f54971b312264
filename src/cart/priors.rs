//! Growth under costs, by Breiman's altered priors.
//!
//! Impurity knows nothing of costs. So each class is weighted, in the search for splits alone, by
//! what its errors cost. The leaves then get their plain class fractions back.

use super::fit::{Fit, weigh_classes};
use super::prune;
use super::split::{SplitDetails, leaf_rows};
use crate::Result;
use crate::data::Target;
use crate::float::whole_if_near;
use crate::split::Draw;
use crate::task::CostMatrix;
use crate::tree::Tree;

/// A class on which nothing is at stake keeps this fraction of the largest factor, since rows of
/// weight 0 would drop out of the leaves.
const LEAST_FACTOR: f64 = 1e-9;

/// A loss matrix, and how it weights the classes.
pub(super) struct AlteredPriors {
    pub costs: CostMatrix,
    /// For each class. They leave the total weight as it was.
    factors: Vec<f64>,
}

impl AlteredPriors {
    pub fn new(costs: CostMatrix, cases: &Target) -> Self {
        let mut factors = costs.stakes();
        let largest = factors.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        factors.iter_mut().for_each(|factor| *factor = (*factor / largest).max(LEAST_FACTOR));
        let (mut plain, mut altered) = (0.0, 0.0);
        for (row, &class) in cases.values().iter().enumerate() {
            plain += cases.weight(row);
            altered += cases.weight(row) * factors[class as usize];
        }
        factors.iter_mut().for_each(|factor| *factor *= plain / altered);
        Self { costs, factors }
    }

    /// The target that splits are searched on.
    pub fn weigh(&self, cases: &Target) -> Result<Target> {
        let classes: Vec<_> = cases.values().iter().map(|&class| class as u32).collect();
        weigh_classes(cases, &classes, &self.factors)
    }

    /// A tree that was grown on `sample`, with the weights and fractions of the fit's cases.
    pub fn undo(
        &self,
        fit: &Fit,
        (tree, splits): (Tree, Vec<SplitDetails>),
        sample: &[Draw],
    ) -> (Tree, Vec<SplitDetails>) {
        let mut stats = tree.stats(fit.settings.growth.criterion);
        for (leaf, rows) in leaf_rows(&tree, sample) {
            // Counting the rows afresh would lose what a monotonic constraint made of them.
            let (weight, mut value) = (fit.weight(fit.cases, rows), stats.values.row_mut(leaf));
            value.iter_mut().zip(&self.factors).for_each(|(own, factor)| *own /= factor);
            let scale = weight / value.sum();
            value.mapv_inplace(|own| whole_if_near(own * scale) / weight);
            stats.weights[leaf] = weight;
        }
        prune::cut(&tree, &stats, splits, |_| true)
    }
}
