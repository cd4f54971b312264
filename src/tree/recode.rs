//! A tree under another numbering of levels and classes.

use super::builder::Builder;
use super::model::{Rule, Tree};
use crate::task::{Leaf, LeafStore};

impl Tree {
    /// The same tree, with the same node numbers, in which level `l` of feature `f` is
    /// `levels[f][l]`, and class `c` is `classes[c]`, unless `classes` is empty. `leaves` is for
    /// the new outcome.
    pub(crate) fn recode(&self, levels: &[Vec<u32>], classes: &[u32], leaves: LeafStore) -> Self {
        let mut builder = Builder::like(self, leaves);
        // The builder numbers children in the order in which their parents are split.
        let mut nodes: Vec<_> = (0..self.n_nodes()).collect();
        nodes.sort_by_key(|&node| self.children(node));
        for (node, mut split) in nodes.into_iter().filter_map(|at| Some((at, self.split(at)?))) {
            if let Rule::Apart(apart) = &mut split.rule {
                let positions = &levels[split.feature];
                *apart =
                    apart.iter().filter_map(|&at| positions.get(at as usize).copied()).collect();
            }
            builder.split(node, split);
            if let Some((medians, deviance)) = self.medians(node) {
                builder.push_medians(medians, deviance);
            }
        }
        let leaves = (0..self.n_nodes()).filter(|&node| self.children(node).is_none());
        for (node, (leaf, size)) in leaves.zip(self.leaves()) {
            if classes.is_empty() {
                builder.leaf(node, leaf, size);
                continue;
            }
            let mut probabilities = Vec::new();
            leaf.for_each(|class, probability| probabilities.push((classes[class], probability)));
            probabilities.sort_unstable_by_key(|&(class, _)| class);
            builder.leaf(node, Leaf::Probabilities(&probabilities), size);
        }
        builder.finish()
    }
}
