//! The rows of each class in a weighted tree's nodes, which its probabilities do not give.

use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::split::{leaf_rows, leaves};
use crate::split::Draw;
use crate::tree::Tree;

/// For each leaf, in node order, the (class, rows) of the classes that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClassCounts(Vec<Vec<(u32, u32)>>);

impl ClassCounts {
    /// `sample` is what the tree was grown on, sorted by leaf from left to right.
    pub fn new(tree: &Tree, sample: &[Draw]) -> Self {
        let count = |(_, rows): (usize, &[Draw])| {
            let mut classes: Vec<_> = rows.iter().map(|draw| draw.target as u32).collect();
            classes.sort_unstable();
            classes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect()
        };
        Self(leaf_rows(tree, sample).map(count).collect())
    }

    /// Whether it has the tree's leaves and classes.
    pub fn suits(&self, tree: &Tree) -> bool {
        self.0.len() == leaves(tree).count()
            && self.0.iter().flatten().all(|&(class, _)| (class as usize) < tree.width())
    }

    /// Nodes x classes.
    pub fn by_node(&self, tree: &Tree) -> Array2<f64> {
        let mut counts = Array2::zeros((tree.n_nodes(), tree.width()));
        for (leaf, classes) in leaves(tree).zip(&self.0) {
            classes.iter().for_each(|&(class, rows)| counts[[leaf, class as usize]] = rows.into());
        }
        for node in (0..tree.n_nodes()).rev() {
            if let Some([left, right]) = tree.children(node) {
                let sum = &counts.row(left) + &counts.row(right);
                counts.slice_mut(s![node, ..]).assign(&sum);
            }
        }
        counts
    }

    /// Those of a `subtree` of the tree, whose nodes have other numbers.
    pub fn pruned(&self, tree: &Tree, subtree: &Tree) -> Self {
        let (counts, mut originals) = (self.by_node(tree), vec![0; subtree.n_nodes()]);
        for node in 0..subtree.n_nodes() {
            if let Some((own, theirs)) = subtree.children(node).zip(tree.children(originals[node]))
            {
                (originals[own[0]], originals[own[1]]) = (theirs[0], theirs[1]);
            }
        }
        let present = |leaf: usize| {
            let classes = (0..).zip(counts.row(originals[leaf]));
            classes.filter(|class| *class.1 > 0.0).map(|(at, &rows)| (at, rows as u32)).collect()
        };
        Self(leaves(subtree).map(present).collect())
    }
}
