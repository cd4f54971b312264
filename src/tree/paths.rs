//! The nodes that rows pass through on their way to a leaf.

use std::iter::successors;

use ndarray::ArrayView2;

use super::model::Tree;
use crate::{Error, Result, job, memory};

/// A sparse matrix of rows by nodes, in compressed rows. Each tree's nodes follow those of the
/// last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    /// Where each row's nodes start, and then where the last row's end.
    pub starts: Vec<usize>,
    /// Each row's nodes, ascending.
    pub nodes: Vec<usize>,
    /// The number of each tree's root, and then the number of all nodes.
    pub roots: Vec<usize>,
}

impl Paths {
    /// The paths to `leaves`, which are rows x trees, as [`apply`](crate::Forest::apply) gives
    /// them.
    pub fn to_leaves(trees: &[Tree], leaves: ArrayView2<u32>) -> Result<Self> {
        let is_known = |(&leaf, tree): (&u32, &Tree)| (leaf as usize) < tree.n_nodes();
        if leaves.ncols() != trees.len()
            || !leaves.outer_iter().all(|row| row.iter().zip(trees).all(is_known))
        {
            return Err(Error::Data("these are not the leaves of these trees".into()));
        }
        let (mut starts, mut roots) = (vec![0; leaves.nrows() + 1], vec![0]);
        for (tree, leaves) in trees.iter().zip(leaves.columns()) {
            let depths = tree.depths();
            for (length, &leaf) in starts[1..].iter_mut().zip(leaves) {
                *length += depths[leaf as usize] as usize + 1;
            }
            roots.push(roots[roots.len() - 1] + tree.n_nodes());
        }
        (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
        let total = starts[leaves.nrows()];
        // A caller's matrix has a value beside each of them.
        let bytes = 2 * total as u128 * size_of::<usize>() as u128;
        memory::check_available(bytes, || {
            format!("the decision paths of {} rows", leaves.nrows())
        })?;

        // Paths are walked from the leaf up, so each row is filled from its end.
        let (mut nodes, mut ends) = (vec![0; total], starts[1..].to_vec());
        for (at, tree) in trees.iter().enumerate().rev() {
            job::checkpoint()?;
            let parents = tree.parents();
            for (end, &leaf) in ends.iter_mut().zip(leaves.column(at)) {
                for node in successors(Some(leaf), |&node| parents[node as usize]) {
                    *end -= 1;
                    nodes[*end] = roots[at] + node as usize;
                }
            }
        }
        Ok(Self { starts, nodes, roots })
    }
}

impl Tree {
    /// How far each node lies below the root.
    pub fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.n_nodes()];
        for node in 0..self.n_nodes() {
            for child in self.children(node).into_iter().flatten() {
                depths[child] = depths[node] + 1;
            }
        }
        depths
    }

    fn parents(&self) -> Vec<Option<u32>> {
        let mut parents = vec![None; self.n_nodes()];
        for node in 0..self.n_nodes() {
            for child in self.children(node).into_iter().flatten() {
                parents[child] = Some(node as u32);
            }
        }
        parents
    }
}
