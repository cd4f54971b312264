//! Impurity importance.

use rayon::prelude::*;

use super::model::Forest;
use crate::tree::Tree;
use crate::{Result, job};

/// Trees are summed in runs of a fixed length, so that the sum is the same on any number of threads.
const RUN: usize = 8;

impl Forest {
    /// For each feature, the fall in weighted impurity from splits on it, averaged over trees.
    pub fn importance(&self) -> Result<Vec<f64>> {
        let n_features = self.schema.features.len();
        let sum_run = |trees: &[Tree]| {
            let mut sums = vec![0.0; n_features];
            for tree in trees {
                job::checkpoint()?;
                tree.expect_room_for_stats()?;
                tree.add_importance(&tree.stats(self.settings.growth.criterion), &mut sums);
            }
            Ok(sums)
        };
        let runs: Vec<_> = self.trees.par_chunks(RUN).map(sum_run).collect::<Result<_>>()?;
        let total = |feature| runs.iter().map(|sums: &Vec<f64>| sums[feature]).sum::<f64>();
        Ok((0..n_features).map(|feature| total(feature) / self.trees.len() as f64).collect())
    }
}
