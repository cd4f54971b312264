//! The matrix whose leading eigenvectors are a map of the rows.

use rayon::prelude::*;

use super::RUNS;
use super::leaves::Leaves;
use crate::data::Rows;
use crate::{Error, Forest, Result, job};

/// The matrix of classical scaling, where the squared distance of two rows is 1 less their
/// proximity: half the matrix of proximities, with its rows and columns centred.
///
/// It is never formed. Hand [`times`](Self::times) to an iterative eigensolver; each eigenvector,
/// times the root of its eigenvalue, is one coordinate of the rows.
pub struct Scaling {
    leaves: Leaves,
    n_nodes: Vec<usize>,
}

impl Forest {
    /// Prepares the classical scaling of `rows`, by their proximity over all trees.
    pub fn scaling(&self, rows: &dyn Rows) -> Result<Scaling> {
        let n_nodes = self.trees.iter().map(|tree| tree.n_nodes()).collect();
        Ok(Scaling { leaves: Leaves::of(self, rows)?, n_nodes })
    }
}

impl Scaling {
    /// The product with a vector, in two steps per row and tree however large the leaves are.
    pub fn times(&self, vector: &[f64]) -> Result<Vec<f64>> {
        let (n_rows, n_trees) = (self.leaves.n_rows(), self.leaves.n_trees());
        if vector.len() != n_rows {
            let length = vector.len();
            return Err(Error::Data(format!("the vector has {length} cells for {n_rows} rows")));
        }
        let vector = centred(vector.to_vec(), 1.0);
        let sum_run = |first| {
            let (mut product, mut leaf_sums) = (vec![0.0; n_rows], Vec::new());
            for tree in (first..n_trees).step_by(RUNS) {
                job::checkpoint()?;
                leaf_sums.clear();
                leaf_sums.resize(self.n_nodes[tree], 0.0);
                let leaves = self.leaves.in_tree(tree).iter().map(|&leaf| leaf as usize);
                leaves.clone().zip(&vector).for_each(|(leaf, cell)| leaf_sums[leaf] += cell);
                leaves.zip(&mut product).for_each(|(leaf, cell)| *cell += leaf_sums[leaf]);
            }
            Ok(product)
        };
        let mut product = vec![0.0; n_rows];
        for part in (0..RUNS).into_par_iter().map(sum_run).collect::<Result<Vec<_>>>()? {
            product.iter_mut().zip(part).for_each(|(sum, cell)| *sum += cell);
        }
        Ok(centred(product, 0.5 / n_trees as f64))
    }
}

fn centred(mut vector: Vec<f64>, scale: f64) -> Vec<f64> {
    let mean = vector.iter().sum::<f64>() / vector.len() as f64;
    vector.iter_mut().for_each(|cell| *cell = (*cell - mean) * scale);
    vector
}
