//! The matrix whose leading eigenvectors are a map of the rows.

use ndarray::Array2;

use super::Proximity;
use super::leaves::{Leaves, NO_LEAF};
use super::tree_sums::sum_over_trees;
use crate::data::Rows;
use crate::{Error, Forest, Result};

/// Up to this many rows, the matrix of out-of-bag proximities is formed. It takes 32 MB.
const MOST_ROWS_FORMED: usize = 2_000;

/// The matrix of classical scaling, where the squared distance of two rows is 1 less their
/// proximity: half the matrix of proximities, with its rows and columns centred.
///
/// Hand [`times`](Self::times) to an iterative eigensolver; each eigenvector, times the root of its
/// eigenvalue, is one coordinate of the rows.
///
/// Out of bag, each pair of rows has its own number of trees, and so no product is quick. For over
/// 2,000 rows, that number is taken to be what the two rows' own numbers lead one to expect.
pub struct Scaling(Proximities);

enum Proximities {
    Matrix(Array2<f64>),
    /// The proximity of two rows is the fraction of trees in which they share a leaf, times the
    /// factor of each: the inverse of the fraction of trees that count for it.
    Leaves {
        leaves: Leaves,
        n_nodes: Vec<usize>,
        factors: Vec<f64>,
    },
}

impl Forest {
    /// Prepares the classical scaling of `rows`, by [`Proximity::Auto`].
    pub fn scaling(&self, rows: &dyn Rows) -> Result<Scaling> {
        self.scaling_by(rows, Proximity::Auto)
    }

    /// Prepares the classical scaling of `rows`, by a symmetric kind of proximity.
    pub fn scaling_by(&self, rows: &dyn Rows, kind: Proximity) -> Result<Scaling> {
        let leaves = match self.symmetric_proximity(kind, rows)? {
            Proximity::Oob if rows.n_rows() <= MOST_ROWS_FORMED => {
                let mut matrix = self.proximity(rows, None, Proximity::Oob)?;
                matrix.diag_mut().fill(1.0);
                return Ok(Scaling(Proximities::Matrix(matrix)));
            }
            kind => self.leaves_by(kind, rows)?,
        };
        let mut counts = vec![0u32; rows.n_rows()];
        for tree in 0..leaves.n_trees() {
            let pairs = counts.iter_mut().zip(leaves.in_tree(tree));
            pairs.for_each(|(count, &leaf)| *count += u32::from(leaf != NO_LEAF));
        }
        let n_trees = leaves.n_trees() as f64;
        let factor = |count| if count == 0 { 0.0 } else { n_trees / f64::from(count) };
        let factors = counts.into_iter().map(factor).collect();
        let n_nodes = self.trees.iter().map(|tree| tree.n_nodes()).collect();
        Ok(Scaling(Proximities::Leaves { leaves, n_nodes, factors }))
    }
}

impl Scaling {
    /// The product with a vector. Unless the matrix is formed, it takes two steps per row and tree
    /// however large the leaves are.
    pub fn times(&self, vector: &[f64]) -> Result<Vec<f64>> {
        let n_rows = match &self.0 {
            Proximities::Matrix(matrix) => matrix.nrows(),
            Proximities::Leaves { leaves, .. } => leaves.n_rows(),
        };
        if vector.len() != n_rows {
            let length = vector.len();
            return Err(Error::Data(format!("the vector has {length} cells for {n_rows} rows")));
        }
        let vector = centred(vector.to_vec(), 1.0);
        let product = match &self.0 {
            Proximities::Matrix(matrix) => matrix.dot(&ndarray::aview1(&vector)).to_vec(),
            Proximities::Leaves { leaves, n_nodes, factors } => {
                let scaled: Vec<_> = vector.iter().zip(factors).map(|(cell, f)| cell * f).collect();
                let means = mean_leaf_sums(leaves, n_nodes, &scaled)?;
                // A row's proximity to itself is 1, where the leaves would make it its factor.
                let cell = |row: usize| factors[row] * means[row] + (vector[row] - scaled[row]);
                (0..n_rows).map(cell).collect()
            }
        };
        Ok(centred(product, 0.5))
    }
}

/// For each row, the sum of `vector` over its leaf, as a mean over all trees.
fn mean_leaf_sums(leaves: &Leaves, n_nodes: &[usize], vector: &[f64]) -> Result<Vec<f64>> {
    let n_trees = leaves.n_trees();
    let sums = sum_over_trees(n_trees, leaves.n_rows(), Vec::new, |leaf_sums, tree, sums| {
        // One more place takes the rows that have no leaf.
        let spare = n_nodes[tree];
        leaf_sums.clear();
        leaf_sums.resize(spare + 1, 0.0);
        let leaves = leaves.in_tree(tree).iter().map(|&leaf| spare.min(leaf as usize));
        leaves.clone().zip(vector).for_each(|(leaf, cell)| leaf_sums[leaf] += cell);
        leaf_sums[spare] = 0.0;
        leaves.zip(sums).for_each(|(leaf, sum)| *sum += leaf_sums[leaf]);
        Ok(())
    })?;
    Ok(sums.into_iter().map(|sum| sum / n_trees as f64).collect())
}

fn centred(mut vector: Vec<f64>, scale: f64) -> Vec<f64> {
    let mean = vector.iter().sum::<f64>() / vector.len() as f64;
    vector.iter_mut().for_each(|cell| *cell = (*cell - mean) * scale);
    vector
}
